"""Trained detectors as they are stored and applied."""

import functools
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.special import expit

from vidx.arrays import pack, read_arrays
from vidx.concepts.kernels import Metric, kernel_values
from vidx.features.extractor import Vectors, rows_with_values

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Detectors:
    """Several concepts' detectors for one channel. They share support vectors, so a shot meets each only once."""

    concepts: list[str]
    metric: Metric
    support: Vectors
    coefficients: np.ndarray  # (concepts, support vectors); with the intercepts they give log odds
    intercepts: np.ndarray
    rhos: np.ndarray
    wants_blank: np.ndarray  # whether a concept's examples are themselves blank pictures
    is_partial: bool = False  # whether a row of zeros stands for a shot that lacks the channel

    @classmethod
    def linear(
        cls, concepts: list[str], directions: np.ndarray, intercepts: np.ndarray, wants_blank: np.ndarray
    ) -> Self:
        """Detectors whose log odds are a product with one direction each."""
        nothing, ones = np.zeros(0, np.float32), np.ones(len(concepts), np.float32)
        metric = Metric("linear", nothing, nothing, np.array(directions.shape[1:]), ones[:1])
        return cls(concepts, metric, directions.astype(np.float32), np.diag(ones), intercepts, ones, wants_blank)

    def log_odds(self, vectors: Vectors) -> np.ndarray:
        """(shots, concepts), and NaN for a shot that lacks the channel."""
        odds = np.empty((vectors.shape[0], len(self.concepts)))
        for start in range(0, len(odds), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            compared = self.metric.compare(self.support, vectors[rows])
            for number, (coefficients, rho) in enumerate(zip(self.coefficients, self.rhos, strict=True)):
                used = np.flatnonzero(coefficients)
                odds[rows, number] = coefficients[used] @ kernel_values(self.metric.kernel, compared[used], rho)
        if self.is_partial:
            odds[~rows_with_values(vectors)] = np.nan
        return np.asarray(odds + self.intercepts)

    def probabilities(self, vectors: Vectors, blank: np.ndarray) -> np.ndarray:
        """float32 (shots, concepts), given which shots are blank."""
        return to_probabilities(self.log_odds(vectors), np.outer(blank, ~self.wants_blank))

    def to_bytes(self) -> bytes:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays |= asdict(arrays.pop("metric"))
        if issparse(self.support):
            arrays |= {"support": self.support.data, "words": self.support.indices, "starts": self.support.indptr}  # type: ignore[union-attr]
        return pack(arrays)

    @classmethod
    def read(cls, path: Path) -> Self:
        arrays: dict[str, Any] = read_arrays(path)
        arrays |= {"kernel": str(arrays["kernel"]), "concepts": arrays["concepts"].tolist()}
        metric = Metric(**{field.name: arrays.pop(field.name) for field in fields(Metric)})
        if "words" in arrays:
            words, starts = arrays.pop("words"), arrays.pop("starts")
            arrays["support"] = csr_array((arrays["support"], words, starts), (len(starts) - 1, metric.blocks.sum()))
        return cls(metric=metric, **arrays)


_read_detectors = functools.lru_cache(maxsize=8)(Detectors.read)  # a stored file never changes


def apply_detectors(path: Path, vectors: Vectors, blank: np.ndarray) -> dict[str, np.ndarray]:
    """Each concept's probabilities, from a file of detectors."""
    detectors = _read_detectors(path)
    return dict(zip(detectors.concepts, detectors.probabilities(vectors, blank).T, strict=True))


def to_probabilities(log_odds: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """A blank shot shows nothing, whatever an SVM makes of it."""
    return np.where(blank & ~np.isnan(log_odds), 0, expit(log_odds)).astype(np.float32)
