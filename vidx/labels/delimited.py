"""The cells of a CSV file, as people type it and as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from vidx.errors import FileError
from vidx.labels.headers import PLACES, Headers
from vidx.labels.sheets import FOOTAGE, HEADER_WITHIN, Record, Sheet, make_sheet, no_header
from vidx.text import read_text

_SEPARATORS = ",;\t|"
_HEADER_LINES = 10  # a spreadsheet's header cells may hold line breaks
_QUOTE_HELP = "Close it or remove it; in place of a ditto mark, write the value out."


def has_header(path: Path) -> bool:
    lines = list(io.StringIO(read_text(path)[: 2**16], newline=""))
    return any(Headers().is_header(cells) for _, _, cells in _openings(lines))


def read_delimited(path: Path, headers: Headers) -> Sheet:
    lines = list(io.StringIO(read_text(path), newline=""))
    tried: list[tuple[int, str, list[str]]] = []
    for line, separator, cells in _openings(lines):
        if headers.is_header(cells):
            above = [(number, title) for number, used, title in tried if used == separator]
            records = list(_records(path, lines, line, separator, headers.meanings(cells)))
            sheet = make_sheet(path, str(path), above, records, headers)
            sheet.decimal_comma = separator == ";"
            return sheet
        tried.append((line, separator, cells))
    raise no_header(str(path), [(line, cells) for line, _, cells in tried], headers)


def _openings(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each of the first lines as it reads with each separator: its number, the separator and the cells."""
    for at in range(min(len(lines), HEADER_WITHIN)):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                reader = csv.reader(lines[at : at + _HEADER_LINES], delimiter=separator, skipinitialspace=True)
                yield at + 1, separator, [cell.strip() for cell in next(reader)]


def _records(path: Path, lines: list[str], first: int, separator: str, names: list[str | None]) -> Iterator[Record]:
    """The header and every row below it."""
    # With one more line to swallow, a quotation mark left open in the last row is found like any other.
    lines = [*lines, "\n"]
    reader = csv.reader(islice(lines, first - 1, None), delimiter=separator, skipinitialspace=True)
    width, line = len(names), first
    try:
        for record in reader:
            cells, following = [cell.strip() for cell in record], first + reader.line_num
            if following > line + 1:
                _check_lines(path, line, lines[line - 1 : following - 1], separator, names)
            elif len(cells) < width and _joins_cells(lines[line - 1], cells, separator, names):
                raise FileError(path, f"has a quotation mark that joins two cells. {_QUOTE_HELP}", line)
            if any(cells[width:]):
                problem = f"has {len(cells)} cells, and the header {width}. Quote a cell that holds {separator!r}"
                raise FileError(path, f"{problem}, or give every column a header.", line)
            yield line, cells[:width]
            line = following
    except csv.Error as error:
        raise FileError(path, f"is not CSV ({error}). Check the quotation marks.", line) from None


def _check_lines(path: Path, line: int, lines: Sequence[str], separator: str, names: list[str | None]) -> None:
    """A row of several lines holds a note with line breaks, unless a stray quotation mark has swallowed other rows."""
    unpadded = [re.sub(rf'" +(?=[{separator}\r\n]|$)', '"', each) for each in lines]
    try:
        list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise FileError(path, f"opens a quotation mark that is not closed in its cell. {_QUOTE_HELP}", line) from None
    if sum(_is_row(each, separator, names) for each in lines) > 1:
        problem = f"opens a quotation mark that swallows the rows down to line {line + len(lines) - 1}."
        raise FileError(path, f"{problem} {_QUOTE_HELP}", line)


def _is_row(line: str, separator: str, names: list[str | None]) -> bool:
    """Whether a line would be a row of its own if it had no quotation marks. Prose has a space after its commas."""
    cells = [cell.strip().strip('"') for cell in line.split(separator)]
    row = dict(zip(names, cells, strict=False))
    names_footage = "concept" in row and any(FOOTAGE.fullmatch(row.get(name, "")) for name in PLACES)
    return names_footage or len(cells) - line.count(f"{separator} ") >= len(names)


def _joins_cells(line: str, cells: list[str], separator: str, names: list[str | None]) -> bool:
    """Whether a row lacks one of vidx's columns only because two stray quotation marks have paired up in it."""
    return any(names[len(cells) :]) and '"' in line and line.count(separator) == len(names) - 1
