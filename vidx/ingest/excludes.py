"""The patterns of `--exclude`. Each is kept in a form that means the same from any folder."""

import fnmatch
import glob
import itertools
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from vidx.errors import UsageError, suggest
from vidx.paths import PathLike, canonical, refuse_url, user_path

Patterns = PathLike | Sequence[PathLike]


class Pattern:
    """A glob for the end of a path, or for all of it if the glob is absolute. Case and the form of accents are ignored.

    It matches a folder itself and not what is in it, since a walk does not enter a folder that it leaves out.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._only_folders = text.endswith("/")
        parts = _folded(text).rstrip("/").split("/")
        self._parts = parts if Path(text).is_absolute() else ["**", *parts]
        if parts[-1] == "**":
            self._parts[-1] = "*"
        # A name such as `take [1]` also stands for itself.
        self._globs = [re.compile(rf"{re.escape(part)}\Z|{fnmatch.translate(part)}") for part in self._parts]

    def matches(self, path: str, *, is_folder: bool) -> bool:
        if self._only_folders and not is_folder:
            return False
        names = _folded(path).split(os.sep)  # noqa: PTH206
        return self._ends_at(len(self._parts) - 1, names, len(names) - 1)

    def _ends_at(self, part: int, names: Sequence[str], name: int) -> bool:
        if part < 0:
            return name < 0
        if self._parts[part] == "**":
            return part == 0 or any(self._ends_at(part - 1, names, last) for last in range(name, -2, -1))
        return name >= 0 and bool(self._globs[part].match(names[name])) and self._ends_at(part - 1, names, name - 1)


class Changes:
    """Patterns to add to the remembered ones, and to take from them, as they were typed for a scan of `paths`."""

    def __init__(self, exclude: Patterns, unexclude: Patterns, paths: Sequence[Path]) -> None:
        self.added = [_lasting(text, paths) for text in _texts(exclude)]
        self._removed = {text: {_folded(text), _folded(_lasting(text, paths))} for text in _texts(unexclude)}
        for text, forms in self._removed.items():
            if not forms.isdisjoint(map(_folded, self.added)):
                raise UsageError(f"The pattern {text!r} is both excluded and unexcluded. Give it once.")

    def check(self, remembered: Sequence[str]) -> None:
        for text, forms in self._removed.items():
            if forms.isdisjoint(map(_folded, remembered)):
                choices = suggest(text, remembered) if remembered else "It has none."
                raise UsageError(f"The index has no exclude pattern {text!r}. {choices}")

    def applied_to(self, remembered: Sequence[str]) -> list[str]:
        kept: dict[str, str] = {}
        for text in [*remembered, *self.added]:
            if not any(_folded(text) in forms for forms in self._removed.values()):
                kept.setdefault(_folded(text), text)
        return list(kept.values())

    def is_new(self, text: str) -> bool:
        return _folded(text) in map(_folded, self.added)


def _texts(patterns: Patterns) -> list[str]:
    listed = list(patterns) if isinstance(patterns, Iterable) and not isinstance(patterns, str | bytes) else [patterns]
    for pattern in listed:
        if not isinstance(pattern, str | os.PathLike):
            raise UsageError(f"An exclude pattern is text, such as '*.mov', not {pattern!r}.")
        refuse_url(pattern)
    return [os.fspath(pattern).replace(os.sep, "/") for pattern in listed]


def _lasting(text: str, paths: Sequence[Path]) -> str:
    """The pattern as it is remembered. A walk knows files by their real paths, so links in it are followed now."""
    if not text.strip("/ ") or "\0" in text:
        raise UsageError(f"The exclude pattern {text!r} names nothing. Give a name or a glob, such as '*.mov'.")
    if text.startswith("!"):
        raise UsageError(f"vidx has no negated patterns such as {text!r}. Take one back with --unexclude.")
    path, slash = user_path(text), "/" if text.endswith("/") else ""
    plain = list(itertools.takewhile(lambda part: not re.search(r"[*?[]", part), path.parts))
    globs = path.parts[len(plain) :]
    if ".." in globs:
        raise UsageError(f"The exclude pattern {text!r} has .. after a wildcard. Write it without.")

    def real(base: Path) -> Path:
        start = base.joinpath(*plain)
        return Path(os.path.realpath(start)) if globs or start.name == ".." else canonical(start)

    if path.is_absolute() or text.split("/")[0] == "." or ".." in plain:
        bases = [Path()]
    else:
        bases = [base for base in (Path(), *paths) if plain and real(base) != base.resolve().joinpath(*plain)]
    if bases:
        # The working folder's own name is no glob, whatever it contains.
        start = real(bases[0])
        path = Path(start.anchor, *map(glob.escape, start.parts[1:]), *globs)
    return path.as_posix() + slash


def _folded(text: str) -> str:
    return (text if text.isascii() else unicodedata.normalize("NFC", text)).lower()
