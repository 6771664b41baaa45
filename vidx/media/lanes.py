"""Several decoders on one video, each taking a group of pictures at a time."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice, pairwise
from pathlib import Path

from vidx.media.container import Container
from vidx.media.decoder import Decoder
from vidx.media.footage import Progress
from vidx.media.joins import is_hidden
from vidx.media.shrinking import Job, Shrunk
from vidx.media.skimming import LONGEST_GROUP, NeedsCare, has_stamped_frames

Shrink = Callable[[Container, Decoder, Iterable[Job]], Iterable[Shrunk]]

_MAX_LANES = 8
_BYTES_AHEAD = 2**28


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


class _Lane:
    """A decoder on a thread of its own, which takes some of a video's groups, in order."""

    def __init__(self, container: Container, decoder: Decoder, shrink: Shrink, progress: Progress | None) -> None:
        self._container, self._decoder, self._shrink_all, self._progress = container, decoder, shrink, progress
        self.thread = ThreadPoolExecutor(1)
        self.missed: list[Job] = []  # other lanes' packets since its last group
        self._given = self._done = 0

    def turn(self) -> tuple[int, int]:
        """Least for the lane that should take the next group: the idlest, then the one that has waited longest."""
        return self._given - self._done, -len(self.missed)

    def submit(self, group: list[Job]) -> Future[list[Shrunk]]:
        missed, self.missed = self.missed, []
        self._given += len(group)
        return self.thread.submit(self._shrink, missed, group)

    def _shrink(self, missed: list[Job], group: list[Job]) -> list[Shrunk]:
        for job in missed:
            self._decoder.pass_over(job.number, job.packet)
        shrunk = list(self._shrink_all(self._container, self._decoder, map(self._counted, group)))
        due = {job.number for job in group if not job.optional and not is_hidden(job.packet)}
        if group and group[0].number and due - {each.number for each in shrunk}:  # its key frame was no fresh start
            raise NeedsCare
        return shrunk

    def _counted(self, job: Job) -> Job:
        self._done += 1
        if self._progress:
            self._progress(0.0)
        return job


def shrink_in_parallel(
    path: Path,
    new_decoder: Callable[[Container], Decoder],
    shrink: Shrink,
    jobs: Iterable[Job],
    threads: int,
    progress: Progress | None,
) -> Generator[Shrunk, None, None]:
    """Each group goes through `shrink` in one lane. FFmpeg's own frame threads take about a quarter more work."""
    with ExitStack() as stack:
        lanes = []
        for _ in range(min(threads, _MAX_LANES)):
            container = stack.enter_context(Container(path))
            lanes.append(lane := _Lane(container, new_decoder(container), shrink, progress))
            stack.callback(lane.thread.shutdown, cancel_futures=True)
        ahead: deque[tuple[Future[list[Shrunk]], int]] = deque()
        # A single lane is waited for, so that one thread means one core.
        most_ahead = 4 * len(lanes) if threads > 1 else 0
        for group in _groups(jobs):
            taker = min(lanes, key=_Lane.turn)
            ahead.append((taker.submit(group), sum(job.packet.size for job in group)))
            for lane in lanes:
                lane.missed += [] if lane is taker else group
            while len(ahead) > most_ahead or (len(ahead) > 2 and sum(size for _, size in ahead) > _BYTES_AHEAD):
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
