"""Visual vocabularies: learning one, finding a descriptor's nearest words, and weighting them."""

import warnings
from typing import Literal

import numpy as np
from numba import njit

Weighting = Literal["binary", "tf", "tf-idf", "soft"]

# Accuracy stops rising long before k-means converges.
_ITERATIONS = 10
_PRODUCT_SIZE = 2**20  # descriptors × words at a time, to stay in the cache


def learn_words(descriptors: np.ndarray, size: int, seed: int = 0) -> np.ndarray:
    """The (size, d) centres of k-means; with fewer descriptors than that, the descriptors themselves."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    if len(descriptors) <= size:
        return descriptors
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # repeated pictures repeat descriptors
        clusters = KMeans(size, init="random", n_init=1, max_iter=_ITERATIONS, random_state=seed).fit(descriptors)
    return np.asarray(clusters.cluster_centers_)


class Vocabulary:
    def __init__(self, words: np.ndarray) -> None:
        self.words = np.ascontiguousarray(words, np.float32)
        self._norms = np.linalg.norm(self.words, axis=1)
        self._half_squares = self._norms * self._norms / 2

    def nearest(self, descriptors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each descriptor's `count` nearest words by Euclidean distance, nearest first, and their cosines to it."""
        descriptors = descriptors.astype(np.float32, copy=False)
        count = min(count, len(self.words))
        found = np.zeros((len(descriptors), count), np.int32)
        products = np.zeros(found.shape, np.float32)
        step = max(128, _PRODUCT_SIZE // max(len(self.words), 1))
        for start in range(0, len(descriptors) if count else 0, step):
            rows = slice(start, start + step)
            _keep_nearest(descriptors[rows] @ self.words.T, self._half_squares, found[rows], products[rows])
        lengths = np.linalg.norm(descriptors, axis=1, keepdims=True) * self._norms[found]
        return found, products / np.maximum(lengths, 1e-12)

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


@njit(cache=True, nogil=True)
def _keep_nearest(products: np.ndarray, half_squares: np.ndarray, found: np.ndarray, kept: np.ndarray) -> None:
    """Nearness is x·w − |w|²/2. Most runs of words hold none near enough, which a vectorised count shows."""
    last = found.shape[1] - 1
    best = np.empty(last + 1, np.float32)
    for row in range(products.shape[0]):
        best[:] = -np.inf
        for start in range(0, products.shape[1], 64):
            run, offsets = products[row, start : start + 64], half_squares[start : start + 64]
            bar = best[last]
            above = False
            for i in range(len(run)):
                above |= run[i] - offsets[i] > bar
            for i in range(len(run) if above else 0):
                nearness = run[i] - offsets[i]
                if nearness > best[last]:
                    place = last
                    while place > 0 and best[place - 1] < nearness:
                        best[place], found[row, place] = best[place - 1], found[row, place - 1]
                        place -= 1
                    best[place], found[row, place] = nearness, start + i
        for place in range(last + 1):
            kept[row, place] = products[row, found[row, place]]
