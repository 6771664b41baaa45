"""Local descriptors on a regular grid, at several scales. Each is a square of 4 × 4 cells.

A thing may face either way, so a square is mirrored if it leans left. One mixture then serves both.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from vidx.compiling import compiled
from vidx.features.picture import Picture

_SIDE = 4  # cells
_BINS = 8
_GRADIENT_SCALES = (1.0, 0.707, 0.5, 0.354, 0.25, 0.18)  # of the picture; a cell is 4 pixels wide at each
_COLOUR_GRIDS = ((4, 2), (6, 1), (10, 1), (16, 1))  # cell sides in pixels, and steps between squares in cells
# A gradient sum that noise reaches: flatter squares fade out rather than being stretched to full contrast.
_FLAT = 400.0
_TENT = np.array([1, 3, 3, 1], np.float32) / 4
_SQUARES_AT_ONCE = 512  # to stay in the cache


@dataclass(frozen=True)
class Grid:
    cells: np.ndarray  # float32 (rows, columns, values)
    mirror: np.ndarray  # the value that each turns into in a mirror
    lean: np.ndarray  # a square leans right if the products of its rows with this sum to 0 or more
    step: int
    flat: float  # if positive, squares are brought to unit length, softened by this

    @property
    def shape(self) -> tuple[int, int]:
        """Of the squares."""
        rows, columns = (max(0, (length - _SIDE) // self.step + 1) for length in self.cells.shape[:2])
        return rows, columns

    def squares(self, share: float = 1.0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Batches of descriptors, with the heights of their centres from -0.5 to 0.5: all, or a random share."""
        rows, columns = self.shape
        numbers = np.arange(rows * columns)
        if share < 1:
            numbers = numbers[np.random.default_rng(int(abs(self.cells.sum()))).random(len(numbers)) < share]
        mirrored = np.ascontiguousarray(self.cells[:, ::-1, self.mirror])
        for start in range(0, len(numbers), _SQUARES_AT_ONCE):
            tops, lefts = (place * self.step for place in np.divmod(numbers[start : start + _SQUARES_AT_ONCE], columns))
            found = _squares(self.cells, mirrored, self.lean, tops, lefts, self.flat)
            yield found, (tops + _SIDE / 2) / len(self.cells) - 0.5


def gradients(picture: Picture) -> list[Grid]:
    """RootSIFT-like: the roots of gradient strength in 8 directions. 128 values a square."""
    bins = np.arange(_BINS)
    lean = np.tile(np.cos(bins * 2 * np.pi / _BINS), _SIDE).astype(np.float32)
    grids = []
    for scale in _GRADIENT_SCALES:
        grey = cv2.resize(picture.grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        across, down = (cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, scale=1 / 4) for dx in (1, 0))
        pairs = _orientation_planes(*cv2.cartToPolar(across, down))
        cells = cv2.sepFilter2D(pairs, -1, _TENT, _TENT, anchor=(1, 1))[::2, ::2]
        grids.append(Grid(np.sqrt(cells), (_BINS // 2 - bins) % _BINS, lean, 1, _FLAT))
    return grids


def colours(picture: Picture) -> list[Grid]:
    """The mean and the deviation of L, a and b; a square leans to its lighter side. 96 values a square."""
    height, width = picture.grey.shape
    lab = picture.lab.astype(np.float32) - np.float32(128)
    halves = [cv2.resize(power, (width // 2, height // 2), interpolation=cv2.INTER_AREA) for power in (lab, lab * lab)]
    lean = np.outer([-1, -1, 1, 1], [1, 0, 0, 0, 0, 0]).ravel().astype(np.float32)
    grids = []
    for side, step in _COLOUR_GRIDS:
        size = max(_SIDE, width // side), max(_SIDE, height // side)
        mean, squares = (cv2.resize(half, size, interpolation=cv2.INTER_AREA) for half in halves)
        cells = np.concatenate([mean, np.sqrt(np.maximum(squares - mean * mean, 0))], axis=2)
        # Roots keep lightness, which varies most, from drowning the hues.
        grids.append(Grid(np.copysign(np.sqrt(np.abs(cells)), cells), np.arange(6), lean, step, 0.0))
    return grids


@compiled(fastmath=True)
def _orientation_planes(magnitude: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Gradient strength by direction, summed over 2 × 2 pixels."""
    planes = np.zeros((magnitude.shape[0] // 2, magnitude.shape[1] // 2, _BINS), np.float32)
    for y in range(2 * planes.shape[0]):
        for x in range(2 * planes.shape[1]):
            place = angle[y, x] * np.float32(_BINS / (2 * np.pi))
            lower = np.uint32(place)
            upper_share = magnitude[y, x] * (place - np.float32(lower))
            planes[y >> 1, x >> 1, lower & 7] += magnitude[y, x] - upper_share
            planes[y >> 1, x >> 1, (lower + 1) & 7] += upper_share
    return planes


@compiled(fastmath=True)
def _squares(
    cells: np.ndarray, mirrored: np.ndarray, lean: np.ndarray, tops: np.ndarray, lefts: np.ndarray, flat: float
) -> np.ndarray:
    rows, columns, depth = cells.shape
    run = _SIDE * depth
    plain, other = cells.reshape(rows, -1), mirrored.reshape(rows, -1)
    squares = np.empty((len(tops), _SIDE * run), np.float32)
    for number in range(len(tops)):
        top, left, right = tops[number], lefts[number] * depth, (columns - _SIDE - lefts[number]) * depth
        leaning = energy = np.float32(0)
        for y in range(_SIDE):
            line = plain[top + y, left:]
            for i in range(run):
                leaning += line[i] * lean[i]
                energy += line[i] * line[i]
        scale = np.float32(1 / np.sqrt(energy + flat) if flat > 0 else 1)
        for y in range(_SIDE):
            line, out = plain[top + y, left:] if leaning >= 0 else other[top + y, right:], squares[number, y * run :]
            for i in range(run):
                out[i] = line[i] * scale
    return squares
