"""From a result to its shots, and from a shot to a file that still holds it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
from duckdb import DuckDBPyRelation

from vidx.errors import FileError, UsageError, VidxError
from vidx.media.stamps import exists, stamp
from vidx.sql.statements import sql_errors
from vidx.store.snapshot import Snapshot
from vidx.text import path_text

Result: TypeAlias = "DuckDBPyRelation | pa.Table"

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
class SourceShot:
    """A shot, with what the index knows of its video."""

    shot_id: str
    video_id: int
    path: str  # of a file that is there and unchanged, if any is; the timecode is that file's
    start_s: float
    end_s: float
    start_frame: int
    end_frame: int
    duration_s: float
    frame_rate: float | None
    start_timecode: str | None
    files: dict[Path, tuple[int, int]]  # the size and modification time that each had when it was indexed
    score: float | None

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


def result_shots(snapshot: Snapshot, result: Result) -> list[SourceShot]:
    """Each shot that a result names, once, in its order."""
    with sql_errors():
        table = result if isinstance(result, pa.Table) else result.to_arrow_table()
    names = [name.lower() for name in table.column_names]
    if "shot_id" not in names:
        raise UsageError(f"The result needs a shot_id column, and has only: {', '.join(table.column_names)}.")
    scored = "score" in names and pa.types.is_floating(table.field(names.index("score")).type)
    column = table[names.index("score")].to_pylist() if scored else [None] * len(table)
    scores: dict[str, float | None] = {}
    for shot_id, score in zip(table[names.index("shot_id")].to_pylist(), column, strict=True):
        if shot_id is not None:
            scores.setdefault(str(shot_id), score)
    if not scores:
        raise VidxError("The result holds no shots, so there is nothing to export. Widen the search.")
    return find_shots(snapshot, scores)


def find_shots(snapshot: Snapshot, scores: dict[str, float | None]) -> list[SourceShot]:
    found = {row["shot_id"]: row for row in snapshot.table(_SHOTS, list(scores)).to_pylist()}
    if unknown := [shot_id for shot_id in scores if shot_id not in found]:
        raise VidxError(f"The index has no shot {unknown[0]!r}. The shot_id column must hold ids from `shots`.")
    files: dict[int, dict[Path, tuple[int, int]]] = {row["video_id"]: {} for row in found.values()}
    usable: dict[int, dict[str, Any]] = {}
    for video_id, raw, size, modified_ns, timecode in snapshot.rows(_FILES, list(files)):
        files[video_id][path := Path(os.fsdecode(raw))] = size, modified_ns
        if video_id not in usable and exists(path) and stamp(path)[:2] == (size, modified_ns):
            usable[video_id] = {"path": path_text(path), "start_timecode": timecode}
    rows = (found[key] | usable.get(found[key]["video_id"], {}) | {"score": score} for key, score in scores.items())
    return [SourceShot(**row, files=files[row["video_id"]]) for row in rows]
