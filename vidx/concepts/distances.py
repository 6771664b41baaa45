"""Sums over dimensions of a function of two values: the distances and similarities under every kernel.

For any f, Σ f(x, y) = Σ f(0, y) + the sum over non-zero x of f(x, y) − f(0, y). So sparse rows meet a dense,
transposed block of the other side, and the inner loop runs over that block in vector registers, a tile of dimensions
at a time so that the block stays in the first cache.
"""

from typing import Any, Literal, get_args

import numpy as np
from numba import njit
from numba.extending import intrinsic
from scipy.sparse import csr_array, issparse

from vidx.compiling import compiled
from vidx.features.extractor import Vectors

Term = Literal["product", "minimum", "square", "absolute", "root", "chi2"]
_PRODUCT, _MINIMUM, _SQUARE, _ABSOLUTE, _ROOT, _CHI2 = range(6)
_BLOCK = 64
_WIDTH, _TILE = 128, 48  # rows of y, and dimensions, at a time
_RECIPROCAL_OF_ZERO = 2e9


def pairwise(term: Term, x: Vectors, y: Vectors) -> np.ndarray:
    """The float32 (rows of x, rows of y) sums of xy, min(x, y), (x − y)², |x − y|, |x − y|^½ or (x − y)² / (x + y).

    `minimum` and `chi2` take non-negative values, and bits only `product` and `square`.
    A dimension that is 0 in both adds nothing.
    """
    if x.dtype == np.uint8:  # bits, which stand for ±1 and are scaled to unit length
        sums = np.empty((x.shape[0], y.shape[0]), np.float32)
        _count_differences(np.ascontiguousarray(x).view(np.uint64), np.ascontiguousarray(y).view(np.uint64), sums)
        sums *= (-2 if term == "product" else 4) / (8 * x.shape[1])
        sums += term == "product"
    elif term in ("product", "square") and not issparse(x):
        sums = x @ y.T
        if term == "square":
            sums *= -2
            sums += np.einsum("ij,ij->i", x, x)[:, None]
            sums += np.einsum("ij,ij->i", y, y)
    else:
        sums = _sparse_sums(term, csr_array(x, dtype=np.float32), csr_array(y, dtype=np.float32))
    # Rounding can take the distance between equal rows below zero.
    return np.asarray(sums if term == "product" else np.maximum(sums, 0, out=sums))


