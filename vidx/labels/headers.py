"""What the headers of a labels file mean: the spellings that vidx knows, and the user's own choices."""

import re
from collections.abc import Iterable, Mapping, Sequence

from vidx.errors import UsageError, suggest
from vidx.text import tidy

PLACES = ("path", "shot_id", "master_id", "fingerprint")  # the columns that say which footage is meant
TIMES = ("time_s", "start_s", "end_s")


def _in_seconds(*stems: str) -> list[str]:
    units = ("", "s", "sec", "secs", "seconds", "mmss", "hhmmss")
    return [stem + time + unit for stem in stems for time in ("", "time") for unit in units]


def _in_timecode(*stems: str) -> list[str]:
    sides, marks = ("", "source", "src"), ("", "tc", "timecode")
    orders = [[(side, mark, stem), (side, stem, mark)] for stem in stems for side in sides for mark in marks]
    return ["".join(words) for pair in orders for words in pair if "".join(words) not in stems]


# An editor's record side (Record In, Timeline In) is absent on purpose: it counts along the edit, not the file.
_TIMECODES = {"time_s": ["tc", "timecode"], "start_s": _in_timecode("in", "start"), "end_s": _in_timecode("out", "end")}
SPELLINGS = {
    "concept": ["concept", "concepts"],
    "path": ["path", "filepath", "file", "filename", "video"],
    "shot_id": ["shotid", "shot"],
    "master_id": ["masterid"],
    "time_s": [*_in_seconds("time", "timestamp"), *_TIMECODES["time_s"]],
    "start_s": [*_in_seconds("start", "begin", "onset", "in", "from"), *_TIMECODES["start_s"]],
    "end_s": [*_in_seconds("end", "stop", "offset", "out", "to"), *_TIMECODES["end_s"]],
    "label": ["label", "labels"],
    "fingerprint": ["fingerprint"],
    "exact_s": ["exacts"],
}
_OTHER_UNIT = re.compile(r"(start|end|time)?(ms|msecs?|milli\w*|mins?|minutes|hours|frames?)")
NAMES = tuple(SPELLINGS)


def fold(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())


def promises_timecodes(header: str) -> bool:
    return any(fold(header) in spellings for spellings in _TIMECODES.values())


def names_other_unit(header: str) -> bool:
    """Whether a header such as `start (ms)` or `StartFrame` says that its numbers are not seconds."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", header)
    return any(_OTHER_UNIT.fullmatch(word.lower()) for word in words)


def titles(cells: Sequence[str]) -> list[str]:
    """Each column's header. One that has none goes by its number, so that options and messages can name it."""
    return [tidy(cell) or f"column {number}" for number, cell in enumerate(cells, 1)]


class Headers:
    """`columns` maps vidx's name for a column to the file's header. Case and extra spaces do not count."""

    def __init__(
        self,
        columns: Mapping[str, str] = {},
        ignore_columns: Sequence[str] = (),
        known: Mapping[str, Sequence[str]] = SPELLINGS,
    ) -> None:
        for name in columns:
            if name not in known:
                raise UsageError(f"--column takes NAME=HEADER, and vidx has no column {name!r}. {suggest(name, known)}")
        self._meanings = {spelling: name for name, spellings in known.items() for spelling in spellings}
        ignored = [ignore_columns] if isinstance(ignore_columns, str) else ignore_columns
        self._chosen: dict[str, str | None] = {}
        self._options: dict[str, str] = {}
        for name_or_none, header in [*columns.items(), *((None, header) for header in ignored)]:
            if self._chosen.setdefault(_key(header), name_or_none) != name_or_none:
                raise UsageError(f"The column {header!r} is given two meanings. Map it to one name, or ignore it.")
            self._options[header] = f"--column {name_or_none}=" if name_or_none else "--ignore-column "

    def meaning(self, header: str) -> str | None:
        return self._chosen.get(_key(header), self._meanings.get(fold(header)))

    def is_chosen(self, header: str) -> bool:
        """Whether the user has mapped or ignored this column."""
        return _key(header) in self._chosen

    def meanings(self, cells: Sequence[str]) -> list[str | None]:
        return [self.meaning(title) for title in titles(cells)]

    def is_header(self, cells: Sequence[str]) -> bool:
        names = self.meanings(cells)
        return "concept" in names and any(place in names for place in PLACES)

    def check_used(self, found: Iterable[str]) -> None:
        """Refuse an option that names none of these headers."""
        known = {_key(header): header for header in found}
        for header, option in self._options.items():
            if _key(header) not in known:
                hint = suggest(header, known.values()) if known else "Annotation files have no columns to name."
                raise UsageError(f'{option}"{header}" matches no column of the files given. {hint}')


def _key(header: str) -> str:
    return tidy(header).casefold()
