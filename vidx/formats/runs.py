"""Runs: ranked shots for each topic, as trec_eval's six columns or as NIST's submission XML."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from vidx.errors import FileError
from vidx.formats.columns import CODED, REAL, TEXT, distinct, read_columns, refuse_repeats
from vidx.formats.lines import excerpt, numbered_lines, plain_name, without_extension
from vidx.formats.markup import Element, read_xml, text_unless_xml
from vidx.text import path_text

FEATURE_DEPTH = 2000
SEARCH_DEPTH = 1000
# vidx numbers the shots that it detects in NIST's style, so a run of them says so, in a field that scorers ignore.
DETECTED = "detected"

_COLUMNS = {"topic": CODED, "unused": TEXT, "shot_id": CODED, "rank": TEXT, "score": REAL, "name": CODED}
SCHEMA = pa.schema({name: _COLUMNS[name] for name in ("topic", "shot_id", "score")})


class XmlTask(NamedTuple):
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
    rows: pa.Table  # of SCHEMA
    source: Path | None = None
    line: int = 1  # of its first row
    task_depth: int | None = None  # known for XML, whose topics are the short numbers
    detected: bool = False


def read_runs(path: Path) -> list[Run]:
    """The runs in a file, which is usually one."""
    text = text_unless_xml(path)
    runs = list(_read_xml(path) if text is None else _read_text(path, text))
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
    import pyarrow.compute as pc  # slow to import, and seldom needed

    rows = table.filter(pc.field("name") == name)
    return rows.set_column(0, "topic", rows["topic"].cast(TEXT).dictionary_encode())


def _advice(width: int) -> str:
    layout = "A run has 6, separated by spaces or tabs: topic, 0, shot, rank, score, run name."
    return f"{layout} If this is the judgments, give it first." if width in (4, 5) else layout


def _read_xml(path: Path) -> Iterator[Run]:
    root = read_xml(path)
    if (task := XML_TASKS.get(root.tag)) is None:
        raise FileError(path, f"is no TRECVID run. Its root must be one of {', '.join(XML_TASKS)}.", root.line)
    for run in root.find(task.run):
        rows: list[tuple[str, str, float]] = []
        topics: dict[int, int] = {}
        for topic in run.find(task.topic):
            number = _whole(path, topic, task.number)
            if number in topics:
                raise FileError(path, f"repeats topic {number}, from line {topics[number]}. Keep one.", topic.line)
            topics[number] = topic.line
            rows += [(str(number), shot_id, -place) for shot_id, place in _items(path, topic)]
        if not rows:
            raise FileError(path, f"has a run without an item in any {task.topic}. Fill or remove it.", run.line)
        about = run.attributes
        by_team = "_".join(about[key] for key in ("pid", "priority") if about.get(key))
        name = about.get("sysId") or by_team or path_text(without_extension(plain_name(path)))
        table = pa.table(list(map(list, zip(*rows, strict=True))), schema=SCHEMA)
        yield Run(name, table, path, min(topics.values()), task.depth, about.get("desc", "").endswith(f"({DETECTED})"))


def _items(path: Path, topic: Element) -> Iterator[tuple[str, int]]:
    seen: dict[str | int, int] = {}
    for item in topic.find("item"):
        shot_id, place = item.attributes.get("shotId", "").strip(), _whole(path, item, "seqNum")
        if not shot_id:
            raise FileError(path, "has an item without a shotId. Give it one.", item.line)
        for key, described in ((shot_id, shot_id), (place, f"seqNum {place}")):
            if key in seen:
                raise FileError(path, f"repeats {described} in one topic, from line {seen[key]}. Keep one.", item.line)
            seen[key] = item.line
        yield shot_id, place


def _whole(path: Path, element: Element, attribute: str) -> int:
    text = element.attributes.get(attribute, "").strip()
    if not (text.isascii() and text.isdigit() and len(text) <= 15):
        raise FileError(path, f"has {attribute}={excerpt(text)} in {element.tag}. Give a whole number.", element.line)
    return int(text)
