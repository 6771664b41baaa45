"""MPEG streams as bytes: whether one file carries on where another stops, and several files read as one."""

import io
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

# ISO 13818-1: the header of a video packet, in its MPEG-2 or its MPEG-1 form, and then its one or two timestamps.
_STAMP = rb"[\x11\x13\x15\x17\x19\x1b\x1d\x1f\x21\x23\x25\x27\x29\x2b\x2d\x2f].{4}"
_VIDEO_HEADER = re.compile(
    rb"\x00\x00\x01[\xe0-\xef\xfd]..(?:[\x80-\x8f][\x80-\xff].|\xff{0,16}(?:[\x40-\x7f].)?)(?:[\x31-\x3f].{4})?(%b)"
    % _STAMP,
    re.DOTALL,
)
_TICKS_A_SECOND, _WRAP = 90_000, 2**33
_WINDOWS_BYTES = (2**16, 2**19, 2**23)
_NEARBY = 8
_TS_PACKET, _TS_SYNC = 188, 0x47
_PACK_START = b"\x00\x00\x01\xba"
_PACK = re.compile(rb"\x00\x00\x01\xba(?:[\x44-\x7f].{9}\xff*|[\x21-\x2f].{7})\x00\x00\x01", re.DOTALL)

Sizes = Mapping[Path, int]
"""Files in order, each with its size in bytes."""


class Joined(io.RawIOBase):
    """Files read as if they were one. None is held open, so there is nothing to close."""

    def __init__(self, files: Sizes) -> None:
        self._files, self._size, self._position = files, sum(files.values()), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        content = read_range(self._files, self._position, self._position + len(buffer))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)


def read_range(files: Sizes, start: int, end: int) -> bytes:
    pieces = []
    for path, size in files.items():
        if max(start, 0) < min(end, size):
            with path.open("rb") as file:
                file.seek(max(start, 0))
                pieces.append(file.read(min(end, size) - max(start, 0)))
        start, end = start - size, end - size
    return b"".join(pieces)


def runs_on(files: Sizes, join: int) -> bool:
    """Whether the video's clock runs on across the byte `join` as steadily as it does to either side."""
    for window in _WINDOWS_BYTES:
        start = max(0, join - window)
        content = read_range(files, start, join + window)
        stamps = list(_decoding_times(content))
        before = [ticks for at, ticks in stamps if at < join - start][-_NEARBY:]
        after = [ticks for at, ticks in stamps if at >= join - start][:_NEARBY]
        if before and after:
            break
    else:
        # A scrap at the end may hold no timestamp at all, and then only the packets' rhythm can tell.
        return bool(before) and len(content) < join - start + window and _is_in_step(content, join - start)
    steps = [(b - a) % _WRAP for side in (before, after) for a, b in pairwise(side)]
    longest = max([_TICKS_A_SECOND // 4, *(step for step in steps if step < 5 * _TICKS_A_SECOND)])
    if 0 < (after[0] - before[-1]) % _WRAP <= 2 * longest:
        return True
    # A broadcast of several programmes has a clock for each, so the stamps next to the join need not be of one.
    has_several = sum(step >= _WRAP // 2 for step in steps) >= 2
    return has_several and any(0 < (b - a) % _WRAP <= _TICKS_A_SECOND // 4 for a in before for b in after)


def torn_format(files: Sizes) -> str | None:
    """FFmpeg's name for the format of a stream that may start in the middle of a packet."""
    head, syncs = read_range(files, 0, _WINDOWS_BYTES[0]), bytes([_TS_SYNC]) * _NEARBY
    if any(head[at::stride].startswith(syncs) for stride in (_TS_PACKET, _TS_PACKET + 4) for at in range(stride)):
        return "mpegts"
    return "mpeg" if _PACK.search(head) else None


def starts_with_a_packet(head: bytes, stream_id: int) -> bool:
    """Whether no bytes at the start of a file are the rest of a packet, or of a picture, from the file before."""
    if head.startswith(_PACK_START):
        return True
    # Blu-ray and AVCHD put four bytes of their own before each packet.
    for lead in (0, 4):
        starts = range(lead, len(head) - _TS_PACKET + 1, _TS_PACKET + lead)
        if starts and all(head[at] == _TS_SYNC for at in starts[:_NEARBY]):
            own = (at for at in starts if int.from_bytes(head[at + 1 : at + 3]) & 0x1FFF == stream_id)
            with_payload = (at for at in own if head[at + 3] & 0x10)
            return next((bool(head[at + 1] & 0x40) for at in with_payload), False)
    return False


def _decoding_times(content: bytes) -> Iterator[tuple[int, int]]:
    for match in _VIDEO_HEADER.finditer(content):
        bits = int.from_bytes(match[1])
        if bits & 0x10001 == 0x10001:
            yield match.start(), (bits >> 33 & 0x7) << 30 | (bits >> 17 & 0x7FFF) << 15 | bits >> 1 & 0x7FFF


def _is_in_step(content: bytes, join: int) -> bool:
    """Whether the packets after `join` lie where those before it say that they should."""
    if (pack := content.rfind(_PACK_START, 0, join)) >= 0:
        return _packs_meet(content, pack)
    return any(
        all(content[at] == _TS_SYNC for at in range(first, len(content), stride))
        for stride in (_TS_PACKET, _TS_PACKET + 4)
        for first in range(max(0, join - _NEARBY * stride), max(0, join - _NEARBY * stride) + stride)
        if first < join
    )


def _packs_meet(content: bytes, at: int) -> bool:
    """Whether each of a program stream's packets, from the pack at `at` on, ends where the next one starts."""
    while at + 6 <= len(content):
        if content[at : at + 3] != _PACK_START[:3]:
            return False
        if content[at : at + 4] != _PACK_START:
            at += 6 + int.from_bytes(content[at + 4 : at + 6])
        else:
            at += 14 + (int.from_bytes(content[at + 13 : at + 14]) & 0x7) if content[at + 4] >> 6 == 1 else 12
    return True
