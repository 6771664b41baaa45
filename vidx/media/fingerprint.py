"""The name under which labels are kept: a hash of coded pictures, their timing and their orientation, but not tags.

Indexes and exported labels hold these hashes, so what goes into them is part of the index format.
"""

import struct
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xxhash
from PIL import Image

if TYPE_CHECKING:
    import av

    from vidx.media.display import Orientation

_PNG_PICTURE_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")


class VideoFingerprint:
    """Takes a stream's packets in turn. Coded data is hashed, so the result does not depend on a decoder's rounding."""

    def __init__(self, tick_s: Fraction) -> None:
        self._digest, self._tick_ms = xxhash.xxh3_128(), tick_s * 1000
        self._origin: int | None = None

    def add(self, packet: "av.Packet[Any]", data: bytes | memoryview) -> None:
        self._origin = packet.pts if self._origin is None else self._origin
        ticks = 0 if packet.pts is None or self._origin is None else packet.pts - self._origin
        # Milliseconds, rounded half up, are what survives a move to another container.
        time_ms = (2 * ticks * self._tick_ms.numerator + self._tick_ms.denominator) // (2 * self._tick_ms.denominator)
        self._digest.update(struct.pack("<QQ?", time_ms % 2**64, len(data), packet.is_discard))
        self._digest.update(data)

    def result(self, turn: "Orientation") -> str:
        """32 hexadecimal digits, for the packets so far."""
        digest = self._digest.copy()
        digest.update(bytes([turn.transpose, turn.mirror_x, turn.mirror_y]))
        return digest.hexdigest()


def still_parts(path: Path, image: Image.Image) -> Iterator[bytes | memoryview]:
    """What a still's fingerprint is made from, after one byte for its orientation."""
    if image.format in ("JPEG", "MPO"):
        yield from _jpeg_parts(memoryview(path.read_bytes()))
    elif image.format == "PNG":
        yield from _png_parts(memoryview(path.read_bytes()))
    else:
        yield struct.pack("<II", *image.size)
        yield image.tobytes()
        yield bytes(image.getpalette() or ())


def _jpeg_parts(content: memoryview) -> Iterator[memoryview]:
    """Everything but the application and comment segments that come before the picture."""
    at = 2
    while at + 4 <= len(content) and content[at] == 0xFF and (marker := content[at + 1]) not in (0xDA, 0xFF):
        end = at + 2 + int.from_bytes(content[at + 2 : at + 4])
        if not (0xE0 <= marker <= 0xEF or marker == 0xFE):
            yield content[at:end]
        at = end
    yield content[at:]


def _png_parts(content: memoryview) -> Iterator[memoryview]:
    at = 8
    while at + 8 <= len(content):
        size, kind = struct.unpack_from(">I4s", content, at)
        if kind in _PNG_PICTURE_CHUNKS:
            yield content[at + 8 : at + 8 + size]
        at += size + 12
