"""Things that come into a locked-off picture and go again."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vidx.media.changes import (
    changed_cells,
    changed_share,
    dilate,
    mean_difference,
    share_above_captions,
    speeds_of,
    unexplained_share,
)
from vidx.media.samples import Stretch

# Shares of the picture, chosen on objects from a third of its width up, against people, rain and noise.
_QUIET = 0.02
_SMALLEST = 0.04
# Where something else moves, a change must be this many times larger to count.
_BUSY_FACTOR = 3
_STILL_SHARE = 0.4
# If more changes, the scene itself has gone, and there may be several views before it is back.
_LARGEST = 0.9
# A cell that varied by more levels than this is part of something that moves.
_STILL_LEVELS = 10
# What is gone sooner is a flash.
_SHORTEST_S = 0.5
# The rest count samples. An arrival shows between two that are `_LAG` apart.
_LAG = 4
_WATCHED_BEFORE = 12
_WATCHED_AFTER = 4
# What stays for longer is in the keyframe of an even piece.
_LONGEST = 60


@dataclass(frozen=True)
class Appearance:
    """Something is in the samples from `start` up to `end`, and is seen best in those of `typical`."""

    start: int
    end: int
    typical: NDArray[np.intp]


def find_appearances(stretch: Stretch) -> list[Appearance]:
    """The appearances in a stretch, in order and apart from each other."""
    if len(stretch) <= _LAG + _WATCHED_AFTER:
        return []
    shares = stretch.compare(changed_share, _LAG)
    usual = np.median(sliding_window_view(np.pad(shares, (_WATCHED_BEFORE, 0), mode="edge"), _WATCHED_BEFORE), axis=1)
    stirred, unusual = shares >= _QUIET, shares >= usual[:-1] + _QUIET * _BUSY_FACTOR
    found: list[Appearance] = []
    # A reference is a sample just before an arrival.
    for reference in np.flatnonzero(_rises(stirred) | _rises(unusual)).tolist():
        earliest = max(found[-1].end if found else 0, reference - _WATCHED_BEFORE)
        busy = bool(stirred[earliest:reference].any())
        watched = reference - earliest >= (_WATCHED_BEFORE // 2 if busy else 1)
        if watched and (appearance := _follow(stretch, earliest, reference, _BUSY_FACTOR if busy else 1)):
            found.append(appearance)
    return found


def _rises(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.asarray(np.diff(flags, prepend=False) & flags)


def _follow(stretch: Stretch, earliest: int, reference: int, factor: int) -> Appearance | None:
    """What appears soon after a reference sample, in the parts of the scene that have been still since `earliest`."""
    slack = dilate(np.ptp(stretch[earliest : reference + 1], axis=0).max(axis=0))
    slack[slack > _STILL_LEVELS] = np.inf
    if np.isfinite(slack).mean() < _STILL_SHARE:
        return None
    pictures, times = stretch[reference : reference + _LONGEST], stretch.times[reference:]
    scene = pictures[:1]
    cells = changed_cells(scene, pictures, slack)
    shares = cells.mean(axis=(1, 2))
    present = np.flatnonzero(np.minimum(shares, 2.5 * share_above_captions(cells)) >= factor * _SMALLEST)
    # If the scene was undisturbed again in between, this is a later arrival, which has its own reference.
    if not len(present) or not shares[_LAG : present[0]].all():
        return None
    start = int(present[0])
    # A person who has moved comes back only roughly, but a scene that was hidden comes back exactly.
    remains = changed_cells(scene, pictures[start:], slack, exact=True).mean(axis=(1, 2))
    back = np.convolve(remains < factor * _QUIET, np.ones(_WATCHED_AFTER, int)) == _WATCHED_AFTER
    gone = start + int(back.argmax()) - _WATCHED_AFTER + 1
    if gone <= start:
        return None
    end = int(present[present < gone][-1]) + 1
    if times[end] - times[start] < _SHORTEST_S or remains[: end - start].max() > _LARGEST:
        return None
    # It is seen best where most of it is in view, and at rest.
    speeds = speeds_of(mean_difference(pictures[:-1], pictures[1:]))[start:end]
    merit = shares[start:end] / shares[start:end].max() - 0.5 * speeds / (speeds.max() + 1e-6)
    best = start + int(merit.argmax())
    if unexplained_share(scene, pictures[best : best + 1], cells[best], reach=0.25) < 0.6 * factor * _SMALLEST:
        return None
    typical = reference + start + np.flatnonzero(merit >= merit.max() - 0.1)
    return Appearance(reference + start, reference + end, typical)
