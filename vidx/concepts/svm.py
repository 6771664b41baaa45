"""Fitting one concept's SVM on one channel, from a matrix that all concepts share."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn import config_context
from sklearn.metrics import average_precision_score
from sklearn.svm import SVC

from vidx.concepts.examples import Examples
from vidx.features.channel import Channel
from vidx.features.kernels import is_radial, kernel_values, mean_distance

# Factors that tuning tries. The given setting comes first, and so wins a tie.
_RHO_FACTORS = (1.0, 0.5, 2.0, 4.0)
_C_FACTORS = (1.0, 0.25, 4.0)
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Machine:
    """Eq. 2 of the 2007 paper: the sum of coefficient × kernel over the support rows, plus the intercept."""

    support: np.ndarray
    coefficients: np.ndarray
    intercept: float
    rho: float
    held_out: np.ndarray | None  # each example's output from a machine that did not see it


def fit_machine(compared: np.ndarray, examples: Examples, channel: Channel) -> Machine:
    """`compared` is the channel's square matrix of distances or similarities."""
    own = compared[np.ix_(examples.rows, examples.rows)]
    rho = channel.rho / mean_distance(channel.kernel, own)
    tune = channel.tune and examples.folds
    candidates = product(
        [rho * factor for factor in (_RHO_FACTORS if tune and is_radial(channel.kernel) else [1])],
        [channel.c * factor for factor in (_C_FACTORS if tune else [1])],
    )
    trials = [(rho, c, _held_out(kernel_values(channel.kernel, own, rho), examples, c)) for rho, c in candidates]
    rho, c, held_out = max(
        trials, key=lambda trial: average_precision_score(examples.positive, trial[2]) if tune else 0
    )
    support, coefficients, intercept = _solve(kernel_values(channel.kernel, own, rho), examples, slice(None), c)
    return Machine(examples.rows[support], coefficients, intercept, rho, held_out)


def _held_out(gram: np.ndarray, examples: Examples, c: float) -> np.ndarray | None:
    outputs = np.zeros(len(gram))
    for fold in examples.folds:
        seen = np.flatnonzero(~fold)
        support, coefficients, intercept = _solve(gram[seen].take(seen, axis=1), examples, seen, c)
        outputs[fold] = gram[fold].take(seen[support], axis=1) @ coefficients + intercept
    return outputs if examples.folds else None


def _solve(
    gram: np.ndarray, examples: Examples, seen: np.ndarray | slice, c: float
) -> tuple[np.ndarray, np.ndarray, float]:
    positive, weights = examples.positive[seen], examples.weights[seen]
    share = np.average(positive, weights=weights)
    balanced = weights / np.where(positive, 2 * share, 2 * (1 - share))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svm = SVC(C=c, kernel="precomputed", tol=_TOLERANCE).fit(gram, positive, balanced)
    return svm.support_, svm.dual_coef_[0].astype(np.float32), float(svm.intercept_[0])
