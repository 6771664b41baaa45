"""Histograms of a patch's gradient directions: its dominant orientations, and SIFT (Lowe 2004, sections 5 and 6)."""

import math
from functools import cache

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from vidx.features.keypoints._compiled import Floats, Integers, compiled
from vidx.features.keypoints.patches import gaussian_window

ORIENTATION_BINS = 36
SECOND_PEAK = 0.8  # a peak this close to the highest gives a keypoint of its own
CELLS = 4
SIFT_BINS = 8
SIFT_CLIP = 0.2
FLAT = 1e-9  # the squared length under which a patch's gradients are only rounding errors


def dominant_angles(patches: Floats, window_sigma: float) -> tuple[NDArray[np.intp], Floats]:
    """Every dominant gradient direction in patches (n, side, side): the patch it is in, and its angle in radians."""
    count, side, _ = patches.shape
    angles = np.full((count, ORIENTATION_BINS), -1, np.float32)
    _find_angles(
        patches.reshape(count, side * side),
        side,
        _inner_window(side, window_sigma),
        *_vote_arrays(side),
        np.empty((2, ORIENTATION_BINS + 6), np.float32),
        angles,
    )
    found = np.flatnonzero(angles >= 0)
    return found // ORIENTATION_BINS, angles.ravel()[found]


def sift(patches: Floats) -> Floats:
    """Unit vectors (n, 128) ordered by cell row, cell column and direction; zero for a flat patch.

    Inside a border of one sample, a patch spans five cells: the four, and the half on each side that fades into them.
    """
    count, side, _ = patches.shape
    vectors = np.zeros((count, CELLS * CELLS * SIFT_BINS), np.float32)
    _pool_cells(
        patches.reshape(count, side * side),
        side,
        _inner_window(side, (side - 2) / (CELLS + 1) * CELLS / 2),
        *_vote_arrays(side),
        *_cell_shares(side),
        np.empty((side, (CELLS + 2) * (SIFT_BINS + 1)), np.float32),
        np.empty((CELLS + 2, (CELLS + 2) * (SIFT_BINS + 1)), np.float32),
        vectors,
    )
    return normalise(np.minimum(normalise(vectors), float32(SIFT_CLIP), out=vectors))


def normalise(vectors: Floats) -> Floats:
    """Scale rows to unit length, in place; a row of next to nothing becomes zero."""
    squares = np.einsum("nd,nd->n", vectors, vectors)
    vectors *= ((squares > FLAT) / np.sqrt(squares + float32(FLAT * FLAT)))[:, None]
    return vectors


@cache
def _inner_window(side: int, sigma: float) -> Floats:
    """A flat Gaussian window that is zero on the border, where there are no central differences."""
    return np.pad(gaussian_window(side - 2, sigma), 1).ravel()


@cache
def _cell_shares(side: int) -> tuple[Integers, Floats]:
    """For each row or column of samples, the cell before it (of six, two being margin) and the next cell's share."""
    position = (np.arange(side) - 0.5) * (CELLS + 1) / (side - 2)
    cell = np.clip(np.floor(position), 0, CELLS)
    return cell.astype(np.int64), (position - cell).astype(np.float32)


def _vote_arrays(side: int) -> tuple[NDArray[np.uint32], Floats]:
    return np.zeros(side * side, np.uint32), np.zeros((2, side * side), np.float32)


@compiled
def _vote(patch: Floats, side: int, window: Floats, count: float, bins: NDArray[np.uint32], votes: Floats) -> None:
    """Split each weighted gradient between the bin before its direction and the next, of `count` in a turn."""
    row, one = uint64(side), uint64(1)
    for sample in range(len(patch) - 2 * side - 2):
        i = uint64(sample) + row + one
        dx, dy = patch[i + one] - patch[i - one], patch[i + row] - patch[i - row]
        # A polynomial arctangent, in turns (Abramowitz and Stegun 4.4.47): the library's does not use SIMD.
        t = min(abs(dx), abs(dy)) / max(abs(dx), abs(dy), float32(1e-20))
        s = t * t
        turn = float32(0.1801410) + s * (float32(-0.0851330) + s * float32(0.0208351))
        turn = t * (float32(0.9998660) + s * (float32(-0.3302995) + s * turn)) * float32(0.5 / math.pi)
        turn = float32(0.25) - turn if abs(dy) > abs(dx) else turn
        turn = float32(0.5) - turn if dx < 0 else turn
        turn = float32(0.999999) - turn if dy < 0 else turn
        position = turn * float32(count)
        before = np.floor(position)
        magnitude = window[i] * np.sqrt(dx * dx + dy * dy)
        bins[i] = before
        votes[1, i] = magnitude * (position - before)
        votes[0, i] = magnitude - magnitude * (position - before)


