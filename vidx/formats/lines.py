"""What the line-based formats share: comments, blank lines and file names."""

import re
from collections.abc import Iterator
from pathlib import Path

from vidx.text import read_text

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|$)")
_EXTENSION = re.compile(r"\.(?:[a-z][a-z0-9]{1,3}|3gp)$", re.IGNORECASE)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that is neither blank nor a `#` comment, stripped, with its number from 1."""
    for number, found in enumerate(_LINE.finditer(text), 1):
        if (line := found[1].strip()) and not line.startswith("#"):
            yield number, line


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    return numbered_lines(read_text(path))


def plain_name(path: Path) -> str:
    """A file's name without `.gz`."""
    return path.stem if path.suffix.lower() == ".gz" else path.name


def without_extension(name: str) -> str:
    """Unlike `Path.stem`, this leaves `iacc3.39238` and `talk._-o-_.talk_512kb` whole."""
    return _EXTENSION.sub("", name)


def files_under(folder: Path) -> list[Path]:
    """Every file in a folder and below it, except hidden ones such as macOS's `._` copies."""
    return sorted(path for path in folder.rglob("[!.]*") if path.is_file())


def excerpt(text: str) -> str:
    """Text quoted for a message, cut short if it is long."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
