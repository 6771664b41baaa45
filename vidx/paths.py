"""Paths as users type them, and the one spelling under which the index knows a file."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def user_path(path: PathLike) -> Path:
    """With `~` expanded. `Path.expanduser` would fail on a file named ~draft.mp4."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def canonical(path: Path) -> Path:
    """Absolute, with links to folders followed. A link to a file keeps its own name, which is the one people know."""
    return Path(os.path.realpath(path.parent), path.name)
