"""How sure a mean over topics is. Both methods are seeded, so the same values always give the same answer.

SciPy's `bootstrap` and `permutation_test` agree with these, but importing `scipy.stats` takes 0.5 CPU seconds, which
is more than the whole of `vidx eval` on two runs.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 10_000
_BATCH = 1000


def confidence_interval(values: ArrayLike, *, level: float = 0.95, seed: int = 0) -> NDArray[np.float64]:
    """The percentile bootstrap interval of the mean over the last axis.

    `values` has shape (..., topics) and the result (..., 2): low, then high. A single topic gives NaN.
    """
    scores = np.asarray(values, np.float64)
    topics = scores.shape[-1]
    if topics < 2:
        return np.full((*scores.shape[:-1], 2), np.nan)
    random = np.random.default_rng(seed)
    means = []
    for _ in range(RESAMPLES // _BATCH):
        drawn = random.integers(topics, size=(_BATCH, topics)) + topics * np.arange(_BATCH)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        means.append(scores @ (counts.T / topics))
    tail = round(RESAMPLES * (1 - level) / 2)
    return np.sort(np.concatenate(means, axis=-1), axis=-1)[..., [tail, -1 - tail]]


def randomisation_test(values: ArrayLike, baseline: ArrayLike, *, seed: int = 0) -> NDArray[np.float64]:
    """Two-sided p-values for equal means, from swapping each topic's pair of values at random.

    The arguments broadcast to (..., topics), and the result has shape (...). Up to 13 topics it is exact.
    """
    differences = np.asarray(values, np.float64) - np.asarray(baseline, np.float64)
    topics = differences.shape[-1]
    if 2**topics <= RESAMPLES:
        swaps = (np.arange(2**topics)[:, None] >> np.arange(topics)) & 1
    else:
        swaps = np.random.default_rng(seed).integers(2, size=(RESAMPLES, topics), dtype=np.int8)
        swaps[0] = 0  # The observed pairing counts too, so that p is never 0.
    # Sums that are equal on paper can differ in their last bits.
    observed = np.abs(differences.sum(axis=-1, keepdims=True)) - 1e-12 * np.abs(differences).sum(axis=-1, keepdims=True)
    as_extreme = sum(
        (np.abs(differences @ (1.0 - 2.0 * swaps[start : start + _BATCH]).T) >= observed).sum(axis=-1)
        for start in range(0, len(swaps), _BATCH)
    )
    return np.asarray(as_extreme / len(swaps), np.float64)
