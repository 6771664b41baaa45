"""The teaching loop on an index: mark shots, see the ranking and what to judge next, and train."""

import threading
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyRelation
from scipy.special import expit
from threadpoolctl import ThreadpoolController

from vidx.concepts.detectors import to_probabilities
from vidx.concepts.estimator import FUSED
from vidx.concepts.examples import Examples, TrainingSet
from vidx.concepts.gaussian_process import GaussianProcess, expected_ap
from vidx.concepts.selection import TooFewLabels
from vidx.derive.texts import name_as_text, require_text_channel, text_channel
from vidx.errors import UsageError, VidxError
from vidx.filters import Filter
from vidx.labels.values import concept_name
from vidx.quoting import video_of
from vidx.search.clause import Clause, shot_hits
from vidx.search.query import Query
from vidx.search.ranking import search
from vidx.store.readers import known_concepts
from vidx.store.snapshot import Snapshot
from vidx.store.writer import open_writer
from vidx.teaching import marking
from vidx.teaching.clusters import Clusters, cluster
from vidx.teaching.mixing import kernel_for
from vidx.teaching.similarities import Similarities
from vidx.teaching.suggestions import best_shots, most_informative
from vidx.teaching.working_set import Candidates, is_large, with_shots
from vidx.text import spelling

_LEAST_FOR_AP = 5  # of each kind
_EXAMPLES = 4
_REREAD_AFTER = 10  # times as long as reading took; so a running ingest costs at most a tenth of the time

_LABELS = """
    WITH own AS MATERIALIZED (FROM stored.labels WHERE lower(concept) = lower(?))
    SELECT shot_id, resolved.label FROM resolve_labels('own') AS resolved
    LEFT JOIN (SELECT shot_id, max(sequence) AS latest FROM own GROUP BY 1) USING (shot_id)
    ORDER BY latest DESC NULLS LAST, hash(shot_id)
"""


@dataclass(frozen=True)
class Round:
    """`suggestions` and `ranking` map shot ids to probabilities, in order. Each holds one shot of an occurrence."""

    positives: int
    negatives: int
    estimated_ap: float | None
    suggestions: dict[str, float | None]
    ranking: dict[str, float | None]  # without the shots labelled 0
    collection: str | None  # the only one that the concept learns from, if it was trained so


@dataclass
class _Taught:
    """The concept that was last taught in a large index."""

    asked: object
    candidates: Candidates
    added: set[str]
    shots: Similarities


