"""Runs: ranked shots for each topic, as trec_eval's six columns or as NIST's submission XML."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from vidx.errors import FileError
from vidx.formats.columns import CODED, REAL, TEXT, distinct, read_columns, refuse_repeats
from vidx.formats.lines import excerpt, numbered_lines, plain_name, without_extension
from vidx.formats.markup import Element, is_xml, parse_xml
from vidx.text import decode_text, path_text, read_bytes

FEATURE_DEPTH = 2000
SEARCH_DEPTH = 1000
# vidx numbers the shots that it detects in NIST's style, so a run of them says so, in a field that scorers ignore.
DETECTED = "detected"

_COLUMNS = {"topic": CODED, "unused": TEXT, "shot_id": CODED, "rank": TEXT, "score": REAL, "name": CODED}
SCHEMA = pa.schema({name: _COLUMNS[name] for name in ("topic", "shot_id", "score")})


class XmlTask(NamedTuple):
    """The names of a task's run and topic elements and of the attribute that numbers a topic, and its depth."""

    run: str
    topic: str
    number: str
    depth: int


FEATURES, AD_HOC = "videoFeatureExtractionResults", "videoAdhocSearchResults"
XML_TASKS = {
    FEATURES: XmlTask("videoFeatureExtractionRunResult", "videoFeatureExtractionFeatureResult", "fNum", FEATURE_DEPTH),
    AD_HOC: XmlTask("videoAdhocSearchRunResult", "videoAdhocSearchTopicResult", "tNum", SEARCH_DEPTH),
    "videoSearchResults": XmlTask("videoSearchRunResult", "videoSearchTopicResult", "tNum", SEARCH_DEPTH),
}


class Run(NamedTuple):
    name: str
    rows: pa.Table  # The rows have SCHEMA.
    source: Path | None = None
    line: int = 1  # Its first row is on this line of the source.
    task_depth: int | None = None  # Only XML gives the task, and its topics are the short numbers.
    detected: bool = False


def read_runs(path: Path) -> list[Run]:
    """The runs in a file, which is usually one."""
    content = read_bytes(path)  # It is read only once, so that it can come through a pipe.
    runs = list(_read_xml(path, content) if is_xml(content) else _read_text(path, decode_text(path, content)))
    if not runs:
        raise FileError(path, "holds no ranked shots. Check the path.", 1)
    return runs


def _read_text(path: Path, text: str) -> Iterator[Run]:
    number, first = next(numbered_lines(text), (1, ""))
    if not first:
        return
    table = read_columns(path, text, _COLUMNS, _advice)
    refuse_repeats(path, text, table, ["topic", "name"])
    names = distinct(table["name"])
    for name in names:
        rows = table if len(names) == 1 else _rows_named(table, name)
        yield Run(name, rows.select(SCHEMA.names), path, number, detected=rows["unused"][0].as_py() == DETECTED)


def _rows_named(table: pa.Table, name: str) -> pa.Table:
    import pyarrow.compute as pc  # It is slow to import, and seldom needed.

    rows = table.filter(pc.field("name") == name)
    return rows.set_column(0, "topic", rows["topic"].cast(TEXT).dictionary_encode())


def _advice(width: int) -> str:
    layout = "A run has 6, separated by spaces or tabs: topic, 0, shot, rank, score, run name."
    return f"{layout} If this is the judgments, give it first." if width in (4, 5) else layout


def _read_xml(path: Path, content: bytes) -> Iterator[Run]:
    root = parse_xml(path, content)
    if (task := XML_TASKS.get(str(root.tag))) is None:
        raise FileError(path, f"is no TRECVID run. Its root must be one of {', '.join(XML_TASKS)}.", root.sourceline)
    for run in root.iter(task.run):
        rows: list[tuple[str, str, float]] = []
        topics: dict[int, int] = {}
        for topic in run.iter(task.topic):
            number = _whole_number(path, topic, task.number)
            if number in topics:
                raise FileError(
                    path, f"repeats topic {number}, from line {topics[number]}. Keep one.", topic.sourceline
                )
            topics[number] = topic.sourceline or 1
            rows += [(str(number), shot_id, -place) for shot_id, place in _items(path, topic)]
        if not rows:
            raise FileError(path, f"has a run without an item in any {task.topic}. Fill or remove it.", run.sourceline)
        about = run.attrib
        by_team = "_".join(about[key] for key in ("pid", "priority") if about.get(key))
        name = about.get("sysId") or by_team or path_text(without_extension(plain_name(path)))
        table = pa.table(list(map(list, zip(*rows, strict=True))), schema=SCHEMA)
        yield Run(name, table, path, min(topics.values()), task.depth, about.get("desc", "").endswith(f"({DETECTED})"))


def _items(path: Path, topic: Element) -> Iterator[tuple[str, int]]:
    seen: dict[str | int, int] = {}
    for item in topic.iter("item"):
        shot_id, place = item.get("shotId", "").strip(), _whole_number(path, item, "seqNum")
        if not shot_id:
            raise FileError(path, "has an item without a shotId. Give it one.", item.sourceline)
        for key, described in ((shot_id, shot_id), (place, f"seqNum {place}")):
            if key in seen:
                raise FileError(
                    path, f"repeats {described} in one topic, from line {seen[key]}. Keep one.", item.sourceline
                )
            seen[key] = item.sourceline or 1
        yield shot_id, place


def _whole_number(path: Path, element: Element, attribute: str) -> int:
    text = element.get(attribute, "").strip()
    if not (text.isascii() and text.isdigit() and len(text) <= 15):
        raise FileError(
            path, f"has {attribute}={excerpt(text)} in {element.tag!s}. Give a whole number.", element.sourceline
        )
    return int(text)
