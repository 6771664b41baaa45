"""Topic and concept lists: a number, then the topic's text or the concept's name."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from vidx.errors import FileError
from vidx.formats.lines import excerpt, read_lines

# Judgments and text runs number topic 7 as 1007. Lists and XML runs use the short number.
_OFFSET = 1000
_ENTRY = re.compile(r'"?([0-9]{1,9})"?(?:\s*[,;:|]\s*|[.)]?\s+)(.+)')
_HEADER = re.compile(r"\W*(?:id|no|num|number|topic|concept|feature|[ft]num)\b", re.IGNORECASE)


class Topic(NamedTuple):
    number: int  # as listed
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
    lines = [(number, line) for number, line in read_lines(path) if line.strip(',; \t"')]
    for number, line in lines:
        entry = _ENTRY.fullmatch(line)
        if not entry and number == lines[0][0] and _HEADER.match(line):
            continue
        if not entry or not (name := entry[2].strip(',; \t"')):
            raise FileError(path, f'{excerpt(line)} is no topic. Give its number, then its name: "7 boat".', number)
        topic = Topic(int(entry[1]), name)
        for key, described in ((topic.long_number, f"number {topic.number}"), (topic_key(name), excerpt(name))):
            if (first := seen.setdefault(key, number)) != number:
                raise FileError(path, f"repeats {described}, from line {first}. Keep one line.", number)
        topics.append(topic)
    if not topics:
        raise FileError(path, 'lists no topics. Give a number and a name on each line: "7 boat".', 1)
    return topics