class Teacher:
    """It keeps the index's features at hand, so use one for many rounds and concepts. Threads can share it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock, self._libraries = threading.Lock(), ThreadpoolController()
        self._shots: Similarities | None = None
        self._contents: tuple[object, object] = None, None
        self._count, self._good_until = 0, 0.0
        self._taught: _Taught | None = None
        self._clusters: WeakKeyDictionary[Similarities, Clusters] = WeakKeyDictionary()
        self._priors: WeakKeyDictionary[Similarities, dict[str, np.ndarray]] = WeakKeyDictionary()

    def labels(self, concept: str) -> dict[str, int]:
        """By shot id, latest first."""
        return _labels(*self._read(concept))

    def mark(self, concept: str, labels: Mapping[str, int]) -> marking.Receipt:
        """Label shots 1 or 0. When this returns they are on disk. `undo` takes the result."""
        return marking.mark(self._folder, self._read(concept)[1], labels)

    def undo(self, concept: str, receipt: marking.Receipt) -> None:
        marking.unmark(self._folder, self._read(concept)[1], receipt)

    def round(self, concept: str, *, suggest: int = 12, top: int = 100, skip: Iterable[str] = ()) -> Round:
        """Rank the shots by the labels so far, and suggest unlabelled ones, other than those to `skip`."""
        snapshot, concept = self._read(concept)
        given, collection = _labels(snapshot, concept), marking.trained_on(snapshot, concept).collection
        with self._lock, self._libraries.limit(limits=1):  # the matrices are small, and idle BLAS threads spin
            text = _text(snapshot, concept)
            if is_large(snapshot):
                shots = self._working_set(snapshot, concept, text, collection, given)
            else:
                shots = self._current(snapshot, given)
            inside = (
                np.ones(len(shots), bool) if collection is None else np.asarray(pc.equal(shots.collections, collection))
            )
            rows, labels = shots.rows(given), np.array(list(given.values()), int)
            rows, labels = rows[inside[rows]], labels[inside[rows]]
            unasked = inside & ~np.isin(np.arange(len(shots)), shots.rows([*given, *skip]))
            positives, negatives = int(labels.sum()), int(np.sum(labels == 0))
            prior = self._prior(snapshot, shots, text) if text else None
            if not positives and prior is None:
                varied = self._varied(shots, unasked, suggest)
                return Round(0, negatives, None, _scored(shots, varied), {}, collection)
            labelled = training_set(concept, shots, rows, labels)
            kernel = kernel_for(shots, labelled)
            fitted = GaussianProcess(prior=prior, typical=shots.is_sampled).fit(kernel, [labelled])
            chances = expit(fitted.predict(kernel)[FUSED][:, 0])
            if positives and not labelled.wants_blank:
                chances[shots.blank] = 0
            suggestions = most_informative(shots, partial(fitted.covariance, kernel), chances, unasked, suggest)
        estimate = (
            expected_ap(chances[inside & shots.is_sampled]) if min(positives, negatives) >= _LEAST_FOR_AP else None
        )
        inside[rows[labels == 0]] = False
        ranking = _scored(shots, best_shots(shots, chances, inside, top), chances)
        return Round(positives, negatives, estimate, _scored(shots, suggestions, chances), ranking, collection)

    def train(self, concept: str) -> None:
        """Make it an ordinary trained concept. If every positive has been taken back, its detectors go too."""
        snapshot, concept = self._read(concept)
        trained = snapshot.rows("SELECT concept, text FROM concepts WHERE lower(concept) = lower(?)", concept)
        query = "FROM stored.labels WHERE lower(concept) = lower(?) AND label = 1 LIMIT 1"
        if any(text for _, text in trained) or snapshot.rows(query, concept):
            from vidx.derive.train import train

            train(self._folder, [concept], marking.trained_on(snapshot, concept), None)
        elif trained:
            with open_writer(self._folder) as writer, writer.changing_models(), writer.commit() as commit:
                commit.drop_concepts([trained[0][0]])
        else:
            raise TooFewLabels(f"No shot is labelled as showing {concept!r}, so it is not trained. Mark one Yes.")

    def reads_text(self) -> bool:
        """Whether the index can be searched by words. If so, a concept's name ranks shots before any label does."""
        return text_channel(Snapshot(self._folder).catalog.channels) is not None

    def clusters(self) -> pa.Table:
        """`cluster, shots, examples, share`: groups of shots that look alike, largest first, with typical shots' ids.

        Those of a large index hold only its sample, and `share` says how much of the index that is.
        """
        with self._lock:
            shots = self._current(snapshot := Snapshot(self._folder))
            found, rows = self._grouped(shots), []
        share = len(shots) / snapshot.count("shots") if is_large(snapshot) else 1.0
        for number in range(found.group.max() + 1):
            members = found.group == number
            examples = _scored(shots, best_shots(shots, found.typical, members, _EXAMPLES))
            rows.append({"cluster": number, "shots": members.sum(), "examples": list(examples), "share": share})
        return pa.Table.from_pylist(rows)

    def cluster(self, number: int, **options: Any) -> DuckDBPyRelation:
        """One group's shots, most typical first, with the columns and options of `Index.search`."""
        snapshot = Snapshot(self._folder)
        with self._lock:
            shots = self._shots if self._shots is not None else self._current(snapshot)  # as `clusters` numbered them
            found = self._grouped(shots)
        if not (members := found.group == number).any():
            raise VidxError(f"There is no cluster {number}. They are numbered from 0 to {found.group.max()}.")
        scores = pa.table({"shot_id": shots.shot_ids, "score": found.typical}).filter(members)
        return search(snapshot, Query.of(_Scored(scores), **options))

    def _read(self, concept: str) -> tuple[Snapshot, str]:
        """The index as it is now, and the concept as it spells it: DuckDB folds case unlike Python."""
        try:
            name = concept_name(concept)
        except ValueError as error:
            raise UsageError(f"Choose another name: {error}") from None
        snapshot = Snapshot(self._folder)
        return snapshot, spelling(name, known_concepts(snapshot.connection)) or name

    def _current(self, snapshot: Snapshot, needed: Collection[str] = ()) -> Similarities:
        catalog = snapshot.catalog
        # New shots can wait. Other features, or the loss of shots, cannot.
        query = "SELECT count(*) FROM shots WHERE video_id < ?"
        contents, shots = (catalog.channels, catalog.next_video_id), self._shots
        if shots is not None and snapshot.rows(query, self._contents[1])[0][0] != self._count:
            shots = None
        if shots is not None and contents != self._contents:
            overdue = catalog.channels != self._contents[0] or time.monotonic() > self._good_until
            shots = None if overdue or (shots.rows(needed) < 0).any() else shots
        if shots is None:
            began, self._shots, self._taught = time.monotonic(), None, None
            shots = self._shots = Similarities(snapshot)
            self._count = snapshot.rows(query, catalog.next_video_id)[0][0]
            self._contents, self._good_until = contents, time.monotonic() + _REREAD_AFTER * (time.monotonic() - began)
        return shots

    def _working_set(
        self, snapshot: Snapshot, concept: str, text: str | None, collection: str | None, given: Mapping[str, int]
    ) -> Similarities:
        sample, asked = self._current(snapshot), (concept, text, collection, snapshot.catalog.detectors.get(concept))
        if self._taught is None or self._taught.asked != asked:
            self._taught = _Taught(asked, Candidates(snapshot, concept, text, collection), set(), sample)
        taught = self._taught
        added = {*given, *taught.candidates.update(snapshot, (shot_id for shot_id in given if given[shot_id]))}
        if added != taught.added:
            taught.added, taught.shots = added, Similarities(snapshot, with_shots(snapshot, sample.table, [*added]))
        return taught.shots

    def _grouped(self, shots: Similarities) -> Clusters:
        if shots not in self._clusters:
            self._clusters[shots] = cluster(shots)
        return self._clusters[shots]

    def _varied(self, shots: Similarities, allowed: np.ndarray, count: int) -> np.ndarray:
        """With nothing to go on: the most typical shot that is left of each group, the least asked-about first."""
        found = self._grouped(shots)
        rows = best_shots(shots, found.typical, allowed & (found.group >= 0), len(shots))
        turn = np.zeros(len(rows))
        for number in range(found.group.max() + 1):
            members = found.group[rows] == number
            turn[members] = np.sum(~allowed & (found.group == number)) + np.arange(members.sum())
        return rows[np.argsort(turn, kind="stable")[:count]]

    def _prior(self, snapshot: Snapshot, shots: Similarities, text: str) -> np.ndarray:
        if text not in self._priors.get(shots, ()):
            name, encoder = require_text_channel(snapshot.catalog.channels)
            vectors, places = shots.vectors(snapshot, snapshot.catalog.channels[name])
            odds = (vectors @ encoder.directions([text])[0])[places] + encoder.offset
            self._priors[shots] = {text: to_probabilities(odds, shots.blank)}
        return self._priors[shots][text]


