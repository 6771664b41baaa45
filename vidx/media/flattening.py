"""Frames that cannot be shown as they are decoded: those with transparency, and those that hold linear light."""

from functools import cache
from typing import Any, cast

import numpy as np
from av.video.format import VideoFormat
from av.video.frame import VideoFrame
from av.video.reformatter import ColorRange, Colorspace, Interpolation
from numpy.typing import NDArray
from PIL import Image

from vidx.media.pictures import Pixels, on_white, srgb_levels

# Without these flags swscale darkens every colour by a few levels.
ACCURATE = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# FFmpeg's numbers for the colour matrices that swscale converts: RGB, BT.709, FCC, BT.601 twice, 240M and BT.2020.
KNOWN_MATRICES = (0, 1, 4, 5, 6, 7, 9)


def flattened(frame: VideoFrame) -> VideoFrame:
    """The frame on white, and in ordinary tones if it is linear. Any other frame is given back as it is."""
    name = frame.format.name
    if _is_linear(name) or (has_alpha(name) and _is_see_through(frame)):
        return VideoFrame.from_ndarray(to_rgb(frame), format="rgb24")
    return frame


def to_rgb(frame: VideoFrame) -> Pixels:
    """The flattened picture at its coded size, shaped (height, width, 3)."""
    name = frame.format.name
    if _is_linear(name):
        light = _converted(frame, "rgba64le" if has_alpha(name) else "rgb48le")
        if has_alpha(name):
            # OpenEXR's colours are already multiplied by their alpha, so white only has to be added.
            light = np.minimum(light[..., :3], light[..., 3:]) + ~light[..., 3:]
        return np.asarray(srgb_levels()[light])
    if has_alpha(name) and not is_padded(frame):
        return np.array(on_white(Image.fromarray(_converted(frame, "rgba"))))
    return _converted(frame, "rgb24")


@cache
def has_alpha(pixel_format: str) -> bool:
    described = VideoFormat(pixel_format)
    return described.has_palette or any(component.is_alpha for component in described.components)


def is_padded(frame: VideoFrame) -> bool:
    """Whether alpha is only a spare byte: 32-bit video from screen recorders leaves it at 0, and is opaque."""
    return frame.format.name == "bgra" and not frame.to_ndarray()[..., 3].any()


def plane_values(frame: VideoFrame, plane: int, dtype: str) -> NDArray[Any]:
    """One plane as a flat array, with the padding at the end of each row."""
    return np.frombuffer(cast(bytes, frame.planes[plane]), dtype)


@cache
def _is_linear(pixel_format: str) -> bool:
    return "f16" in pixel_format or "f32" in pixel_format


def _is_see_through(frame: VideoFrame) -> bool:
    """Opaque video in a format with alpha is common, so the usual formats are checked without converting them."""
    name = frame.format.name
    if frame.format.has_palette:
        return bool(plane_values(frame, 1, "=u4").min() < 0xFF000000)
    if name in ("argb", "abgr", "bgra", "rgba"):
        return bool(frame.to_ndarray()[..., name.index("a")].min() < 255) and not is_padded(frame)
    if len(frame.planes) == 4 and not frame.format.is_big_endian:
        bits = frame.format.components[3].bits
        alpha = plane_values(frame, 3, "u1" if bits == 8 else "<u2").reshape(frame.height, -1)
        # Encoders that widen 8-bit alpha leave its lowest bits at 0.
        return bool(alpha[:, : frame.width].min() >> (bits - 8) < 255)
    return True


def _converted(frame: VideoFrame, pixel_format: str) -> Pixels:
    guessed = Colorspace.ITU709 if frame.height > 576 else Colorspace.ITU601
    pixels = frame.to_ndarray(
        format=pixel_format,
        src_colorspace=None if frame.colorspace in KNOWN_MATRICES else guessed,
        dst_color_range=ColorRange.JPEG,
        interpolation=ACCURATE,
        threads=1,
    )
    return np.ascontiguousarray(pixels)
