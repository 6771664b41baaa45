"""Training concepts on an index: fit, calibrate, fuse, and score every shot."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from vidx.concepts.learning import Learned, Lesson, learn
from vidx.errors import VidxError, suggest
from vidx.profiles import parse_profile
from vidx.progress import Bar, progress_bar
from vidx.store.catalog import ChannelState, Part, StoredFile
from vidx.store.parts import schemas
from vidx.store.snapshot import Snapshot
from vidx.store.writer import Commit, Writer
from vidx.training.scoring import Probabilities, score_stored, stage_scores
from vidx.training.selection import Choice, Group, Selection, TooFewLabels
from vidx.training.validation import FUSED, cross_validated_ap
from vidx.training.vectors import channel_of, read_vectors
from vidx.workers import cores

log = logging.getLogger(__name__)

REPORT = pa.schema(
    {
        "concept": pa.string(),
        "channel": pa.string(),
        "positives": pa.int32(),
        "negatives": pa.int32(),
        "cv_ap": pa.float64(),
    }
)
DERIVED = ("concepts", "fusion_weights", "scores", "fused_scores")
_SVM_BYTES, _BYTES_A_PAIR = 2**31, 20  # what all threads' copies of their kernel matrices may take


@dataclass(frozen=True)
class _Trained:
    """One group of concepts, staged."""

    concepts: list[str]
    files: dict[str, StoredFile]  # by channel
    weights: pa.Table


class Training:
    """Detectors and scores that are staged beside the index, until `commit` puts them in place of the old ones."""

    def __init__(self, writer: Writer, states: Mapping[str, ChannelState], jobs: int | None) -> None:
        self._writer, self._states, self._jobs = writer, states, cores(jobs)
        self._snapshot = writer.read()
        self._trained: list[_Trained] = []
        self._parts: list[Part] = []
        self.report: list[dict[str, Any]] = []
        self.failures: dict[str, TooFewLabels] = {}

    def choose(self, concepts: Sequence[str], collection: str | None) -> tuple[Selection, list[Choice]]:
        """The concepts' examples. Those with too few labels go to `failures`."""
        profile = parse_profile(self._snapshot.catalog["profile"] or {})
        selection, choices = Selection(self._snapshot.connect(), profile, collection), []
        for concept in concepts:
            try:
                choices.append(selection.choose(concept))
            except TooFewLabels as error:
                self.failures[concept] = error
        return selection, choices

    def fit(self, selection: Selection, choices: Sequence[Choice], collection: str | None) -> None:
        with progress_bar("Training", 2 * len(choices) * len(self._states)) as bar:
            for group in selection.groups(choices):
                self._fit_group(group, collection, bar)

    def commit(self, commit: Commit, dropped: Sequence[str] = ()) -> None:
        concepts = [concept for trained in self._trained for concept in trained.concepts]
        drop_concepts(commit, [*concepts, *dropped])
        commit.add(self._parts)
        for trained in self._trained:
            commit.catalog["detectors"] |= dict.fromkeys(trained.concepts, trained.files)
            # Shots that were ingested meanwhile have only the old detectors' scores.
            commit.add(self._score(commit, trained, self._snapshot.catalog["next_video_id"]))

    def _fit_group(self, group: Group, collection: str | None, bar: Bar) -> None:
        channels = {name: channel_of(state) for name, state in self._states.items()}
        with fitting_threads(self._jobs, group.lessons) as threads:
            learned = learn(
                group.lessons,
                channels,
                lambda name: read_vectors(self._snapshot, self._states[name], group.shot_ids),
                group.reference,
                threads,
                lambda: bar.update(len(group.lessons)),
            )
        weights = pa.Table.from_pylist(learned.weight_rows(), schemas()["fusion_weights"])
        files = {
            name: self._writer.stage_file("detectors", ".npz", detectors.to_bytes())
            for name, detectors in learned.detectors.items()
        }
        trained = _Trained([lesson.concept for lesson in group.lessons], files, weights)
        self._trained.append(trained)
        self._parts += self._writer.stage_rows("fusion_weights", [weights])
        self._parts += self._writer.stage_rows(
            "concepts", [self._summarise(group.lessons, learned, weights, collection)]
        )
        self._parts += self._score(self._snapshot, trained, 0, bar)

    def _score(self, snapshot: Snapshot, trained: _Trained, first_video: int, bar: "Bar | None" = None) -> list[Part]:
        shots = snapshot.table("SELECT shot_id, video_id, blank FROM stored.shots WHERE video_id >= ?", first_video)
        if not len(shots):
            return []
        probabilities: Probabilities = {concept: {} for concept in trained.concepts}
        with fitting_threads(self._jobs) as threads:
            for name, file in trained.files.items():
                scored = score_stored(snapshot, self._states[name], self._writer.path(file), shots, threads)
                for concept, values in scored.items():
                    probabilities[concept][name] = values
                if bar is not None:
                    bar.update(len(trained.concepts))
        return stage_scores(self._writer, shots, probabilities, trained.weights)

    def _summarise(
        self, lessons: Sequence[Lesson], learned: Learned, weights: pa.Table, collection: str | None
    ) -> pa.Table:
        precision, rows = cross_validated_ap(lessons, learned, weights), []
        for lesson in lessons:
            concept, examples = lesson.concept, lesson.examples
            counts = {
                "concept": concept,
                "positives": examples.positive.sum(),
                "negatives": np.sum(~examples.positive & ~examples.presumed),
            }
            channels = [*learned.fits[concept], FUSED]
            self.report += [counts | {"channel": name, "cv_ap": precision.get((concept, name))} for name in channels]
            rows.append(
                counts
                | {
                    "collection": collection,
                    "presumed_negatives": examples.presumed.sum(),
                    "prior": learned.priors[concept],
                    "cv_ap": precision.get((concept, FUSED)),
                    "trained_at": datetime.now(UTC),
                }
            )
        return pa.Table.from_pylist(rows, schemas()["concepts"])