@compiled
def _find_angles(
    patches: Floats, side: int, window: Floats, bins: NDArray[np.uint32], votes: Floats, scratch: Floats, angles: Floats
) -> None:
    raw, smooth = scratch[0], scratch[1]  # bin b is at raw[b + 3] and smooth[b + 1], between wrapped copies
    for k in range(len(patches)):
        _vote(patches[k], side, window, float(ORIENTATION_BINS), bins, votes)
        for b in range(len(raw)):
            raw[b] = 0
        for i in range(len(bins)):
            raw[bins[i] + uint64(3)] += votes[0, i]
            raw[bins[i] + uint64(4)] += votes[1, i]
        raw[3] += raw[ORIENTATION_BINS + 3]
        for b in range(3):
            raw[b], raw[ORIENTATION_BINS + 3 + b] = raw[ORIENTATION_BINS + b], raw[3 + b]
        highest = float32(0)
        for b in range(ORIENTATION_BINS + 2):
            smooth[b] = raw[b] + raw[b + 4] + float32(4) * (raw[b + 1] + raw[b + 3]) + float32(6) * raw[b + 2]
            highest = max(highest, smooth[b])
        for b in range(ORIENTATION_BINS):
            before, peak, after = smooth[b], smooth[b + 1], smooth[b + 2]
            if peak >= float32(SECOND_PEAK) * highest and peak > before and peak >= after:
                position = b + 0.5 * (before - after) / ((before - peak) + (after - peak))
                angles[k, b] = (position + ORIENTATION_BINS * (position < 0)) * (2 * math.pi / ORIENTATION_BINS)


@compiled
def _pool_cells(
    patches: Floats,
    side: int,
    window: Floats,
    bins: NDArray[np.uint32],
    votes: Floats,
    cell: Integers,
    share: Floats,
    columns: Floats,
    cells: Floats,
    vectors: Floats,
) -> None:
    """Trilinear pooling, one axis at a time: down each column of samples, then across the columns."""
    stride = SIFT_BINS + 1  # a ninth bin takes the votes that wrap round to the first
    for k in range(len(patches)):
        _vote(patches[k], side, window, float(SIFT_BINS), bins, votes)
        for x in range(side):
            for j in range(columns.shape[1]):
                columns[x, j] = 0
        for y in range(1, side - 1):
            lower, upper = share[y], float32(1) - share[y]
            for sample in range(side - 2):
                column, i = uint64(sample + 1), uint64(y * side + sample + 1)
                slot = uint64(cell[y] * stride) + bins[i]
                first, second = votes[0, i], votes[1, i]
                columns[column, slot] += upper * first
                columns[column, slot + uint64(1)] += upper * second
                columns[column, slot + uint64(stride)] += lower * first
                columns[column, slot + uint64(stride + 1)] += lower * second
        for x in range(len(cells)):
            for j in range(cells.shape[1]):
                cells[x, j] = 0
        for x in range(1, side - 1):
            left, right = uint64(cell[x]), share[x]
            for j in range(cells.shape[1]):
                cells[left, j] += (float32(1) - right) * columns[x, j]
                cells[left + uint64(1), j] += right * columns[x, j]
        for y in range(CELLS):
            for x in range(CELLS):
                start = (y * CELLS + x) * SIFT_BINS
                for b in range(SIFT_BINS):
                    vectors[k, start + b] = cells[x + 1, (y + 1) * stride + b]
                vectors[k, start] += cells[x + 1, (y + 1) * stride + SIFT_BINS]
