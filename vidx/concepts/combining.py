"""Weighing one concept's channels against each other."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from vidx.concepts.blending import fit_blend
from vidx.concepts.channel import Channel, Fusion
from vidx.concepts.examples import TrainingSet
from vidx.concepts.fitting import Fit
from vidx.concepts.mixtures import HANDCRAFTED, PRETRAINED
from vidx.concepts.prevalence import fit_to_collection
from vidx.concepts.selection import TooFewLabels


@dataclass(frozen=True)
class Concept:
    fits: dict[str, Fit]  # by channel
    prior: float
    weights: list[dict[str, object]]  # rows of fusion_weights


def combine(
    training_set: TrainingSet, fits: Mapping[str, Fit], channels: Mapping[str, Channel], fusion: Fusion
) -> Concept:
    """Weigh the channels, and move them all by what their evidence together says: a weak one cannot tell."""
    if not fits:
        raise nothing_to_learn(training_set.concept, channels)
    examples, used = training_set.examples, [channels[name] for name in fits]
    unknown = np.full(len(examples.rows), np.nan)
    held_out = np.array([unknown if fit.held_out is None else fit.held_out for fit in fits.values()])
    unlabelled = np.array([fit.unlabelled for fit in fits.values()])
    is_partial = np.array([channel.extractor.is_partial for channel in used])
    blend = fit_blend(held_out, examples, np.array([channel.learning.weight for channel in used]), is_partial)
    leading = used[np.argmax(blend.weights * np.isfinite(unlabelled).sum(axis=1))]
    shape = PRETRAINED if leading.extractor.values == "direction" else HANDCRAFTED
    sigmoid, prior = fit_to_collection(blend.log_odds(held_out), blend.log_odds(unlabelled), examples, shape)
    # A channel keeps its own slope, and is moved by as much as the score at which their fusion passes 0.5.
    shift = float(sigmoid.offset / sigmoid.weights[0])
    blend = blend.followed_by(sigmoid).for_inputs_moved_by(shift)
    rows: list[dict[str, object]] = [
        {"concept": training_set.concept, "channel": name, "weight": 1 / len(fits)} for name in fits
    ]
    for number, row in enumerate(rows if fusion == "learned" else []):
        row |= {"weight": blend.weights[number], "gain": blend.gain, "bias": blend.bias}
        if is_partial[number]:
            row |= {"extra_gain": blend.extra_gains[number], "extra_bias": blend.extra_biases[number]}
    return Concept({name: fit.scaled(1, shift) for name, fit in fits.items()}, prior, rows)


def nothing_to_learn(concept: str, channels: Iterable[str]) -> TooFewLabels:
    return TooFewLabels(
        f"Cannot learn {concept!r} from {' and '.join(channels)} alone, which not every shot has. It needs a positive "
        "and a negative shot that have the same channel and differ in it. Label some, or add a channel of pictures to "
        "the profile."
    )
