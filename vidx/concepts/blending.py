"""Learned fusion for shots that may lack some channels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from vidx.concepts.calibration import Logistic, fit_weights
from vidx.concepts.examples import Examples
from vidx.concepts.trust import LEAST_TRUST, earned_trust

_FULL_SAY = 0.3  # the trust from which a partial channel has all of its fitted weight
_MOST_GAIN_LOST = 0.75  # the share of the gain that several partial channels together may take away


@dataclass(frozen=True)
class Blend:
    """One concept's rows of `fusion_weights`. The arrays have a value for each channel."""

    weights: np.ndarray
    gain: float
    bias: float
    extra_gains: np.ndarray  # these two are added for a shot that has the channel
    extra_biases: np.ndarray

    def log_odds(self, inputs: np.ndarray) -> np.ndarray:
        """From (channels, shots), with NaN where a shot lacks a channel. A shot that lacks them all gets NaN."""
        has = np.isfinite(inputs)
        total = np.where(has.any(axis=0), self.weights @ has, np.nan)
        mean = self.weights @ np.where(has, inputs, 0) / total
        return np.asarray((self.gain + self.extra_gains @ has) * mean + self.bias + self.extra_biases @ has)

    def followed_by(self, sigmoid: Logistic) -> "Blend":
        slope = float(sigmoid.weights[0])
        bias = slope * self.bias + sigmoid.offset
        return Blend(self.weights, slope * self.gain, bias, slope * self.extra_gains, slope * self.extra_biases)

    def for_inputs_moved_by(self, shift: float) -> "Blend":
        """The same log odds, from channels that have each had `shift` added."""
        return replace(
            self, bias=self.bias - shift * self.gain, extra_biases=self.extra_biases - shift * self.extra_gains
        )


def fit_blend(held_out: np.ndarray, examples: Examples, shares: np.ndarray, is_partial: np.ndarray) -> Blend:
    """`held_out` is (channels, examples), with NaN where an example lacks a channel or nothing could be held out.

    The channels that every shot has are fused first. Each partial one is then weighed against the result, on the
    examples that have it. So a shot's log odds owe nothing to a channel that it lacks.
    """
    neutral, whole = float(logit(examples.prior)), ~is_partial
    first = Logistic(np.zeros(0), neutral)
    if whole.any():
        first = fit_weights(_or_none(held_out[whole]), examples, shares[whole])
    gain, fused = float(first.weights.sum()), first.log_odds(*held_out[whole]) if whole.any() else None
    weights, extra_gains, extra_evidence = np.zeros((3, len(shares)))
    weights[whole] = first.weights
    for number in np.flatnonzero(is_partial):
        second = _weigh(held_out[number], fused, examples, shares[number])
        scale, own = second.weights
        weights[number], extra_gains[number] = own / scale, (scale - 1) * gain + own
        without = first.offset + gain * neutral
        extra_evidence[number] = second.log_odds(np.array(without), np.array(neutral)) - without
    # A shot with several partial channels adds up their extras, which must not turn its ranking upside down.
    losses = np.minimum(extra_gains, 0)
    if losses.sum() < (allowed := min(losses.min(), -_MOST_GAIN_LOST * gain)):
        extra_gains += losses * (allowed / losses.sum() - 1)
    return Blend(weights / weights.sum(), gain, first.offset, extra_gains, extra_evidence - extra_gains * neutral)


def _weigh(odds: np.ndarray, fused: np.ndarray | None, examples: Examples, share: float) -> Logistic:
    """Weights for the other channels' fused log odds, if there are such channels, and for a partial channel's."""
    neutral = float(logit(examples.prior))
    if fused is None:  # the channel is calibrated as it is
        return Logistic(np.ones(2), -neutral)
    trust = LEAST_TRUST
    fitted = fit_weights([None], examples, np.array([1, share * trust]))
    if (has := np.isfinite(odds + fused)).any():
        own = examples.among(has)
        trust = earned_trust(odds[has], fused[has], own.positive, own.occurrences)
        # As in the channel's own fit, the share of positives among these examples is no evidence.
        moved = float(logit(own.prior)) - neutral
        fitted = fit_weights([fused[has], odds[has]], own, np.array([1, share * trust]))
        fitted = Logistic(fitted.weights, fitted.offset - moved)
    # A few examples would give these shots a chance advantage over the rest, unless the channel has earned a say.
    say = min(1.0, trust / _FULL_SAY)
    return Logistic(np.array([1 - say, 0]) + say * fitted.weights, say * fitted.offset)


def _or_none(held_out: np.ndarray) -> Sequence[np.ndarray | None]:
    return [odds if np.isfinite(odds).all() else None for odds in held_out]
