"""Which unlabelled shots are positives, judged by how their scores lie and by where a few labels lie among them.

A few labels cannot place a threshold, least of all without negatives, but the scores of a thousand unlabelled shots
can help. They are taken for a mixture of three normal distributions: negatives, negatives that look like the concept,
and positives. Many mixtures fit about as well, so a grid of them is averaged, each by its posterior probability.

The constants were chosen on the training sides of the VOC and scene photographs, for counts that are near the truth
and few false alarms from rare concepts.
"""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

_STEP = 0.25
_SCORES = np.arange(-4, 10 + _STEP, _STEP)  # in standard deviations from the mean of the unlabelled shots
_PREVALENCES = expit(np.linspace(-7, 1, 17))
_SEPARATIONS = np.geomspace(1, 16, 13)  # of the positives' mean from the negatives', in deviations of the negatives
_LOOK_ALIKE_SHARES = np.array([0.01, 0.04, 0.12, 0.3])
_LOOK_ALIKE_PLACE = 0.45  # as a share of the separation
_SPREAD_GROWTH = 0.12  # how much wider the positives lie for each unit of separation
# At the least separation the positives form no cluster, only a long upper tail.
_TAIL_SPREAD, _TAIL_LOOK_ALIKE_POWER = 2.35, -2.0

# A concept that is worth training occurs several times, so it is presumed commoner in a small index.
_USUAL_POSITIVES, _PREVALENCE_SPREAD = 10, 1.5  # among the unlabelled shots; in log odds
_SEPARATION_SPREAD = 0.2  # of its logarithm
_MOST_SURPRISE = 12.0  # in nats, so that clear evidence can overrule the usual separation
_MOST_NEGATIVES = 0.5  # as `most_positives`; a No has most of its effect on the detector itself
# People often label the clearest positives. Those lie higher and wider than the rest, in deviations of the rest.
_PICKED_ODDS, _PICKED_LEAD, _PICKED_SPREAD = 0.4, 0.9, 1.6
# These floors under the likelihoods keep one stray shot or wrong label from deciding.
_STRAY_SHOT, _STRAY_YES, _STRAY_NO = 1e-4, 0.002, 0.02


@dataclass(frozen=True)
class Shape:
    """How a kind of channel's scores usually lie."""

    separation: float
    spread: float  # of the positives at no separation, in deviations of the negatives
    look_alike_power: float  # the prior of a share of look-alikes goes as that share to this power
    tail_log_odds: float  # that the positives are a mere tail, against their having the usual separation
    # Real scores are no such mixture, so each kind of evidence counts as at most this many independent shots.
    most_unlabelled: float
    most_positives: float


# A pretrained model sets a concept far apart, with related things in between. Other features seldom do.
PRETRAINED = Shape(4.3, spread=1.0, look_alike_power=-0.8, tail_log_odds=-5, most_unlabelled=350, most_positives=3.5)
HANDCRAFTED = Shape(3.2, spread=0.7, look_alike_power=-1.1, tail_log_odds=8, most_unlabelled=290, most_positives=7)


@dataclass(frozen=True)
class _Mixtures:
    """Each has a row. The likelihoods are logarithms, with a column for each of `_SCORES`."""

    prevalence: np.ndarray
    log_prior: np.ndarray  # of all but the prevalence
    chance: np.ndarray  # that a shot with this score is a positive
    unlabelled: np.ndarray
    random_yes: np.ndarray
    picked_yes: np.ndarray
    no: np.ndarray


def chances(unlabelled: np.ndarray, positives: np.ndarray, negatives: np.ndarray, shape: Shape) -> np.ndarray:
    """Each unlabelled shot's probability. All scores are standardised by the unlabelled ones' mean and deviation."""
    mixtures, yes = _mixtures(shape), _evidence(positives, shape.most_positives)
    posterior = softmax(
        mixtures.log_prior
        - ((logit(mixtures.prevalence) - np.log(_USUAL_POSITIVES / len(unlabelled))) / _PREVALENCE_SPREAD) ** 2 / 2
        + mixtures.unlabelled @ _evidence(unlabelled, shape.most_unlabelled)
        + np.logaddexp(mixtures.random_yes @ yes, mixtures.picked_yes @ yes + np.log(_PICKED_ODDS))
        + mixtures.no @ _evidence(negatives, _MOST_NEGATIVES)
    )
    return np.asarray(np.interp(unlabelled, _SCORES, posterior @ mixtures.chance))


def _evidence(scores: np.ndarray, most: float) -> np.ndarray:
    """A histogram over `_SCORES`, whose sum approaches `most`."""
    bins = np.clip(np.rint((scores - _SCORES[0]) / _STEP), 0, len(_SCORES) - 1).astype(int)
    return np.bincount(bins, minlength=len(_SCORES)) * most / (len(scores) + most)


@functools.cache
def _mixtures(shape: Shape) -> _Mixtures:
    grid = np.meshgrid(_PREVALENCES, _SEPARATIONS, _LOOK_ALIKE_SHARES)
    prevalence, separation, look_alikes = (each.reshape(-1, 1) for each in grid)
    is_tail = separation == separation.min()
    spread = np.where(is_tail, _TAIL_SPREAD, shape.spread + _SPREAD_GROWTH * separation)
    shares = np.array([(1 - prevalence) * (1 - look_alikes), (1 - prevalence) * look_alikes, prevalence])
    means = np.array([0 * separation, _LOOK_ALIKE_PLACE * separation, separation])
    spreads = np.array([np.ones_like(spread), spread, spread])
    # Standardised as the scores are, a mixture has no location or scale left to fit.
    means -= (shares * means).sum(axis=0)
    deviation = np.sqrt((shares * (means**2 + spreads**2)).sum(axis=0))
    means, spreads = means / deviation, spreads / deviation
    parts = shares * _bell(means, spreads) + 1e-20
    # The widest part wins in both tails, but a lower score must never be the likelier positive.
    chance = np.maximum.accumulate(np.where(means[0] > _SCORES, 0, parts[2] / parts.sum(axis=0)), axis=1)
    surprise = np.minimum((np.log(separation / shape.separation) / _SEPARATION_SPREAD) ** 2 / 2, _MOST_SURPRISE)
    log_prior = np.where(is_tail, shape.tail_log_odds, -surprise) + np.where(
        is_tail, _TAIL_LOOK_ALIKE_POWER, shape.look_alike_power
    ) * np.log(look_alikes / look_alikes.min())
    return _Mixtures(
        prevalence[:, 0],
        log_prior[:, 0],
        chance,
        unlabelled=np.log(parts.sum(axis=0) + _STRAY_SHOT),
        random_yes=np.log(_bell(means[2], spreads[2]) + _STRAY_YES),
        picked_yes=np.log(_bell(means[2] + _PICKED_LEAD * spreads[2], _PICKED_SPREAD * spreads[2]) + _STRAY_YES),
        no=np.log(1 - chance + _STRAY_NO),  # A No is given because of its score, so only the answer is evidence.
    )


def _bell(mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The normal density at `_SCORES`, up to a constant."""
    return np.asarray(np.exp(-(((_SCORES - mean) / spread) ** 2) / 2) / spread)
