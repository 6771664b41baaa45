"""Labels files: CSV as people type it and as spreadsheets save it."""

import csv
import difflib
import io
import math
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from vidx.errors import FileError
from vidx.text import read_text, tidy

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_MAX_CONCEPT = 200
_JOINERS = dict.fromkeys([0x200C, 0x200D])  # unseen, but part of Persian and Indic spelling
_NAMES = {
    "concept": ("concept", "concepts"),
    "shot_id": ("shotid", "shot"),
    "master_id": ("masterid",),
    "path": ("path", "filepath", "file", "filename", "video"),
    "time_s": ("times", "time", "timesec", "timeseconds", "timestamp"),
    "start_s": ("starts", "start", "startsec", "startseconds", "starttime", "in", "from"),
    "end_s": ("ends", "end", "endsec", "endseconds", "endtime", "out", "to"),
    "label": ("label", "labels"),
}
_YES = {"1", "+1", "yes", "y", "true", "t", "x", "p", "pos", "positive", "ja", "wahr", "oui", "vrai"}
_NO = {"0", "no", "n", "false", "f", "neg", "negative", "nein", "falsch", "non", "faux"}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:\.\d*)?)")
_HEADER_HELP = "The header needs a `concept` column, and `path` or `shot_id`."


class LabelRow(NamedTuple):
    source: Path
    line: int
    concept: str
    label: int  # 1 or 0
    shot_id: str | None = None
    path: str | None = None  # as written
    start_s: float = 0.0
    end_s: float = math.inf  # equal to start_s for a moment
    master_id: str | None = None  # NIST's id; `path`, if given, says which video's


class _Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]


def is_table(path: Path) -> bool:
    """Whether the file has the header of a labels file, or is named like one."""
    return ".csv" in map(str.lower, path.suffixes[-2:]) or _find_header(read_text(path)) is not None


def read_table(path: Path) -> list[LabelRow]:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise FileError(path, 'is a spreadsheet. Save it as "CSV UTF-8" and import that.')
    text = read_text(path)
    header = _find_header(text)
    if header is None:
        first = next((line.strip() for line in text.splitlines() if line.strip()), None)
        raise FileError(path, f"{f'starts with {first[:80]!r}' if first else 'is empty'}. {_HEADER_HELP}", 1)
    records = list(_records(path, text, header))
    columns = _columns(path, header, records)
    cells = [(line, {name: record[at] for name, at in columns.items()}) for line, record in records]
    meanings = _label_meanings({_fold_label(row.get("label", "")) for _, row in cells})
    rows = []
    for line, row in cells:
        try:
            rows.append(_parse(path, line, row, meanings, header.separator))
        except ValueError as error:
            raise FileError(path, str(error), line) from None
    if not rows:
        raise FileError(path, "has a header but no labels. Add a row for each.", header.line)
    return rows


def concept_name(text: str) -> str:
    name = tidy(text)
    if not 0 < len(name) <= _MAX_CONCEPT or not name.translate(_JOINERS).isprintable():
        raise ValueError(f"a concept needs a name of 1 to {_MAX_CONCEPT} printable characters, not {name[:40]!r}.")
    return name


