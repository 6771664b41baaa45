"""The files that may be further parts of a recording, going by their names alone."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from vidx.media.names import is_splittable_name

# A part reads on to the next key frame, and these bound how far away that can be.
_MAX_PARTS, _ENOUGH_BYTES = 16, 2**26
# The number is the extension, as in `rec.ts.001`, or else the last one before the extension.
_DECIMAL = re.compile(r"(.*\.)([0-9]{3})()|(|.*[^0-9])([0-9]{1,18})([^0-9]*\.[^.]+)", re.DOTALL)
# Camcorders that write MOD and TOD files count in hexadecimal.
_HEXADECIMAL = re.compile(r"(.*)([0-9A-F]{3})(\.(?i:mod|tod))", re.DOTALL)
_FIRST_EXTRA = ".001"


def later_parts(path: Path) -> dict[Path, os.stat_result]:
    """The files whose names follow this one's, in order, as far as it could need to read on into them."""
    return _neighbours(path, 1)


def earlier_parts(path: Path) -> dict[Path, os.stat_result]:
    """The files that could read on into this one, the nearest first."""
    return _neighbours(path, -1)


def _neighbours(path: Path, step: int) -> dict[Path, os.stat_result]:
    found: dict[Path, os.stat_result] = {}
    if not is_splittable_name(path.name):
        return found
    while len(found) < _MAX_PARTS and sum(status.st_size for status in found.values()) < _ENOUGH_BYTES:
        candidates = (path.with_name(name) for name in _names(path.name, step))
        if not (neighbour := next(filter(None, map(_with_status, candidates)), None)):
            break
        path, found[neighbour[0]] = neighbour
    return found


def _names(name: str, step: int) -> Iterator[str]:
    if step > 0 and not name[-3:].isdigit():
        yield name + _FIRST_EXTRA
    if (match := _HEXADECIMAL.fullmatch(name)) and (number := int(match[2], 16) + step) >= 0:
        yield f"{match[1]}{number:03X}{match[3]}"
    if match := _DECIMAL.fullmatch(name):
        before, digits, after = (group for group in match.groups() if group is not None)
        if (number := int(digits) + step) >= 0:
            yield f"{before}{number:0{len(digits)}}{after}"
            if step < 0 and not digits.startswith("0"):
                yield f"{before}{number}{after}"
    if step < 0 and name.endswith(_FIRST_EXTRA):
        yield name.removesuffix(_FIRST_EXTRA)


def _with_status(path: Path) -> tuple[Path, os.stat_result] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return (path, status) if stat.S_ISREG(status.st_mode) and status.st_size else None
