"""Visual vocabularies: learning one, finding a descriptor's nearest words, and weighting them."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from vidx.compiling import compiled

Weighting = Literal["binary", "tf", "tf-idf", "soft"]

# Accuracy stops rising long before k-means converges, and it converges sooner with few descriptors to a word.
_ITERATIONS, _SETTLED = 10, 0.05
_BOUNDS_AT_ONCE = 2**17  # descriptors × words, to stay in the cache
_LANES, _DEPTH = 8, 8
_FAR = 1e30
_ROUNDING = 1e-5


def learn_words(descriptors: np.ndarray, size: int, seed: int = 0) -> np.ndarray:
    """The (size, d) centres of k-means; with fewer descriptors than that, the descriptors themselves.

    Lloyd's algorithm spends its time finding nearest words, which `Vocabulary` does faster than scikit-learn.
    """
    count = len(descriptors)
    if count <= size:
        return descriptors
    words, owners = descriptors[np.random.default_rng(seed).choice(count, size, replace=False)], np.full(count, -1)
    with threadpool_limits(1, "blas"), ThreadPoolExecutor() as threads:
        for _ in range(_ITERATIONS):
            found = threads.map(partial(Vocabulary(words).nearest, count=1), np.array_split(descriptors, 16))
            before, owners = owners, np.concatenate([nearest for nearest, _ in found]).ravel()
            members = np.bincount(owners, minlength=size)[:, None]
            sums = csr_array((np.ones(count, np.float32), (owners, np.arange(count))), (size, count)) @ descriptors
            words = np.where(members > 0, sums / np.maximum(members, 1), words).astype(np.float32)
            if np.mean(before != owners) < _SETTLED:
                break
    return words


class Vocabulary:
    """Exact nearest words, without most of the full comparisons.

    A word is nearer to x the greater x·w − |w|²/2 is. On the words' principal axes, with the product of the lengths
    of the remainders standing in for the rest, a short product bounds that from above and rules most words out.
    """

    def __init__(self, words: np.ndarray) -> None:
        self.words = np.ascontiguousarray(words, np.float32)
        self._norms = np.linalg.norm(self.words, axis=1)
        self._centre = self.words.sum(axis=0) / np.float32(max(len(words), 1))
        self._centred = self.words - self._centre
        self._half_squares = np.einsum("ij,ij->i", self._centred, self._centred) / 2
        axes = np.linalg.eigh(self._centred.T @ self._centred)[1][:, ::-1]
        self._axes = np.ascontiguousarray(axes[:, : 38 if words.shape[1] > 64 else 14])
        short = self._shorten(self._centred, -self._half_squares)
        padding = np.zeros((-len(words) % _DEPTH, short.shape[1]), np.float32)
        padding[:, -1] = -_FAR
        self._short = np.ascontiguousarray(np.vstack([short, padding]).T)

    def nearest(self, descriptors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each descriptor's `count` nearest words by Euclidean distance, nearest first, and their cosines to it."""
        descriptors = descriptors.astype(np.float32, copy=False)
        found = np.zeros((len(descriptors), min(count, len(self.words))), np.int32)
        products = np.zeros(found.shape, np.float32)
        centred = descriptors - self._centre
        short = self._shorten(centred, np.ones(len(centred), np.float32))
        step = max(64, _BOUNDS_AT_ONCE // max(len(self.words), 1))
        space = np.empty((min(step, len(short)), self._short.shape[1]), np.float32)
        for start in range(0, len(descriptors) if found.size else 0, step):
            rows, taken = slice(start, start + step), min(step, len(short) - start)
            bounds = np.matmul(short[rows], self._short, out=space[:taken]).reshape(taken, _DEPTH, -1)
            _keep_nearest(bounds, centred[rows], self._centred, self._half_squares, found[rows])
        _products(descriptors, self.words, found, products)
        lengths = np.sqrt(np.einsum("ij,ij->i", descriptors, descriptors))[:, None] * self._norms[found]
        return found, products / np.maximum(lengths, 1e-12)

    def _shorten(self, centred: np.ndarray, last: np.ndarray) -> np.ndarray:
        along = centred @ self._axes
        whole = np.einsum("ij,ij->i", centred, centred) * np.float32(1 + _ROUNDING)
        return np.column_stack([along, np.sqrt(np.abs(whole - np.einsum("ij,ij->i", along, along))), last])

    def idf(self, pictures: list[np.ndarray]) -> np.ndarray:
        """log(N / n) for a word in n of N pictures' descriptors. A word in none counts as in one."""
        holders = np.zeros(len(self.words))
        for descriptors in pictures:
            holders[self.nearest(descriptors, 1)[0].ravel()] += 1
        return np.asarray(np.log(max(len(pictures), 1) / np.maximum(holders, 1)))


def weigh(found: np.ndarray, cosines: np.ndarray, weighting: Weighting, idf: np.ndarray) -> np.ndarray:
    """One picture's weight for each word, from its descriptors' nearest words. They sum to 1, unless all are 0."""
    votes = np.ones(found.shape)
    if weighting == "soft":  # Eq. 1 of Jiang, Ngo and Yang. PCA-SIFT can give a negative cosine, which is no similarity
        votes = np.maximum(cosines, 0) * 0.5 ** np.arange(found.shape[1])
    weights = np.bincount(found.ravel(), votes.ravel(), len(idf))
    if weighting == "binary":
        weights = np.sign(weights)
    elif weighting == "tf-idf":
        weights = weights * idf
    return np.asarray(weights / (weights.sum() or 1))


@njit(inline="always", fastmath=True)
def _dot(x: np.ndarray, row: int, y: np.ndarray, other: int) -> np.float32:
    total = np.float32(0)
    for i in range(x.shape[1]):
        total += x[np.uint32(row), i] * y[np.uint32(other), i]
    return total


@compiled(fastmath=True)
def _products(descriptors: np.ndarray, words: np.ndarray, found: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(found)):
        for place in range(found.shape[1]):
            out[row, place] = _dot(descriptors, row, words, found[row, place])


@compiled(fastmath=True)
def _highest_of_columns(layers: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        highest = layers[0, i]
        for layer in range(1, _DEPTH):
            value = layers[layer, i]
            highest = value if value > highest else highest
        out[i] = highest


@compiled(fastmath=True)
def _keep_nearest(
    bounds: np.ndarray, descriptors: np.ndarray, words: np.ndarray, half_squares: np.ndarray, found: np.ndarray
) -> None:
    """`bounds` is (descriptors, depth, columns), with word = layer × columns + column.

    A column is passed over whole if its highest bound is too low. The few highest columns go first, which sets a
    bar that few other words reach. Lists are filled without branches, which would mostly be mispredicted.
    """
    last, depth, width, far = found.shape[1] - 1, bounds.shape[1], bounds.shape[2], np.float32(_FAR)
    best, highest, lanes = np.empty(last + 1, np.float32), np.empty(width, np.float32), np.empty(_LANES, np.float32)
    columns, candidates = np.empty(width + 1, np.uint32), np.empty(depth * width + 1, np.uint32)
    nearness = np.empty(depth * width, np.float32)
    for row in range(len(bounds)):
        best[:], lanes[:] = -far, -far
        _highest_of_columns(bounds[row], highest)
        for start in range(0, width - _LANES + 1, _LANES):
            for i in range(_LANES):
                lanes[i] = np.maximum(lanes[i], highest[np.uint32(start + i)])
        low, high = max(lanes.min(), -far / 2), far
        for _ in range(2):
            listed = count = 0
            for i in range(width):
                columns[np.uint32(listed)] = i
                listed += highest[i] >= low
            for j in range(listed):
                for layer in range(depth):
                    candidates[np.uint32(count)] = layer * width + columns[j]
                    count += (bounds[row, layer, columns[j]] >= low) & (bounds[row, layer, columns[j]] < high)
            for j in range(count):
                nearness[j] = _dot(descriptors, row, words, candidates[j]) - half_squares[candidates[j]]
            for j in range(count):
                place = last
                if nearness[j] > best[last]:
                    while place > 0 and best[place - 1] < nearness[j]:
                        best[place], found[row, place] = best[place - 1], found[row, place - 1]
                        place -= 1
                    best[place], found[row, place] = nearness[j], candidates[j]
            low, high = max(best[last], -far / 2), low
