"""Detectors and scores, staged beside the index until one commit puts them in place of the old ones."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from vidx.concepts.detectors import Detectors
from vidx.concepts.fitting import Lesson
from vidx.concepts.learning import learn
from vidx.features.embedding import TEXT_OFFSET
from vidx.profiles import parse_profile
from vidx.progress import Bar, progress_bar
from vidx.store.catalog import ChannelState, Part, StoredFile
from vidx.store.parts import schemas
from vidx.store.snapshot import Snapshot
from vidx.store.writer import Commit, Writer
from vidx.training.scoring import Probabilities, drop_concepts, score_stored, stage_scores
from vidx.training.selection import Choice, Group, Selection, TooFewLabels
from vidx.training.texts import name_as_text, text_channel
from vidx.training.validation import FUSED, cross_validated_ap
from vidx.training.vectors import channel_of, read_vectors
from vidx.workers import cores

_SVM_BYTES, _BYTES_A_PAIR = 2**31, 20  # what all threads' copies of their kernel matrices may take
_TEXTS_AT_ONCE = 100

Row = dict[str, Any]


@dataclass(frozen=True)
class _Trained:
    """One group of concepts."""

    concepts: list[str]
    files: dict[str, StoredFile]  # by channel
    weights: pa.Table


class Training:
    def __init__(
        self,
        writer: Writer,
        states: Mapping[str, ChannelState],
        jobs: int | None,
        texts: Mapping[str, str] | None = None,
    ) -> None:
        """`texts` describes concepts in words, beside those that the index has. An empty one asks for no words."""
        self._writer, self._states, self._jobs = writer, states, cores(jobs)
        self._snapshot = writer.read()
        self._next_video = self._snapshot.catalog["next_video_id"]  # the first that has no scores staged
        self._profile = parse_profile(self._snapshot.catalog["profile"] or {})
        self._texts = dict(self._snapshot.rows("SELECT concept, text FROM concepts WHERE text NOT NULL")) | dict(
            texts or {}
        )
        self._reader = text_channel(states)
        self._trained: list[_Trained] = []
        self._parts: list[Part] = []
        self.report: list[Row] = []
        self.failures: dict[str, TooFewLabels] = {}

    def choose(self, concepts: Sequence[str], collection: str | None) -> tuple[Selection, list[Choice | str]]:
        """Each concept's examples, or only its name if it rests on its text. The rest go to `failures`."""
        selection = Selection(self._snapshot.connection_with("labels"), self._profile, concepts, collection)
        choices: list[Choice | str] = []
        for concept in concepts:
            try:
                choices.append(selection.choose(concept))
            except TooFewLabels as error:
                if self._reader and self._texts.get(concept):
                    choices.append(concept)
                else:
                    self.failures[concept] = error
        return selection, choices

    def fit(self, selection: Selection, choices: Sequence[Choice | str], collection: str | None) -> None:
        labelled = [choice for choice in choices if isinstance(choice, Choice)]
        described = [choice for choice in choices if isinstance(choice, str)]
        with progress_bar("Training", 2 * len(labelled) * len(self._states) + len(described)) as bar:
            for group in selection.groups(labelled):
                self._fit_group(group, collection, bar)
            for start in range(0, len(described), _TEXTS_AT_ONCE):
                self._fit_texts(described[start : start + _TEXTS_AT_ONCE], collection, bar)

    def catch_up(self) -> None:
        """Score the shots that were ingested meanwhile. Call it last before `commit`, which holds others up."""
        self._parts += self._score_late(self._writer.read())

    def commit(self, commit: Commit, dropped: Sequence[str] = ()) -> None:
        concepts = [concept for trained in self._trained for concept in trained.concepts]
        drop_concepts(commit, [*concepts, *dropped])
        commit.add(self._parts)
        commit.catalog["trained_to"] |= dict.fromkeys(concepts, self._snapshot.catalog["next_label"])
        for trained in self._trained:
            commit.catalog["detectors"] |= dict.fromkeys(trained.concepts, trained.files)
        commit.add(self._score_late(commit))

    def _score_late(self, snapshot: Snapshot) -> list[Part]:
        first, self._next_video = self._next_video, snapshot.catalog["next_video_id"]
        late = self._trained if first < self._next_video else []
        return [part for trained in late for part in self._score(snapshot, trained, first)]

    def _fit_group(self, group: Group, collection: str | None, bar: Bar) -> None:
        with fitting_threads(self._jobs, group.lessons) as threads:
            concepts, detectors = learn(
                group.lessons,
                {name: channel_of(state) for name, state in self._states.items()},
                {name: read_vectors(self._snapshot, state, group.shot_ids) for name, state in self._states.items()},
                group.reference,
                fusion=self._profile.fusion,
                directions=self._directions([lesson.concept for lesson in group.lessons]),
                threads=threads,
                advance=bar.update,
            )
        weights = weights_table([row for concept in concepts.values() for row in concept.weights])
        precision, summaries = cross_validated_ap(group.lessons, concepts, weights), []
        for lesson in group.lessons:
            name, positive, presumed = lesson.concept, lesson.examples.positive, lesson.examples.presumed
            counts = {"concept": name, "positives": positive.sum(), "negatives": np.sum(~positive & ~presumed)}
            self.report += [
                counts | {"channel": each, "cv_ap": precision.get((name, each))} for each in [*detectors, FUSED]
            ]
            summaries.append(self.report[-1] | {"presumed_negatives": presumed.sum(), "prior": concepts[name].prior})
        self._stage(summaries, detectors, weights, collection, bar)

    def _fit_texts(self, concepts: list[str], collection: str | None, bar: Bar) -> None:
        [(channel, directions)] = self._directions(concepts).items()
        offsets, never = np.full(len(concepts), TEXT_OFFSET), np.zeros(len(concepts), bool)
        detectors = Detectors.linear(concepts, np.array(list(directions.values())), offsets, never)
        rows = [{"concept": name, "channel": channel, "weight": 1, "positives": 0, "negatives": 0} for name in concepts]
        self.report += rows
        self._stage(rows, {channel: detectors}, weights_table(rows), collection, bar)

    def _directions(self, concepts: Sequence[str]) -> dict[str, dict[str, np.ndarray]]:
        """Where the channel that reads text places each concept. One without a text goes by its name."""
        texts = {concept: text for concept in concepts if (text := self._texts.get(concept, name_as_text(concept)))}
        if not self._reader or not texts:
            return {}
        name, channel = self._reader
        return {name: dict(zip(texts, channel.directions(list(texts.values())), strict=True))}

    def _stage(
        self,
        summaries: list[Row],
        detectors: Mapping[str, Detectors],
        weights: pa.Table,
        collection: str | None,
        bar: Bar,
    ) -> None:
        files = {
            name: self._writer.stage_file("detectors", ".npz", each.to_bytes()) for name, each in detectors.items()
        }
        self._trained.append(trained := _Trained([row["concept"] for row in summaries], files, weights))
        shared = {"collection": collection, "trained_at": datetime.now(UTC)}
        rows = [row | shared | {"text": self._texts.get(row["concept"])} for row in summaries]
        self._parts += self._writer.stage_rows("concepts", [pa.Table.from_pylist(rows, schemas()["concepts"])])
        self._parts += self._writer.stage_rows("fusion_weights", [weights])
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


def weights_table(rows: list[Row]) -> pa.Table:
    return pa.Table.from_pylist(rows, schemas()["fusion_weights"])


@contextmanager
def fitting_threads(jobs: int, lessons: Sequence[Lesson] = ()) -> Iterator[Executor]:
    """As many threads as cores, or as memory allows. The heavy loops all release the GIL."""
    largest = max((len(lesson.examples.rows) for lesson in lessons), default=1)
    count = max(1, min(jobs, _SVM_BYTES // (_BYTES_A_PAIR * largest**2)))
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(count) as pool:
        yield pool
