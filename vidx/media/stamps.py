"""Whether a video's files are there, and whether they have changed, without opening them."""

import os
from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    size: int
    modified_ns: int
    others: int = 0
    """A signed 64-bit hash of the stamps of any other files that the video is read from."""


def stamp(path: Path) -> Stamp:
    status = path.stat()
    return Stamp(status.st_size, status.st_mtime_ns)


def exists(path: Path) -> bool:
    """Unlike `Path.exists`, this is false for a file in a folder that may not be entered."""
    return os.path.exists(path)  # noqa: PTH110
