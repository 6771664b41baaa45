"""Where a take comes to show something else: the camera has moved on, or most of the picture has been replaced."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vidx.media.camera import camera_moves
from vidx.media.changes import (
    changed_cells,
    changed_share,
    mean_difference,
    share_above_captions,
    speeds_of,
    unexplained_share,
)
from vidx.media.measures import Floats
from vidx.media.samples import Stretch

# Shares of the picture. They were chosen on pans, tilts and zooms over photographs, against the number of shots that
# they add to real footage. A camera move that brings in `_TRAVELLED` must also change `_NOTICEABLE`.
_TRAVELLED = 0.55
_NOTICEABLE = 0.25
_REPLACED = 0.7
# Less will do between two pictures that are still: each changes by under `_STILL` of the difference between them.
_REPLACED_WHEN_STILL = 0.2
_STILL = 0.08
# A change that is over sooner is a flash, or something that brushes past the lens.
_HOLD_S = 0.35
# A picture has settled when it changes this much more slowly than it did.
_SETTLED = 0.25
_BATCH, _AHEAD = 48, 8


def find_views(stretch: Stretch) -> list[tuple[int, NDArray[np.intp]]]:
    """The first sample of each view, and the samples that stand for it. Empty if there is only one view."""
    if len(stretch) < 4 or not _ever_changes(stretch):
        return []
    steps = stretch.compare(mean_difference)
    speeds = speeds_of(steps)
    path = np.cumsum(np.vstack([np.zeros(3), stretch.compare(camera_moves)]), axis=0)
    # Of the first three samples, the one most like the others is no flash.
    opening = stretch[:3]
    references = [int(np.argmin([mean_difference(each[None], opening).sum() for each in opening]))]
    while following := _next_reference(stretch, references[-1], path, speeds):
        references.append(following)
    if len(references) == 1:
        return []
    # Two views meet where half of the change between them is done.
    done = np.concatenate([[0], np.cumsum(steps, dtype=float)])
    starts = [0, *(a + 1 + int(np.argmax(done[a + 1 :] >= (done[a] + done[b]) / 2)) for a, b in pairwise(references))]
    bounds = pairwise([*starts, len(stretch)])
    # The first reference lies at the start of its view, and the others near the middle of theirs.
    middles = [starts[1] // 2, *references[1:]]
    return [(a, _typical(speeds, a, b, middle)) for (a, b), middle in zip(bounds, middles, strict=True)]


def _ever_changes(stretch: Stretch) -> bool:
    """A quick test that spares most takes the search for camera moves."""
    first = stretch[:1]
    batches = (stretch[start : start + 3 * _BATCH : 3] for start in range(1, len(stretch), 3 * _BATCH))
    return any(changed_share(first, batch).max() >= _REPLACED_WHEN_STILL for batch in batches)


def _next_reference(stretch: Stretch, reference: int, path: Floats, speeds: Floats) -> int | None:
    """The first sample of the next view that later ones can be compared with."""
    old = stretch[reference : reference + 1]
    for start in range(reference + 1, len(stretch), _BATCH):
        batch = slice(start, start + _BATCH + _AHEAD)
        pictures, times = stretch[batch], stretch.times[batch]
        cells = changed_cells(old, pictures)
        shares = cells.mean(axis=(1, 2))
        tilt, pan, zoom = np.abs(path[batch] - path[reference]).T
        # A zoom to half the width counts about as much as a pan of `_TRAVELLED`.
        kept = np.maximum(1 - tilt, 0) * np.maximum(1 - pan, 0) * np.exp(-1.4 * zoom)
        travelled = (1 - kept >= _TRAVELLED) & (shares >= _NOTICEABLE)
        still = np.maximum(speeds[batch], speeds[reference]) <= _STILL * mean_difference(old, pictures)
        least = np.where(still & (share_above_captions(cells) > shares / 3), _REPLACED_WHEN_STILL, _REPLACED)
        different = travelled | (shares >= least)
        for at in np.flatnonzero(different[:_BATCH]).tolist():
            end = at + int(np.append(different[at : at + _AHEAD], False).argmin())
            if times[end - 1] - times[at] < _HOLD_S or times[at] - stretch.times[reference] < _HOLD_S:
                continue
            if travelled[at]:
                return start + at
            if unexplained_share(old, pictures[at : at + 1], cells[at], reach=0.5) >= least[at]:
                # What comes in is still on its way, so wait a moment for it to settle.
                course = speeds[start + at : start + end]
                return start + at + int(np.argmax(course <= _SETTLED * np.maximum.accumulate(course)))
    return None


def _typical(speeds: Floats, start: int, end: int, middle: int) -> NDArray[np.intp]:
    """The run of settled samples that is nearest to a view's middle sample. If there is none, that sample alone."""
    settled = speeds[start:end] <= _SETTLED * speeds[start:end].max()
    edges = start + np.flatnonzero(np.diff(settled, prepend=False, append=False)).reshape(-1, 2)
    runs = [np.arange(first, last) for first, last in edges if last - first >= 2]
    return min(runs, key=lambda run: np.abs(run - middle).min(), default=np.array([middle]))
