"""One channel's detectors, fitted on the training side and applied to the test side.

Their log odds are kept in the cache. So an interrupted run resumes, and a cell that only fuses costs nothing.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vidx.concepts.detectors import to_probabilities
from vidx.concepts.fitting import Fit, fit_concept
from vidx.concepts.learning import combine, gather
from vidx.experiments.cache import digest, is_kept, keep
from vidx.experiments.features import Features, step_key
from vidx.experiments.grid import Cell
from vidx.experiments.sides import Sides
from vidx.features.arrays import read_arrays
from vidx.features.channel import Channel
from vidx.features.kernels import Metric
from vidx.profiles import Profile
from vidx.training.scoring import Probabilities, fuse
from vidx.training.staging import fitting_threads, weights_table
from vidx.workers import Workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trial:
    channel: Channel
    profile: Profile  # for how labels are sampled

    @property
    def matrix(self) -> tuple[str, ...]:
        """What its distance matrix depends on, in the order of the steps, so that sorting keeps sharers together."""
        steps = (step_key(self.channel, step) for step in ("extract", "learn", "encode"))
        return *steps, self.channel.kernel, f"{self.profile.max_positives} {self.profile.max_negatives}"


class Trials:
    def __init__(self, sides: Sides, cache: Path) -> None:
        self._sides, self._cache = sides, cache

    def run(self, cells: Sequence[Cell], workers: Workers, scratch: Path) -> Iterator[None]:
        """Fit whatever these cells need and the cache lacks, pausing before the first matrix and after each."""
        trials = (Trial(channel, cell.profile) for cell in cells for channel in cell.channels.values())
        families: dict[tuple[str, ...], dict[Path, Trial]] = defaultdict(dict)
        for path, trial in {self._path(trial): trial for trial in trials}.items():
            if not is_kept(path):
                families[trial.matrix][path] = trial
        wanted = [trial.channel for family in families.values() for trial in family.values()]
        features = Features(self._sides, wanted, workers, self._cache, scratch)
        yield
        for number, matrix in enumerate(sorted(families), 1):
            log.info("Fitting channel setting %d of %d.", number, len(families))
            self._fit(families[matrix], features, workers.jobs)
            yield

    def is_ready(self, cell: Cell) -> bool:
        return all(self._path(Trial(channel, cell.profile)).exists() for channel in cell.channels.values())

    def fused_scores(self, cell: Cell) -> pa.Table:
        """The test shots' rows of `fused_scores`, combined just as `vidx train` would."""
        found = {name: read_arrays(self._path(Trial(channel, cell.profile))) for name, channel in cell.channels.items()}
        shots = self._sides.shots[self._sides.training :]
        probabilities: Probabilities = {}
        weights = []
        for number, lesson in enumerate(
            lesson for group in self._sides.groups(cell.profile) for lesson in group.lessons
        ):
            fits = {
                name: Fit(np.zeros(0), np.zeros(0), 0, 0, odds.get(f"held_out{number}"), odds[f"unlabelled{number}"])
                for name, odds in found.items()
            }
            concept = combine(lesson, fits, cell.channels, cell.profile.fusion)
            weights += concept.weights
            blank = shots["blank"].to_numpy() & (not lesson.wants_blank)
            probabilities[lesson.concept] = {
                name: to_probabilities(found[name]["test"][:, number] + fit.intercept, blank)
                for name, fit in concept.fits.items()
            }
        return pa.concat_tables(
            pa.table({"concept": pa.repeat(concept, len(shots)), "shot_id": shots["shot_id"], "score": scores})
            for concept, scores in fuse(probabilities, weights_table(weights))
        )

    def _fit(self, family: dict[Path, Trial], features: Features, jobs: int) -> None:
        first = next(iter(family.values()))
        vectors = features.vectors(first.channel)
        fits: dict[Path, list[Fit]] = defaultdict(list)
        tests: dict[Path, list[np.ndarray]] = defaultdict(list)
        for group in self._sides.groups(first.profile):
            own = vectors[pc.index_in(group.shot_ids, self._sides.shots["shot_id"].combine_chunks()).to_numpy()]
            metric = Metric.fit(first.channel, own[group.reference])
            with fitting_threads(jobs, group.lessons) as threads:
                compared = metric.compare_all(own, threads)
                for path, trial in family.items():
                    fitted = list(
                        threads.map(partial(fit_concept, channel=trial.channel, compared=compared), group.lessons)
                    )
                    detectors = gather(group.lessons, fitted, metric, own, {})
                    starts = range(self._sides.training, vectors.shape[0], 512)
                    tests[path].append(
                        np.vstack(list(threads.map(detectors.log_odds, (vectors[at : at + 512] for at in starts))))
                    )
                    fits[path] += fitted
        for path in family:
            arrays = {"test": np.hstack(tests[path])}
            arrays |= {f"unlabelled{n}": fit.unlabelled for n, fit in enumerate(fits[path])}
            arrays |= {f"held_out{n}": fit.held_out for n, fit in enumerate(fits[path]) if fit.held_out is not None}
            keep(path, arrays)

    def _path(self, trial: Trial) -> Path:
        key = digest(self._sides.key, trial.matrix, trial.channel.model_dump(mode="json", exclude={"weight"}))
        return self._cache / f"odds-{key}.npz"
