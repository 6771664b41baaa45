"""Estimating every vector's product with a direction, from its code."""

import numpy as np

from vidx.compiling import compiled
from vidx.store.codes import MIDDLE_LEVEL
from vidx.store.dense_files import DenseFile

# Whole weights are summed in 16 bits, which is twice as quick as in 32. No sum can pass this.
_LARGEST_SUM = 32_000


def upper_bounds(file: DenseFile, direction: np.ndarray, deviations: float, bounds: np.ndarray) -> None:
    """Fill `bounds` with each row's estimate plus so many times its error. `direction` is a unit vector."""
    codes = file.codes
    weights = np.zeros((len(codes.spreads), 4 * codes.levels.shape[1]), np.float32)
    weights[:, : len(direction)] = codes.spreads * direction
    steps = MIDDLE_LEVEL * np.abs(weights).sum(axis=1) / (_LARGEST_SUM - weights.shape[1]) + 1e-30
    whole = np.round(weights / steps[:, None]).astype(np.int16)
    middles = (MIDDLE_LEVEL * whole.sum(axis=1)).astype(np.int32)
    bases = codes.centres @ direction
    _fill(codes.levels, codes.scales, codes.errors, file.group_ends, whole, middles, steps, bases, deviations, bounds)


@compiled(fastmath=True)
def _fill(
    levels: np.ndarray,
    scales: np.ndarray,
    errors: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    middles: np.ndarray,
    steps: np.ndarray,
    bases: np.ndarray,
    deviations: float,
    bounds: np.ndarray,
) -> None:
    size = levels.shape[1]
    for group in range(len(ends)):
        own = weights[group]
        first, second, third, fourth = own[:size], own[size : 2 * size], own[2 * size : 3 * size], own[3 * size :]
        for row in range(ends[group - 1] if group else 0, ends[group]):
            code, total = levels[row], np.int16(0)
            for at in range(size):
                byte = code[at]
                pair = (byte & 3) * first[at] + (byte >> 2 & 3) * second[at]
                total = np.int16(total + pair + (byte >> 4 & 3) * third[at] + (byte >> 6) * fourth[at])
            centred = np.int16(total - middles[group])  # this undoes any wrapping around
            bounds[row] = bases[group] + scales[row] * steps[group] * centred + deviations * errors[row]
