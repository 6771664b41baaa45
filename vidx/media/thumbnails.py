"""The first pass over a video: a tiny picture of every frame, in the order shown."""

import heapq
import math
import statistics
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from av.video.frame import PictureType, VideoFrame
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from vidx.media.container import Container
from vidx.media.decoder import Decoded, Decoder
from vidx.media.display import displayed_size
from vidx.media.footage import Progress
from vidx.media.pictures import Pixels
from vidx.media.timeline import Timeline

WIDTH, HEIGHT = 128, 96

# Codecs whose key frames owe nothing to earlier packets, as those of a codec with a palette may.
_RESTARTABLE = frozenset(
    "dnxhd dvvideo h264 hevc libdav1d mjpeg mpeg1video mpeg2video mpeg4 prores vp8 vp9".split()  # noqa: SIM905
)
# Up to standard definition, decoding every frame costs too little to be worth avoiding.
_SKIM_ABOVE_PIXELS = 1024 * 576
# Going back for a frame holds the packets since its key frame in memory.
_LONGEST_REPLAY = 600
_RECENT_PACKETS = 16


class NeedsCare(Exception):
    """The stream is damaged or unusual, and must be read again by one thread, without shortcuts."""


@dataclass(slots=True)
class Thumbnail:
    packet: int
    """The number of the packet that holds the frame."""
    entry: int
    """The number of the packet at which a decoder can start, to arrive at this frame."""
    pixels: Pixels | None
    """Planar YUV 4:2:0, shaped (HEIGHT * 3 // 2, WIDTH). None if the frame was skipped."""
    damaged: bool = False


def can_skim(container: Container) -> bool:
    """Whether frames that no other frame depends on are worth skipping, and their timestamps say where they belong."""
    stream = container.stream
    return (
        stream.codec_context.name in ("h264", "hevc")
        and container.format in ("flv", "matroska", "mov", "mpegts")
        and stream.width * stream.height > _SKIM_ABOVE_PIXELS
    )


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


class Thumbnails:
    """Iterates once over a container's frames. With `skim`, most that no other frame depends on are not decoded."""

    def __init__(self, container: Container, *, threads: int, skim: bool, progress: Progress | None = None) -> None:
        self.timeline = Timeline(container)
        self.size = (0, 0)
        """Of the first frame, as displayed."""
        self.damaged_packets: list[int] = []
        self._container, self._skim, self._progress = container, skim, progress
        self._hurried = skim or threads > 1
        self._decoder = Decoder(container, threads=threads, rough=skim)
        self._restartable = container.stream.codec_context.name in _RESTARTABLE
        self._shrink = Shrinker()
        self._entry = 0
        self._furthest = -1
        # While skimming: where each packet in the decoder belongs, and a heap of those that it may skip.
        self._places: dict[int, tuple[int, float]] = {}
        self._optional: list[tuple[tuple[int, float], int]] = []
        self._last_place = (-1, -math.inf)

    def __iter__(self) -> Iterator[Thumbnail]:
        sizes: deque[int] = deque(maxlen=_RECENT_PACKETS)
        group, number, packet = 0, 0, None
        for current, following in pairwise(chain(self.timeline.packets(self._progress), [None])):
            assert current
            number, packet = current
            group += packet.is_keyframe
            optional = False
            if self._skim and not packet.is_discard:
                self._places[number] = place = (group, self.timeline.stamps[number])
                # An unusually large packet holds something new, which may be a shot of a frame or two.
                optional = (
                    len(sizes) == _RECENT_PACKETS
                    and following is not None
                    and self.size != (0, 0)
                    and number - self._entry < _LONGEST_REPLAY
                    and packet.size < 3 * statistics.median(sizes)
                )
                sizes.append(packet.size)
                if optional:
                    heapq.heappush(self._optional, (place, number))
            errors = self._decoder.errors
            frames = self._decoder.decode(number, packet, optional=optional)
            # A recording that starts between key frames is not damaged.
            if self._decoder.errors > errors and group:
                self._note_damage(number)
            yield from self._thumbnails(frames)
        errors = self._decoder.errors
        frames = self._decoder.drain(number)
        if self._decoder.errors > errors:
            self._note_damage(number)
        yield from self._thumbnails(frames)
        # PyAV hides an error that comes while threads drain, and drops the frames behind it.
        if self._hurried and packet and not packet.is_discard and self._furthest < number:
            raise NeedsCare
        yield from self._skipped_before((group + 1, 0))

    def _thumbnails(self, frames: list[Decoded]) -> Iterator[Thumbnail]:
        for number, frame in frames:
            if self.size == (0, 0):
                self.size = displayed_size(frame, self._container.stream)
            # The packet after an interlaced frame's may hold its second field.
            self._furthest = max(self._furthest, number + frame.interlaced_frame)
            if frame.is_corrupt:
                self._note_damage(number)
            if self._skim:
                place = self._places.pop(number, None)
                # Fields may come in packets of their own, and then packets cannot be counted as frames.
                if place is None or not place > self._last_place or math.isnan(place[1]) or frame.interlaced_frame:
                    raise NeedsCare
                self._last_place = place
                yield from self._skipped_before(place)
            if self._restartable and self.timeline.keys[number] and frame.pict_type == PictureType.I:
                self._entry = number
            yield Thumbnail(number, self._entry, self._shrink(frame), frame.is_corrupt)

    def _skipped_before(self, place: tuple[int, float]) -> Iterator[Thumbnail]:
        while self._optional and self._optional[0][0] < place:
            _, number = heapq.heappop(self._optional)
            if self._places.pop(number, None):
                yield Thumbnail(number, self._entry, None)

    def _note_damage(self, number: int) -> None:
        # Threads conceal damage differently from run to run, and lose the frames that are in flight.
        if self._hurried:
            raise NeedsCare
        self.damaged_packets.append(number)
