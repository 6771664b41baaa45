"""Learning a group of concepts on every channel, and how to fuse the channels."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import logit

from vidx.concepts.calibration import estimate_prior, fit_weights
from vidx.concepts.detectors import Detectors
from vidx.concepts.fitting import Fit, Lesson, fit_concept, with_text
from vidx.features.channel import Channel, Fusion, Vectors
from vidx.features.kernels import Metric

Directions = Mapping[str, Mapping[str, np.ndarray]]  # of concepts' texts: by channel, then concept


@dataclass(frozen=True)
class Concept:
    fits: dict[str, Fit]  # by channel
    prior: float
    weights: list[dict[str, object]]  # rows of fusion_weights


def learn(
    lessons: Sequence[Lesson],
    channels: Mapping[str, Channel],
    vectors: Mapping[str, Vectors],
    reference: np.ndarray,
    *,
    fusion: Fusion,
    directions: Directions,
    threads: Executor,
    advance: Callable[[], object] = lambda: None,
) -> tuple[dict[str, Concept], dict[str, Detectors]]:
    """By concept, and by channel. The lessons refer to rows of `vectors`; `reference` is a random sample of rows."""
    fits: dict[str, dict[str, Fit]] = {lesson.concept: {} for lesson in lessons}
    metrics = {name: Metric.fit(channel, vectors[name][reference]) for name, channel in channels.items()}
    for name, channel in channels.items():
        fit_one = partial(fit_concept, channel=channel, compared=metrics[name].compare_all(vectors[name], threads))
        for lesson, fit in zip(lessons, threads.map(fit_one, lessons), strict=True):
            direction = directions.get(name, {}).get(lesson.concept)
            fits[lesson.concept][name] = fit if direction is None else with_text(fit, lesson, vectors[name] @ direction)
            advance()
        del fit_one  # its matrix, before the next is made
    concepts = {lesson.concept: combine(lesson, fits[lesson.concept], channels, fusion) for lesson in lessons}
    detectors = {
        name: gather(
            lessons,
            [concept.fits[name] for concept in concepts.values()],
            metrics[name],
            vectors[name],
            directions.get(name, {}),
        )
        for name in channels
    }
    return concepts, detectors


def combine(lesson: Lesson, fits: Mapping[str, Fit], channels: Mapping[str, Channel], fusion: Fusion) -> Concept:
    """Weigh the channels, and move them all to the prior that their evidence together gives: a weak one cannot tell."""
    shares = np.array([channels[name].weight for name in fits])
    together = fit_weights([fit.held_out for fit in fits.values()], lesson.examples, shares)
    prior = estimate_prior(together.log_odds(*(fit.unlabelled for fit in fits.values())), lesson.examples.prior)
    shift, gain = float(logit(prior) - logit(lesson.examples.prior)), float(together.weights.sum())
    learned = {"gain": gain, "bias": together.offset + shift * (1 - gain)} if fusion == "learned" else {}
    weights = together.weights / gain if learned else np.full(len(fits), 1 / len(fits))
    rows = [
        {"concept": lesson.concept, "channel": name, "weight": w, **learned}
        for name, w in zip(fits, weights, strict=True)
    ]
    return Concept({name: fit.scaled(1, shift) for name, fit in fits.items()}, prior, rows)


def gather(
    lessons: Sequence[Lesson],
    fits: Sequence[Fit],
    metric: Metric,
    vectors: Vectors,
    directions: Mapping[str, np.ndarray],
) -> Detectors:
    rows = np.unique(np.concatenate([fit.support for fit in fits]))
    coefficients = np.zeros((len(fits), len(rows)), np.float32)
    for own, fit in zip(coefficients, fits, strict=True):
        own[np.searchsorted(rows, fit.support)] = fit.coefficients
    concepts, support = [lesson.concept for lesson in lessons], vectors[rows]
    intercepts, rhos = np.array([fit.intercept for fit in fits]), np.array([fit.rho for fit in fits])
    wants_blank = np.array([lesson.wants_blank for lesson in lessons])
    if not directions:
        return Detectors(concepts, metric, support, coefficients, intercepts, rhos, wants_blank)
    # A channel that reads text is linear, so the support vectors and the text sum to one direction.
    summed = rhos[:, None] * (coefficients @ support)
    for own, concept, fit in zip(summed, concepts, fits, strict=True):
        own += fit.text_weight * directions.get(concept, 0)
    return Detectors.linear(concepts, summed, intercepts, wants_blank)
