"""What every keyframe has in common, whether it comes from a video or a still."""

import io
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]

KEYFRAME_SIDE = 480
_JPEG_QUALITIES = (85, 75, 60)
_JPEG_BYTES = 45_000


def keyframe_size(width: float, height: float) -> tuple[int, int]:
    """The size of the keyframe of a picture displayed at this size. Small pictures are not enlarged."""
    scale = min(1.0, KEYFRAME_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def to_jpeg(picture: Image.Image) -> bytes:
    """An RGB picture as a JPEG file without metadata. Busy pictures give up some quality to stay small."""
    picture.info = {}
    for quality in _JPEG_QUALITIES:
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=quality)
        if file.tell() <= _JPEG_BYTES:
            break
    return file.getvalue()


def on_white(picture: Image.Image) -> Image.Image:
    """An RGBA picture as RGB."""
    flat = Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture)
    return flat


@cache
def srgb_levels() -> Pixels:
    """The 8-bit sRGB level (IEC 61966-2-1) of each 16-bit amount of light."""
    light = np.linspace(0, 1, 2**16)
    levels = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.asarray(255 * levels + 0.5).astype(np.uint8)


def are_blank(planes: NDArray[Any]) -> NDArray[np.bool_]:
    """Which thumbnails, shaped (count, planes, height, width), are one flat colour, give or take noise.

    The range keeps a few words on black from counting as blank.
    """
    values = planes.reshape(*planes.shape[:2], -1)
    flat = (np.ptp(values, axis=2) < 20).all(axis=1)
    flat[flat] = (values[flat].std(axis=2) < 2.5).all(axis=1)
    return np.asarray(flat)
