"""A decoded frame as a player shows it: upright, with square pixels, deinterlaced and in natural tones."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av.filter
import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter
from av.video.stream import VideoStream
from numpy.typing import NDArray
from PIL import Image

from vidx.media.flattening import ACCURATE, KNOWN_MATRICES, flattened
from vidx.media.pictures import Pixels, keyframe_size

# ITU-R BT.2087: linear BT.2020 to linear BT.709.
_TO_709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32)
_LUMINANCE_2020 = np.array([0.2627, 0.6780, 0.0593], np.float32)
# ITU-R BT.2408: the level of white paper in HDR.
_WHITE_NITS = 203
_KNEE = 0.6


@dataclass(frozen=True)
class Orientation:
    """How to turn a coded picture upright: transpose it, then mirror it."""

    transpose: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    @classmethod
    def of(cls, frame: VideoFrame) -> "Orientation":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, pixels: Pixels) -> Pixels:
        pixels = pixels.swapaxes(0, 1) if self.transpose else pixels
        return pixels[:: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1]


def displayed_size(frame: VideoFrame, stream: VideoStream) -> tuple[int, int]:
    width, height = _unstretched_size(frame, pixel_aspect(stream))
    return (height, width) if Orientation.of(frame).transpose else (width, height)


def pixel_aspect(stream: VideoStream) -> float:
    """The width of a pixel over its height, in the frame that was last decoded."""
    # The container has the last word, until the size changes in mid-stream and only the decoder knows the new shape.
    stated = None if stream.container.format.name.startswith("mpeg") else stream.sample_aspect_ratio
    aspect = float(stated or stream.codec_context.sample_aspect_ratio or 1)
    return aspect if 0.1 <= aspect <= 10 else 1


def to_keyframe(frame: VideoFrame, aspect: float) -> Image.Image:
    """`aspect` is the `pixel_aspect` of the frame."""
    width, height = keyframe_size(*_unstretched_size(frame, aspect))
    orientation = Orientation.of(frame)
    transfer, wide_gamut = frame.color_trc, frame.color_primaries != ColorPrimaries.BT709
    high_range = transfer in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
    interlaced, frame = frame.interlaced_frame, flattened(frame)
    matrix = None
    if frame.colorspace not in KNOWN_MATRICES:
        # Players guess from the size.
        matrix = Colorspace.BT2020 if high_range else Colorspace.ITU709 if frame.height > 576 else Colorspace.ITU601
    if frame.height >= 8 and (interlaced or _is_combed(frame)):
        frame = _one_field(frame)
    pixels = frame.to_ndarray(
        width=width,
        height=height,
        format="rgb48le" if high_range else "rgb24",
        src_colorspace=matrix,
        dst_color_range=ColorRange.JPEG,
        interpolation=ACCURATE,
        threads=1,
    )
    if high_range:
        pixels = tone_map(pixels / np.float32(65535), pq=transfer == ColorTrc.SMPTE2084, wide_gamut=wide_gamut)
    return Image.fromarray(np.ascontiguousarray(orientation.apply(np.asarray(pixels, np.uint8))))


def tone_map(signal: NDArray[Any], *, pq: bool, wide_gamut: bool) -> Pixels:
    """PQ or HLG values from 0 to 1 (ITU-R BT.2100), shaped (height, width, 3), as ordinary 8-bit RGB."""
    if pq:
        power = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
    else:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene * (scene @ _LUMINANCE_2020)[..., None] ** 0.2
    # A very bright scene is exposed down, as the eye would adapt to it.
    white = max(_WHITE_NITS, 0.7 * float(np.quantile(nits @ _LUMINANCE_2020, 0.9)))
    # Shadows and mid-tones stay as they are. Each colour rolls off by itself, so highlights pale as they do on film.
    excess = np.maximum(nits / white - _KNEE, 0) / (1 - _KNEE)
    light = np.minimum(nits / white, _KNEE) + (1 - _KNEE) * excess / (1 + excess)
    light = np.clip(light @ _TO_709.T if wide_gamut else light, 0, 1)
    return np.asarray(255 * light ** (1 / 2.4) + 0.5).astype(np.uint8)


def _unstretched_size(frame: VideoFrame, aspect: float) -> tuple[int, int]:
    return max(1, round(frame.width * aspect)), frame.height


def _is_combed(frame: VideoFrame) -> bool:
    """Whether lines go light, dark, light, dark over a part of the picture: interlacing that lost its flag."""
    lines = VideoReformatter().reformat(frame, 64, frame.height, "gray", src_colorspace=Colorspace.ITU601, threads=1)
    steps = np.diff(lines.to_ndarray().astype(np.int16), axis=0)
    signs = np.sign(steps) * (np.abs(steps) > 4)
    turns = signs[1:] * signs[:-1] < 0
    return bool((turns[:-3] & turns[1:-2] & turns[2:-1] & turns[3:]).mean() > 0.02)


def _one_field(frame: VideoFrame) -> VideoFrame:
    """Half the lines, all from one instant. A keyframe is small enough not to miss the others."""
    graph = av.filter.Graph()
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1))
    graph.link_nodes(source, graph.add("field", "top"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()