def train(writer: Writer, concepts: Sequence[str], collection: str | None, jobs: int | None) -> pa.Table:
    """Train these concepts, or all that have labels. A named one with too few labels stops the whole call."""
    with writer.changing_models():
        snapshot = writer.read()
        training = Training(writer, snapshot.catalog["channels"], jobs)
        selection, choices = training.choose(labelled_concepts(snapshot, concepts), collection)
        if training.failures and (concepts or not choices):
            raise next(iter(training.failures.values()))
        training.fit(selection, choices, collection)
        with writer.commit() as commit:
            training.commit(commit)
    for error in training.failures.values():
        log.warning("%s", error)
    return pa.Table.from_pylist([*training.report, *({"concept": name} for name in training.failures)], REPORT)


def labelled_concepts(snapshot: Snapshot, names: Sequence[str]) -> list[str]:
    """These concepts as the labels spell them; with no names, all that have labels."""
    known = {name.lower(): name for (name,) in snapshot.rows("SELECT DISTINCT concept FROM stored.labels ORDER BY 1")}
    if not known:
        raise TooFewLabels(f"Too few labels to train: {snapshot.folder} has none. Import some with `vidx label FILE`.")
    for name in names:
        if name.lower() not in known:
            raise VidxError(f"No shot is labelled {name!r}. {suggest(name, known.values())}")
    return list(dict.fromkeys(known[name.lower()] for name in names or known))


def drop_concepts(commit: Commit, concepts: Sequence[str]) -> None:
    """Remove all that training made for these concepts. Their labels stay."""
    trained = [concept for concept in concepts if commit.catalog["detectors"].pop(concept, None) is not None]
    for table in DERIVED if trained else ():
        commit.delete(table, f"concept IN ({', '.join('?' * len(trained))})", *trained)


@contextmanager
def fitting_threads(jobs: int, lessons: Sequence[Lesson] = ()) -> Iterator[Executor]:
    """As many threads as cores, or as memory allows. The heavy loops all release the GIL."""
    largest = max((len(lesson.examples.rows) for lesson in lessons), default=1)
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(max(1, min(jobs, _SVM_BYTES // (_BYTES_A_PAIR * largest**2)))) as pool,
    ):
        yield pool
