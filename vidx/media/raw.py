"""A camera's raw file, by way of the finished picture that the camera put inside it."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from vidx.media.footage import NoVideo

_Tag = ExifTags.Base
_Directory = dict[int, Any]

# Most raw files also have a 160x120 thumbnail, which is too small to stand for the picture.
_USEFUL_SIDE = 256
_MAX_DIRECTORIES, _MAX_JPEGS = 32, 256
_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xe0-\xef\xfe]")
_JPEG_HEADER_BYTES = 2**19
# The start of a lossless JPEG's frame header, which is how the sensor's own data is compressed.
_LOSSLESS = re.compile(rb"\xff\xc3\x00[\x0b\x0e\x11\x14]")
_RGB, _YCBCR, _MOSAIC, _LINEAR = 2, 6, 32803, 34892  # TIFF's photometric interpretations
_BROKEN = (OSError, ValueError, SyntaxError, EOFError, IndexError, KeyError, TypeError, struct.error)
_UPRIGHT = "upright"
_DATES = (_Tag.DateTimeOriginal, _Tag.OffsetTimeOriginal)


def open_raw(path: Path) -> Image.Image:
    """The largest preview, with the raw file's orientation and date. A DNG that has none is developed roughly."""
    content = path.read_bytes()
    tiff = _tiff_part(content)
    directories = _directories(tiff)
    previews = [*_tiff_previews(tiff, directories), *_jpeg_previews(content, directories)]
    image = max(previews, key=lambda each: each.width * each.height, default=None)
    if image is None and any(_Tag.DNGVersion in tags for tags in directories.values()):
        # Imported here so that a folder of stills never loads FFmpeg.
        from vidx.media.deep_stills import develop

        image = develop(path)
    if image is None:
        raise NoVideo(path, "is a raw file with no preview of a useful size. Export it as JPEG or TIFF.")
    exif, first = image.getexif(), next(iter(directories.values()), {})
    if _Tag.Orientation in first and not image.info.get(_UPRIGHT):
        exif[_Tag.Orientation] = first[_Tag.Orientation]
    with suppress(*_BROKEN):
        taken = first | _directory(tiff, first[ExifTags.IFD.Exif])[0] if ExifTags.IFD.Exif in first else first
        exif.get_ifd(ExifTags.IFD.Exif).update({tag: taken[tag] for tag in _DATES if tag in taken})
    return image


def _tiff_part(content: bytes) -> bytes:
    """Most raw files are TIFF, some with a signature of their own. CR3 keeps a small TIFF file in a box."""
    if content[4:8] == b"ftyp" and (box := content.find(b"CMT1", 0, 2**16)) > 0:
        return content[box + 4 : box + 2**16]
    signature = {b"II": b"II*\0", b"MM": b"MM\0*"}.get(content[:2])
    return b"" if signature is None else content if content.startswith(signature) else signature + content[4:]


def _directories(tiff: bytes) -> dict[int, _Directory]:
    """The tags of each picture, by their offset. Pillow itself does not look into sub-directories."""
    found: dict[int, _Directory] = {}
    waiting = [int.from_bytes(tiff[4:8], "little" if tiff[:2] == b"II" else "big")]
    while waiting and len(found) < _MAX_DIRECTORIES:
        if (offset := waiting.pop(0)) and offset not in found:
            with suppress(*_BROKEN):
                found[offset], following = _directory(tiff, offset)
                waiting += [following, *_values(found[offset], _Tag.SubIFDs)[:_MAX_DIRECTORIES]]
    return found


def _directory(tiff: bytes, offset: int) -> tuple[_Directory, int]:
    file, tags = io.BytesIO(tiff), ImageFileDirectory_v2(tiff[:8])
    file.seek(offset)
    tags.load(file)
    return dict(tags), tags.next or 0


def _values(tags: _Directory, tag: int) -> tuple[Any, ...]:
    value = tags.get(tag, ())
    return value if isinstance(value, tuple) else (value,)


def _tiff_previews(tiff: bytes, directories: dict[int, _Directory]) -> Iterator[Image.Image]:
    for offset, tags in directories.items():
        # Deeper RGB pictures in raw files are linear, and would look nearly black.
        if tags.get(_Tag.PhotometricInterpretation) in (_RGB, _YCBCR) and _values(tags, _Tag.BitsPerSample) == (8,) * 3:
            with suppress(*_BROKEN):
                start = tiff[:4] + offset.to_bytes(4, "little" if tiff[:2] == b"II" else "big")
                image = Image.open(io.BytesIO(start + tiff[8:]), formats=["TIFF"])
                is_only_picture = len(directories) == 1 and not tags.get(_Tag.NewSubfileType)
                # A preview that is one whole JPEG is found by its signature, and decoded far more quickly.
                is_jpeg = tags.get(_Tag.Compression) == 6 or _is_one_jpeg(tags)
                if (is_only_picture or max(image.size) >= _USEFUL_SIDE) and not is_jpeg:
                    yield _bare(image, is_upright=_Tag.Orientation in tags)


def _bare(image: Image.Image, *, is_upright: bool) -> Image.Image:
    """Only the pixels, so that the raw data beside them is not taken for a further page."""
    bare = image.convert("RGB")
    # Pillow turns a TIFF upright as it decodes it.
    bare.info = {_UPRIGHT: is_upright}
    return bare


def _is_one_jpeg(tags: _Directory) -> bool:
    return (
        tags.get(_Tag.Compression) == 7 and len(_values(tags, _Tag.StripOffsets)) == 1 and _Tag.JPEGTables not in tags
    )


def _jpeg_previews(content: bytes, directories: dict[int, _Directory]) -> Iterator[Image.Image]:
    """Each maker points to its previews in another way, so they are found by their signature."""
    pieces: set[int] = set()
    for tags in directories.values():
        offsets = _values(tags, _Tag.StripOffsets) + _values(tags, _Tag.TileOffsets)
        if len(offsets) > 1 or tags.get(_Tag.PhotometricInterpretation) in (_MOSAIC, _LINEAR):
            pieces.update(offsets)
    starts = (match.start() for match in _JPEG_START.finditer(content) if match.start() not in pieces)
    sizes = {}
    for start in islice(starts, _MAX_JPEGS):
        header = content[start : start + _JPEG_HEADER_BYTES]
        with suppress(*_BROKEN), Image.open(io.BytesIO(header), formats=["JPEG"]) as image:
            if (not start or max(image.size) >= _USEFUL_SIDE) and not _LOSSLESS.search(header, 0, 512):
                sizes[start] = image.width * image.height
    for start in sorted(sizes, key=sizes.__getitem__, reverse=True):
        with suppress(*_BROKEN):
            yield Image.open(io.BytesIO(content[start:]), formats=["JPEG"])
            return
