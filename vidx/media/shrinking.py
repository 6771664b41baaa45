"""Packets to tiny pictures."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from itertools import chain

import av
import numpy as np
from av.video.frame import PictureType, VideoFrame
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from av.video.stream import VideoStream

from vidx.media.container import Container
from vidx.media.decoder import Decoded, Decoder
from vidx.media.display import Orientation, displayed_size
from vidx.media.flattening import flattened
from vidx.media.held import HeldFrames
from vidx.media.pictures import Pixels

WIDTH, HEIGHT = 128, 96


@dataclass(slots=True)
class Job:
    number: int
    packet: "av.Packet[VideoStream]"
    stamp: float
    optional: bool


@dataclass(slots=True)
class Shrunk:
    """What a packet decoded to."""

    number: int
    pixels: Pixels | None = None
    """Planar YUV 4:2:0, shaped (HEIGHT * 3 // 2, WIDTH). None if the decoder rejected the packet."""
    intra: bool = False
    bidirectional: bool = False
    interlaced: bool = False
    corrupt: bool = False
    size: tuple[int, int] | None = None
    """Of the first frame of its run, as displayed."""
    orientation: Orientation | None = None
    """Of that same frame."""


class Shrinker:
    """Makes thumbnails, and keeps the scaler's tables from one frame to the next."""

    def __init__(self) -> None:
        self._scaler = VideoReformatter()

    def __call__(self, frame: VideoFrame) -> Pixels:
        small = self._scaler.reformat(
            flattened(frame),
            WIDTH,
            HEIGHT,
            "yuv420p",
            # One matrix on both sides saves a conversion that shot detection has no use for.
            src_colorspace=Colorspace.ITU601,
            dst_colorspace=Colorspace.ITU601,
            dst_color_range=ColorRange.MPEG,
            interpolation="AREA",
            threads=1,
        )
        return np.array(small.to_ndarray(), np.uint8)


def shrink_in_turn(
    container: Container, decoder: Decoder, jobs: Iterable[Job], held: HeldFrames | None = None
) -> Generator[Shrunk, None, None]:
    shrink, first, number = Shrinker(), None, 0
    for job in chain(jobs, [None]):
        frames: list[Decoded]
        if job:
            frames = decoder.decode(number := job.number, job.packet, optional=job.optional)
        else:
            frames = decoder.drain(number)
        if decoder.failed:
            yield Shrunk(number)
        for source, frame in frames:
            if held:
                held.add(source, frame, container.stream)
            first = first or (displayed_size(frame, container.stream), Orientation.of(frame))
            intra, bidirectional = frame.pict_type == PictureType.I, frame.pict_type == PictureType.B
            yield Shrunk(source, shrink(frame), intra, bidirectional, frame.interlaced_frame, frame.is_corrupt, *first)
