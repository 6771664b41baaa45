"""A ranking from a few labels, by Gaussian process regression (kernel ridge regression with error bars).

Unlike an SVM it has closed forms for all that a round needs: each label's score had it been left out, which
calibrates the ranking, and how much one answer would tell about another shot, which keeps a batch varied.
"""

from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from vidx.concepts.estimator import FUSED, Estimator
from vidx.concepts.examples import TrainingSet

# Chosen on the training half of the VOC pictures, as the variance of a label beside a shot's similarity to itself.
LABEL_NOISE, _PRESUMED_NOISE = 0.25, 1.5
_SMALL_INDEX = 750  # shots; below this the stand-ins include most of what is sought, and so count for less
_OFFSET = 0.1  # the prior variance of a constant term
# Log odds for each standard deviation of the score, and the share of positives, until the labels show better.
_SLOPE, _SLOPE_SPREAD, _BASE, _BASE_SPREAD = 1.3, 0.4, -3.6, 1.0
_MOST_OF_A_KIND = 300  # positives, and negatives, that are learned from. Training uses more.


class Kernel(Protocol):
    """The similarities between the shots of an index, by row."""

    def __len__(self) -> int: ...

    def between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray: ...

    def gram(self, rows: np.ndarray) -> np.ndarray:
        """`between(rows, rows)`, for shots that are about to be given to `weighted_sum`."""

    def weighted_sum(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For every shot, its similarities to these shots, weighted and summed."""


class GaussianProcess(Estimator[Kernel]):
    """It learns one concept, whose labels come latest first, and predicts for the shots that it was fitted on."""

    def __init__(self, *, prior: np.ndarray | None = None, typical: np.ndarray | slice = slice(None)) -> None:
        """`prior` is each shot's probability from the concept's name. `typical` marks a fair sample of the index."""
        self._prior, self._typical = prior, typical

    def fit(self, shots: Kernel, training_sets: Sequence[TrainingSet]) -> Self:
        [examples] = [each.examples for each in training_sets]
        rows, positive, presumed = examples.rows, examples.positive, examples.presumed
        self._labelled, self._answers = rows[~presumed], positive[~presumed].astype(int)
        self._mean = np.zeros(len(shots), np.float32) if self._prior is None else self._prior
        used = presumed | (np.where(positive, positive.cumsum(), (~positive & ~presumed).cumsum()) <= _MOST_OF_A_KIND)
        self.rows_, self.positive_ = rows[used], positive[used]
        noise = np.where(presumed[used], _PRESUMED_NOISE * max(1, _SMALL_INDEX / len(shots)), LABEL_NOISE)
        self.precision_ = np.linalg.inv(shots.gram(self.rows_) + _OFFSET + np.diag(noise))
        errors = np.where(presumed, 0, positive - self._mean[rows].astype(float))[used]
        self._coefficients = self.precision_ @ errors
        self.held_out_ = self._mean[self.rows_] + errors - self._coefficients / self.precision_.diagonal()
        return self

    def predict(self, shots: Kernel) -> dict[str, np.ndarray]:
        """A labelled shot is scored as if its own label were unknown."""
        scores = self._mean + np.float32(_OFFSET * self._coefficients.sum())
        scores += shots.weighted_sum(self.rows_, self._coefficients.astype(np.float32))
        scores[self.rows_] = self.held_out_
        standard = (scores - scores[self._typical].mean()) / max(float(scores[self._typical].std()), 1e-6)
        slope, base = _calibrate(standard[self._labelled], self._answers)
        # Extreme odds are drawn in, so that the best shots do not tie at 1.
        return {FUSED: np.arcsinh((slope * standard.astype(float)[:, None] + base) / 8) * 8}

    def covariance(self, shots: Kernel, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These shots' variances before any label, and their covariance after all of them."""
        to_known, prior = shots.between(rows, self.rows_) + _OFFSET, shots.between(rows, rows) + _OFFSET
        return np.maximum(prior.diagonal(), 1e-6), prior - to_known @ self.precision_ @ to_known.T


def _calibrate(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Labels were asked for because of their scores, which leaves the chance of a yes at each score unbiased."""
    expected, spread = np.array([_SLOPE, _BASE]), np.array([_SLOPE_SPREAD, _BASE_SPREAD])

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        odds, pull = parameters[0] * scores + parameters[1], (parameters - expected) / spread
        errors = expit(odds) - labels
        value = np.sum(np.logaddexp(0, odds) - labels * odds) + pull @ pull / 2
        return float(value), np.array([errors @ scores, errors.sum()]) + pull / spread

    slope, base = minimize(loss, expected, jac=True, bounds=[(0.2, None), (None, None)]).x
    return float(slope), float(base)


def expected_ap(probabilities: np.ndarray) -> float:
    """The average precision of ranking by these probabilities, if they are right."""
    ranked = -np.sort(-probabilities)
    precisions = (1 + ranked.cumsum() - ranked) / np.arange(1, len(ranked) + 1)
    return float(ranked @ precisions / max(ranked.sum(), 1e-9))
