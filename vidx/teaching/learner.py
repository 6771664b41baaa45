"""A ranking from a few labels, by Gaussian process regression (kernel ridge regression with error bars).

Unlike an SVM it has closed forms for all that a round needs: each label's score had it been left out, which
calibrates the ranking, and how much one answer would tell about another shot, which keeps a batch varied.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from vidx.teaching.space import Space

# Chosen on the training half of the VOC pictures, as the variance of a label beside a shot's similarity to itself.
_LABEL_NOISE, _PRESUMED_NOISE = 0.25, 1.5
_SMALL_INDEX = 750  # shots; below this the stand-ins include most of what is sought, and so count for less
_OFFSET = 0.1  # the prior variance of a constant term
# Log odds for each standard deviation of the score, and the share of positives, until the labels show better.
_SLOPE, _SLOPE_SPREAD, _BASE, _BASE_SPREAD = 1.3, 0.4, -3.6, 1.0
_AIM = 0.6  # a likely positive teaches more than a likely negative, since unlabelled shots stand in for those
_CANDIDATES = 300
_MOST_OF_A_KIND = 300  # positives, and negatives, that are learned from. Training uses more.


@dataclass(frozen=True)
class Belief:
    """What the labels say of every shot."""

    probabilities: np.ndarray  # for a labelled shot, as if its own label were unknown
    rows: np.ndarray  # the shots that it was learned from
    precision: np.ndarray  # the inverse of their covariance


def learn(space: Space, labelled: np.ndarray, answers: np.ndarray, prior: np.ndarray | None = None) -> Belief:
    """The labelled shots come latest first. `prior` is each shot's probability from the concept's name."""
    prior = np.zeros(len(space), np.float32) if prior is None else prior
    used = np.where(answers, answers.cumsum(), (1 - answers).cumsum()) <= _MOST_OF_A_KIND
    rows, labels = labelled[used], answers[used]
    # As in training, unlabelled shots stand in for negatives, but never from a positive's own take.
    presumed = ~np.isin(space.background, labelled) & ~np.isin(
        space.takes[space.background], space.takes[rows[labels == 1]]
    )
    columns = [*space.columns(rows.tolist()), *(space.to_background[at] for at in np.flatnonzero(presumed))]
    known = np.concatenate([rows, space.background[presumed]])
    presumed_noise = _PRESUMED_NOISE * max(1, _SMALL_INDEX / len(space))
    noise = np.where(np.arange(len(known)) < len(rows), _LABEL_NOISE, presumed_noise)
    precision = np.linalg.inv(np.array([column[known] for column in columns]) + _OFFSET + np.diag(noise))
    errors = np.concatenate([labels - prior[rows], np.zeros(presumed.sum())])
    coefficients = precision @ errors
    scores = prior + np.float32(_OFFSET * coefficients.sum())
    for coefficient, column in zip(coefficients.astype(np.float32), columns, strict=True):
        scores += coefficient * column
    scores[known] = prior[known] + errors - coefficients / precision.diagonal()
    standard = (scores - scores.mean()) / max(float(scores.std()), 1e-6)
    slope, base = _calibrate(standard[labelled], answers)
    # Extreme odds are drawn in, so that the best shots do not tie at 1.
    probabilities = expit(np.arcsinh((slope * standard.astype(float) + base) / 8) * 8)
    if labels.any() and space.blank[rows[labels == 1]].mean() <= 0.5:
        probabilities[space.blank] = 0
    return Belief(probabilities, known, precision)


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


def most_informative(space: Space, belief: Belief, allowed: np.ndarray, count: int) -> np.ndarray:
    """Shots whose answer is in doubt, each from another take, and unlike those already labelled or chosen."""
    doubt = belief.probabilities**_AIM * (1 - belief.probabilities) ** (1 - _AIM)
    candidates = best_of_takes(space, doubt, allowed, _CANDIDATES)
    if not count or not len(candidates):
        return candidates[:0]
    to_known = space.between(candidates, belief.rows) + _OFFSET
    covariance = space.between(candidates, candidates) + _OFFSET
    alone = np.maximum(covariance.diagonal(), 1e-6)
    covariance = covariance - to_known @ belief.precision @ to_known.T
    chosen: list[int] = []
    for _ in range(min(count, len(candidates))):
        worth = doubt[candidates] * np.maximum(covariance.diagonal(), 0) / alone
        worth[chosen] = -1
        chosen.append(best := int(worth.argmax()))
        covariance -= np.outer(covariance[best], covariance[best]) / (covariance[best, best] + _LABEL_NOISE)
    return candidates[chosen]


def best_of_takes(space: Space, values: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    """The allowed shots with the highest values, one for each take."""
    rows, looked_at = np.flatnonzero(allowed), count
    while True:
        looked_at *= 8  # sorting the best few is nearly always enough
        best = rows if looked_at >= len(rows) else np.sort(rows[np.argpartition(-values[rows], looked_at)[:looked_at]])
        best = best[np.argsort(-values[best], kind="stable")]
        _, firsts = np.unique(space.takes[best], return_index=True)
        if len(firsts) >= count or len(best) == len(rows):
            return np.asarray(best[np.sort(firsts)[:count]])
