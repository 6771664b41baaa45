"""The first pass over a video: a tiny picture of every frame, in the order shown."""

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
from vidx.media.skimming import NeedsCare, Skimmer
from vidx.media.timeline import Timeline

WIDTH, HEIGHT = 128, 96

# Codecs whose key frames owe nothing to earlier packets, as those of a codec with a palette may.
_RESTARTABLE = frozenset(
    "dnxhd dvvideo h264 hevc libdav1d mjpeg mpeg1video mpeg2video mpeg4 prores vp8 vp9".split()  # noqa: SIM905
)
# Going back for a frame holds the packets since its key frame in memory.
_LONGEST_REPLAY = 600


@dataclass(slots=True)
class Thumbnail:
    packet: int
    """The number of the packet that holds the frame."""
    entry: int
    """The number of the packet at which a decoder can start, to arrive at this frame."""
    pixels: Pixels | None
    """Planar YUV 4:2:0, shaped (HEIGHT * 3 // 2, WIDTH). None if the frame was skipped."""
    damaged: bool = False
    """Whether there was damage since the last key frame, which the picture may still show."""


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
        self._container, self._progress = container, progress
        self._skimmer = Skimmer() if skim else None
        self._hurried = skim or threads > 1
        self._decoder = Decoder(container, threads=threads, rough=skim)
        self._restartable = container.stream.codec_context.name in _RESTARTABLE
        self._shrink = Shrinker()
        self._entry = 0
        self._furthest = -1
        self._spoilt = False

    def __iter__(self) -> Iterator[Thumbnail]:
        number, packet, started = 0, None, False
        for current, following in pairwise(chain(self.timeline.packets(self._progress), [None])):
            assert current
            number, packet = current
            started |= packet.is_keyframe
            optional = False
            if self._skimmer and not packet.is_discard:
                needed = self._furthest < 0 or following is None or number - self._entry >= _LONGEST_REPLAY
                stamp = self.timeline.stamps[number]
                optional = self._skimmer.offer(number, stamp, packet.size, key=packet.is_keyframe, needed=needed)
            frames = self._decoder.decode(number, packet, optional=optional)
            # A recording that starts between key frames is not damaged.
            if self._decoder.failed and started:
                self._note_damage(number)
            yield from self._thumbnails(frames)
        frames = self._decoder.drain(number)
        if self._decoder.failed:
            self._note_damage(number)
        yield from self._thumbnails(frames)
        # PyAV hides an error that comes while threads drain, and drops the frames behind it.
        if self._hurried and packet and not packet.is_discard and self._furthest < number:
            raise NeedsCare
        if self._skimmer:
            yield from (Thumbnail(skipped, self._entry, None) for skipped in self._skimmer.skipped())

    def _thumbnails(self, frames: list[Decoded]) -> Iterator[Thumbnail]:
        for number, frame in frames:
            if self._furthest < 0:
                self.size = displayed_size(frame, self._container.stream)
            # The packet after an interlaced frame's may hold its second field.
            self._furthest = max(self._furthest, number + frame.interlaced_frame)
            fresh = self.timeline.keys[number] and frame.pict_type == PictureType.I
            if self._spoilt and fresh and number > self.damaged_packets[-1]:
                self._spoilt = False
            if frame.is_corrupt:
                self._note_damage(number)
            if self._skimmer:
                yield from (Thumbnail(n, self._entry, None) for n in self._skimmer.skipped_before(number, frame))
            if self._restartable and fresh:
                self._entry = number
            yield Thumbnail(number, self._entry, self._shrink(frame), self._spoilt)

    def _note_damage(self, number: int) -> None:
        # Threads conceal damage differently from run to run, and lose the frames that are in flight.
        if self._hurried:
            raise NeedsCare
        self.damaged_packets.append(number)
        self._spoilt = True
