"""Labels files as rows: what each says, before the index is asked which footage it means."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vidx.errors import FileError
from vidx.labels import log, times
from vidx.labels.columns import choose_columns
from vidx.labels.delimited import has_header, read_delimited
from vidx.labels.headers import NAMES, Headers
from vidx.labels.sheets import Column, Sheet, read_records
from vidx.labels.values import concept_name, fingerprint_in, label_meanings, name_in

_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_RECORDS = (".json", ".parquet")


class LabelRow(NamedTuple):
    source: Path
    place: str  # the file, and in a workbook the sheet, as messages name them
    line: int
    concept: str
    label: int  # 1 or 0
    path: str  # as written; like the next three, it may be empty
    shot_id: str = ""
    master_id: str = ""  # NIST's id; `path`, if given, says which video's
    fingerprint: str = ""
    span: times.Span = times.WHOLE
    timecodes: tuple[str, str, str] | None = None  # a moment, a start and an end, in place of `span`
    is_outranked: bool = False  # it lost in the index that exported it
    video_id: int | None = None  # only a file of vectors names footage so


def is_table(path: Path) -> bool:
    """Whether the file is named like a labels file, or has the header of one."""
    named = {".csv", *_WORKBOOKS, *_OTHER_WORKBOOKS, *_RECORDS}
    return not named.isdisjoint(map(str.lower, path.suffixes[-2:])) or has_header(path)


def read_tables(paths: Sequence[Path], headers: Headers) -> list[LabelRow]:
    sheets_by_file = [_read_sheets(path, headers) for path in paths]
    headers.check_used(title for sheets in sheets_by_file for sheet in sheets for title in sheet.header)
    rows: list[LabelRow] = []
    for sheets in sheets_by_file:
        if not any(sheet.rows for sheet in sheets):
            raise FileError(sheets[0].place, "has a header but no labels. Add a row for each.", sheets[0].line)
        for sheet in (sheet for sheet in sheets if sheet.rows):
            columns, summary = choose_columns(sheet, headers)
            rows += _parse(sheet, columns)
            log.info("%s: %s.", sheet.place, summary)
    return rows


def _read_sheets(path: Path, headers: Headers) -> list[Sheet]:
    suffix = path.suffix.lower()
    if suffix in _OTHER_WORKBOOKS:
        raise FileError(path, 'is a kind of spreadsheet that vidx does not read. Save it as .xlsx or "CSV UTF-8".')
    if suffix in _WORKBOOKS:
        from vidx.labels.workbook import read_workbook

        return read_workbook(path, headers)
    return [read_records(path, headers) if suffix in _RECORDS else read_delimited(path, headers)]


def _parse(sheet: Sheet, columns: Mapping[str, Column]) -> Iterator[LabelRow]:
    labels = label_meanings(columns["label"])
    # A long file repeats the same few names many times.
    concept_of = functools.cache(lambda cell: concept_name(name_in(cell)))
    path_of, fingerprint_of = functools.cache(name_in), functools.cache(fingerprint_in)
    seconds = functools.cache(functools.partial(times.seconds, decimal_comma=sheet.decimal_comma))
    for (line, _), cells in zip(sheet.rows, zip(*(columns[name] for name in NAMES), strict=True), strict=True):
        concept, path, shot_id, master_id, moment, start, end, label, fingerprint, exact = cells
        try:
            # An export fills in every label, so an empty one there was cleared, and does not say yes.
            if label not in labels or (fingerprint and not label):
                written = f"the label {label[:40]!r}" if label else "an empty label, where others are given,"
                raise ValueError(f"{written} is not clear. Write 1 or 0 (or yes or no), or remove the row.")
            if not (path or shot_id or master_id or fingerprint):
                raise ValueError("the row names no file and no shot. Fill in `path` or `shot_id`.")
            said = sheet.source, sheet.place, line, concept_of(concept), labels[label]
            footage = path_of(path), shot_id.lower(), master_id.lower(), fingerprint and fingerprint_of(fingerprint)
            if shot_id or master_id:
                yield LabelRow(*said, *footage)
            elif times.are_timecodes(moment, start, end) and not exact:
                yield LabelRow(*said, *footage, timecodes=(moment, start, end))
            else:
                span = times.span(seconds(moment), seconds(start), seconds(end))
                for each, own in times.exact_spans(exact, span) if exact else [(span, None)]:
                    row = LabelRow(*said, *footage, each)
                    yield row if own is None else row._replace(label=own, is_outranked=True)
        except ValueError as error:
            raise FileError(sheet.place, str(error), line) from None
