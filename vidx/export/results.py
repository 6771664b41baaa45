"""Exporting a search or a SQL result as any kind of file."""

from pathlib import Path

import pyarrow as pa

from vidx.errors import FileError
from vidx.export.hits import result_hits
from vidx.export.kinds import TABLES, kind_of
from vidx.export.sources import Result
from vidx.export.tables import write_table
from vidx.files import new_file
from vidx.store.snapshot import Snapshot
from vidx.text import path_text


def export_result(snapshot: Snapshot, result: Result, to: Path, kind: str | None, *, overwrite: bool) -> pa.Table:
    kind = kind_of(to, kind)
    check_outside(snapshot, to)
    if kind == "clips":
        from vidx.export.clips import export_clips

        return export_clips(result_hits(snapshot, result), to, overwrite=overwrite)
    with new_file(to, overwrite=overwrite) as draft:
        if kind in TABLES:
            write_table(result, draft, kind)
        elif kind == "sheet":
            from vidx.export.sheet import write_sheet

            write_sheet(snapshot, result_hits(snapshot, result), draft)
        else:
            from vidx.export.timelines import write_edl, write_otio

            (write_edl if kind == "edl" else write_otio)(result_hits(snapshot, result), draft, path_text(to.stem))
    return pa.table({"file": [path_text(to.absolute())]})


def check_outside(snapshot: Snapshot, to: Path) -> None:
    if to.resolve().is_relative_to(snapshot.folder.resolve()):
        raise FileError(to, "is inside the index, which holds only its own files. Export to another folder.")
