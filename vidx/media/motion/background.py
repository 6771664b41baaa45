"""The shift, zoom and roll that the background follows, whatever moves in front of it."""

from functools import cache

import numpy as np

GRID = 3
"""Only every third pixel is looked at."""

_GUESSES, _REFINEMENTS = 32, 3
# A point follows a move if it is this near to it, in pixels a step and as a share of the picture's usual flow.
_NEAR, _NEAR_SHARE = 0.04, 0.1
_DETAIL = 30.0  # the squared gradient at which a point has half its say
_CENTRE = 0.3  # the say of the picture's centre, where subjects usually are


def background_moves(frames: np.ndarray, flows: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A complex shift and change for each step. At a place, the background's flow is `shift + place * change`."""
    says, pairs = _points(*frames.shape[1:])
    grey = frames.astype(np.float32)
    # Where the picture is flat, as in a sky or on a wall, flow is only filled in from the nearest subject.
    across = grey[:, 1:-1:GRID, 2::GRID] - grey[:, 1:-1:GRID, :-2:GRID]
    down = grey[:, 2::GRID, 1:-1:GRID] - grey[:, :-2:GRID, 1:-1:GRID]
    detail = (across**2 + down**2).reshape(len(frames), -1) / 4
    moves = np.ascontiguousarray(flows[:, 1:-1:GRID, 1:-1:GRID]).reshape(len(frames), -1)
    return _fit(places[1:-1:GRID, 1:-1:GRID].ravel(), moves, says * (detail + 1) / (detail + _DETAIL), pairs)


def grid_of_places(height: int, width: int, tallness: float | np.float32 = 1) -> np.ndarray:
    """Each pixel's distance from the centre, with y as the imaginary part, in widths of a pixel this tall."""
    down, across = np.ogrid[:height, :width]
    return np.asarray(across - (width - 1) / 2 + 1j * tallness * (down - (height - 1) / 2), np.complex64)


@cache
def _points(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """How much say each of the grid's points has, and some pairs of them that lie well apart."""
    points = grid_of_places(height, width)[1:-1:GRID, 1:-1:GRID].ravel()
    outward = np.minimum(2 * np.hypot(points.real / width, points.imag / height), 1)
    # Multiples of two irrational numbers spread evenly, and are the same in every release of NumPy.
    pairs = (np.arange(8 * _GUESSES)[:, None] * [0.7548776662, 0.5698402910] % 1 * len(points)).astype(int)
    apart = np.abs(points[pairs[:, 0]] - points[pairs[:, 1]]) > min(height, width) / 2
    return (_CENTRE + (1 - _CENTRE) * outward**2).astype(np.float32), pairs[apart][:_GUESSES]


def _fit(points: np.ndarray, moves: np.ndarray, says: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the moves that two points give, the one that most follow. Least squares on its followers then refines it."""
    one, other = pairs.T
    near = _NEAR + _NEAR_SHARE * np.median(np.abs(moves[:, ::5]), axis=1, keepdims=True)
    changes = (moves[:, one] - moves[:, other]) / (points[one] - points[other])
    shifts = moves[:, one] - changes * points[one]
    shifts[:, 0] = changes[:, 0] = 0  # the commonest move is none
    errors = moves[:, None, ::2] - shifts[..., None] - changes[..., None] * points[::2]
    best = (_agreement(errors, near[..., None]) @ says[:, ::2, None]).argmax(axis=1)
    shift, change = (np.take_along_axis(each, best, axis=1) for each in (shifts, changes))
    for _ in range(_REFINEMENTS):
        weights = says * _agreement(moves - shift - change * points, near) ** 2
        weights /= weights.sum(axis=1, keepdims=True)
        centre, mean = ((weights * each).sum(axis=1, keepdims=True) for each in (points, moves))
        spokes = weights * np.conj(points - centre)
        spread = (spokes * points).real.sum(axis=1, keepdims=True) + 1e-2
        change = (spokes * moves).sum(axis=1, keepdims=True) / spread
        shift = mean - change * centre
    return shift[:, 0], change[:, 0]


def _agreement(errors: np.ndarray, near: np.ndarray) -> np.ndarray:
    return np.asarray(near**2 / (near**2 + errors.real**2 + errors.imag**2))
