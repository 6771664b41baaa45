"""How the pictures of two samples differ. Pictures are shaped (samples, 3, rows, columns), as a `Stretch` gives."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vidx.media.measures import Floats

Cells = NDArray[np.bool_]

# Colours are the same if they differ by less than this share of the picture's contrast, or by this many levels.
# Chosen on pans and passing objects in vivid, dark and faded photographs.
_SAME_CONTRAST = 0.2
_SAME_LEVELS = 2.0


def changed_cells(old: Floats, new: Floats, slack: Floats | float = 0.0, *, exact: bool = False) -> Cells:
    """Where two pictures differ by more than noise, exposure and `slack` levels, shaped (samples, rows, columns).

    Unless `exact`, a cell is also unchanged if its colour is among those of its neighbours in the other picture, so
    that small movements do not count. Either side may be a single picture.
    """
    new = _exposed_as(old, new)
    difference = np.abs(new - old) if exact else np.maximum(_outside(old, new), _outside(new, old))
    return np.asarray(difference.max(axis=1) > _tolerance(old, new) + slack)


def changed_share(old: Floats, new: Floats) -> Floats:
    return np.asarray(changed_cells(old, new).mean(axis=(1, 2)))


def share_above_captions(cells: Cells) -> Floats:
    """The share of each picture that is among `cells` and above the lowest third, which captions keep to."""
    return np.asarray(cells[:, : -(cells.shape[1] // 3)].sum(axis=(1, 2)) / cells[0].size)


def unexplained_share(old: Floats, new: Floats, cells: Cells, reach: float) -> float:
    """The share of a picture that is among `cells`, and that no single shift brings there from the other picture.

    `reach` is the longest shift, as a share of the picture's side.
    """
    tolerance = _tolerance(old, new)
    rows, columns = cells.shape
    down, across = int(reach * rows) + 1, int(reach * columns) + 1
    explained = 0
    for source, target in ((old[0], new[0]), (new[0], old[0])):
        # After a shift by part of a cell, a colour lies between those of four cells. Negatives give the lower limits.
        signed = np.concatenate([source, -source])
        pairs = np.maximum(signed[:, 1:], signed[:, :-1])
        limits = np.full((6, rows - 1 + 2 * down, columns - 1 + 2 * across), -np.inf, np.float32)
        limits[:, down:-down, across:-across] = np.maximum(pairs[..., 1:], pairs[..., :-1]) + tolerance[0]
        shifted = sliding_window_view(limits, (rows, columns), axis=(1, 2))[..., cells]
        fits = (np.concatenate([target, -target])[:, None, None, cells] <= shifted).all(axis=0)
        explained += fits.sum(axis=2).max()
    return float((cells.sum() - explained / 2) / cells.size)


def mean_difference(old: Floats, new: Floats) -> Floats:
    return np.asarray(np.abs(new - old).max(axis=1).mean(axis=(1, 2)))


def speeds_of(steps: Floats) -> Floats:
    """How fast the picture changes at each sample, given the differences between each sample and the next."""
    padded = np.pad(steps, 1, mode="edge")
    return np.maximum(padded[1:], padded[:-1])


def dilate(cells: Floats) -> Floats:
    """The highest value among each cell and its eight neighbours."""
    rows = cells.copy()
    np.maximum(rows[..., 1:, :], cells[..., :-1, :], out=rows[..., 1:, :])
    np.maximum(rows[..., :-1, :], cells[..., 1:, :], out=rows[..., :-1, :])
    both = rows.copy()
    np.maximum(both[..., 1:], rows[..., :-1], out=both[..., 1:])
    np.maximum(both[..., :-1], rows[..., 1:], out=both[..., :-1])
    return both


def _exposed_as(old: Floats, new: Floats) -> Floats:
    ratios = (np.maximum(old[:, 0], 0) + 2) / (np.maximum(new[:, 0], 0) + 2)
    gain = np.sort(ratios.reshape(len(ratios), -1))[:, ratios[0].size // 2].clip(0.25, 4)
    before, after = (
        np.abs(luma - old[:, 0]).mean(axis=(1, 2)) for luma in (new[:, 0], new[:, 0] * gain[:, None, None])
    )
    # Where a large thing has come in, the usual ratio says nothing about exposure, and explains little.
    return np.asarray(new * np.where(after < 0.7 * before, gain, 1)[:, None, None, None])


def _tolerance(old: Floats, new: Floats) -> Floats:
    """For each pair of pictures, the difference that is too small to count."""
    contrast = np.maximum(old[:, 0].std(axis=(1, 2)), new[:, 0].std(axis=(1, 2)))
    return np.asarray(np.maximum(_SAME_CONTRAST * contrast, _SAME_LEVELS)[:, None, None])


def _outside(pictures: Floats, others: Floats) -> Floats:
    return np.maximum(pictures - dilate(others), -dilate(-others) - pictures)
