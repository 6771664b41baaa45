"""Codes of two bits a value, which stand beside an embedding's vectors so that a search need not read those.

A vector is about `centre + scale * spread * (level - 1.5)`, with a level from 0 to 3 for each value. The centre and
the spread belong to its row group, so nothing is learned, and codes are never out of date.
"""

import numpy as np
import pyarrow as pa

COLUMNS = ["code", "scale", "error", "centre_and_spread"]
MIDDLE_LEVEL = 1.5


def code_columns(vectors: np.ndarray) -> dict[str, pa.Array]:
    """For one row group. Byte `i` of a code has the `i`th level of each quarter of the vector, lowest bits first."""
    count, width = vectors.shape
    centre = vectors.mean(axis=0)
    residuals = vectors - centre
    variances = np.einsum("ij,ij->j", residuals, residuals) / count
    spread = np.sqrt(variances + 0.1 * variances.mean() + 1e-20)
    standard = residuals / spread
    # For a normal distribution, the best step between four levels is one standard deviation.
    standard /= np.sqrt(_dots(standard, standard) / width + 1e-20)[:, None]
    levels = np.zeros((count, -(-width // 4) * 4), np.uint8)
    levels[:, :width] = np.clip(standard + 2, 0, 3)
    rough = (levels[:, :width] - np.float32(MIDDLE_LEVEL)) * spread
    # This scale makes an estimated product right on average, as in RaBitQ (Gao and Long, SIGMOD 2024).
    scales = _dots(residuals, residuals) / np.maximum(_dots(residuals, rough), 1e-20)
    residuals -= scales[:, None] * rough
    quarters = np.split(levels, 4, axis=1)
    codes = quarters[0] | quarters[1] << 2 | quarters[2] << 4 | quarters[3] << 6
    columns = [
        pa.Array.from_buffers(pa.binary(codes.shape[1]), count, [None, pa.py_buffer(codes)]),
        pa.array(scales),
        pa.array(np.sqrt(_dots(residuals, residuals) / width)),  # the deviation of its product with a unit vector
        pa.array([np.stack([centre, spread]).tobytes(), *[None] * (count - 1)], pa.binary()),
    ]
    return dict(zip(COLUMNS, columns, strict=True))


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", first, second))
