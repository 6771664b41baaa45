"""NIST's judgments: topic, an unused field, shot, optionally a stratum, and the judgment."""

from pathlib import Path

import pyarrow as pa

from vidx.errors import FileError
from vidx.formats.columns import FEW_VALUES, TEXT, WHOLE, count_columns, distinct, read_columns, split_fields
from vidx.formats.lines import numbered_lines, read_lines
from vidx.formats.markup import text_unless_xml

_PLAIN = {"topic": FEW_VALUES, "unused": TEXT, "shot_id": TEXT, "judgment": WHOLE}
_STRATIFIED = {"topic": FEW_VALUES, "unused": TEXT, "shot_id": TEXT, "stratum": FEW_VALUES, "judgment": WHOLE}
_SWAPPED = "It looks like a run: give the judgments first, then the runs."


def read_qrels(path: Path) -> pa.Table:
    """Columns topic, shot_id and judgment, and stratum if the file has five columns. Unjudged lines are kept."""
    if (text := text_unless_xml(path)) is None:
        raise FileError(path, f"is XML. {_SWAPPED}", 1)
    number, first = next(numbered_lines(text), (1, ""))
    width = len(split_fields(first))
    if not width:
        raise FileError(path, "holds no judgments. Check the path.", number)
    if width not in (4, 5):
        layout = "Give topic, 0, shot, (stratum,) judgment, separated by spaces or tabs."
        raise FileError(path, f"has {count_columns(width)}. {_SWAPPED if width == 6 else layout}", number)
    columns = _STRATIFIED if width == 5 else _PLAIN
    table = read_columns(path, text, columns, lambda _: f"Give every line {width}, as line {number} has.")
    if width == 5 and "-1" in distinct(table["stratum"]):
        line = next(number for number, line in numbered_lines(text) if split_fields(line)[3] == "-1")
        raise FileError(path, "has -1 as a stratum. Put the stratum in column 4 and the judgment in column 5.", line)
    return table.drop_columns("unused")


def repeated_judgment(path: Path) -> FileError | None:
    """The error for the first shot that a topic judges twice."""
    seen: dict[tuple[str, str], int] = {}
    for number, line in read_lines(path):
        topic, _, shot_id, *_ = split_fields(line)
        if (first := seen.setdefault((topic, shot_id), number)) != number:
            return FileError(path, f"repeats {shot_id} for topic {topic}, from line {first}. Keep one line.", number)
    return None
