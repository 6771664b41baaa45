"""Columns that vidx does not know. One that could change what a row means is left only if it is plainly a note."""

import re
from collections.abc import Mapping, Sequence

from vidx.errors import FileError
from vidx.labels.headers import TIMES, fold, names_other_unit
from vidx.labels.sheets import Column, Sheet
from vidx.labels.values import NO, YES, fold_label

_NOTE_HEADER = re.compile(
    r"(my|extra|other|user)?"
    r"(notes?|comments?|remarks?|memo|description|desc|details|caption|title|notiz(en)?|kommentare?|bemerkung(en)?"
    r"|anmerkung(en)?|beschreibung|commentaires?|remarques?|notas?|comentarios?|observaciones|备注|備考|メモ"
    r"|annotator|author|labell?er|reviewer|(labell?ed|logged|added|checked|created)by|date|url|camera|location)\d*"
)
_COUNTER_HEADER = re.compile(r"id|index|row|rowid|nr|no|number|unnamed\d+|column1")
_NOT_A_TIME_HEADER = re.compile(r"take|scene|reel|score|confidence|rank|rating|weight|year|(video|take|track)?id")
_LENGTH_HEADER = re.compile(r".*(dur|length|dauer).*")
_RECORD_SIDE = re.compile(r"(rec|record|timeline|sequence|master|dest)(tc)?(in|out|start|end)(tc)?")

_VERDICTS = YES | NO | {"maybe", "unsure", "absent", "present", "not present", "not visible", "wrong", "irrelevant"}
# Numbers, clocks, timecodes and ranges of them.
_FIGURES = re.compile(r"(?=.*\d)(?:[\W\d_]|to|bis|from|at|sec|min|ms|[hmsf])+")
_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ t].*)?")


def refuse_meaningful(sheet: Sheet, unknown: Mapping[int, Column], used: Mapping[str, Column]) -> None:
    """A row without a label says yes, and one without a time covers its video. An unknown column may say otherwise.

    `unknown` has the cells of those columns by position, and `used` has the cells of each of vidx's by name.
    """
    timing = enumerate(zip(used["shot_id"], used["master_id"], used["start_s"], used["end_s"], strict=True))
    open_ended = [row for row, (shot, master, start, end) in timing if not (shot or master or (start and end))]
    moments = [row for row in open_ended if used["time_s"][row] or used["start_s"][row]]
    untimed = sorted(set(open_ended).difference(moments))
    unlabelled = [row for row, label in enumerate(used["label"]) if not label]
    incomplete = sorted({*unlabelled, *untimed})
    doubtful = {}  # the first row that shows it, for each column
    for at, column in unknown.items():
        title = fold(sheet.header[at])
        if _counts_rows(sheet.header[at], column) or _is_vidx_ranking(title, column, sheet, used):
            continue
        rows = [row for row in incomplete if column[row]]
        if _NOTE_HEADER.fullmatch(title):
            telling = {cell for cell in {column[row] for row in rows} if _is_verdict(cell) or _is_figures(cell)}
            rows = [row for row in rows if column[row] in telling]
        elif not rows and not _NOT_A_TIME_HEADER.fullmatch(title):
            # Figures beside a moment may be its length, or its end.
            rows = [row for row in moments if _is_figures(column[row])]
        if rows:
            doubtful[at] = rows[0]
    if doubtful:
        row = next(iter(doubtful.values()))
        half_range = row in moments and bool(used["start_s"][row])
        lacks = {"label": row in unlabelled, "time": row in untimed, "end": row not in incomplete or half_range}
        raise _refusal(sheet, list(doubtful), row, [what for what, lacking in lacks.items() if lacking])


def _counts_rows(header: str, column: Column) -> bool:
    """Whether a column numbers the rows, as the unnamed first column that pandas writes does."""
    is_named_so = header == "#" or _COUNTER_HEADER.fullmatch(fold(header)) is not None
    are_distinct_numbers = all(map(str.isdecimal, column)) and len(set(column)) == len(column)
    return is_named_so and are_distinct_numbers and tuple(column) != ("1", "0")


def _is_vidx_ranking(title: str, column: Column, sheet: Sheet, used: Mapping[str, Column]) -> bool:
    """Whether this is the rank or the score of one of vidx's own results. Elsewhere, a score may be a judgment."""
    titles = set(map(fold, sheet.header))
    is_result = titles >= {"path", "starts", "ends", "score"} and ("rank" in titles or all(used["shot_id"]))
    is_graded = all(len(cell) <= 2 for cell in column) and "rank" not in titles
    return is_result and (title == "rank" or (title == "score" and not is_graded))


def _is_verdict(cell: str) -> bool:
    return fold_label(cell) in _VERDICTS


def _is_figures(cell: str) -> bool:
    return bool(_FIGURES.fullmatch(cell.casefold())) and not _DATE.fullmatch(cell.casefold())


def _refusal(sheet: Sheet, places: Sequence[int], row: int, lacking: Sequence[str]) -> FileError:
    (line, cells), (title, *others) = sheet.rows[row], (sheet.header[at] for at in places)
    cell = cells[places[0]]
    problem = f"has no {' and no '.join(lacking)}, and the unknown column {title!r} holds {cell[:40]!r}."
    ignoring = f'If it does not matter, pass --ignore-column "{title}", or remove it.'
    also = f" The same goes for {', '.join(map(repr, others))}." if others else ""
    return FileError(sheet.place, f"{problem} {_how_to_map(title, cell, lacking)} {ignoring}{also}", line)


def _how_to_map(title: str, cell: str, lacking: Sequence[str]) -> str:
    if _LENGTH_HEADER.fullmatch(fold(title)):
        return "If it is a length, give each range as `start_s` and `end_s` instead."
    if names_other_unit(title) and ":" not in cell:
        return "If it holds times, convert them to seconds, and rename it `time_s`, `start_s` or `end_s`."
    if _RECORD_SIDE.fullmatch(fold(title)):
        return "It seems to count along an edit's timeline; give the source's times as `start_s` and `end_s`."
    meanings = {"label": ["label"], "time": TIMES, "end": ["end_s"]}
    *others, last = (name for what in lacking for name in meanings[what])
    if not others:
        return f'If it is `{last}`, pass --column {last}="{title}", or rename it.'
    return f'If it is `{"`, `".join(others)}` or `{last}`, pass --column NAME="{title}" with that name, or rename it.'
