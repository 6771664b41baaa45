"""The first pass over a video: a tiny picture of every frame, in the order shown."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

from vidx.media.container import Container
from vidx.media.decoder import Decoder
from vidx.media.display import Orientation
from vidx.media.footage import Progress
from vidx.media.foresight import can_foresee, shrink_with_foresight
from vidx.media.held import HeldFrames
from vidx.media.joins import is_hidden
from vidx.media.lanes import has_closed_groups, shrink_in_parallel
from vidx.media.pictures import Pixels
from vidx.media.shrinking import Job, Shrunk, shrink_in_turn
from vidx.media.skimming import LONGEST_GROUP, NeedsCare, Skimmer
from vidx.media.timeline import Timeline

# Codecs whose key frames owe nothing to earlier packets, as those of a codec with a palette may.
_RESTARTABLE = frozenset(
    "dnxhd dvvideo h264 hevc libdav1d mjpeg mpeg1video mpeg2video mpeg4 prores vp8 vp9".split()  # noqa: SIM905
)


@dataclass(slots=True)
class Thumbnail:
    packet: int
    """The number of the packet that holds the frame."""
    entry: int
    """The number of the packet at which a decoder can start, to arrive at this frame."""
    time_s: float
    """Roughly when it is shown. It rises from 0."""
    pixels: Pixels | None
    """None if the frame was skipped."""
    damaged: bool = False
    """Whether there was damage since the last key frame, which the picture may still show."""


class Thumbnails:
    """Iterates once over a container's frames. With `skim`, most that no other frame depends on are not decoded."""

    def __init__(
        self, container: Container, *, threads: int, skim: bool, hold: bool = False, progress: Progress | None = None
    ) -> None:
        self.timeline = Timeline(container)
        self.size: tuple[int, int] | None = None
        """Of the first frame, as displayed."""
        self.orientation = Orientation()
        """How to turn that frame's thumbnail upright."""
        self.damaged_packets: list[int] = []
        self.held = HeldFrames()
        """Filled if `hold` is set. Skimmed frames are never held: they drift too far to serve as keyframes."""
        self._hold = hold and not skim
        self._container, self._threads, self._progress = container, threads, progress
        foresight = skim and can_foresee(container)
        self._in_lanes = (foresight or threads > 1) and has_closed_groups(container)
        self._foresight = foresight and self._in_lanes
        self._skimmer = Skimmer(foresight=self._foresight) if skim else None
        self._hurried = skim or threads > 1
        self._restartable = bool(container.sequence) or container.stream.codec_context.name in _RESTARTABLE
        self._entry = 0
        self._furthest = self._last_to_show = -1
        self._spoilt = False

    def __iter__(self) -> Generator[Thumbnail, None, None]:
        with closing(self._shrunk()) as results:
            for shrunk in results:
                yield from self._thumbnails(shrunk)
        # PyAV hides an error that comes while threads drain, and drops the frames behind it.
        if self._hurried and self._furthest < self._last_to_show:
            raise NeedsCare
        if self._skimmer:
            yield from map(self._skipped, self._skimmer.skipped())

    def _shrunk(self) -> Generator[Shrunk, None, None]:
        container, skim = self._container, self._skimmer is not None
        in_turn = partial(shrink_in_turn, held=self.held if self._hold else None)
        if not self._in_lanes:
            return in_turn(container, Decoder(container, threads=self._threads, rough=skim), self._jobs())
        new_decoder = partial(Decoder, rough=skim, eager=self._foresight)
        shrink = shrink_with_foresight if self._foresight else in_turn
        return shrink_in_parallel(container.path, new_decoder, shrink, self._jobs(), self._threads, self._progress)

    def _jobs(self) -> Iterator[Job]:
        for current, following in pairwise(chain(self.timeline.packets(self._progress), [None])):
            assert current
            number, packet = current
            job = Job(number, packet, self.timeline.stamps[number], optional=False)
            if self._skimmer and not is_hidden(packet):
                last = following is None
                job.optional = self._skimmer.offer(number, job.stamp, packet.size, key=packet.is_keyframe, needed=last)
            self._last_to_show = -1 if is_hidden(packet) else number
            yield job

    def _thumbnails(self, shrunk: Shrunk) -> Iterator[Thumbnail]:
        number = shrunk.number
        if shrunk.pixels is None:
            # A recording that starts between key frames is not damaged.
            if self.size or any(self.timeline.keys[: number + 1]):
                self._note_damage(number)
            return
        if self._skimmer:
            skipped = list(self._skimmer.skipped_before(number, interlaced=shrunk.interlaced))
            # What comes before the first picture could not have been decoded.
            yield from map(self._skipped, skipped if self.size else [])
        if not self.size and shrunk.orientation:
            self.size, self.orientation = shrunk.size, shrunk.orientation
        # The packet after an interlaced frame's may hold its second field.
        self._furthest = max(self._furthest, number + shrunk.interlaced)
        if self.timeline.keys[number] and (shrunk.intra or self._container.sequence):
            self._entry = number if self._restartable else 0
            self._spoilt = self._spoilt and number <= self.damaged_packets[-1]
        if shrunk.corrupt:
            self._note_damage(number)
        yield Thumbnail(number, self._entry, self.timeline.rough_time_s(number), shrunk.pixels, self._spoilt)

    def _skipped(self, number: int) -> Thumbnail:
        # The packets marked as key frames were not, so there would be no coming back for this one.
        if number - self._entry > 2 * LONGEST_GROUP:
            raise NeedsCare
        return Thumbnail(number, self._entry, self.timeline.rough_time_s(number), None)

    def _note_damage(self, number: int) -> None:
        # Threads conceal damage differently from run to run, and lose the frames that are in flight.
        if self._hurried:
            raise NeedsCare
        self.damaged_packets.append(number)
        self._spoilt = True
