"""Deciding whether to skip a B-frame by looking at the pictures on either side of it, which are decoded before it.

Decoding it then costs one frame. Coming back for it later costs every frame since the key frame.
"""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from vidx.media.container import Container
from vidx.media.decoder import Decoder
from vidx.media.payloads import Payloads
from vidx.media.shrinking import Job, Shrunk, shrink_in_turn
from vidx.media.skimming import NeedsCare, Place

# A cut is likely where the picture changes this many times as fast as it did just before, plus this many levels.
# These decide only the cost: the classifier still goes back for a frame that was wrongly skipped.
_FASTER, _LEVELS = 2.0, 1.0
_RECENT_STEPS = 2


def can_foresee(container: Container) -> bool:
    """Whether an eager decoder would work on this H.264 stream, and have B-frames to decide on."""
    codec = container.stream.codec_context
    return bool(codec.has_b_frames) and Payloads(codec.name, codec.extradata).length_bytes in (0, 4)


def shrink_with_foresight(container: Container, decoder: Decoder, jobs: Iterable[Job]) -> list[Shrunk]:
    """As `shrink_in_turn`, for an eager decoder. An optional frame is decoded after all if a cut may lie beside it."""
    run = _Run()
    for shrunk in shrink_in_turn(container, decoder, map(run.reconsider, jobs)):
        run.add(shrunk)
    return run.in_order()


class _Run:
    """The frames of a group of pictures that have been decoded so far, and their places in the order shown."""

    def __init__(self) -> None:
        self._keys = 0
        self._place_of: dict[int, Place] = {}
        self._shrunk: list[Shrunk] = []
        self._places: list[Place] = []
        self._pictures: list[NDArray[np.int16]] = []
        self._changes: dict[tuple[Place, Place], float] = {}

    def reconsider(self, job: Job) -> Job:
        self._keys += job.packet.is_keyframe
        self._place_of[job.number] = place = (self._keys, job.stamp)
        return replace(job, optional=False) if job.optional and self._may_lie_at_a_cut(place) else job

    def add(self, shrunk: Shrunk) -> None:
        self._shrunk.append(shrunk)
        if shrunk.pixels is not None:
            place = self._place_of[shrunk.number]
            self._places.insert(at := bisect_left(self._places, place), place)
            self._pictures.insert(at, shrunk.pixels[::2].astype(np.int16))

    def in_order(self) -> list[Shrunk]:
        """The decoder has not put the frames in order, so their timestamps must."""
        places = list(self._place_of.values())
        # B-frames that are never out of turn have been stamped in decoding order.
        if places == sorted(places) and any(each.bidirectional for each in self._shrunk):
            raise NeedsCare
        return sorted(self._shrunk, key=lambda each: self._place_of[each.number])

    def _may_lie_at_a_cut(self, place: Place) -> bool:
        after = bisect_left(self._places, place)
        if not _RECENT_STEPS < after < len(self._places):
            return True
        change, length = self._step(after)
        recent = (self._step(after - back) for back in range(1, _RECENT_STEPS + 1))
        # The slowest counts, as the other may be a cut. Noise keeps a shorter step from changing less in proportion.
        usual = min(earlier * max(1, length / earlier_length) for earlier, earlier_length in recent)
        return change > _FASTER * usual + _LEVELS

    def _step(self, to: int) -> tuple[float, float]:
        """How much the picture changes from the one before, in levels, and over how many ticks."""
        ends = self._places[to - 1], self._places[to]
        if ends not in self._changes:
            steps = np.abs(self._pictures[to] - self._pictures[to - 1])
            self._changes[ends] = int(steps.sum(dtype=np.int32)) / steps.size
        return self._changes[ends], max(ends[1][1] - ends[0][1], 1)
