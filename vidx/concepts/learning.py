"""Learning a group of concepts on every channel."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from vidx.concepts.calibration import Sigmoid, estimate_prior, fit_sigmoid
from vidx.concepts.detectors import Detectors
from vidx.concepts.examples import Examples
from vidx.concepts.svm import Machine, fit_machine
from vidx.features.channel import Channel, Vectors
from vidx.features.kernels import Metric, kernel_values


@dataclass(frozen=True)
class Lesson:
    """What one concept is learned from."""

    concept: str
    examples: Examples
    unlabelled: np.ndarray  # rows of a random sample of the shots that have no label for it
    wants_blank: bool = False


@dataclass(frozen=True)
class Fit:
    """One concept on one channel."""

    machine: Machine
    sigmoid: Sigmoid
    unlabelled: np.ndarray  # outputs for the lesson's unlabelled rows

    def held_out(self) -> np.ndarray | None:
        """Each example's cross-validated probability."""
        outputs = self.machine.held_out
        return None if outputs is None else np.asarray(expit(self.sigmoid.log_odds(outputs)))


@dataclass(frozen=True)
class Learned:
    detectors: dict[str, Detectors]  # by channel
    fits: dict[str, dict[str, Fit]]  # by concept, then channel
    priors: dict[str, float]
    weights: dict[str, dict[str, float]]  # for fusion

    def weight_rows(self) -> list[dict[str, object]]:
        return [
            {"concept": concept, "channel": channel, "weight": weight}
            for concept, weights in self.weights.items()
            for channel, weight in weights.items()
        ]


def learn(
    lessons: Sequence[Lesson],
    channels: Mapping[str, Channel],
    vectors_of: Callable[[str], Vectors],
    reference: np.ndarray,
    threads: Executor,
    advance: Callable[[], object] = lambda: None,
) -> Learned:
    """`vectors_of(channel)` gives the rows that the lessons refer to; `reference` picks a random sample of them."""
    fits: dict[str, dict[str, Fit]] = {lesson.concept: {} for lesson in lessons}
    described = {}
    for name, channel in channels.items():
        vectors = vectors_of(name)
        metric = Metric.fit(channel, vectors[reference])
        described[name] = metric, vectors
        for lesson, fit in zip(
            lessons, fit_channel(lessons, channel, metric.compare_all(vectors, threads), threads), strict=True
        ):
            fits[lesson.concept][name] = fit
        advance()
    priors = {}
    for lesson in lessons:
        label_prior, own = lesson.examples.prior, fits[lesson.concept]
        priors[lesson.concept] = prior = _prior(lesson, list(own.values()))
        own |= {name: replace(fit, sigmoid=fit.sigmoid.moved(label_prior, prior)) for name, fit in own.items()}
    detectors = {
        name: gather(lessons, [fits[lesson.concept][name] for lesson in lessons], *described[name]) for name in channels
    }
    weights = {lesson.concept: dict.fromkeys(channels, 1 / len(channels)) for lesson in lessons}
    return Learned(detectors, fits, priors, weights)


def fit_channel(lessons: Sequence[Lesson], channel: Channel, compared: np.ndarray, threads: Executor) -> list[Fit]:
    def fit(lesson: Lesson) -> Fit:
        machine = fit_machine(compared, lesson.examples, channel)
        gram = kernel_values(channel.kernel, compared[np.ix_(lesson.unlabelled, machine.support)], machine.rho)
        outputs = gram @ machine.coefficients + machine.intercept
        if (
            machine.held_out is not None
        ):  # presumed negatives were trained on, which would hide the positives among them
            _, asked, seen = np.intersect1d(lesson.unlabelled, lesson.examples.rows, return_indices=True)
            outputs[asked] = machine.held_out[seen]
        return Fit(machine, fit_sigmoid(machine.held_out, lesson.examples), outputs)

    return list(threads.map(fit, lessons))


def gather(lessons: Sequence[Lesson], fits: Sequence[Fit], metric: Metric, vectors: Vectors) -> Detectors:
    support = np.unique(np.concatenate([fit.machine.support for fit in fits]))
    coefficients = np.zeros((len(fits), len(support)), np.float32)
    for row, fit in zip(coefficients, fits, strict=True):
        row[np.searchsorted(support, fit.machine.support)] = fit.sigmoid.slope * fit.machine.coefficients
    return Detectors(
        concepts=[lesson.concept for lesson in lessons],
        metric=metric,
        support=vectors[support],
        coefficients=coefficients,
        intercepts=np.array([fit.sigmoid.log_odds(np.array(fit.machine.intercept)) for fit in fits]),
        rhos=np.array([fit.machine.rho for fit in fits]),
        wants_blank=np.array([lesson.wants_blank for lesson in lessons]),
    )


def _prior(lesson: Lesson, fits: Sequence[Fit]) -> float:
    """One estimate for all channels, from their evidence together: a weak channel alone cannot tell."""
    held_out = [fit.sigmoid.log_odds(fit.machine.held_out) for fit in fits if fit.machine.held_out is not None]
    together = fit_sigmoid(np.mean(held_out, axis=0), lesson.examples) if held_out else Sigmoid(1, 0)
    unlabelled = np.mean([fit.sigmoid.log_odds(fit.unlabelled) for fit in fits], axis=0)
    return estimate_prior(together.log_odds(unlabelled), lesson.examples.prior)
