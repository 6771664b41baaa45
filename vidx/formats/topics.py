"""Topic and concept lists: a number, then the topic's text or the concept's name."""

import csv
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from vidx.errors import FileError
from vidx.formats.lines import excerpt, read_lines

# Judgments and text runs number topic 7 as 1007. Lists and XML runs use the short number.
_OFFSET = 1000
_MAX_LINE = 10_000  # The rest of a longer row is a definition, which is not needed.
_SPACED = re.compile(r"([0-9]+)(?:\s*:\s*|[.)]?\s+)(?![\s,;|])(.+)")
_SEPARATOR = re.compile(r"[,;|\t]")
_NUMBER = re.compile(r"([0-9]{1,9})(?:\.0*)?")
_NUMBER_TITLE = re.compile(r"(?:(?:topic|concept|feature)\W?_?)?(?:id|no\.?|num|number)|[ft]num|topic", re.IGNORECASE)


class Topic(NamedTuple):
    number: int  # The list may give the short or the long number.
    name: str

    @property
    def long_number(self) -> str:
        return str(self.number + _OFFSET if self.number < _OFFSET else self.number)

    @property
    def short_number(self) -> str:
        return str(self.number - _OFFSET if _OFFSET < self.number < 2 * _OFFSET else self.number)


def topic_key(name: str) -> str:
    """Names match whatever their case, and a run spells a space as `_`."""
    return "_".join(unicodedata.normalize("NFC", name).casefold().split())


def read_topics(path: Path) -> list[Topic]:
    topics = []
    seen: dict[str, int] = {}
    rows = [(number, line, cells) for number, line in read_lines(path) if any(cells := _cells(line))]
    start, number_at = _below_header([cells for _, _, cells in rows])
    for number, line, cells in rows[start:]:
        digits = _NUMBER.fullmatch(cells.pop(number_at)) if len(cells) > max(number_at, 1) else None
        if not digits or not cells[0]:
            raise FileError(path, f'{excerpt(line)} is no topic. Give its number, then its name: "7 boat".', number)
        topic = Topic(int(digits[1]), cells[0])
        for key, described in (
            (topic.long_number, f"number {topic.number}"),
            (topic_key(topic.name), excerpt(topic.name)),
        ):
            if (first := seen.setdefault(key, number)) != number:
                raise FileError(path, f"repeats {described}, from line {first}. Keep one line.", number)
        topics.append(topic)
    if not topics:
        raise FileError(path, 'lists no topics. Give a number and a name on each line: "7 boat".', 1)
    return topics


def _cells(line: str) -> list[str]:
    """After a number and a space the whole rest is the name, commas and all. Other lines are a spreadsheet's rows."""
    separator = _SEPARATOR.search(re.sub(r'^"[^"]*"', "", line))
    if (spaced := _SPACED.fullmatch(line)) and not (separator and separator.start() == spaced.end(1)):
        return [spaced[1], spaced[2]]
    if not separator:
        return line.split()
    cells = next(csv.reader([line[:_MAX_LINE]], delimiter=separator[0], skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _below_header(rows: list[list[str]]) -> tuple[int, int]:
    """The first row of topics, and the column of their numbers."""
    for at, cells in enumerate(rows):
        if any(map(_NUMBER.fullmatch, cells)):
            break
        if titled := [column for column, cell in enumerate(cells) if _NUMBER_TITLE.fullmatch(cell)]:
            # In "topic,id" the topic is the name.
            return at + 1, min(titled, key=lambda column: cells[column].lower() == "topic")
    return 0, 0
