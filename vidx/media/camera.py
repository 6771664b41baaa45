"""How the camera moves between two samples."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vidx.media.changes import dilate
from vidx.media.measures import Floats

# A third of the picture from one sample to the next is a pan across it in 0.6 s.
_REACH = 1 / 3
# A move must leave less than this share of the difference between unrelated pictures. Chosen on pans and on noise.
_RESIDUE = 0.2
# So many cells must differ from a neighbour by this share of the contrast. Chosen on photographs and on animation.
_DETAILED_SHARE = 0.7
_DETAIL = 0.3


def camera_moves(old: Floats, new: Floats) -> Floats:
    """For each pair of pictures the tilt and the pan, as shares of a side, and the logarithm of the zoom.

    Shaped (samples, 3). All are 0 where no move explains the new picture.
    """
    old, new = old[:, 0], new[:, 0]
    count, rows, columns = old.shape
    down, across = round(_REACH * rows), round(_REACH * columns)
    margins = ((0, 0), (down, down), (across, across))
    shifted = sliding_window_view(np.pad(new, margins), (rows, columns), axis=(1, 2))
    overlaps = sliding_window_view(np.pad(np.ones_like(new[:1]), margins), (rows, columns), axis=(1, 2))[0]
    # The search is by whole cells, with the squared difference expanded so that no shifted picture is copied.
    errors = np.einsum("tabyx,tabyx->tab", shifted, shifted) - 2 * np.einsum("tabyx,tyx->tab", shifted, old)
    errors = (errors + np.einsum("abyx,tyx->tab", overlaps, old * old) + old[0].size) / overlaps.sum(axis=(2, 3))
    tilts, pans = np.unravel_index(errors.reshape(count, -1).argmin(axis=1), errors.shape[1:])
    rest, residue = _refine(old, shifted[np.arange(count), tilts, pans], overlaps[tilts, pans])
    moves = (rest + np.column_stack([tilts - down, pans - across, np.zeros(count)])) / (rows, columns, 1)
    explained = residue < _RESIDUE * (_corners(old).var(axis=(1, 2)) + _corners(new).var(axis=(1, 2)))
    return np.asarray(moves * (explained & _has_detail(old))[:, None])


def _has_detail(luma: Floats) -> NDArray[np.bool_]:
    """On a plain ground, a thing that moves or grows cannot be told from a camera that does."""
    detailed = dilate(luma) + dilate(-luma) > np.maximum(_DETAIL * luma.std(axis=(1, 2), keepdims=True), 1)
    return np.asarray(detailed.mean(axis=(1, 2)) > _DETAILED_SHARE)


def _corners(luma: Floats) -> Floats:
    """The mean at each point where four cells meet."""
    return np.asarray((luma[:, 1:, 1:] + luma[:, 1:, :-1] + luma[:, :-1, 1:] + luma[:, :-1, :-1]) / 4)


def _refine(old: Floats, new: Floats, overlap: Floats) -> tuple[Floats, Floats]:
    """The shift within a cell and the zoom, by least squares (Lucas and Kanade), and the mean squared error left."""
    inner = overlap[:, :-1, :-1] * overlap[:, 1:, 1:]
    middle = (old + new) / 2
    # Slopes and steps are taken where four cells meet.
    down, across = np.diff(middle, axis=1), np.diff(middle, axis=2)
    dy, dx = (down[..., 1:] + down[..., :-1]) / 2, (across[:, 1:] + across[:, :-1]) / 2
    y, x = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in inner.shape[1:])
    slopes = (np.stack([dy, dx, y[:, None] * dy + x * dx], axis=1) * inner[:, None]).reshape(len(old), 3, -1)
    steps = (_corners(old - new) * inner).reshape(len(old), -1, 1)
    moves = np.linalg.solve(slopes @ slopes.mT + 10 * np.eye(3), slopes @ steps)
    return moves[..., 0], np.square(steps - slopes.mT @ moves).sum(axis=(1, 2)) / inner.sum(axis=(1, 2))