class _Scored(Clause):
    """Its value is a table of `shot_id, score`."""

    def hits(self, snapshot: Snapshot, within: Filter) -> str:
        snapshot.connection.register("scored", self.value)
        return shot_hits("scored JOIN shots USING (shot_id)", within)


def training_set(concept: str, shots: Similarities, rows: np.ndarray, labels: np.ndarray) -> TrainingSet:
    """As in training, unlabelled shots stand in for negatives, but never from a positive's own take."""
    positives, sample = rows[labels == 1], shots.background
    presumed = sample[~np.isin(sample, rows) & ~np.isin(shots.takes[sample], shots.takes[positives])]
    positive, is_presumed = np.pad(labels == 1, (0, len(presumed))), np.arange(len(rows) + len(presumed)) >= len(rows)
    examples = Examples(np.concatenate([rows, presumed]), positive, is_presumed, [])
    return TrainingSet(concept, examples, presumed, 2 * shots.blank[positives].sum() > len(positives))


def _text(snapshot: Snapshot, concept: str) -> str | None:
    """The words that stand for a concept, if the index can be searched by words."""
    if text_channel(snapshot.catalog.channels) is None:
        return None
    saved = snapshot.rows("SELECT text FROM concepts WHERE lower(concept) = lower(?) AND text != ''", concept)
    return str(saved[0][0]) if saved else name_as_text(concept)


def _labels(snapshot: Snapshot, concept: str) -> dict[str, int]:
    found, replaced = snapshot.connection_with("labels").execute(_LABELS, [concept]), set(snapshot.catalog.replaced)
    return {shot_id: label for shot_id, label in found.fetchall() if video_of(shot_id) not in replaced}


def _scored(shots: Similarities, rows: np.ndarray, values: np.ndarray | None = None) -> dict[str, float | None]:
    scores = [None] * len(rows) if values is None else values[rows].tolist()
    return dict(zip(shots.shot_ids.take(rows).to_pylist(), scores, strict=True))
