"""Packets to tiny pictures, by one decoder or by several that each take a group of pictures at a time."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from queue import SimpleQueue

import av
import numpy as np
from av.video.frame import PictureType, VideoFrame
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from av.video.stream import VideoStream

from vidx.media.container import Container
from vidx.media.decoder import Decoded, Decoder
from vidx.media.display import displayed_size
from vidx.media.footage import Progress
from vidx.media.pictures import Pixels
from vidx.media.skimming import LONGEST_GROUP, NeedsCare, has_stamped_frames

WIDTH, HEIGHT = 128, 96

_MAX_DECODERS = 8
_BYTES_AHEAD = 2**28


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
    interlaced: bool = False
    corrupt: bool = False
    size: tuple[int, int] | None = None
    """As displayed. Only the first frame of a run has it."""


class Shrinker:
    """Makes thumbnails, and keeps the scaler's tables from one frame to the next."""

    def __init__(self) -> None:
        self._scaler = VideoReformatter()

    def __call__(self, frame: VideoFrame) -> Pixels:
        small = self._scaler.reformat(
            frame,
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


def shrink_in_turn(container: Container, decoder: Decoder, jobs: Iterable[Job]) -> Generator[Shrunk, None, None]:
    shrink, first, number = Shrinker(), True, 0
    for job in chain(jobs, [None]):
        frames: list[Decoded]
        if job:
            frames = decoder.decode(number := job.number, job.packet, optional=job.optional)
        else:
            frames = decoder.drain(number)
        if decoder.failed:
            yield Shrunk(number)
        for source, frame in frames:
            size, first = displayed_size(frame, container.stream) if first else None, False
            intra = frame.pict_type == PictureType.I
            yield Shrunk(source, shrink(frame), intra, frame.interlaced_frame, frame.is_corrupt, size)


def has_closed_groups(container: Container) -> bool:
    """Whether a video starts with several groups of pictures that can be decoded apart."""
    codec = container.stream.codec_context
    # Other chroma formats may depend on a note about the encoder that only the first packet has.
    if not has_stamped_frames(container) or codec.name != "h264" or "420" not in (codec.pix_fmt or ""):
        return False
    with Container(container.path) as again:
        packets = islice(again.packets(), 2 * LONGEST_GROUP)
        starts = ((a.pts, b.pts) for a, b in pairwise(packets) if a.is_keyframe)
        return sum(a is not None and b is not None and a < b for a, b in islice(starts, 4)) == 4


def shrink_in_parallel(
    path: Path, jobs: Iterable[Job], progress: Progress | None, *, threads: int, rough: bool
) -> Generator[Shrunk, None, None]:
    """As `shrink_in_turn`. FFmpeg's own frame threads take about a quarter more work."""
    idle: SimpleQueue[tuple[Container, Decoder]] = SimpleQueue()

    def reported(job: Job) -> Job:
        if progress:
            progress(0.0)
        return job

    def shrink(group: list[Job]) -> list[Shrunk]:
        lane = idle.get()
        try:
            shrunk = list(shrink_in_turn(*lane, map(reported, group)))
        finally:
            idle.put(lane)
        due = {job.number for job in group if not job.optional and not job.packet.is_discard}
        if group and group[0].number and due - {each.number for each in shrunk}:  # its key frame was no fresh start
            raise NeedsCare
        return shrunk

    with ExitStack() as stack:
        for _ in range(lanes := min(threads, _MAX_DECODERS)):
            container = stack.enter_context(Container(path))
            idle.put((container, Decoder(container, rough=rough)))
        pool = ThreadPoolExecutor(lanes)
        stack.callback(pool.shutdown, cancel_futures=True)
        ahead: deque[tuple[Future[list[Shrunk]], int]] = deque()
        for group in _groups(jobs):
            ahead.append((pool.submit(shrink, group), sum(job.packet.size for job in group)))
            while len(ahead) > 4 * lanes or (len(ahead) > 2 and sum(size for _, size in ahead) > _BYTES_AHEAD):
                yield from ahead.popleft()[0].result()
        while ahead:
            yield from ahead.popleft()[0].result()


def _groups(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    """Runs that start at a key frame and show nothing before it, so that they owe nothing to the run before."""
    group: list[Job] = []
    for job in jobs:
        # Very short groups are put together, as each costs a little to hand over.
        if len(group) > 48 and group[-1].packet.is_keyframe and job.stamp > group[-1].stamp:
            yield group[:-1]
            group = group[-1:]
        group.append(job)
        if len(group) > 5 * LONGEST_GROUP:
            raise NeedsCare
    yield group
