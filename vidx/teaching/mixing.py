"""Adding partial channels to teaching's similarities, as far as one concept's labels speak for each."""

from dataclasses import dataclass, replace

import numpy as np

from vidx.concepts.examples import TrainingSet
from vidx.concepts.gaussian_process import GaussianProcess, Kernel
from vidx.concepts.trust import LEAST_TRUST, earned_trust
from vidx.teaching.kernels import SummedKernel
from vidx.teaching.similarities import Similarities


@dataclass(frozen=True)
class _Mixed:
    whole: Kernel
    partial: Kernel
    trust: float

    def __len__(self) -> int:
        return len(self.whole)

    def between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.asarray(self.whole.between(rows, others) + self.trust * self.partial.between(rows, others))

    def gram(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.whole.gram(rows) + self.trust * self.partial.gram(rows))

    def weighted_sum(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.asarray(
            self.whole.weighted_sum(rows, weights) + self.partial.weighted_sum(rows, self.trust * weights)
        )


def kernel_for(shots: Similarities, labelled: TrainingSet) -> Kernel:
    kernel: Kernel = shots
    for partial in shots.partial:
        if (trust := _trust(shots, partial, labelled)) > LEAST_TRUST:
            kernel = _Mixed(kernel, partial, trust)
    return kernel


def _trust(shots: Similarities, partial: SummedKernel, labelled: TrainingSet) -> float:
    examples = labelled.examples.among(partial.covers(labelled.examples.rows))
    # Pieces of one take would vouch for each other, so only the first positive of each is tried.
    takes, firsts = np.unique(shots.takes[examples.rows[examples.positive]], return_index=True)
    tried = ~examples.positive
    if len(takes) < 2 or not tried.any():
        return 0
    tried[np.flatnonzero(examples.positive)[firsts]] = True
    trial = [replace(labelled, examples=examples.among(tried))]
    own, others = (GaussianProcess().fit(kernel, trial) for kernel in (partial, shots))
    return earned_trust(own.held_out_, others.held_out_, own.positive_, len(takes))
