"""Estimating every vector's product with a direction, from its code."""

import numpy as np

from vidx.compiling import compiled
from vidx.store.codes import MIDDLE_LEVEL
from vidx.store.dense_files import DenseFile

# Whole weights are summed in 16 bits, so that a core takes many at once. No sum can pass this.
_LARGEST_SUM = 32_000


def upper_bounds(file: DenseFile, direction: np.ndarray, deviations: float, bounds: np.ndarray) -> None:
    """Fill `bounds` with each row's estimate plus so many times its error. `direction` is a unit vector."""
    codes = file.codes
    weights = np.zeros((len(codes.spreads), 4 * codes.levels.shape[1]), np.float32)
    weights[:, : len(direction)] = codes.spreads * direction
    steps = MIDDLE_LEVEL * np.abs(weights).sum(axis=1) / (_LARGEST_SUM - weights.shape[1]) + 1e-30
    whole = np.round(weights / steps[:, None]).astype(np.int16)
    middles = (MIDDLE_LEVEL * whole.sum(axis=1)).astype(np.int32)
    # A byte that is only shifted still holds the levels above. Their weights make up for that, which spares masking.
    by_shift = whole.reshape(len(whole), 4, -1)
    by_shift[:, 1:] -= 4 * by_shift[:, :-1]
    bases = codes.centres @ direction
    _fill(
        codes.levels, codes.scales, codes.errors, file.group_ends, by_shift, middles, steps, bases, deviations, bounds
    )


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
    for group in range(len(ends)):
        own = weights[group]
        for row in range(ends[group - 1] if group else 0, ends[group]):
            code, total = levels[row], np.int16(0)
            for at in range(len(code)):
                byte = code[at]
                low = byte * own[0, at] + (byte >> 2) * own[1, at]
                total = np.int16(total + low + (byte >> 4) * own[2, at] + (byte >> 6) * own[3, at])
            centred = np.int16(total - middles[group])  # this undoes any wrapping around
            bounds[row] = bases[group] + scales[row] * steps[group] * centred + deviations * errors[row]
