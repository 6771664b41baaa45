"""From an SVM's output to a probability: Platt's sigmoid, moved to the collection's own prior."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from vidx.concepts.examples import Examples

# Log odds for each standard deviation of the output: what a few labels are assumed to show, how firmly, and the
# least that is allowed, so that a probability always rises with the output.
_SLOPE, _SLOPE_SPREAD, _MIN_SLOPE = 1.2, 0.5, 0.05
_MARGIN_SLOPE = 2.0  # for each unit of the margin, where nothing can be held out
_PRIOR_SHOTS = 20  # the labels' own share of positives counts as this many unlabelled shots


@dataclass(frozen=True)
class Sigmoid:
    slope: float
    offset: float

    def log_odds(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray(self.slope * outputs + self.offset)

    def moved(self, old_prior: float, new_prior: float) -> "Sigmoid":
        return Sigmoid(self.slope, self.offset + float(logit(new_prior) - logit(old_prior)))


def fit_sigmoid(held_out: np.ndarray | None, examples: Examples) -> Sigmoid:
    """Platt's fit, with his smoothed targets, to outputs for examples that the SVM did not see."""
    positive, weights, base = examples.positive, examples.weights, float(logit(examples.prior))
    if held_out is None or held_out.std() < 1e-6:
        return Sigmoid(_MARGIN_SLOPE, base)
    centre, spread = held_out.mean(), held_out.std()
    scores = (held_out - centre) / spread
    positives, negatives = weights[positive].sum(), weights[~positive].sum()
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        odds = parameters[0] * scores + parameters[1]
        errors, pull = weights * (expit(odds) - targets), (parameters[0] - _SLOPE) / _SLOPE_SPREAD
        value = weights @ (np.logaddexp(0, odds) - targets * odds) + pull * pull / 2
        return value, np.array([errors @ scores + pull / _SLOPE_SPREAD, errors.sum()])

    slope, offset = minimize(loss, [_SLOPE, base], jac=True, bounds=[(_MIN_SLOPE, None), (None, None)]).x
    return Sigmoid(float(slope / spread), float(offset - slope * centre / spread))


def estimate_prior(log_odds: np.ndarray, label_prior: float) -> float:
    """The share of positives among unlabelled shots, from log odds calibrated at the labels' share.

    People label what they are looking for, so the two can be far apart. This is the EM procedure of Saerens,
    Latinne and Decaestecker (2002).
    """
    prior = label_prior
    for _ in range(200):
        expected = expit(log_odds + logit(prior) - logit(label_prior)).sum()
        prior = (expected + _PRIOR_SHOTS * label_prior) / (len(log_odds) + _PRIOR_SHOTS)
    return float(prior)
