"""Paths as users type them, and the one spelling under which the index knows a file."""

import os
import re
from pathlib import Path

from vidx.errors import UsageError

PathLike = str | os.PathLike[str]

# A scheme has two letters or more, which spares Windows drives. `Path` turns the `//` of a URL into one slash.
_URL = re.compile(r"\s*(?P<scheme>[a-z][a-z0-9+.:-]+):(?P<slashes>[/\\]+)", re.IGNORECASE)
_COMMON_SCHEMES = {"az", "file", "ftp", "gs", "hdfs", "http", "https", "nfs", "rtmp", "rtsp", "s3", "sftp", "smb"}


class UrlError(UsageError, ValueError):
    """A URL was given where a path is needed."""


def user_path(path: PathLike) -> Path:
    """With `~` expanded, and never a URL. `Path.expanduser` would fail on a file named ~draft.mp4."""
    refuse_url(path)
    return Path(os.path.expanduser(path))  # noqa: PTH111


def refuse_url(path: PathLike) -> None:
    """The file system would take `s3://bucket` for a folder named `s3:`, and make it."""
    text = os.fsdecode(path)
    if not (url := _URL.match(text)):
        return
    scheme = url["scheme"].lower()
    if len(url["slashes"]) == 1 and scheme not in _COMMON_SCHEMES and os.path.isdir(url[0]):  # noqa: PTH112
        return
    step = "Give the path itself" if scheme == "file" else "Mount that storage or use a local copy, and give its path"
    raise UrlError(f"{text} is a URL, and vidx reads and writes only local files. {step}.")


def canonical(path: Path) -> Path:
    """Absolute, with links to folders followed. A link to a file keeps its own name, which is the one people know."""
    return Path(os.path.realpath(path.parent), path.name)
