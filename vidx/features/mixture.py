"""A mixture of Gaussians with diagonal covariances, and the Fisher vector of descriptors under it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from vidx.compiling import compiled

_ITERATIONS = 10
_NEGLIGIBLE = 6.0  # log odds below the likeliest Gaussian; most posteriors are, which makes the sums sparse
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Mixture:
    priors: np.ndarray  # (k,)
    means: np.ndarray  # (k, d)
    variances: np.ndarray

    @classmethod
    def fit(cls, points: np.ndarray, count: int, seed: int = 0) -> Self:
        """EM from random points, by the same sparse sums that encoding takes."""
        spread = points.var(axis=0) + np.float32(1e-6)
        means = points[np.random.default_rng(seed).choice(len(points), count, replace=len(points) < count)]
        mixture = cls(np.full(count, 1 / count), means, np.tile(spread.mean() / 4, means.shape))
        for _ in range(_ITERATIONS):
            shares, sums, squares = mixture.sums(np.split(points, range(_ROWS_AT_ONCE, len(points), _ROWS_AT_ONCE)))
            # One imaginary point keeps a Gaussian that has lost its own from collapsing.
            means = (sums + mixture.means) / (shares + 1)
            variances = (squares + mixture.means**2 + spread) / (shares + 1) - means**2
            mixture = cls((shares[:, 0] + 1) / (len(points) + count), means, np.maximum(variances, spread / 50))
        return mixture

    def sums(self, batches: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each Gaussian: the sum of the points' posteriors, and of them times x and times x²."""
        gaussians, width = self.means.shape
        shares, powers = np.zeros(gaussians, np.float32), np.zeros((gaussians, 2 * width), np.float32)
        for points in batches:
            both = _with_squares(points)
            _accumulate(both, both @ self._linear, self._constant, shares, powers)
        return shares[:, None], powers[:, :width], powers[:, width:]

    def fisher(self, batches: Iterable[np.ndarray]) -> np.ndarray:
        """(2, k, d): the gradients with respect to the means and the deviations, summed over the points.

        Perronnin, Sánchez and Mensink, "Improving the Fisher Kernel for Large-Scale Image Classification", 2010.
        """
        shares, sums, squares = self.sums(batches)
        first = (sums - shares * self.means) / np.sqrt(self.variances)
        second = (squares - 2 * sums * self.means + shares * self.means**2) / self.variances - shares
        return np.asarray(np.stack([first, second / 2**0.5]) / np.sqrt(self.priors, dtype=np.float32)[:, None])

    @cached_property
    def _linear(self) -> np.ndarray:
        """A log density is linear in (x, x²)."""
        return np.hstack([self.means / self.variances, -0.5 / self.variances]).T.astype(np.float32, order="C")

    @cached_property
    def _constant(self) -> np.ndarray:
        terms = np.log(self.variances) + self.means**2 / self.variances
        return np.asarray(np.log(self.priors) - terms.sum(axis=1) / 2, np.float32)


@compiled(fastmath=True)
def _with_squares(points: np.ndarray) -> np.ndarray:
    width = points.shape[1]
    both = np.empty((len(points), 2 * width), np.float32)
    for row in range(len(points)):
        point, plain, squared = points[row], both[row], both[row, width:]
        for i in range(width):
            plain[i], squared[i] = point[i], point[i] * point[i]
    return both


@compiled(fastmath=True)
def _accumulate(
    both: np.ndarray, logs: np.ndarray, constant: np.ndarray, shares: np.ndarray, powers: np.ndarray
) -> None:
    """Logs are compared in fixed point, since a maximum of integers runs in vector registers."""
    count = len(constant)
    rounded, likely, odds = np.empty(count, np.int32), np.empty(count, np.uint32), np.empty(count, np.float32)
    for row in range(len(both)):
        own, best = logs[row], np.int32(-(2**31))
        for k in range(count):
            rounded[k] = np.int32(max(own[k] + constant[k], np.float32(-1e6)) * np.float32(1024))
            best = max(best, rounded[k])
        found, total, bar = 0, np.float32(0), np.int32(best - _NEGLIGIBLE * 1024)
        for k in range(count):
            if rounded[k] >= bar:
                likely[found], odds[found] = k, np.exp(np.float32(rounded[k] - best) / np.float32(1024))
                total += odds[found]
                found += 1
        for j in range(found):
            posterior, point, out = odds[j] / total, both[row], powers[likely[j]]
            shares[likely[j]] += posterior
            for i in range(len(point)):
                out[i] += posterior * point[i]
