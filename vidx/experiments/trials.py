"""One channel's detectors, fitted on the training side and applied to the test side.

Their log odds are kept in the cache. So an interrupted run resumes, and a cell that only fuses costs nothing.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vidx.arrays import read_arrays
from vidx.concepts.channel import Channel
from vidx.concepts.combining import combine
from vidx.concepts.detectors import to_probabilities
from vidx.concepts.fitting import Fit
from vidx.concepts.fusion import Probabilities, fuse, weights_table
from vidx.concepts.kernel_machines import KernelMachines
from vidx.experiments.cache import digest, is_kept, keep
from vidx.experiments.features import Features, step_key
from vidx.experiments.grid import Cell
from vidx.experiments.split import Split
from vidx.profiles import Profile
from vidx.workers import Workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trial:
    channel: Channel
    profile: Profile  # for how labels are sampled

    @property
    def matrix(self) -> tuple[str, ...]:
        """What its distance matrix depends on, in the order of the steps, so that sorting keeps sharers together."""
        steps = (step_key(self.channel.extractor, step) for step in ("extract", "learn", "encode"))
        return *steps, self.channel.learning.kernel, str(self.profile.limits)


class Trials:
    def __init__(self, split: Split, cache: Path) -> None:
        self._split, self._cache = split, cache

    def run(self, cells: Sequence[Cell], workers: Workers, scratch: Path) -> Iterator[None]:
        """Fit whatever these cells need and the cache lacks, pausing before the first matrix and after each."""
        trials = (Trial(channel, cell.profile) for cell in cells for channel in cell.channels.values())
        families: dict[tuple[str, ...], dict[Path, Trial]] = defaultdict(dict)
        for path, trial in {self._path(trial): trial for trial in trials}.items():
            if not is_kept(path):
                families[trial.matrix][path] = trial
        wanted = [trial.channel.extractor for family in families.values() for trial in family.values()]
        features = Features(self._split, wanted, workers, self._cache, scratch)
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
        shots = self._split.shots[self._split.training :]
        probabilities: Probabilities = {}
        weights = []
        for number, training_set in enumerate(
            training_set for group in self._split.groups(cell.profile) for training_set in group.training_sets
        ):
            fits = {
                name: Fit(np.zeros(0), np.zeros(0), 0, 0, odds.get(f"held_out{number}"), odds[f"unlabelled{number}"])
                for name, odds in found.items()
                if f"unlabelled{number}" in odds
            }
            concept = combine(training_set, fits, cell.channels, cell.profile.fusion)
            weights += concept.weights
            blank = shots["blank"].to_numpy() & (not training_set.wants_blank)
            probabilities[training_set.concept] = {
                name: to_probabilities(found[name]["test"][:, number] + fit.intercept, blank)
                for name, fit in concept.fits.items()
            }
        return pa.concat_tables(
            pa.table({"concept": pa.repeat(concept, len(shots)), "shot_id": shots["shot_id"], "score": scores})
            for concept, scores in fuse(probabilities, weights_table(weights))
        )

    def _fit(self, family: dict[Path, Trial], features: Features, jobs: int) -> None:
        first = next(iter(family.values()))
        vectors, channels = features.vectors(first.channel.extractor), {str(k): v.channel for k, v in family.items()}
        fits: dict[str, list[Fit | None]] = defaultdict(list)
        tests: dict[str, list[np.ndarray]] = defaultdict(list)
        for group in self._split.groups(first.profile):
            own = vectors[pc.index_in(group.shot_ids, self._split.shots["shot_id"].combine_chunks()).to_numpy()]
            machines = KernelMachines(channels, fusion=None, jobs=jobs)
            machines.fit(dict.fromkeys(channels, own), group.training_sets, group.sample)
            for path, odds in machines.predict(dict.fromkeys(channels, vectors[self._split.training :])).items():
                tests[path].append(odds)
                fits[path] += [concept.fits.get(path) for concept in machines.concepts_.values()]
        for path in channels:
            arrays = {"test": np.hstack(tests[path])}
            arrays |= {f"unlabelled{n}": fit.unlabelled for n, fit in enumerate(fits[path]) if fit}
            arrays |= {
                f"held_out{n}": fit.held_out for n, fit in enumerate(fits[path]) if fit and fit.held_out is not None
            }
            keep(Path(path), arrays)

    def _path(self, trial: Trial) -> Path:
        key = digest(self._split.key, trial.matrix, trial.channel.learning.model_dump(exclude={"weight"}))
        return self._cache / f"odds-{key}.npz"
