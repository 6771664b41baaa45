"""Sums over dimensions of a function of two values: the distances and similarities under every kernel.

For any f, Σ f(x, y) = Σ f(0, y) + the sum over non-zero x of f(x, y) − f(0, y). So sparse rows meet a dense,
transposed block of the other side, and the inner loop runs over that block in vector registers.
"""

from typing import Any, Literal, get_args

import numpy as np
from numba import njit
from numba.extending import intrinsic
from scipy.sparse import csr_array, issparse

from vidx.features.channel import Vectors

Term = Literal["product", "minimum", "square", "absolute", "root", "chi2"]
_PRODUCT, _MINIMUM, _SQUARE, _ABSOLUTE, _ROOT, _CHI2 = range(6)
_BLOCK = 64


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
        x, y = csr_array(x, dtype=np.float32), csr_array(y, dtype=np.float32)
        sums = np.empty((x.shape[0], y.shape[0]), np.float32)
        _sum_terms(get_args(Term).index(term), *_arrays(x), *_arrays(y), x.shape[1], sums)
    # Rounding can take the distance between equal rows below zero.
    return np.asarray(sums if term == "product" else np.maximum(sums, 0, out=sums))


def _arrays(rows: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), np.ascontiguousarray(rows.data)


@intrinsic
def _popcount(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@njit(cache=True, nogil=True)
def _count_differences(x: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    for first in range(0, len(y), _BLOCK):
        for i in range(len(x)):
            one = x[i]
            for j in range(first, min(first + _BLOCK, len(y))):
                other, count = y[j], np.uint64(0)
                for k in range(len(one)):
                    count += _popcount(one[k] ^ other[k])  # type: ignore[call-arg]
                out[i, j] = count


@njit(inline="always", fastmath=True, error_model="numpy")
def _against_zero(term: int, y: np.float32) -> np.float32:
    if term in (_PRODUCT, _MINIMUM):
        return np.float32(0)
    if term == _SQUARE:
        return y * y
    return np.float32(np.sqrt(abs(y)) if term == _ROOT else abs(y))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _sum_terms(
    term: int,
    x_starts: np.ndarray,
    x_columns: np.ndarray,
    x_values: np.ndarray,
    y_starts: np.ndarray,
    y_columns: np.ndarray,
    y_values: np.ndarray,
    dimensions: int,
    out: np.ndarray,
) -> None:
    block = np.zeros((dimensions, _BLOCK), np.float32)
    alone, sums = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    for first in range(0, out.shape[1], _BLOCK):
        width = min(_BLOCK, out.shape[1] - first)
        for j in range(width):
            total = 0.0
            for at in range(y_starts[first + j], y_starts[first + j + 1]):
                block[y_columns[at], j] = y_values[at]
                total += float(_against_zero(term, y_values[at]))
            alone[j] = total
        for i in range(out.shape[0]):
            for j in range(_BLOCK):
                sums[j] = 0
            for at in range(x_starts[i], x_starts[i + 1]):
                x, k = x_values[at], np.uint32(x_columns[at])
                if x == 0:
                    continue
                if term == _CHI2:
                    for j in range(_BLOCK):
                        sums[j] += x - np.float32(4) * x * block[k, j] / (x + block[k, j])
                elif term == _ABSOLUTE:
                    for j in range(_BLOCK):
                        sums[j] += abs(x - block[k, j]) - abs(block[k, j])
                elif term == _ROOT:
                    for j in range(_BLOCK):
                        sums[j] += np.sqrt(abs(x - block[k, j])) - np.sqrt(abs(block[k, j]))
                elif term == _MINIMUM:
                    for j in range(_BLOCK):
                        sums[j] += min(x, block[k, j])
                elif term == _SQUARE:
                    for j in range(_BLOCK):
                        sums[j] += x * (x - np.float32(2) * block[k, j])
                else:
                    for j in range(_BLOCK):
                        sums[j] += x * block[k, j]
            for j in range(width):
                out[i, first + j] = alone[j] + sums[j]
        for j in range(width):
            for at in range(y_starts[first + j], y_starts[first + j + 1]):
                block[y_columns[at], j] = 0
