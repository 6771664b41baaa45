"""Single pictures that FFmpeg reads and Pillow does not: DPX, OpenEXR, 16-bit Photoshop files and bare DNG."""

from pathlib import Path
from typing import cast

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.frame import VideoFrame
from PIL import Image

from vidx.media.flattening import plane_values, to_rgb
from vidx.media.footage import MediaError
from vidx.media.opening import MAX_VIDEO_PIXELS
from vidx.media.pictures import srgb_levels

# The share of light that a developed picture gives its average pixel: a photographer's grey card.
_MIDDLE_GREY = 0.18


def decode_picture(source: Path | bytes, codec: str) -> Image.Image:
    """The picture in ordinary tones, with the codec's name in capitals as its format."""
    frame = _decode(source if isinstance(source, bytes) else source.read_bytes(), codec)
    if frame is None:
        raise MediaError(
            "the picture" if isinstance(source, bytes) else source,
            f"is damaged, or a kind of {codec.upper()} picture that vidx does not read. Save it as JPEG or PNG.",
        )
    image = Image.fromarray(to_rgb(frame))
    image.format = codec.upper()
    return image


def develop(path: Path) -> Image.Image | None:
    """A DNG's sensor data, exposed and balanced so that it is grey on average. None if FFmpeg cannot read it."""
    frame = _decode(path.read_bytes(), "tiff")
    if frame is None or not frame.format.is_bayer or frame.height < 2:
        return None
    depth = "u1" if frame.format.name.endswith("8") else ">u2" if frame.format.is_big_endian else "<u2"
    mosaic = plane_values(frame, 0, depth).reshape(frame.height, -1)[: frame.height // 2 * 2, : frame.width // 2 * 2]
    # Each square of four photosites gives one pixel. The format is named after their colours, as in `bayer_rggb8`.
    sites = {colour: mosaic[at // 2 :: 2, at % 2 :: 2] for at, colour in enumerate(frame.format.name[6:10])}
    light = np.dstack([sites[colour] for colour in "rgb"]).astype(np.float32)
    if not (means := light.mean(axis=(0, 1), dtype=np.float64)).all():
        return None
    light *= 65535 * _MIDDLE_GREY / means
    return Image.fromarray(srgb_levels()[np.minimum(light, 65535).astype(np.uint16)])


def _decode(content: bytes, codec: str) -> VideoFrame | None:
    decoder = cast(VideoCodecContext, av.CodecContext.create(codec, "r"))
    decoder.options, decoder.thread_count = {"max_pixels": str(MAX_VIDEO_PIXELS)}, 1
    try:
        frames = decoder.decode(av.Packet(content))
    except av.FFmpegError:
        return None
    return next(iter(frames), None)
