"""The identity of a video or still: a hash of its pictures, their timing and their orientation, but not its tags.

Indexes store these hashes, so what goes into them is part of the index format.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

import xxhash

from vidx.media.footage import Progress
from vidx.media.stills import is_still, open_still, orientation

_PNG_PICTURE_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")


def fingerprint(path: Path, progress: Progress | None = None) -> str:
    """32 hexadecimal digits. Coded data is hashed, so the result does not depend on a decoder's rounding."""
    digest = xxhash.xxh3_128()
    for part in _still_parts(path) if is_still(path) else _video_parts(path, progress):
        digest.update(part)
    if progress:
        progress(1.0)
    return digest.hexdigest()


def _video_parts(path: Path, progress: Progress | None) -> Iterator[bytes | memoryview]:
    # Imported here so that a folder of stills never loads FFmpeg.
    from vidx.media.container import Container
    from vidx.media.decoder import Decoder, nothing_decodes
    from vidx.media.display import Orientation

    with Container(path) as container:
        decoder, turn, origin = Decoder(container), None, None
        tick_ms = container.tick_s * 1000
        for number, packet in enumerate(container.packets(progress)):
            origin = packet.pts if origin is None else origin
            ticks = 0 if packet.pts is None or origin is None else packet.pts - origin
            # Milliseconds, rounded half up, are what survives a move to another container.
            time_ms = (2 * ticks * tick_ms.numerator + tick_ms.denominator) // (2 * tick_ms.denominator)
            yield struct.pack("<QQ?", time_ms % 2**64, packet.size, packet.is_discard)
            yield memoryview(packet)
            if turn is None and (frames := decoder.decode(number, packet)):
                turn = Orientation.of(frames[0][1])
        if turn is None:
            if not (frames := decoder.drain(0)):
                raise nothing_decodes(container)
            turn = Orientation.of(frames[0][1])
        yield bytes([turn.transpose, turn.mirror_x, turn.mirror_y])


def _still_parts(path: Path) -> Iterator[bytes | memoryview]:
    with open_still(path) as image:
        yield bytes([orientation(image)])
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
