"""Weighing one concept's channels against each other."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from vidx.concepts.calibration import Logistic, estimate_prior, fit_weights
from vidx.concepts.channel import Channel, Fusion
from vidx.concepts.examples import Examples, TrainingSet
from vidx.concepts.fitting import Fit
from vidx.concepts.selection import TooFewLabels
from vidx.concepts.trust import LEAST_TRUST, earned_trust

_FULL_SAY = 0.3


@dataclass(frozen=True)
class Concept:
    fits: dict[str, Fit]  # by channel
    prior: float
    weights: list[dict[str, object]]  # rows of fusion_weights


def combine(
    training_set: TrainingSet, fits: Mapping[str, Fit], channels: Mapping[str, Channel], fusion: Fusion
) -> Concept:
    """Weigh the channels, and move them all to the prior that their evidence together gives: a weak one cannot tell.

    The channels that every shot has are fused first, and that is all that a still gets. The partial ones are then
    weighed against the result, on the examples that have them. So each kind of shot has log odds calibrated for it.
    """
    if not fits:
        raise nothing_to_learn(training_set.concept)
    examples = training_set.examples
    whole = {name: fit for name, fit in fits.items() if not channels[name].extractor.is_partial}
    partial = {name: fit for name, fit in fits.items() if name not in whole}
    shares = np.array([channels[name].learning.weight for name in whole | partial])
    first = Logistic(np.zeros(0), float(logit(examples.prior)))
    if whole:
        first = fit_weights([fit.held_out for fit in whole.values()], examples, shares[: len(whole)])
    both = (
        _with_partial(first, [fit.held_out for fit in (whole | partial).values()], examples, shares)
        if partial
        else first
    )
    unlabelled = both.log_odds(*(fit.unlabelled for fit in (whole | partial).values()))
    unlabelled = np.where(np.isnan(unlabelled), first.log_odds(*(fit.unlabelled for fit in whole.values())), unlabelled)
    prior = estimate_prior(unlabelled, examples.prior)
    shift = float(logit(prior) - logit(examples.prior))
    weights = dict(zip(whole | partial, both.weights / both.weights.sum(), strict=True))
    rows: list[dict[str, object]] = [
        {"concept": training_set.concept, "channel": name, "weight": 1 / len(fits)} for name in fits
    ]
    if fusion == "learned":
        (gain, bias), (full_gain, full_bias) = (_gain_and_bias(each, shift) for each in (first, both))
        for row, name in zip(rows, fits, strict=True):
            row |= {"weight": weights[name], "gain": gain, "bias": bias}
            if name in partial:
                row |= {
                    "extra_gain": (full_gain - gain) / len(partial),
                    "extra_bias": (full_bias - bias) / len(partial),
                }
    return Concept({name: fit.scaled(1, shift) for name, fit in fits.items()}, prior, rows)


def nothing_to_learn(concept: str) -> TooFewLabels:
    return TooFewLabels(
        f"Cannot learn {concept!r} from motion alone: it needs a positive and a negative shot of video that move "
        "differently. Label some, or add a channel of pictures to the profile."
    )


def _with_partial(
    first: Logistic, held_out: list[np.ndarray | None], examples: Examples, shares: np.ndarray
) -> Logistic:
    """Weights for all the channels, of which `first` has fused the leading ones."""
    count = len(first.weights)
    known = np.array([np.full(len(examples.rows), np.nan) if odds is None else odds for odds in held_out])
    has = np.asarray(np.isfinite(known).all(axis=0))
    own, known = examples.among(has), known[:, has]
    if not count:
        return fit_weights(list(known), own, shares) if has.any() else fit_weights([None], examples, shares)
    trust, second = np.full(len(shares) - count, LEAST_TRUST), None
    if has.any():
        fused, takes = first.log_odds(*known[:count]), len(np.unique(own.groupings[:2][-1][own.positive]))
        trust = np.array([earned_trust(odds, fused, own.positive, takes) for odds in known[count:]])
        fitted = fit_weights([fused, *known[count:]], own, np.append(1, shares[count:] * trust))
        # As in the partial channels' own fits, the share of positives among these examples is no evidence.
        second = Logistic(fitted.weights, fitted.offset - float(logit(own.prior) - logit(examples.prior)))
    second = second or fit_weights([None], examples, np.append(1, shares[count:] * trust))
    # A few examples would give these shots a chance advantage over the rest, unless the channels have earned a say.
    say = min(1.0, trust.max() / _FULL_SAY)
    scale = 1 + say * (second.weights[0] - 1)
    weights = np.append(scale * first.weights, say * second.weights[1:])
    return Logistic(weights, float(say * second.offset + scale * first.offset))


def _gain_and_bias(fused: Logistic, shift: float) -> tuple[float, float]:
    """For the weighted mean of channels that have each been moved by `shift`."""
    gain = float(fused.weights.sum())
    return gain, fused.offset + shift * (1 - gain)
