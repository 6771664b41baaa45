"""Image sequences: numbered pictures that are the frames of one video, whose path is a pattern like `f_%04d.png`.

Only the file's name is a pattern, and a percent sign in the frames' names is doubled in it. A frame is shown at the
time that its number gives, so the frame before a missing one is held.
"""

import os
import re
import struct
import time
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

DEFAULT_RATE = Fraction(25)
"""As in the ffmpeg program."""

_EXTENSION = r"\.(?i:bmp|dpx|exr|j2c|j2k|jp2|jpeg|jpg|pgm|png|ppm|sgi|tga|tif|tiff|webp)"
_FRAME = re.compile(rf"(|.*[^0-9])([0-9]{{1,12}})([^0-9]*{_EXTENSION})", re.DOTALL)
_PATTERN = re.compile(rf"((?:[^%]|%%)*)%(?:0([0-9]{{1,2}}))?d((?:[^%]|%%)*{_EXTENSION})")
_HEADER_BYTES = 2**16
# SMPTE 268M: the frame rates of the film header and of the television header.
_DPX_RATES_AT = (1724, 1940)
# The coarsest clock of a file system, FAT's, ticks every 2 s.
_SETTLED_NS = 3 * 10**9

Affixes = tuple[str, str]
"""What comes before and after the number in a frame's name."""


def is_pattern_name(name: str) -> bool:
    return "%" in name and bool(_PATTERN.fullmatch(name))


def is_sequence(path: Path) -> bool:
    """Whether a path is read as a pattern. A real file with such a name is only a file."""
    return is_pattern_name(path.name) and not os.path.lexists(path)


def split_name(name: str) -> tuple[Affixes, str] | None:
    """The digits of the last number in a picture's name, and what surrounds them."""
    match = _FRAME.fullmatch(name)
    return ((match[1], match[3]), match[2]) if match and not name.startswith(".") else None


def patterns_of(frame: Path) -> list[Path]:
    """Every pattern that gives this name, the widest first: `f_12.png` fits both `f_%02d.png` and `f_%d.png`."""
    if not (parts := split_name(frame.name)):
        return []
    affixes, digits = parts
    widths = [len(digits)] if digits.startswith("0") else range(len(digits), 0, -1)
    return [frame.with_name(pattern_name(affixes, width)) for width in widths]


def pattern_name(affixes: Affixes, width: int) -> str:
    before, after = (text.replace("%", "%%") for text in affixes)
    return f"{before}%{f'0{width}' if width > 1 else ''}d{after}"


def split_pattern(name: str) -> tuple[Affixes, int]:
    """The reverse of `pattern_name`."""
    match = _PATTERN.fullmatch(name)
    assert match
    return (match[1].replace("%%", "%"), match[3].replace("%%", "%")), int(match[2] or 1)


def widths_of(numbers: Iterable[str]) -> dict[str, int]:
    """The width that each of the numbers in some names was padded to. It stays the same as a sequence grows."""
    lengths = {digits: len(digits) for digits in numbers}
    padded = {length for digits, length in lengths.items() if digits.startswith("0")}
    shortest = min(lengths.values())
    return {digits: max((w for w in padded if w <= length), default=shortest) for digits, length in lengths.items()}


def numbered_frames(pattern: Path) -> dict[int, Path]:
    """The frames that are there now, by number and in order."""
    if not is_pattern_name(pattern.name):
        return {}
    (before, after), width = split_pattern(pattern.name)
    if (parts := split_name(f"{before}0{after}")) and parts[0] == (before, after):
        found = _numbered(pattern.parent).get((before, after), [])
    else:
        # A pattern that a user typed may stand for another number than the last in the name.
        named = re.compile(f"{re.escape(before)}([0-9]{{1,12}}){re.escape(after)}")
        found = [each[1] for each in map(named.fullmatch, _file_names(pattern.parent)) if each]
    numbers = sorted(int(digits) for digits in found if digits == f"{int(digits):0{width}}")
    return {number: pattern.with_name(f"{before}{number:0{width}}{after}") for number in numbers}


def frames_of(pattern: Path) -> list[Path]:
    return list(numbered_frames(pattern).values())


def frame_time_s(pattern: Path, frame: Path) -> float | None:
    """The middle of a frame, or None if the sequence has no frame of that name."""
    frames = numbered_frames(pattern)
    number = next((number for number, path in frames.items() if path.name == frame.name), None)
    if number is None:
        return None
    first = min(frames)
    return float((number - first + Fraction(1, 2)) / frame_rate(frames[first]))


def frame_rate(frame: Path) -> Fraction:
    """The rate that the header of a DPX or EXR frame states, else the default."""
    if frame.suffix.lower() not in (".dpx", ".exr"):
        return DEFAULT_RATE
    try:
        with frame.open("rb") as file:
            stated = next((rate for rate in _stated_rates(file.read(_HEADER_BYTES)) if 1 <= rate <= 1000), None)
    except (OSError, struct.error):
        stated = None
    if stated is None:
        return DEFAULT_RATE
    ntsc = Fraction(1000 * round(stated), 1001)
    return ntsc if abs(stated - ntsc) < 0.005 < abs(stated - round(stated)) else Fraction(stated).limit_denominator(100)


def _stated_rates(header: bytes) -> list[float]:
    if order := {b"SDPX": ">", b"XPDS": "<"}.get(header[:4]):
        (pixels_at,) = struct.unpack_from(f"{order}I", header, 4)
        return [struct.unpack_from(f"{order}f", header, at)[0] for at in _DPX_RATES_AT if at + 4 <= pixels_at]
    _, found, rest = header.partition(b"framesPerSecond\0rational\0")
    frames, seconds = struct.unpack_from("<iI", rest, 4) if found else (0, 0)
    return [frames / seconds] if seconds else []


def _numbered(folder: Path) -> dict[Affixes, list[str]]:
    """The numbers in the names of a folder's pictures. A folder of many sequences is listed once for them all."""
    try:
        status = folder.stat()
    except (OSError, ValueError):
        return {}
    # A folder that has just changed may change again without its time showing it.
    settled = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > _SETTLED_NS
    read = _read_numbered if settled else _read_numbered.__wrapped__
    # Some network drives never change a folder's time, so no listing is kept for long.
    return read(folder.absolute(), (status.st_ino, status.st_mtime_ns, time.monotonic_ns() // _SETTLED_NS))


@lru_cache(maxsize=4)
def _read_numbered(folder: Path, _version: object) -> dict[Affixes, list[str]]:
    numbers = defaultdict(list)
    for affixes, digits in filter(None, map(split_name, _file_names(folder))):
        numbers[affixes].append(digits)
    return dict(numbers)


def _file_names(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in entries if entry.is_file()]
    except (OSError, ValueError):
        return []
