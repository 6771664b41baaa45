"""Still pictures, read with Pillow: each is a video of one shot."""

import io
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from vidx.media.footage import Footage, MediaError, NoVideo, Shot
from vidx.media.names import check_file, has_still_name, is_raw_name
from vidx.media.pictures import Pixels, are_blank, keyframe_size, to_jpeg
from vidx.media.raw import open_raw

MAX_STILL_PIXELS = 500_000_000

# Pillow would otherwise try every format that it knows, and it hands PostScript to another program.
_FORMATS = tuple("JPEG PNG GIF BMP PPM TIFF WEBP AVIF HEIF JPEG2000 TGA PSD DDS DIB PCX QOI SGI".split())  # noqa: SIM905
_ANIMATIONS = {".gif": "GIF", ".apng": "PNG"}
# FFmpeg's decoders for what Pillow does not read, by signature.
_DEEP = {b"SDPX": "dpx", b"XPDS": "dpx", b"v/1\x01": "exr", b"8BPS": "psd"}
_BROKEN = (OSError, ValueError, SyntaxError, EOFError, IndexError, KeyError, TypeError, RuntimeError, struct.error)
_PILLOW_SETTINGS = threading.RLock()

register_heif_opener()


def is_still(path: Path) -> bool:
    """Whether a file is read as a still. An animated `.gif` or `.apng` is a video, and so is a sequence."""
    if (animation := _ANIMATIONS.get(path.suffix.lower())) is None:
        return has_still_name(path)
    with open_still(path) as image:
        return not (image.format == animation and getattr(image, "is_animated", False))


def read_picture(source: Path | bytes) -> Pixels:
    """A picture file as upright RGB, shaped (height, width, 3), at the size of a keyframe."""
    with open_still(source) as image:
        return np.array(shrunk_picture(image))


def analyse_still(path: Path) -> Footage:
    from vidx.media.quality import measure_keyframe

    with open_still(path) as image:
        width, height = image.size
        # Pillow turns a TIFF upright by itself, and gives its size as displayed.
        if orientation(image) >= 5 and image.format != "TIFF":
            width, height = height, width
        picture = shrunk_picture(image)
    thumbnail = np.asarray(picture.resize((32, 24), Image.Resampling.BOX)).transpose(2, 0, 1)
    jpeg = to_jpeg(picture)
    shot = Shot(0, 1, 0.0, 0.0, "start", 1, 0.0, jpeg, bool(are_blank(thumbnail[None])[0]), measure_keyframe(jpeg))
    return Footage([shot], 0.0, width, height, None, None)


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, from 1 (upright) to 8."""
    value = image.getexif().get(ExifTags.Base.Orientation)
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


@contextmanager
def open_still(source: Path | bytes) -> Iterator[Image.Image]:
    """A picture whose header has been read. Whatever goes wrong while it is decoded becomes a `MediaError`."""
    name = "the picture" if isinstance(source, bytes) else source
    if not isinstance(source, bytes):
        check_file(source)
    # Pillow's own size limit is global, and refuses the photographs of 200-megapixel cameras.
    with _PILLOW_SETTINGS, warnings.catch_warnings(action="ignore"):
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            with _open(source) as image:
                if image.width * image.height > MAX_STILL_PIXELS:
                    size, most = f"{image.width}x{image.height}", MAX_STILL_PIXELS // 10**6
                    raise MediaError(name, f"is {size}, past the limit of {most} megapixels. Scale it down.")
                yield image
        except UnidentifiedImageError as error:
            raise MediaError(name, "is not a picture in a format that vidx reads. Save it as JPEG or PNG.") from error
        except _BROKEN as error:
            cause = getattr(error, "strerror", None) or str(error).strip()
            # Raw formats are many and undocumented, so a preview that fails is no proof of damage.
            kind = NoVideo if isinstance(source, Path) and is_raw_name(source.name) else MediaError
            raise kind(name, f"cannot be read as a picture ({cause}). Check the file, or copy it again.") from error
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _open(source: Path | bytes) -> Image.Image:
    if isinstance(source, Path) and is_raw_name(source.name):
        return open_raw(source)
    try:
        return Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=_FORMATS)
    except UnidentifiedImageError:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            if (codec := _DEEP.get(file.read(4))) is None:
                raise
    # Imported here so that a folder of ordinary stills never loads FFmpeg.
    from vidx.media.deep_stills import decode_picture

    return decode_picture(source, codec)


def shrunk_picture(image: Image.Image) -> Image.Image:
    """An open picture as upright RGB, at the size of a keyframe."""
    # A JPEG can be decoded at a half, a quarter or an eighth of its size, which is far quicker.
    image.draft(None, keyframe_size(*image.size))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("RGB", "L"):
        image = image.convert("RGB")
    image = image.resize(keyframe_size(*image.size), Image.Resampling.BICUBIC, reducing_gap=3)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert("RGB")


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Deep grey pictures, which Pillow's own conversion would clip to white."""
    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    # Scientific cameras keep 10 to 14 bits in 16, so white is the least power of two that holds the picture.
    peak = max(float(values.max()), 1.0 if image.mode == "F" else 255.0)
    white = 2.0 ** np.ceil(np.log2(peak))
    return Image.fromarray(np.clip(values * np.float32(256 / white), 0, 255).astype(np.uint8))