def _find_header(text: str) -> _Header | None:
    for number, line in enumerate(islice(io.StringIO(text[: 2**16], newline=""), _HEADER_WITHIN), 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = set(map(_column_name, cells))
            if "concept" in names and names & {"path", "shot_id", "master_id"}:
                return _Header(number, separator, cells)
    return None


def _fold(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell.casefold())


def _column_name(cell: str) -> str | None:
    return next((name for name, spellings in _NAMES.items() if _fold(cell) in spellings), None)


def _records(path: Path, text: str, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Each row below the header, with its line number, as wide as the header."""
    lines = islice(io.StringIO(text, newline=""), header.line, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    width, names, line = len(header.cells), [cell.strip() for cell in header.cells], header.line + 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells[width:]):
                raise FileError(
                    path,
                    f"has {len(cells)} cells, and the header {width}. Quote a cell that holds {header.separator!r}.",
                    line,
                )
            if any("\n" in cell for cell in cells) and cells[-1] and record[-1].endswith("\n"):
                raise FileError(path, "opens a quotation mark that is never closed. Close it or remove it.", line)
            is_comment = any(cells) and cells[0].startswith("#") and not any(cells[1:])
            if any(cells) and cells != names and not is_comment:
                yield line, (cells + [""] * width)[:width]
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise FileError(path, f"is not CSV ({error}). Check the quotation marks.", line) from None


def _columns(path: Path, header: _Header, records: list[tuple[int, list[str]]]) -> dict[str, int]:
    """Where each known column is. Others are the user's notes, unless one looks like a known one misnamed."""
    columns: dict[str, int] = {}
    for name, spellings in _NAMES.items():
        for spelling in spellings:
            places = [at for at, cell in enumerate(header.cells) if _fold(cell) == spelling]
            if len(places) > 1:
                raise FileError(path, f"has two `{name}` columns. Remove one.", header.line)
            if places:
                columns.setdefault(name, places[0])
    timed = bool(columns.keys() & {"time_s", "start_s", "shot_id", "master_id"})
    for at, cell in enumerate(header.cells):
        if _column_name(cell) is not None:
            continue
        absent = {spellings[0]: name for name, spellings in _NAMES.items() if name not in columns}
        values = {_fold_label(record[at]) for _, record in records} - {""}
        meant = [absent[near] for near in difflib.get_close_matches(_fold(cell), absent, 1, 0.75)]
        if "label" not in columns and values & _NO and values <= _YES | _NO:
            meant = ["label"]
        elif (
            not timed
            and values
            and (re.search("time|start|sec|frame", _fold(cell)) or all(map(_CLOCK.fullmatch, values)))
        ):
            meant = meant or ["time_s"]
        if meant and values and (meant[0] == "label" or not timed):
            raise FileError(
                path,
                f"has an unknown column {cell!r}. If it is `{meant[0]}`, name it so; if not, remove it.",
                header.line,
            )
    return columns


def _fold_label(cell: str) -> str:
    return re.sub(r"[.,]0*$", "", cell.casefold().replace("−", "-"))


def _label_meanings(used: set[str]) -> dict[str, int]:
    """An empty cell and -1 mean different things to different people, so each is read only where it is plain."""
    meanings = dict.fromkeys(_YES, 1) | dict.fromkeys(_NO, 0)
    if not used & _YES:
        meanings[""] = 1
    if not used & _NO:
        meanings["-1"] = 0
    return meanings


def _parse(path: Path, line: int, row: dict[str, str], meanings: dict[str, int], separator: str) -> LabelRow:
    label = meanings.get(_fold_label(row.get("label", "")))
    if label is None:
        written = f"the label {row['label']!r}" if row["label"] else "an empty label, among others that say yes,"
        raise ValueError(f"{written} is not clear. Write 1 or 0 (or yes or no), or remove the row.")
    # vidx's own CSV puts an apostrophe before text that a spreadsheet would take for a formula.
    concept = concept_name(re.sub(r"^'(?=[=+@-])", "", row["concept"]))
    if row.get("shot_id"):
        return LabelRow(path, line, concept, label, shot_id=row["shot_id"].lower(), path=row.get("path") or None)
    if row.get("master_id"):
        return LabelRow(path, line, concept, label, path=row.get("path") or None, master_id=row["master_id"].lower())
    if not row.get("path"):
        raise ValueError("the row names no file and no shot. Fill in `path` or `shot_id`.")
    moment, start, end = (_seconds(row.get(name, ""), separator) for name in ("time_s", "start_s", "end_s"))
    if (start is None) != (end is None):
        raise ValueError("a range needs both `start_s` and `end_s`. For one moment, use `time_s`.")
    if start is not None and end is not None:
        if moment is not None and not start <= moment <= end:
            raise ValueError("`time_s` is outside `start_s` to `end_s`. Give the moment or the range.")
        if end < start:
            raise ValueError(f"the range ends at {end:g} s, before it starts at {start:g} s. Swap the times.")
    else:
        start, end = (0.0, math.inf) if moment is None else (moment, moment)
    return LabelRow(path, line, concept, label, None, row["path"], start, end)


def _seconds(cell: str, separator: str) -> float | None:
    if not cell:
        return None
    text = re.sub(r"\s+|s(ec)?$", "", cell.lower())
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+\.\d+|[1-9]\d{0,2}(\.\d{3})+,\d+", text):  # thousands, and a fraction
        text = re.sub(r"[.,](?=.*[.,])", "", text)
    elif separator != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(
            f"the time {cell!r} could be {cell.replace(',', '')} s or {cell.replace(',', '.')} s. Write one of those."
        )
    text = text.replace(",", ".")
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    if re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", text):
        return float(text)
    raise ValueError(f"{cell!r} is not a time. Write seconds (83.5), or a time from the start (01:23.5 or 1:02:03).")
