"""Whether a video's files are there, and whether they have changed, without opening them."""

import errno
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import xxhash

from vidx.media.parts import later_parts
from vidx.media.sequences import frames_of, is_sequence


class Stamp(NamedTuple):
    size: int
    modified_ns: int
    others: int = 0
    """A signed 64-bit hash of the stamps of any other files that the video is read from."""


def stamp(path: Path) -> Stamp:
    """A sequence has the total size of its frames, and the latest of their times."""
    if not is_sequence(path):
        status = path.stat()
        return Stamp(status.st_size, status.st_mtime_ns, _hash(later_parts(path)))
    frames = {}
    for frame in frames_of(path):
        with suppress(FileNotFoundError):  # a renderer may remove a frame to write it afresh
            frames[frame] = frame.stat()
    if not frames:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    statuses = frames.values()
    return Stamp(sum(each.st_size for each in statuses), max(each.st_mtime_ns for each in statuses), _hash(frames))


def exists(path: Path) -> bool:
    """Unlike `Path.exists`, this is false for a file in a folder that may not be entered."""
    return os.path.exists(path) or (is_sequence(path) and bool(frames_of(path)))  # noqa: PTH110


def _hash(files: Mapping[Path, os.stat_result]) -> int:
    if not files:
        return 0
    listed = "/".join(f"{path.name}/{status.st_size}/{status.st_mtime_ns}" for path, status in files.items())
    return int.from_bytes(xxhash.xxh3_64_digest(os.fsencode(listed)), signed=True)
