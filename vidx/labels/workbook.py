"""The cells of an Excel workbook, each as the text that it stands for."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from vidx.errors import FileError
from vidx.labels import log
from vidx.labels.headers import PLACES, TIMES, Headers
from vidx.labels.sheets import HEADER_WITHIN, Sheet, make_sheet, no_header
from vidx.text import read_bytes

MAX_UNPACKED_BYTES = 64 * 2**20  # about 250,000 labels, which openpyxl reads in half a minute

# openpyxl reports these only when it builds every cell in memory, the empty ones of a merged range too.
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_HIDDEN_ROW = re.compile(rb"""<(?:\w+:)?row\s[^>]*\bhidden=["'](?:1|true)""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
_BOOK = "xl/workbook.xml"
_NOT_CALCULATED = "is a formula with no saved result. Open the workbook in a spreadsheet program, and save it again."


@dataclass
class _Grid:
    name: str
    is_hidden: bool
    hidden_rows: int
    rows: dict[int, list[str]] = field(default_factory=dict)
    doubts: dict[tuple[int, int], str] = field(default_factory=dict)
    short_clock: str | None = None  # a cell that Excel holds as hours and minutes

    def put(self, line: int, column: int, text: str, doubt: str | None = None) -> None:
        cells = self.rows.setdefault(line, [])
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text
        if doubt:
            self.doubts[line, column] = doubt


def read_workbook(path: Path, headers: Headers) -> list[Sheet]:
    """Every sheet that has the header of a labels file. A warning names any other that holds something."""
    grids, sheets = [grid for grid in _load(path) if grid.rows], []
    refusals = []
    for grid in grids:
        place = f"{path}, sheet {grid.name!r}" if len(grids) > 1 else str(path)
        records = sorted(grid.rows.items())
        top = records[:HEADER_WITHIN]
        at = next((at for at, (_, cells) in enumerate(top) if headers.is_header(cells)), None)
        if at is None:
            refusals.append(no_header(place, top, headers))
            if any(_is_nearly_header(cells, headers) for _, cells in top):
                raise refusals[-1]
            continue
        if grid.is_hidden:
            raise FileError(place, "is hidden, and holds labels. Unhide the sheet to import them, or delete it.")
        if grid.hidden_rows:
            log.warning("%s: hidden rows are read like the others. It has %d.", place, grid.hidden_rows)
        if grid.short_clock:
            log.warning("%s: times such as %s are read as minutes and seconds, not as hours.", place, grid.short_clock)
        sheets.append(make_sheet(path, place, records[:at], records[at:], headers))
        sheets[-1].doubts = grid.doubts
    if not sheets:
        raise refusals[0] if refusals else no_header(str(path), [], headers)
    for refusal in refusals:
        log.warning("%s: not read, because it has no header with `concept`, and `path` or `shot_id`.", refusal.path)
    return sheets


def _is_nearly_header(cells: list[str], headers: Headers) -> bool:
    names = set(headers.meanings(cells))
    return bool(names & {"concept", *PLACES} and names & {"label", *TIMES} and len(names - {None}) > 2)


def _load(path: Path) -> list[_Grid]:
    content = io.BytesIO(read_bytes(path))
    try:
        with zipfile.ZipFile(content) as archive:
            if (
                sum(part.file_size for part in archive.infolist() if "/media/" not in part.filename)
                > MAX_UNPACKED_BYTES
            ):
                raise FileError(path, "is larger than the limit of 64 MiB for a workbook, unpacked. Save it as CSV.")
            is_stale = any(b"fullCalcOnLoad=" in archive.read(part) for part in archive.namelist() if part == _BOOK)
        with warnings.catch_warnings(action="ignore"):  # they are about styles and extensions
            values, formulas = (openpyxl.load_workbook(content, read_only=True, data_only=x) for x in (True, False))
            return [_read_grid(*pair, is_stale) for pair in zip(values.worksheets, formulas.worksheets, strict=True)]
    except FileError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise on a damaged file
        problem = f"cannot be read as a workbook ({error}). Save it again as .xlsx without a password, or as CSV."
        raise FileError(path, problem) from error


def _read_grid(values: Any, formulas: Any, is_stale: bool) -> _Grid:
    """`is_stale` says that the workbook asks to be calculated when it is opened."""
    with values._get_source() as source:
        markup = source.read()
    grid = _Grid(values.title, values.sheet_state != "visible", len(_HIDDEN_ROW.findall(markup)))
    computed = {(cell.row, cell.column): cell.value for cell in _cells(formulas, markup) if cell.data_type == "f"}
    results = []
    for cell in _cells(values):
        at = cell.row, cell.column
        # A formula whose result is empty text has the type "str".
        if at in computed and cell.data_type != "str":
            results.append(cell)
        if cell.value is not None and (read := _text(cell, grid))[0]:
            grid.put(cell.row, cell.column - 1, *read)
    # A program that cannot calculate leaves no result, or 0 for every one.
    all_zero = is_stale and all(type(cell.value) is int and cell.value == 0 for cell in results)
    for cell in results:
        if cell.value is None or all_zero:
            grid.put(cell.row, cell.column - 1, "=", _NOT_CALCULATED)
    for merged in _MERGED.findall(markup):
        _fill_down(grid, merged.decode())
    return grid


def _cells(sheet: Any, markup: bytes | None = None) -> Iterator[Any]:
    """The cells that the file has. Given its markup, a sheet without a formula is not read."""
    if markup is None or _FORMULA.search(markup):
        sheet.reset_dimensions()  # some programs state too few rows
        yield from (cell for row in sheet.iter_rows() for cell in row if hasattr(cell, "row"))


def _fill_down(grid: _Grid, merged: str) -> None:
    """A cell that is merged over several rows holds for each of them."""
    left, top, _, bottom = (bound or 0 for bound in range_boundaries(merged))
    for text in grid.rows.get(top, [])[left - 1 : left]:
        for line in range(top + 1, bottom + 1):
            if line in grid.rows:
                grid.put(line, left - 1, text, grid.doubts.get((top, left - 1)))


def _text(cell: Any, grid: _Grid) -> tuple[str, str | None]:
    """A cell's text, and the reason to doubt it, if there is one."""
    match value := cell.value:
        case str() if cell.data_type == "e":
            return value, f"holds the error {value}. Correct its formula."
        case date():
            return str(value), f"holds a date, {value}. Format the column as text, and type the value again."
        case time():
            since_midnight = timedelta(0, value.second, value.microsecond, 0, value.minute, value.hour)
            return _clock(since_midnight, cell.number_format, grid)
        case timedelta():
            return _clock(value, cell.number_format, grid)
        case float() if value.is_integer():
            return str(int(value)), None
    return str(value).strip(), None


def _clock(length: timedelta, number_format: str, grid: _Grid) -> tuple[str, str | None]:
    """Excel takes a typed 1:23 for an hour and 23 minutes. It is read as it was typed, which is how the cell shows."""
    minutes, seconds = divmod(length.total_seconds(), 60)
    hours, minutes = divmod(int(minutes), 60)
    whole = f"{hours}:{minutes:02}:{seconds:06.3f}"
    shown = re.sub(r"\[\$[^]]*\]|\"[^\"]*\"", "", number_format.lower())
    hides_seconds = "s" not in shown and "h" in shown
    if (hides_seconds and seconds) or (hours and "h" not in shown and "[" not in shown and "s" in shown):
        return whole, f"holds {whole}, and shows only a part of it. Format the column as [h]:mm:ss, and check it."
    if hides_seconds and length:
        grid.short_clock = f"{hours}:{minutes:02}"
        return grid.short_clock, None
    return whole, None
