"""The interface through which training, experiments and teaching all learn concepts."""

from collections.abc import Sequence
from typing import Protocol, Self, TypeVar

import numpy as np

from vidx.concepts.examples import TrainingSet

FUSED = "fused"  # stands for all channels together

Shots = TypeVar("Shots", contravariant=True)


class Estimator(Protocol[Shots]):
    def fit(self, shots: Shots, training_sets: Sequence[TrainingSet]) -> Self:
        """The training sets refer to the shots by row."""

    def predict(self, shots: Shots) -> dict[str, np.ndarray]:
        """Log odds, shaped (shots, concepts), for each channel or for `FUSED`."""
