"""A hit, and the file that still holds its video."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa
from duckdb import DuckDBPyRelation

from vidx.errors import VidxError
from vidx.store.readers import SourceFile, source_files
from vidx.store.snapshot import Snapshot
from vidx.text import path_text

Result: TypeAlias = "DuckDBPyRelation | pa.Table"
Boundaries: TypeAlias = tuple[tuple[int, float], ...]
"""The frame number and the time in seconds of each start and end of a video's shots, in order."""

ROUNDING_S = 0.001  # Some containers round times to milliseconds.
TIE_S = 1e-6  # A time halfway between the starts of two frames goes to the earlier one.

_SHOTS = """
    SELECT shot_id, video_id, start_s, end_s, start_frame, end_frame, duration_s, frame_rate
    FROM shots JOIN videos USING (video_id) WHERE shot_id IN (SELECT unnest(?::VARCHAR[]))
"""


@dataclass(frozen=True)
class Hit:
    """A stretch of a video, without its end, with its shot and what the index knows of the video.

    A hit whose times are not its shot's has `boundaries`. Its frame numbers are the shot's until `on_frames` sets them.
    """

    shot_id: str
    video_id: int
    start_s: float
    end_s: float
    start_frame: int
    end_frame: int
    duration_s: float
    frame_rate: float | None
    source: SourceFile
    score: float | None = None
    boundaries: Boundaries = ()
    held_s: float = 0.0  # how long the first frame has been showing at `start_s`

    @property
    def is_still(self) -> bool:
        return self.duration_s == 0

    @property
    def path(self) -> str:
        return path_text(self.source.path)

    @property
    def name(self) -> str:
        return Path(self.path).name

    def file(self) -> Path:
        """A file that still holds the video."""
        if self.source.problem:
            raise self.source.problem
        return self.source.path


def find_shots(snapshot: Snapshot, shot_ids: Sequence[str]) -> list[Hit]:
    """Each of these shots as a whole."""
    found = {row["shot_id"]: row for row in snapshot.table(_SHOTS, list(shot_ids)).to_pylist()}
    if unknown := [shot_id for shot_id in shot_ids if shot_id not in found]:
        raise VidxError(f"The index has no shot {unknown[0]!r}. The shot_id column must hold ids from `shots`.")
    files = source_files(snapshot.connection, {row["video_id"] for row in found.values()})
    return [Hit(**found[key], source=files[found[key]["video_id"]]) for key in shot_ids]
