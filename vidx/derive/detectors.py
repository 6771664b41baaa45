"""Detectors and scores, staged beside the index until one commit puts them in place of the old ones."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from vidx.concepts.combining import nothing_to_learn
from vidx.concepts.detectors import Detectors
from vidx.concepts.estimator import FUSED
from vidx.concepts.fusion import weights_table
from vidx.concepts.kernel_machines import KernelMachines
from vidx.concepts.selection import Choice, Group, Selection, TooFewLabels
from vidx.concepts.validation import cross_validated_ap
from vidx.derive.scores import Scores
from vidx.derive.texts import name_as_text, text_channel
from vidx.filters import Filter
from vidx.profiles import channel_of, profile_of
from vidx.progress import Bar, progress_bar
from vidx.store.catalog import ChannelState, Part, StoredFile
from vidx.store.snapshot import Snapshot
from vidx.store.tables import schemas
from vidx.store.vectors import read_vectors
from vidx.store.writer import Commit, Writer
from vidx.workers import Pool

_TEXTS_AT_ONCE = 100

Row = dict[str, Any]


class Training:
    def __init__(
        self,
        writer: Writer,
        states: Mapping[str, ChannelState],
        pool: Pool,
        texts: Mapping[str, str] | None = None,
    ) -> None:
        """`texts` describes concepts in words, beside those that the index has. An empty one asks for no words."""
        self._writer, self._states, self._pool = writer, states, pool
        self._snapshot = writer.read()
        self._next_video = self._snapshot.catalog.next_video_id  # the first that has no scores staged
        self._profile = profile_of(self._snapshot.catalog)
        self._texts = dict(self._snapshot.rows("SELECT concept, text FROM concepts WHERE text NOT NULL")) | dict(
            texts or {}
        )
        self._text_channel = text_channel(states)
        self._files: dict[str, dict[str, StoredFile]] = {}  # by concept, then channel
        self._weights: list[Row] = []
        self._parts: list[Part] = []
        self.report: list[Row] = []
        self.failures: dict[str, TooFewLabels] = {}

    def choose(self, concepts: Sequence[str], within: Filter) -> tuple[Selection, list[Choice | str]]:
        """Each concept's examples, or only its name if it rests on its text. The rest go to `failures`."""
        selection = Selection(self._snapshot.connection_with("labels"), self._profile.limits, concepts, within)
        choices: list[Choice | str] = []
        for concept in concepts:
            try:
                choices.append(selection.choose(concept))
            except TooFewLabels as error:
                if self._text_channel and self._texts.get(concept):
                    choices.append(concept)
                else:
                    self.failures[concept] = error
        return selection, choices

    def fit(self, selection: Selection, choices: Sequence[Choice | str]) -> None:
        labelled = [choice for choice in choices if isinstance(choice, Choice)]
        described = [choice for choice in choices if isinstance(choice, str)]
        with progress_bar("Training", len(labelled) * len(self._states) + len(choices)) as bar:
            for group in selection.groups(labelled):
                self._stage(*self._fit_group(group, bar), selection.within, bar)
            for start in range(0, len(described), _TEXTS_AT_ONCE):
                self._stage(*self._fit_texts(described[start : start + _TEXTS_AT_ONCE]), selection.within, bar)

    def catch_up(self) -> None:
        """Score the shots that were ingested meanwhile. Call it last before `commit`, which holds others up."""
        self._score_late(self._writer.read())

    def commit(self, commit: Commit, dropped: Sequence[str] = ()) -> None:
        self._score_late(commit)
        commit.drop_concepts([*self._files, *dropped])
        commit.add(self._parts)
        for concept, files in self._files.items():
            commit.catalog.set_detectors(concept, files, self._snapshot.catalog.next_label)

    def _fit_group(self, group: Group, bar: Bar) -> tuple[list[Row], Mapping[str, Detectors], list[Row]]:
        """Each concept's summary, the detectors by channel, and the rows of `fusion_weights`."""
        channels = {name: channel_of(state) for name, state in self._states.items()}
        directions = self._directions([each.concept for each in group.training_sets])
        machines = KernelMachines(
            channels, fusion=self._profile.fusion, directions=directions, jobs=self._pool.jobs, advance=bar.update
        )
        vectors = {
            name: read_vectors(self._snapshot, state, channels[name].extractor.width, group.shot_ids)
            for name, state in self._states.items()
        }
        concepts = machines.fit(vectors, group.training_sets, group.sample).concepts_
        weights = [row for concept in concepts.values() for row in concept.weights]
        self.failures |= {name: nothing_to_learn(name, channels) for name, own in concepts.items() if not own.fits}
        learned = [each for each in group.training_sets if concepts[each.concept].fits]
        precision, summaries = cross_validated_ap(learned, concepts, weights_table(weights)), []
        for each in learned:
            name, positive, presumed = each.concept, each.examples.positive, each.examples.presumed
            counts = {"concept": name, "positives": positive.sum(), "negatives": np.sum(~positive & ~presumed)}
            self.report += [
                counts | {"channel": key, "cv_ap": precision.get((name, key))} for key in [*concepts[name].fits, FUSED]
            ]
            summaries.append(self.report[-1] | {"presumed_negatives": presumed.sum(), "prior": concepts[name].prior})
        return summaries, machines.detectors_, weights

    def _fit_texts(self, concepts: list[str]) -> tuple[list[Row], Mapping[str, Detectors], list[Row]]:
        assert self._text_channel
        channel, encoder = self._text_channel
        directions = np.array(list(self._directions(concepts)[channel].values()))
        offsets, never = np.full(len(concepts), encoder.offset), np.zeros(len(concepts), bool)
        rows = [{"concept": name, "channel": channel, "weight": 1, "positives": 0, "negatives": 0} for name in concepts]
        self.report += rows
        return rows, {channel: Detectors.linear(concepts, directions, offsets, never)}, rows

    def _directions(self, concepts: Sequence[str]) -> dict[str, dict[str, np.ndarray]]:
        """Where the channel that reads text places each concept. One without a text goes by its name."""
        texts = {concept: text for concept in concepts if (text := self._texts.get(concept, name_as_text(concept)))}
        if not self._text_channel or not texts:
            return {}
        name, encoder = self._text_channel
        return {name: dict(zip(texts, encoder.directions(list(texts.values())), strict=True))}

    def _stage(
        self, summaries: list[Row], detectors: Mapping[str, Detectors], weights: list[Row], within: Filter, bar: Bar
    ) -> None:
        files = {name: self._writer.stage_file("detectors", ".npz", own.to_bytes()) for name, own in detectors.items()}
        concepts, shared = (
            [row["concept"] for row in summaries],
            {"collection": within.collection, "trained_at": datetime.now(UTC)},
        )
        for concept in concepts:
            self._files[concept] = {name: file for name, file in files.items() if concept in detectors[name].concepts}
        self._weights += weights
        rows = [row | shared | {"text": self._texts.get(row["concept"])} for row in summaries]
        self._parts += self._writer.stage_rows("concepts", [pa.Table.from_pylist(rows, schemas()["concepts"])])
        self._parts += self._writer.stage_rows("fusion_weights", [weights_table(weights)])
        self._score(self._snapshot, concepts, 0)
        bar.update(len(concepts))

    def _score_late(self, snapshot: Snapshot) -> None:
        first, self._next_video = self._next_video, snapshot.catalog.next_video_id
        if first < self._next_video:
            self._score(snapshot, list(self._files), first)

    def _score(self, snapshot: Snapshot, concepts: list[str], first_video: int) -> None:
        paths = {name: {key: self._writer.path(file) for key, file in self._files[name].items()} for name in concepts}
        scores = Scores(paths, self._states, weights_table(self._weights))
        with threadpool_limits(1, "blas"):
            for table, rows in scores.compute(
                snapshot, concepts, f"video_id >= {first_video}", self._pool, lambda _: 0
            ):
                self._parts += self._writer.stage_rows(table, rows)
