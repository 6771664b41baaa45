"""From an SVM's output to log odds: Platt's sigmoid, and fusion weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from vidx.concepts.examples import Examples

# Log odds for each standard deviation of an output: what a few labels are assumed to show, how firmly, and the
# least that is allowed, so that a probability always rises with the output.
_SLOPE, _SLOPE_SPREAD, _MIN_SLOPE = 1.2, 0.5, 0.05
_MARGIN_SLOPE = 2.0  # for each unit of the margin, where nothing can be held out
# Channels know partly different things, so their weights start from a sum above 1.
_WEIGHT_SUM, _MIN_WEIGHT = 1.15, 0.001
_WEIGHT_SPREAD = 0.05, 0.3  # fixed, and in proportion to the weight


@dataclass(frozen=True)
class Logistic:
    """Log odds as a weighted sum of inputs."""

    weights: np.ndarray
    offset: float

    def log_odds(self, *inputs: np.ndarray) -> np.ndarray:
        return np.asarray(self.weights @ np.array(inputs) + self.offset)


def fit_sigmoid(held_out: np.ndarray | None, examples: Examples, spread: float = _SLOPE_SPREAD) -> Logistic:
    """Platt's fit to outputs for examples that the machine did not see."""
    if held_out is None or held_out.std() < 1e-6:
        return Logistic(np.array([_MARGIN_SLOPE]), float(logit(examples.prior)))
    per_deviation = np.array([1 / held_out.std()])
    return _fit(held_out[None], examples, _SLOPE * per_deviation, spread * per_deviation, _MIN_SLOPE * per_deviation)


def fit_weights(held_out: Sequence[np.ndarray | None], examples: Examples, shares: np.ndarray) -> Logistic:
    """Weights for several channels' log odds, none negative, which leave `shares` only as far as the labels warrant."""
    expected = _WEIGHT_SUM * shares / shares.sum() if len(shares) > 1 else np.ones(1)
    if any(odds is None for odds in held_out):
        return Logistic(expected, float((1 - expected.sum()) * logit(examples.prior)))
    spreads = _WEIGHT_SPREAD[0] + _WEIGHT_SPREAD[1] * expected
    return _fit(np.array(held_out), examples, expected, spreads, np.full(len(shares), _MIN_WEIGHT))


def _fit(
    inputs: np.ndarray, examples: Examples, expected: np.ndarray, spreads: np.ndarray, least: np.ndarray
) -> Logistic:
    """On Platt's smoothed targets, and so at the share of positives that the examples have."""
    positive, counts = examples.positive, examples.weights
    positives, negatives = counts[positive].sum(), counts[~positive].sum()
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    return fit_logistic(inputs, targets, counts, expected, spreads, least)


def fit_logistic(
    inputs: np.ndarray,
    targets: np.ndarray,
    counts: np.ndarray,
    expected: np.ndarray,
    spreads: np.ndarray,
    least: np.ndarray,
) -> Logistic:
    """Logistic regression from (inputs, shots), with a Gaussian prior on each weight and a floor under it."""
    centres = inputs.mean(axis=1)
    # In units of its spread every weight is about as sensitive as the next, which the optimiser needs.
    scaled, start = (inputs - centres[:, None]) * spreads[:, None], expected / spreads

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        odds, pulls = parameters[:-1] @ scaled + parameters[-1], parameters[:-1] - start
        errors = counts * (expit(odds) - targets)
        value = counts @ (np.logaddexp(0, odds) - targets * odds) + pulls @ pulls / 2
        return value, np.append(scaled @ errors + pulls, errors.sum())

    bounds = [*((floor, None) for floor in least / spreads), (None, None)]
    best = minimize(loss, np.append(start, logit(np.average(targets, weights=counts))), jac=True, bounds=bounds).x
    weights = best[:-1] * spreads
    return Logistic(weights, float(best[-1] - weights @ centres))
