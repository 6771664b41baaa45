"""Routes for the SQL console, and for downloads."""

import re
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import pyarrow as pa
from flask import Blueprint, Response, send_file

from vidx.errors import UsageError, VidxError
from vidx.export.kinds import EXTENSIONS
from vidx.rows import json_value, rows_of
from vidx.sql.statements import ready_made
from vidx.web import inputs
from vidx.web.site import site

routes = Blueprint("exporting", __name__)

_SHOWN_ROWS = 5000
_SHOWN_CHARACTERS, _SHOWN_ITEMS = 500, 20
_MAX_CLIPS = 200


@routes.get("/queries")
def queries() -> dict[str, Any]:
    texts = {name: path.read_text(encoding="utf-8") for name, path in ready_made().items()}
    # One that reads the user's own files cannot run here.
    return {"queries": {name: text for name, text in texts.items() if "read_csv" not in text}}


@routes.post("/sql")
def sql() -> dict[str, Any]:
    wanted, here = inputs.read(inputs.Query), site()
    table = here.index.confined_sql(wanted.query, wanted.variables, rows=_SHOWN_ROWS + 1)
    columns, found = rows_of(table.slice(0, _SHOWN_ROWS))
    rows, names = [[_abridged(value) for value in row] for row in found], [name.lower() for name in columns]
    answer = {"columns": columns, "rows": rows, "truncated": len(table) > _SHOWN_ROWS, "shots": None}
    if "shot_id" in names:
        at = names.index("shot_id")
        answer["shots"] = here.library.cards([row[at] for row in rows])
    return answer


@routes.post("/export")
def export() -> Response:
    wanted, here = inputs.read(inputs.Export), site()
    result, kind = _result(wanted), "csv" if wanted.kind == "labels" else wanted.kind
    if kind == "clips" and len(result) > _MAX_CLIPS:
        raise VidxError(f"A download holds up to {_MAX_CLIPS} clips. Choose fewer, or use `vidx export`.")
    stem = re.sub(r"[^\w-]+", "_", wanted.name)[:50].strip("_-") or "vidx"
    name = stem + (".zip" if kind == "clips" else EXTENSIONS[kind][0])
    download = tempfile.TemporaryFile(dir=here.scratch)  # noqa: SIM115 (the response closes it)
    with tempfile.TemporaryDirectory(dir=here.scratch) as folder:
        to = Path(folder, name)
        written = here.index.export(result, to, kind=kind)
        if kind == "clips":
            _zip(written, to, download)
        else:
            with to.open("rb") as file:
                shutil.copyfileobj(file, download)
    download.seek(0)
    response = send_file(download, "application/octet-stream", as_attachment=True, download_name=name)
    response.headers["Vidx-Failed-Clips"] = str(written["clip"].null_count if kind == "clips" else 0)
    return response


def _result(wanted: inputs.Export) -> pa.Table:
    here = site()
    if wanted.kind == "labels":
        return here.index.labels(*wanted.concepts).to_arrow_table()
    if sum(source is not None for source in (wanted.search, wanted.sql, wanted.shots)) != 1:
        raise UsageError("Export one of: search, sql or shots.")
    if wanted.search:
        return here.search(wanted.search.model_copy(update={"top": wanted.top or wanted.search.top}))
    if wanted.sql:
        table = here.index.confined_sql(
            wanted.sql.query, wanted.sql.variables, rows=wanted.top or inputs.MAX_RESULTS + 1
        )
        if len(table) > inputs.MAX_RESULTS:
            raise VidxError(f"A download holds up to {inputs.MAX_RESULTS} rows. Use `vidx export --sql`.")
        return table
    shot_ids = (wanted.shots or [])[: wanted.top]
    cards = here.library.cards(shot_ids)
    if unknown := [shot_id for shot_id in shot_ids if shot_id not in cards]:
        raise VidxError(f"The index has no shot {unknown[0]!r}. Reload the page.")
    return pa.Table.from_pylist([cards[shot_id] for shot_id in shot_ids])


def _zip(clips: pa.Table, folder: Path, to: Any) -> None:
    problems = [f"{row['shot_id']}: {row['problem']}" for row in clips.to_pylist() if row["problem"]]
    if len(problems) == len(clips):
        raise VidxError(f"No clip could be cut. {problems[0]}")
    with zipfile.ZipFile(to, "w") as archive:
        for path in sorted(folder.iterdir()):
            archive.write(path, path.name)
        if problems:
            archive.writestr("problems.txt", "\n".join(problems) + "\n")


def _abridged(value: Any) -> Any:
    """A cell as the console shows it. Downloads hold the whole."""
    match value:
        case bytes():
            return f"({len(value)} bytes)"
        case str() if len(value) > _SHOWN_CHARACTERS:
            return f"{value[:_SHOWN_CHARACTERS]}…"
        case list():
            return [*map(_abridged, value[:_SHOWN_ITEMS]), *["…"][: len(value) > _SHOWN_ITEMS]]
    shown = json_value(value)
    # JavaScript would round it.
    return str(shown) if isinstance(shown, int) and abs(shown) > 2**53 else shown
