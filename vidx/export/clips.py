"""The shots of any result as clips, one file each."""

import logging
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyRelation

from vidx.errors import FileError, UsageError, VidxError
from vidx.export.cutting import cut, require_ffmpeg
from vidx.export.files import check_free, new_file
from vidx.ingest.walk import stamp
from vidx.media.footage import Span
from vidx.progress import progress_bar
from vidx.search.query import sql_errors
from vidx.store.snapshot import Snapshot
from vidx.text import path_text

log = logging.getLogger(__name__)

CLIPS = pa.schema({"shot_id": pa.string(), "clip": pa.string(), "problem": pa.string()})
_AT_ONCE = 2  # each encoder has threads of its own

Shot = dict[str, Any]


def export_clips(snapshot: Snapshot, result: DuckDBPyRelation | pa.Table, folder: Path, *, overwrite: bool) -> pa.Table:
    """Clips are numbered in the result's order. A still is copied as it is."""
    shots = result_shots(snapshot, result)
    if not all(map(_is_still, shots)):
        require_ffmpeg()
    width = max(3, len(str(len(shots))))
    paths = [folder.absolute() / f"{number:0{width}}_{_name(shot)}" for number, shot in enumerate(shots, 1)]
    for path in paths:
        check_free(path, overwrite=overwrite)

    def export(shot: Shot, path: Path) -> dict[str, str]:
        try:
            source = source_file(shot)
            with new_file(path, overwrite=overwrite) as draft:
                if _is_still(shot):
                    shutil.copyfile(source, draft)
                else:
                    cut(source, shot["duration_s"], Span(*(shot[field.name] for field in fields(Span))), draft)
        except VidxError as error:
            log.warning("No clip of %s: %s", shot["shot_id"], error)
            return {"shot_id": shot["shot_id"], "problem": path_text(str(error))}
        finally:
            bar.update()
        return {"shot_id": shot["shot_id"], "clip": path_text(path)}

    with progress_bar("Cutting", len(shots)) as bar, ThreadPoolExecutor(_AT_ONCE) as threads:
        return pa.Table.from_pylist(list(threads.map(export, shots, paths)), CLIPS)


def result_shots(snapshot: Snapshot, result: DuckDBPyRelation | pa.Table) -> list[Shot]:
    """Each shot that a result names, once, in its order, with the columns of its video and the files that hold it."""
    with sql_errors():
        table = result if isinstance(result, pa.Table) else result.to_arrow_table()
    if "shot_id" not in table.column_names:
        raise UsageError(f"The result needs a shot_id column, and has only: {', '.join(table.column_names)}.")
    ids = [
        str(value)
        for value in dict.fromkeys(table[table.column_names.index("shot_id")].to_pylist())
        if value is not None
    ]
    query = """
        SELECT *, (
            SELECT list((path_bytes, size, modified_ns)::STRUCT(path BLOB, size BIGINT, modified_ns BIGINT))
            FROM stored.files AS file WHERE file.video_id = shots.video_id AND state != 'replaced'
        ) AS files
        FROM shots JOIN videos USING (video_id) WHERE shot_id IN (SELECT unnest(?::VARCHAR[]))
    """
    found = {shot["shot_id"]: shot for shot in snapshot.table(query, ids).to_pylist()}
    if unknown := [shot_id for shot_id in ids if shot_id not in found]:
        raise VidxError(f"The index has no shot {unknown[0]!r}. The shot_id column must hold ids from `shots`.")
    return [found[shot_id] for shot_id in ids]


def source_file(shot: Shot) -> Path:
    """A file that still holds the shot's video."""
    files = {Path(os.fsdecode(file["path"])): (file["size"], file["modified_ns"]) for file in shot["files"]}
    present = [path for path in files if path.exists()]
    if not present:
        raise FileError(shot["path"], "is missing. Connect its drive, or ingest it from where it is now.")
    for path in present:
        if stamp(path) == files[path]:
            return path
    raise FileError(shot["path"], "has changed since it was indexed. Run `vidx ingest` on it again.")


def _is_still(shot: Shot) -> bool:
    return bool(shot["duration_s"] == 0)


def _name(shot: Shot) -> str:
    source = Path(shot["path"])
    stem = re.sub(r"[^\w-]+", "_", source.stem)[:50].strip("_")
    return f"{stem}_{shot['shot_id']}{source.suffix if _is_still(shot) else '.mp4'}"
