"""Descriptors of the small blocks of space and time in which something moves.

They are those of Wang, Kläser, Schmid and Liu, "Dense Trajectories and Motion Boundary Descriptors for Action
Recognition", 2013, on a fixed grid: histograms of the flow, of the gradients of its two components, and of the
picture's gradients.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidx.compiling import compiled
from vidx.media.motion.flow import Flow

SHAPE = (3, 3, 3, 4, 8)
"""Of a descriptor: cells in time, down and across; the four histograms; and their directions."""

_CELL, _CELL_STEPS = 4, 2
_STEPS = SHAPE[0] * _CELL_STEPS
_HISTOGRAM_WEIGHTS = np.array([1, 1, 1, 0.6], np.float32)
# A block counts from the first of these shares of the strongest blocks' motion boundaries, and fully from the second.
_FAINT, _STRONG = 0.1, 0.4
# The strongest boundaries that noise makes, in pixels a step for each pixel, and those for each pixel of camera move.
_NOISE, _CAMERA_NOISE = 0.02, 0.12
_BLOCKS_A_STEP = 32


@dataclass(frozen=True)
class Blocks:
    descriptors: np.ndarray
    """Shaped (blocks, *SHAPE)."""
    places: np.ndarray
    """Down and across from the centre of all the movement, in units of its spread."""
    weights: np.ndarray


def moving_blocks(flow: Flow) -> Blocks | None:
    """An even sample of the blocks that move. There is none if only the camera moves, or nothing."""
    steps = _histograms(flow.subjects, flow.pictures)
    # A very short shot is slowed down to fill one block.
    steps = steps if len(steps) >= _STEPS else steps[np.arange(_STEPS) * len(steps) // _STEPS]
    cells = steps[:-1] + steps[1:]
    strength = _in_blocks(cells[..., 1:3, :].reshape(*cells.shape[:3], -1) @ np.ones(16, np.float32)).mean((3, 4, 5))
    strength /= _CELL_STEPS * _CELL**2
    strongest = float(np.quantile(strength, 0.99))
    if strongest <= _NOISE + _CAMERA_NOISE * np.abs(flow.camera * [55, 55, 20, 20]).sum(axis=1).mean():
        return None
    # Between the shot's standard and each moment's own, so that one burst does not hide the rest of an action.
    standard = np.sqrt(strongest * np.maximum(strength.max(axis=(1, 2), keepdims=True), _FAINT * strongest))
    shares = np.clip((strength / standard - _FAINT) / (_STRONG - _FAINT), 0, 1).cumsum(dtype=float)
    draws = _BLOCKS_A_STEP * len(steps)
    drawn, counts = np.unique(
        np.searchsorted(shares, (np.arange(draws) + 0.5) / draws * shares[-1]), return_counts=True
    )
    when, down, across = np.unravel_index(drawn, strength.shape)
    places = np.column_stack([down, across]).astype(np.float32)
    places -= np.average(places, axis=0, weights=counts)
    places /= np.sqrt(np.average((places**2).sum(axis=1), weights=counts)) + 1e-3
    return Blocks(_descriptors(cells, when, down, across), places, counts.astype(np.float32))


def _in_blocks(values: np.ndarray) -> np.ndarray:
    return sliding_window_view(values, (_STEPS - _CELL_STEPS + 1, *SHAPE[1:3]))[..., ::_CELL_STEPS, :, :]


@compiled(fastmath=True, error_model="numpy")
def _descriptors(cells: np.ndarray, when: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Each kind of histogram sums to 1 over the block before its root is taken, which leaves out speed and contrast."""
    times, rows, columns, kinds, bins = SHAPE
    found, size = np.empty((len(when), times * rows * columns, kinds * bins), np.float32), kinds * bins
    flat, scales = cells.reshape(*cells.shape[:3], size), np.empty(size, np.float32)
    for block in range(len(when)):
        scales[:] = 1e-9
        for number in range(found.shape[1]):
            time, row, column = number // (rows * columns), number // columns % rows, number % columns
            cell, out = flat[when[block] + _CELL_STEPS * time, down[block] + row, across[block] + column], found[block]
            for i in range(size):
                out[number, i] = cell[i]
                scales[i] += cell[i]
        for kind in range(kinds):
            own = scales[kind * bins : (kind + 1) * bins]
            own[:] = _HISTOGRAM_WEIGHTS[kind] ** 2 / own.sum()
        for number in range(found.shape[1]):
            for i in range(size):
                found[block, number, i] = np.sqrt(found[block, number, i] * scales[i])
    return found.reshape(len(when), *SHAPE)


