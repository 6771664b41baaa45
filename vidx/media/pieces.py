"""Splitting takes into pieces that one keyframe each can stand for."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vidx.media.appearances import find_appearances
from vidx.media.footage import Span
from vidx.media.samples import Stretch
from vidx.media.scan import Scan
from vidx.media.shots import span
from vidx.media.transitions import in_blend
from vidx.media.views import find_views

# What is left of a take beside an appearance is a piece only if it lasts this long.
_SHORTEST_S = 0.5


@dataclass(frozen=True)
class Piece:
    span: Span
    typical: NDArray[np.bool_] | None = None
    """For each of its frames, whether it shows best what the piece was split off for."""
    view_frame: int = 0


@dataclass(frozen=True)
class _Part:
    """The frames from `start` up to `end` show one thing, and those within the runs of `typical` show it best."""

    start: int
    end: int
    typical: list[tuple[int, int]]


def split_takes(scanned: Scan, takes: Sequence[Span], cuts: Sequence[int], max_shot_s: float) -> Iterator[list[Piece]]:
    """The pieces of each take. They cover it in order, and none is longer than `max_shot_s`, to the nearest frame.

    `cuts` has the frames of the detected transitions. A master shot may hold some, such as the changes of slides.
    """
    shown = ~scanned.frames["blank"] & ~scanned.frames["damaged"]
    # The frames of wipes are kept, since a pan from one thing to another may be taken for one.
    unblended = shown & ~in_blend(scanned.frames["chances"])
    # A large thing that comes or goes may be taken for a wipe or a cut, so appearances are sought across takes.
    appearances = _appearances(_stretch(scanned, 0, len(scanned.frames), shown))
    # Each belongs to the take in which it is seen best.
    best = [sum(each.typical[len(each.typical) // 2]) // 2 for each in appearances]
    for take in takes:
        start, end = take.start_frame, take.end_frame
        inside = cuts[bisect_left(cuts, start) : bisect_left(cuts, end)]
        edges = [start, *(cut for cut in inside if _lasts(scanned, start, cut) and _lasts(scanned, cut, end)), end]
        parts = [
            part
            for a, b in pairwise(edges)
            for part in _parts(scanned, a, b, appearances[bisect_left(best, a) : bisect_left(best, b)], unblended)
        ]
        # A master shot may have no frames.
        yield [piece for part in parts for piece in _even_pieces(scanned, take, part, max_shot_s)] or [Piece(take)]


def _stretch(scanned: Scan, start: int, end: int, usable: NDArray[np.bool_]) -> Stretch:
    inside = np.arange(*np.searchsorted(scanned.samples.frames, np.array([start, end], np.intc)))
    return Stretch(scanned.samples, inside[usable[scanned.samples.frames[inside]]], scanned.times)


def _appearances(stretch: Stretch) -> list[_Part]:
    frames = stretch.frames
    # It came at some time after the sample before its first.
    return [
        _Part(int(frames[each.start - 1]) + 1, int(frames[each.end]), _runs(stretch, each.typical))
        for each in find_appearances(stretch)
    ]


def _runs(stretch: Stretch, samples: NDArray[np.intp]) -> list[tuple[int, int]]:
    """The frames that runs of neighbouring samples cover."""
    runs = np.split(samples, np.flatnonzero(np.diff(samples) > 1) + 1)
    return [(int(stretch.frames[run[0]]), int(stretch.frames[run[-1]]) + 1) for run in runs]


def _parts(scanned: Scan, first: int, last: int, appearances: list[_Part], usable: NDArray[np.bool_]) -> list[_Part]:
    """The frames from `first` up to `last`, as their appearances and the views of what lies between them."""
    parts: list[_Part] = []
    reached = first
    for each in appearances:
        start = each.start if _lasts(scanned, reached, each.start) else reached
        end = each.end if _lasts(scanned, each.end, last) else last
        parts += [*_views(scanned, reached, start, usable), _Part(start, end, each.typical)]
        reached = end
    return parts + _views(scanned, reached, last, usable)


def _lasts(scanned: Scan, start: int, end: int) -> bool:
    return bool(scanned.times[end] - scanned.times[start] >= _SHORTEST_S)


def _views(scanned: Scan, start: int, end: int, usable: NDArray[np.bool_]) -> list[_Part]:
    stretch = _stretch(scanned, start, end, usable)
    if not (views := find_views(stretch)):
        return [_Part(start, end, [])] if end > start else []
    edges = [start, *(int(stretch.frames[first]) for first, _ in views[1:]), end]
    return [_Part(a, b, _runs(stretch, typical)) for (a, b), (_, typical) in zip(pairwise(edges), views, strict=True)]


def _even_pieces(scanned: Scan, take: Span, part: _Part, max_shot_s: float) -> Iterator[Piece]:
    typical = np.zeros(part.end - part.start, bool)
    for first, last in part.typical:
        typical[max(first - part.start, 0) : max(last - part.start, 0)] = True
    for start, end in pairwise(_even_edges(scanned, part.start, part.end, max_shot_s)):
        transition = take.transition if start == take.start_frame else "split"
        yield Piece(span(scanned, start, end, transition), typical[start - part.start : end - part.start], part.start)


def _even_edges(scanned: Scan, start: int, end: int, max_shot_s: float) -> list[int]:
    start_s, length_s = scanned.times[start], scanned.times[end] - scanned.times[start]
    count = min(math.ceil(length_s / max_shot_s - 1e-6), end - start)
    return sorted({start, *(scanned.frame_at(start_s + length_s * n / count) for n in range(1, count)), end})
