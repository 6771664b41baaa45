"""From log odds at the labels' share of positives to log odds among the collection's shots.

People label what they are looking for, so the two shares can be far apart.
"""

import numpy as np
from scipy.special import expit, logit

from vidx.concepts.calibration import Logistic, fit_logistic
from vidx.concepts.examples import Examples
from vidx.concepts.mixtures import Shape, chances

_PRIOR_SHOTS = 20  # the labels' own share of positives counts as this many unlabelled shots
_ENOUGH_POSITIVES = 30  # for the labels alone to calibrate, if no negative is presumed
_ENOUGH_UNLABELLED = 30  # for their scores to have a shape
_SLOPE, _SLOPE_SPREAD, _MIN_SLOPE = 1.6, 0.8, 0.2  # log odds for each standard deviation of the unlabelled scores
# A mixture finds positives among any scores, and so does EM. The labels' own share stands unless held-out positives
# lead by the first of these many deviations, and a mixture has its full say from the second.
_TELLING_LEAD = 0.2, 0.6
_LABEL_WEIGHT = 0.3  # beside an unlabelled shot's, since labelled shots are no random sample
# A fold's machine has seen fewer positives, and so scores one lower than the final machine would. This much of the
# ratio of unseen to seen positives is added back.
_HELD_OUT_LOSS = 0.5


def fit_to_collection(
    held_out: np.ndarray, unlabelled: np.ndarray, examples: Examples, shape: Shape
) -> tuple[Logistic, float]:
    """The rising map to the collection's log odds, and the share of positives among its unlabelled shots.

    Many labels of both kinds need only be moved to that share. Few labels give a sigmoid that is too flat, and presumed
    negatives one that is too low, as they hide positives. So the fewer the labels, the more a mixture decides.
    """
    unlabelled = unlabelled[np.isfinite(unlabelled)]
    prior = estimate_prior(unlabelled, examples.prior)
    moved = Logistic(np.ones(1), float(logit(prior) - logit(examples.prior)))
    known = np.isfinite(held_out)
    real_negatives = np.mean(~examples.presumed[~examples.positive])
    say = 1 - real_negatives * min(1, examples.positive.sum() / _ENOUGH_POSITIVES)
    say *= min(1, len(unlabelled) / _ENOUGH_UNLABELLED)
    if not say or not examples.folds or not known[examples.positive].any() or unlabelled.std() < 1e-6:
        return moved, prior
    yes, no = (held_out[known & kind] for kind in (examples.positive, ~examples.positive & ~examples.presumed))
    mixed = _fit_to_mixture(unlabelled, yes, no, len(examples.folds), shape)
    telling = float(np.interp((yes.mean() - unlabelled.mean()) / unlabelled.std(), _TELLING_LEAD, [0, 1]))
    few = _between(Logistic(np.ones(1), 0.0), mixed, telling)
    return _between(moved, few, say), float(say * expit(few.log_odds(unlabelled)).mean() + (1 - say) * prior)


def estimate_prior(log_odds: np.ndarray, label_prior: float) -> float:
    """The share of positives among unlabelled shots, from log odds calibrated at the labels' share.

    This is the EM procedure of Saerens, Latinne and Decaestecker (2002).
    """
    prior = label_prior
    for _ in range(200):
        expected = expit(log_odds + logit(prior) - logit(label_prior)).sum()
        before, prior = prior, (expected + _PRIOR_SHOTS * label_prior) / (len(log_odds) + _PRIOR_SHOTS)
        if abs(prior - before) < 1e-7 * prior:
            break
    return float(prior)


def _between(first: Logistic, second: Logistic, share: float) -> Logistic:
    """`share` is that of the second."""
    weights = (1 - share) * first.weights + share * second.weights
    return Logistic(weights, float((1 - share) * first.offset + share * second.offset))


def _fit_to_mixture(unlabelled: np.ndarray, yes: np.ndarray, no: np.ndarray, folds: int, shape: Shape) -> Logistic:
    """The sigmoid that is nearest to the labels, and to the chances that a mixture gives the unlabelled shots."""
    mean, deviation = unlabelled.mean(), unlabelled.std()
    yes = mean + (yes - mean) * (1 + _HELD_OUT_LOSS / (folds - 1))
    soft = chances((unlabelled - mean) / deviation, (yes - mean) / deviation, (no - mean) / deviation, shape)
    targets = np.concatenate([soft, np.ones(len(yes)), np.zeros(len(no))])
    counts = np.where(np.arange(len(targets)) < len(soft), 1, _LABEL_WEIGHT)
    slopes = np.array([[_SLOPE], [_SLOPE_SPREAD], [_MIN_SLOPE]]) / deviation
    return fit_logistic(np.concatenate([unlabelled, yes, no])[None], targets, counts, *slopes)
