"""Learning a group of concepts on every channel."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from vidx.concepts.channel import Channel, Fusion
from vidx.concepts.combining import Concept, combine
from vidx.concepts.detectors import Detectors
from vidx.concepts.estimator import Estimator
from vidx.concepts.examples import TrainingSet
from vidx.concepts.fitting import Fit, fit_concept, fit_partly, with_text
from vidx.concepts.kernels import Metric
from vidx.features.extractor import Vectors, rows_with_values
from vidx.workers import Threads, cores

Directions = Mapping[str, Mapping[str, np.ndarray]]  # of concepts' texts: by channel, then concept

_SVM_BYTES, _BYTES_A_PAIR = 2**31, 20  # what all threads' copies of their kernel matrices may take
_ROWS_A_THREAD = 512


class KernelMachines(Estimator[Mapping[str, Vectors]]):
    """A calibrated SVM or ridge regression for each concept and channel. The shots are given as vectors by channel."""

    def __init__(
        self,
        channels: Mapping[str, Channel],
        *,
        fusion: Fusion | None,
        directions: Directions | None = None,
        jobs: int | None = None,
        advance: Callable[[], object] = lambda: None,
    ) -> None:
        """Without `fusion`, each channel stands alone, and `combine` can fuse any of them later."""
        self._channels, self._fusion, self._directions = channels, fusion, directions or {}
        self._jobs, self._advance = cores(jobs), advance

    def fit(
        self, shots: Mapping[str, Vectors], training_sets: Sequence[TrainingSet], sample: np.ndarray | None = None
    ) -> Self:
        """`sample` has random rows, from which distances take their scale. By default all rows count."""
        fits: dict[str, dict[str, Fit]] = {each.concept: {} for each in training_sets}
        metrics, compared, shared = {}, np.zeros(0), None
        largest = max(len(each.examples.rows) for each in training_sets)
        # The heavy loops all release the GIL, so there are as many threads as cores, or as memory allows.
        count = max(1, min(self._jobs, _SVM_BYTES // (_BYTES_A_PAIR * largest**2)))
        with threadpool_limits(1, "blas"), Threads(count) as threads:
            for name, channel in self._channels.items():
                vectors, directions = shots[name], self._directions.get(name, {})
                metrics[name] = Metric.fit(channel, vectors if sample is None else vectors[sample])
                if shared != (shared := (id(vectors), channel.learning.kernel)):
                    del compared  # so that two matrices are never held at once
                    compared = metrics[name].compare_all(vectors, threads)
                how = (
                    partial(fit_partly, has=rows_with_values(vectors)) if channel.extractor.is_partial else fit_concept
                )
                fitted = threads.map(partial(how, learning=channel.learning, compared=compared), training_sets)
                for each, fit in zip(training_sets, fitted, strict=True):
                    if fit:
                        text = directions.get(each.concept)
                        fits[each.concept][name] = fit if text is None else with_text(fit, each, vectors @ text)
                    self._advance()
        self.concepts_ = {
            each.concept: combine(each, fits[each.concept], self._channels, self._fusion)
            if self._fusion and fits[each.concept]
            else Concept(fits[each.concept], each.examples.prior, [])
            for each in training_sets
        }
        self.detectors_ = {}
        for name, channel in self._channels.items():
            if learned := [each for each in training_sets if name in fits[each.concept]]:
                own = [self.concepts_[each.concept].fits[name] for each in learned]
                gathered = _gather(learned, own, metrics[name], shots[name], self._directions.get(name, {}))
                self.detectors_[name] = replace(gathered, is_partial=channel.extractor.is_partial)
        return self

    def predict(self, shots: Mapping[str, Vectors]) -> dict[str, np.ndarray]:
        """A shot that lacks a channel has NaN there, as has a concept that could not be learned on it."""
        odds = {name: np.full((shots[name].shape[0], len(self.concepts_)), np.nan) for name in self._channels}
        with threadpool_limits(1, "blas"), Threads(self._jobs) as threads:
            for name, detectors in self.detectors_.items():
                starts = range(0, shots[name].shape[0], _ROWS_A_THREAD)
                chunks = [shots[name][start : start + _ROWS_A_THREAD] for start in starts]
                learned = np.isin(list(self.concepts_), detectors.concepts)
                odds[name][:, learned] = np.vstack(list(threads.map(detectors.log_odds, chunks)))
        return odds


def _gather(
    training_sets: Sequence[TrainingSet],
    fits: Sequence[Fit],
    metric: Metric,
    vectors: Vectors,
    directions: Mapping[str, np.ndarray],
) -> Detectors:
    rows = np.unique(np.concatenate([fit.support for fit in fits]))
    coefficients = np.zeros((len(fits), len(rows)), np.float32)
    for own, fit in zip(coefficients, fits, strict=True):
        own[np.searchsorted(rows, fit.support)] = fit.coefficients
    concepts, support = [training_set.concept for training_set in training_sets], vectors[rows]
    intercepts, rhos = np.array([fit.intercept for fit in fits]), np.array([fit.rho for fit in fits])
    wants_blank = np.array([training_set.wants_blank for training_set in training_sets])
    if not directions:
        return Detectors(concepts, metric, support, coefficients, intercepts, rhos, wants_blank)
    # A channel that reads text is linear, so the support vectors and the text sum to one direction.
    summed = rhos[:, None] * (coefficients @ support)
    for own, concept, fit in zip(summed, concepts, fits, strict=True):
        own += fit.text_weight * directions.get(concept, 0)
    return Detectors.linear(concepts, summed, intercepts, wants_blank)