@compiled(fastmath=True, error_model="numpy")
def _histograms(flows: np.ndarray, pictures: np.ndarray) -> np.ndarray:
    """Shaped (steps, rows of cells, columns of cells, 4, 8). Direction 0 is to the right, and 2 is down."""
    steps, height, width = pictures.shape
    found = np.zeros((steps, height // _CELL, width // _CELL, 4, 8), np.float32)
    planes = np.empty((3, height + 2, width + 2), np.float32)
    xs, ys = np.empty((4, width), np.float32), np.empty((4, width), np.float32)
    sums = np.empty((8, 4 * width), np.float32)
    for step in range(steps):
        for y in range(height + 2):
            for x in range(width + 2):
                row, column = min(max(y - 1, 0), height - 1), min(max(x - 1, 0), width - 1)
                planes[0, y, x], planes[1, y, x] = flows[step, row, column, 0], flows[step, row, column, 1]
                planes[2, y, x] = pictures[step, row, column]
        for top in range(0, height, _CELL):
            sums[:] = 0
            for y in range(top, top + _CELL):
                _vectors(planes, y, xs, ys)
                _add_directions(xs.ravel(), ys.ravel(), sums)
            for direction in range(8):
                for at in range(0, 4 * width, _CELL):
                    total = np.float32(0)
                    for x in range(_CELL):
                        total += sums[direction, at + x]
                    found[step, top // _CELL, at % width // _CELL, at // width, direction] = total
    return found


@compiled(fastmath=True, error_model="numpy")
def _vectors(planes: np.ndarray, y: int, xs: np.ndarray, ys: np.ndarray) -> None:
    """One row of the flow and of the three gradients."""
    half = np.float32(0.5)
    for x in range(xs.shape[1]):
        xs[0, x], ys[0, x] = planes[0, y + 1, x + 1], planes[1, y + 1, x + 1]
    for plane in range(3):
        above, row, below = planes[plane, y], planes[plane, y + 1], planes[plane, y + 2]
        for x in range(xs.shape[1]):
            xs[plane + 1, x], ys[plane + 1, x] = (row[x + 2] - row[x]) * half, (below[x + 1] - above[x + 1]) * half
    # Doubling the angle makes a dark subject on a light wall the same as a light one on a dark wall.
    for x in range(xs.shape[1]):
        a, b = xs[3, x], ys[3, x]
        length = np.sqrt(a * a + b * b) + np.float32(1e-6)
        xs[3, x], ys[3, x] = (a * a - b * b) / length, (a + a) * b / length


@compiled(fastmath=True, error_model="numpy")
def _add_directions(xs: np.ndarray, ys: np.ndarray, sums: np.ndarray) -> None:
    """A vector is the sum of one along the nearest axis and one along the nearest diagonal, which needs no angle."""
    zero, root = np.float32(0), np.float32(2**0.5)
    for quarter in range(4):
        cos, sin = np.float32((1, 0, -1, 0)[quarter]), np.float32((0, 1, 0, -1)[quarter])
        straight, diagonal = sums[2 * quarter], sums[2 * quarter + 1]
        for i in range(len(xs)):
            along, aside = cos * xs[i] + sin * ys[i], cos * ys[i] - sin * xs[i]
            straight[i] += max(along - abs(aside), zero)
            diagonal[i] += root * max(min(along, aside), zero)
