"""NIST's judgments: topic, an unused field, shot, optionally a stratum, and the judgment."""

from pathlib import Path

import pyarrow as pa

from vidx.errors import FileError
from vidx.formats.columns import CODED, TEXT, WHOLE, count_columns, distinct, read_columns, refuse_repeats, split_fields
from vidx.formats.lines import numbered_lines
from vidx.formats.markup import is_xml
from vidx.text import decode_text, read_bytes

_PLAIN = {"topic": CODED, "unused": TEXT, "shot_id": CODED, "judgment": WHOLE}
_STRATIFIED = {"topic": CODED, "unused": TEXT, "shot_id": CODED, "stratum": CODED, "judgment": WHOLE}
_SWAPPED = "It looks like a run: give the judgments first, then the runs."


def read_qrels(path: Path) -> pa.Table:
    """A table of topic, shot_id and judgment, with stratum if the file has five columns. Unjudged lines are kept."""
    if is_xml(content := read_bytes(path)):
        raise FileError(path, f"is XML. {_SWAPPED}", 1)
    text = decode_text(path, content)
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
    refuse_repeats(path, text, table, ["topic"])
    return table.drop_columns("unused")
