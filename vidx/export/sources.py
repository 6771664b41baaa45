"""A hit, and the file that still holds its video."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
from duckdb import DuckDBPyRelation

from vidx.errors import FileError, VidxError
from vidx.media.stamps import exists, stamp
from vidx.store.snapshot import Snapshot
from vidx.text import path_text

Result: TypeAlias = "DuckDBPyRelation | pa.Table"
Boundaries: TypeAlias = tuple[tuple[int, float], ...]
"""The frame number and the time in seconds of each start and end of a video's shots, in order."""

ROUNDING_S = 0.001  # Some containers round times to milliseconds.
TIE_S = 1e-6  # A time halfway between the starts of two frames goes to the earlier one.

_SHOTS = """
    SELECT shot_id, video_id, path, start_s, end_s, start_frame, end_frame, duration_s, frame_rate, start_timecode
    FROM shots JOIN videos USING (video_id) WHERE shot_id IN (SELECT unnest(?::VARCHAR[]))
"""
# Until a file of format 1 is hashed again, it may be a dub, and its own timecode is unknown.
_FILES = """
    SELECT video_id, path_bytes, size, modified_ns, if(hashed, file.start_timecode, video.start_timecode)
    FROM stored.files AS file JOIN stored.videos AS video USING (video_id)
    WHERE state != 'replaced' AND video_id IN (SELECT unnest(?::INTEGER[]))
    QUALIFY hashed OR NOT bool_or(hashed IS TRUE) OVER (PARTITION BY video_id)
    ORDER BY file.path != video.path, file.path
"""


@dataclass(frozen=True)
class Hit:
    """A stretch of a video, without its end, with its shot and what the index knows of the video.

    A hit whose times are not its shot's has `boundaries`. Its frame numbers are the shot's until `on_frames` sets them.
    """

    shot_id: str
    video_id: int
    path: str  # This file is there and unchanged, if any is. The timecode is this file's.
    start_s: float
    end_s: float
    start_frame: int
    end_frame: int
    duration_s: float
    frame_rate: float | None
    start_timecode: str | None
    files: dict[Path, tuple[int, int]]  # the size and modification time that each had when it was indexed
    score: float | None = None
    boundaries: Boundaries = ()
    held_s: float = 0.0  # how long the first frame has been showing at `start_s`

    @property
    def is_still(self) -> bool:
        return self.duration_s == 0

    @property
    def name(self) -> str:
        return Path(self.path).name

    def file(self) -> Path:
        """A file that still holds the video."""
        present = [path for path in self.files if exists(path)]
        if not present:
            raise FileError(self.path, "is missing. Connect its drive, or ingest it from where it is now.")
        for path in present:
            if stamp(path)[:2] == self.files[path]:
                return path
        raise FileError(self.path, "has changed since it was indexed. Run `vidx ingest` on it again.")


def find_shots(snapshot: Snapshot, shot_ids: Sequence[str]) -> list[Hit]:
    """Each of these shots as a whole."""
    found = {row["shot_id"]: row for row in snapshot.table(_SHOTS, list(shot_ids)).to_pylist()}
    if unknown := [shot_id for shot_id in shot_ids if shot_id not in found]:
        raise VidxError(f"The index has no shot {unknown[0]!r}. The shot_id column must hold ids from `shots`.")
    files: dict[int, dict[Path, tuple[int, int]]] = {row["video_id"]: {} for row in found.values()}
    usable: dict[int, dict[str, Any]] = {}
    for video_id, raw, size, modified_ns, timecode in snapshot.rows(_FILES, list(files)):
        files[video_id][path := Path(os.fsdecode(raw))] = size, modified_ns
        if video_id not in usable and exists(path) and stamp(path)[:2] == (size, modified_ns):
            usable[video_id] = {"path": path_text(path), "start_timecode": timecode}
    rows = (found[key] | usable.get(found[key]["video_id"], {}) for key in shot_ids)
    return [Hit(**row, files=files[row["video_id"]]) for row in rows]
