"""Fitting one concept's kernel machine on one channel, from a matrix that all concepts share."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn import config_context
from sklearn.metrics import average_precision_score
from sklearn.svm import SVC

from vidx.concepts.channel import Learning
from vidx.concepts.examples import Examples
from vidx.concepts.kernels import is_radial, kernel_values, mean_distance

# Factors that tuning tries. The given setting comes first, and so wins a tie.
_RHO_FACTORS = (1.0, 0.5, 2.0, 4.0)
_C_FACTORS = (1.0, 0.25, 4.0)
_TOLERANCE = 0.01

_Solution = tuple[np.ndarray, np.ndarray, float]  # the support, its coefficients, and the intercept
_Solver = Callable[[np.ndarray, np.ndarray, np.ndarray, float], _Solution]


@dataclass(frozen=True)
class Machine:
    """Eq. 2 of the 2007 paper: the sum of coefficient × kernel over the support rows, plus the intercept."""

    support: np.ndarray
    coefficients: np.ndarray
    intercept: float
    rho: float
    held_out: np.ndarray | None  # each example's output from a machine that did not see it


def fit_machine(compared: np.ndarray, examples: Examples, learning: Learning) -> Machine:
    """`compared` is the channel's square matrix of distances or similarities."""
    own = compared[np.ix_(examples.rows, examples.rows)]
    rho = learning.rho / mean_distance(learning.kernel, own)
    solve = _svm if learning.learner == "svm" else _ridge
    tune = learning.tune and examples.folds
    candidates = product(
        [rho * factor for factor in (_RHO_FACTORS if tune and is_radial(learning.kernel) else [1])],
        [learning.c * factor for factor in (_C_FACTORS if tune else [1])],
    )
    trials = [
        (rho, c, _held_out(kernel_values(learning.kernel, own, rho), examples, c, solve)) for rho, c in candidates
    ]
    rho, c, held_out = max(
        trials, key=lambda trial: average_precision_score(examples.positive, trial[2]) if tune else 0
    )
    gram = kernel_values(learning.kernel, own, rho)
    support, coefficients, intercept = solve(gram, examples.positive, examples.weights, c)
    return Machine(examples.rows[support], coefficients, intercept, rho, held_out)


def _held_out(gram: np.ndarray, examples: Examples, c: float, solve: _Solver) -> np.ndarray | None:
    outputs = np.zeros(len(gram))
    for fold in examples.folds:
        seen = np.flatnonzero(~fold)
        within = gram[seen].take(seen, axis=1)
        support, coefficients, intercept = solve(within, examples.positive[seen], examples.weights[seen], c)
        outputs[fold] = gram[fold].take(seen[support], axis=1) @ coefficients + intercept
    return outputs if examples.folds else None


def _svm(gram: np.ndarray, positive: np.ndarray, weights: np.ndarray, c: float) -> _Solution:
    share = np.average(positive, weights=weights)
    balanced = weights / np.where(positive, 2 * share, 2 * (1 - share))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svm = SVC(C=c, kernel="precomputed", tol=_TOLERANCE).fit(gram, positive, balanced)
    return svm.support_, svm.dual_coef_[0].astype(np.float32), float(svm.intercept_[0])


def _ridge(gram: np.ndarray, positive: np.ndarray, weights: np.ndarray, c: float) -> _Solution:
    """Least squares on ±1, with a free intercept (Suykens and Vandewalle's LS-SVM). Every example has a say."""
    system = gram.astype(float)
    system[np.diag_indices(len(gram))] += 1 / (c * weights) + 1e-3  # the floor is above the rounding of the kernel
    sides = np.column_stack([np.where(positive, 1.0, -1.0), np.ones(len(gram))])
    for_labels, for_ones = cho_solve(cho_factor(system.T, overwrite_a=True, check_finite=False), sides).T
    intercept = for_labels.sum() / for_ones.sum()
    return np.arange(len(gram)), (for_labels - intercept * for_ones).astype(np.float32), float(intercept)