def _sparse_sums(term: Term, x: csr_array, y: csr_array) -> np.ndarray:
    x = x if x.has_sorted_indices else x.sorted_indices()
    code, filler = get_args(Term).index(term), np.float32(0)
    x_values, y_values = x.data, y.data
    if term == "chi2":
        # χ² = Σx + Σy − 4 Σ 1 / (1/x + 1/y). Scaled to at most 1, a product of four reciprocals fits a float32.
        scale, filler = max(x.data.max(initial=1e-20), y.data.max(initial=1e-20)), np.float32(_RECIPROCAL_OF_ZERO)
        x_values, y_values = (scale / np.maximum(values, scale / filler) for values in (x_values, y_values))
    # About as many dimensions as fit the first cache, but enough that a row has several values in each tile.
    tile = int(np.clip(24 * x.shape[0] * x.shape[1] // max(x.nnz, 1), _TILE, 8 * _TILE))
    tiled_x = _tiled(x.indptr.astype(np.int64), np.asarray(x.indices, np.int32), x_values, x.shape[1], tile, filler)
    sums = np.empty((x.shape[0], y.shape[0]), np.float32)
    _sum_terms(code, *tiled_x, y.indptr.astype(np.int64), np.asarray(y.indices, np.int32), y_values, tile, filler, sums)
    if term == "chi2":
        sums *= -4 * scale
        sums += x.sum(axis=1)[:, None] + y.sum(axis=1)
    elif term not in ("product", "minimum"):
        sums += (abs(y) ** {"square": 2, "root": 0.5}.get(term, 1)).sum(axis=1)
    return sums


@intrinsic
def _popcount(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@compiled()
def _count_differences(x: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    for first in range(0, len(y), _BLOCK):
        for i in range(len(x)):
            one = x[i]
            for j in range(first, min(first + _BLOCK, len(y))):
                other, count = y[j], np.uint64(0)
                for k in range(len(one)):
                    count += _popcount(one[k] ^ other[k])  # type: ignore[call-arg]
                out[i, j] = count


@compiled()
def _tiled(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, dimensions: int, tile: int, filler: np.float32
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sparse rows, tile by tile and then row by row, in fours: where each run ends, its columns and its values."""
    ends = np.zeros(((dimensions + tile - 1) // tile, len(starts) - 1), np.int64)
    size = len(values) + 3 * ends.size
    new_columns, new_values, cursors, filled = np.zeros(size, np.uint32), np.full(size, filler), starts.copy(), 0
    for number in range(len(ends)):
        for row in range(ends.shape[1]):
            at = cursors[row]
            while at < starts[row + 1] and columns[at] < (number + 1) * tile:
                new_columns[filled], new_values[filled] = columns[at], values[at]
                at, filled = at + 1, filled + 1
            while filled % 4:
                new_columns[filled] = number * tile
                filled += 1
            cursors[row], ends[number, row] = at, filled // 4
    return ends, new_columns[:filled].reshape(-1, 4), new_values[:filled].reshape(-1, 4)


@njit(inline="always", fastmath=True, error_model="numpy")
def _gain(term: int, x: np.float32, y: np.float32) -> np.float32:
    """f(x, y) − f(0, y)."""
    if term == _ABSOLUTE:
        return abs(x - y) - abs(y)
    if term == _ROOT:
        return np.float32(np.sqrt(abs(x - y)) - np.sqrt(abs(y)))
    return min(x, y) if term == _MINIMUM else x * (x - np.float32(2) * y) if term == _SQUARE else x * y


@njit(inline="always", fastmath=True, error_model="numpy")
def _add_fours(
    term: int, ends: np.ndarray, columns: np.ndarray, values: np.ndarray, block: np.ndarray, sums: np.ndarray
) -> None:
    at = 0
    for number in range(len(ends)):
        for i in range(ends.shape[1]):
            while at < ends[number, i]:
                k0, k1, k2, k3 = columns[at, 0], columns[at, 1], columns[at, 2], columns[at, 3]
                x0, x1, x2, x3 = values[at, 0], values[at, 1], values[at, 2], values[at, 3]
                for j in range(_WIDTH):
                    y0, y1, y2, y3 = block[k0, j], block[k1, j], block[k2, j], block[k3, j]
                    if term == _CHI2:  # four reciprocals for one division, the slowest step
                        a, b, c, d = x0 + y0, x1 + y1, x2 + y2, x3 + y3
                        ab, cd = a * b, c * d
                        sums[i, j] += ((a + b) * cd + (c + d) * ab) / (ab * cd)
                    else:
                        sums[i, j] += (
                            _gain(term, x0, y0) + _gain(term, x1, y1) + _gain(term, x2, y2) + _gain(term, x3, y3)
                        )
                at += 1


@compiled(fastmath={"contract", "nnan", "ninf", "nsz"}, error_model="numpy")
def _sum_terms(
    term: int,
    ends: np.ndarray,
    x_columns: np.ndarray,
    x_values: np.ndarray,
    y_starts: np.ndarray,
    y_columns: np.ndarray,
    y_values: np.ndarray,
    tile: int,
    filler: np.float32,
    out: np.ndarray,
) -> None:
    block, sums = np.full((len(ends) * tile, _WIDTH), filler), np.empty((len(out), _WIDTH), np.float32)
    for first in range(0, out.shape[1], _WIDTH):
        width = min(_WIDTH, out.shape[1] - first)
        for j in range(width):
            for at in range(y_starts[first + j], y_starts[first + j + 1]):
                block[y_columns[at], j] = y_values[at]
        sums[:] = 0
        # Each call has its term as a constant, so that its loop is compiled without a branch.
        if term == _CHI2:
            _add_fours(_CHI2, ends, x_columns, x_values, block, sums)
        elif term == _ABSOLUTE:
            _add_fours(_ABSOLUTE, ends, x_columns, x_values, block, sums)
        elif term == _ROOT:
            _add_fours(_ROOT, ends, x_columns, x_values, block, sums)
        elif term == _MINIMUM:
            _add_fours(_MINIMUM, ends, x_columns, x_values, block, sums)
        elif term == _SQUARE:
            _add_fours(_SQUARE, ends, x_columns, x_values, block, sums)
        else:
            _add_fours(_PRODUCT, ends, x_columns, x_values, block, sums)
        for i in range(len(out)):
            for j in range(width):
                out[i, first + j] = sums[i, j]
        for j in range(width):
            for at in range(y_starts[first + j], y_starts[first + j + 1]):
                block[y_columns[at], j] = filler
