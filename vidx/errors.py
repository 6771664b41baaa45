"""The errors that vidx reports to its users. Each message names the input, the cause and the next step."""

import difflib
from collections.abc import Iterable
from pathlib import Path


class VidxError(Exception):
    """Base of every error that comes from the input or the surroundings, rather than from a fault in vidx."""


class UsageError(VidxError):
    """The request is wrong or ambiguous as it stands."""


class FileError(VidxError):
    """A file that the user gave cannot be used."""

    def __init__(self, path: Path | str, problem: str, line: int | None = None) -> None:
        super().__init__(path, problem, line)
        self.path, self.problem, self.line = path, problem, line

    def __str__(self) -> str:
        where = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{where}: {self.problem}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the choice nearest to a mistyped word, or else the choices."""
    by_folded = {choice.casefold(): choice for choice in sorted(choices)}
    if nearest := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    names = list(by_folded.values())
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else '.'}"
