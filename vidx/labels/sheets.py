"""The cells of one table of labels, as text, whatever kind of file they came from."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vidx.errors import FileError
from vidx.labels.headers import PLACES, Headers, titles
from vidx.text import read_bytes, read_text

HEADER_WITHIN = 50  # rows
# A file name, a shot id or a fingerprint.
FOOTAGE = re.compile(r".*\S\.(?:[a-z][a-z0-9]{1,3}|3gp|360)|shot\d+_\d+|[0-9a-f]{32}\S*", re.IGNORECASE)

Record = tuple[int, list[str]]  # a line number, and the cells
Column = Sequence[str]


@dataclass
class Sheet:
    source: Path
    place: str  # the file, and in a workbook the sheet, as messages name them
    line: int  # of the header
    header: list[str]
    rows: list[Record]  # each as wide as the header
    decimal_comma: bool = False  # whether 1,234 can only be a fraction
    doubts: dict[tuple[int, int], str] = field(default_factory=dict)
    """By line and column, why a cell cannot be trusted. That matters only in a column that is used."""


def make_sheet(source: Path, place: str, above: Iterable[Record], records: Sequence[Record], headers: Headers) -> Sheet:
    """`records` begin with the header. Empty rows, comments, code fences and repeated headers are left out."""
    (line, header), width = records[0], max(len(cells) for _, cells in records)
    names = headers.meanings(header)
    for number, cells in above:
        row = dict(zip(names, cells, strict=False))
        if row.get("concept") and any(FOOTAGE.fullmatch(row.get(name, "")) for name in PLACES) and cells[0][:1] != "#":
            raise FileError(place, f"has a label above the header, which is on line {line}. Move it below.", number)
    header, rows = header + [""] * (width - len(header)), []
    for number, cells in records[1:]:
        if len(cells) < width:
            cells = cells + [""] * (width - len(cells))
        if any(cells) and cells != header and not (cells[0].startswith(("#", "```")) and not any(cells[1:])):
            rows.append((number, cells))
    return Sheet(source, place, line, titles(header), rows)


def no_header(place: str, records: Iterable[Record], headers: Headers) -> FileError:
    """The error for a table without a header, about the row that comes nearest to one."""
    filled = [record for record in records if any(record[1])]
    needs = "The header needs a `concept` column, and `path` or `shot_id`."
    if not filled:
        return FileError(place, f"is empty. {needs}", 1)
    line, cells = max(filled, key=lambda record: len(set(headers.meanings(record[1])) - {None}))
    names, shown = headers.meanings(cells), repr(",".join(cells).strip()[:120])
    if not any(names):
        how = "Add such a header, or name the columns with --column concept=HEADER --column path=HEADER."
        return FileError(place, f"starts with {shown}. {needs} {how}", line)
    lacking, example = "path" if "concept" in names else "concept", "HEADER"
    if lacking == "concept" and "label" in names:
        example = f'"{cells[names.index("label")]}", if that column holds the names of concepts'
    how = f"Say which column is `{lacking}` with --column {lacking}={example}, or rename it."
    return FileError(place, f"has the header {shown}. {needs} {how}", line)


def read_records(path: Path, headers: Headers) -> Sheet:
    """A JSON list of objects or a Parquet file, as `vidx export` writes them. Its rows count as lines, from 1."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        is_json = path.suffix.lower() == ".json"
        found = json.loads(read_text(path)) if is_json else pq.read_table(pa.BufferReader(read_bytes(path))).to_pylist()
        header = list({key: None for row in found for key in row.keys()})  # noqa: SIM118
        rows = [["" if row.get(key) is None else str(row[key]).strip() for key in header] for row in found]
    except (ValueError, TypeError, AttributeError, RecursionError, OSError, pa.ArrowException) as error:
        raise FileError(path, f"is not a list of labels ({error}). Export it again, or give a CSV file.") from error
    if not headers.is_header(header):
        raise no_header(str(path), [(1, header)], headers)
    return make_sheet(path, str(path), [], [(1, header), *enumerate(rows, 1)], headers)
