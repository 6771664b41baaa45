"""The kernels of Jiang, Ngo and Yang, section 3.4, in two steps: one that all concepts share, and one for each."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Self

import numpy as np

from vidx.concepts.channel import Channel, Kernel
from vidx.concepts.distances import Term, pairwise
from vidx.features.extractor import Vectors, rows_with_values

_TERMS: dict[Kernel, Term] = {
    "linear": "product",
    "intersection": "minimum",
    "gaussian": "square",
    "laplacian": "absolute",
    "sublinear": "root",
    "chi2": "chi2",
}
_ROWS_AT_ONCE = 512
_SCALE_ROWS = 300


def is_radial(kernel: Kernel) -> bool:
    return kernel not in ("linear", "intersection")


def kernel_values(kernel: Kernel, compared: np.ndarray, rho: float) -> np.ndarray:
    """exp(−ρd) for a radial kernel. The others are the similarity itself, times ρ."""
    return np.asarray(np.exp(compared * np.float32(-rho)) if is_radial(kernel) else compared * np.float32(rho))


def mean_distance(kernel: Kernel, compared: np.ndarray) -> float:
    """How far apart a set lies, from its square matrix. For a similarity, half the mean squared distance."""
    mean = compared.mean(dtype=np.float64)
    distance = float(mean if is_radial(kernel) else compared.diagonal().mean(dtype=np.float64) - mean)
    return distance if distance > 1e-12 else 1.0


@dataclass(frozen=True)
class Metric:
    """How one channel's vectors are compared, with scales taken from a sample of them."""

    kernel: Kernel
    centre: np.ndarray  # empty, unless each dimension must first be given the same spread
    spread: np.ndarray
    blocks: np.ndarray
    block_weights: np.ndarray

    @classmethod
    def fit(cls, channel: Channel, sample: Vectors) -> Self:
        centre = spread = np.zeros(0, np.float32)
        if channel.extractor.values == "moments":
            if channel.extractor.is_partial and (present := rows_with_values(sample)).any():
                sample = sample[present]
            centre, spread = sample.mean(axis=0), sample.std(axis=0)
            # The floor keeps a dimension that hardly varies in a small sample from deciding every distance.
            spread = np.maximum(spread, max(0.05 * spread.mean(), 1e-6)).astype(np.float32)
        weights = np.ones(len(channel.extractor.blocks), np.float32)
        metric = cls(channel.learning.kernel, centre, spread, np.array(channel.extractor.blocks), weights)
        if len(weights) > 1:  # two detectors in one kernel: each distance is divided by its mean
            for number, block in enumerate(metric._split(sample[:_SCALE_ROWS])):
                weights[number] /= mean_distance(metric.kernel, pairwise(_TERMS[metric.kernel], block, block))
        return metric

    def compare(self, x: Vectors, y: Vectors) -> np.ndarray:
        """Distances under a radial kernel, similarities under the others: float32 (rows of x, rows of y)."""
        return self._compare(self._split(x), self._split(y))

    def compare_all(self, x: Vectors, threads: Executor) -> np.ndarray:
        """`compare(x, x)`, in parallel, and with each pair taken once."""
        count, blocks = x.shape[0], self._split(x)
        compared = np.empty((count, count), np.float32)

        def fill(start: int) -> None:
            end = min(start + _ROWS_AT_ONCE, count)
            strip = self._compare([block[:end] for block in blocks], [block[start:end] for block in blocks])
            compared[:end, start:end] = strip
            compared[start:end, :start] = strip[:start].T

        list(threads.map(fill, reversed(range(0, count, _ROWS_AT_ONCE))))
        return compared

    def _split(self, vectors: Vectors) -> list[Vectors]:
        if len(self.centre):
            vectors = (vectors - self.centre) / self.spread
        if len(self.blocks) == 1:
            return [vectors]
        return [vectors[:, end - length : end] for end, length in zip(self.blocks.cumsum(), self.blocks, strict=True)]

    def _compare(self, x: list[Vectors], y: list[Vectors]) -> np.ndarray:
        parts = [pairwise(_TERMS[self.kernel], *pair) for pair in zip(x, y, strict=True)]
        return parts[0] if len(parts) == 1 else np.tensordot(self.block_weights, parts, 1)
