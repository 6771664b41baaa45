"""The teaching loop on an index: mark shots, see the ranking and what to judge next, and train."""

import threading
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyRelation
from threadpoolctl import ThreadpoolController

from vidx.errors import UsageError, VidxError
from vidx.labels.reading import known_concepts
from vidx.labels.values import concept_name
from vidx.search.ranking import rank
from vidx.search.words import text_scores
from vidx.store.snapshot import MACROS, Snapshot
from vidx.store.writer import open_writer
from vidx.teaching import learner, marking
from vidx.teaching.clusters import Clusters, cluster
from vidx.teaching.space import Space
from vidx.text import spelling
from vidx.training.scoring import drop_concepts
from vidx.training.selection import TooFewLabels
from vidx.training.texts import name_as_text, text_channel

if TYPE_CHECKING:
    from vidx.api import Index

_LEAST_FOR_AP = 5  # of each kind
_EXAMPLES = 4
_REREAD_AFTER = 10  # times as long as reading took; so a running ingest costs at most a tenth of the time

_LABELS = """
    WITH own AS MATERIALIZED (FROM stored.labels WHERE lower(concept) = lower(?))
    SELECT shot_id, resolved.label FROM resolve_labels('own') AS resolved
    LEFT JOIN (SELECT shot_id, max(sequence) AS latest FROM own GROUP BY 1) USING (shot_id)
    WHERE shot_id IN (SELECT shot_id FROM shots) ORDER BY latest DESC NULLS LAST, hash(shot_id)
"""


@dataclass(frozen=True)
class Round:
    """`suggestions` and `ranking` map shot ids to probabilities, in order. Each holds at most one shot of a take."""

    positives: int
    negatives: int
    estimated_ap: float | None
    suggestions: dict[str, float | None]
    ranking: dict[str, float | None]  # without the shots labelled 0
    collection: str | None  # the only one that the concept learns from, if it was trained so


class Teacher:
    """It keeps the index's features at hand, so use one for many rounds and concepts. Threads can share it."""

    def __init__(self, index: "Index") -> None:
        self._index, self._folder = index, Path(index.folder)
        self._lock, self._libraries = threading.Lock(), ThreadpoolController()
        self._space: Space | None = None
        self._contents: tuple[object, object] = None, None
        self._good_until = 0.0
        self._clusters: Clusters | None = None
        self._priors: dict[str, np.ndarray] = {}

    def labels(self, concept: str) -> dict[str, int]:
        """By shot id, latest first."""
        return _labels(*self._read(concept))

    def mark(self, concept: str, labels: Mapping[str, int]) -> marking.Receipt:
        """Label shots 1 or 0. When this returns they are on disk. `undo` takes the result."""
        return marking.mark(self._folder, self._read(concept)[1], labels)

    def undo(self, concept: str, receipt: marking.Receipt) -> None:
        marking.unmark(self._folder, self._read(concept)[1], receipt)

    def round(self, concept: str, *, suggest: int = 12, top: int = 100, skip: Iterable[str] = ()) -> Round:
        """Rank every shot by the labels so far, and suggest unlabelled ones, other than those to `skip`."""
        snapshot, concept = self._read(concept)
        given, collection = _labels(snapshot, concept), marking.trained_collection(snapshot, concept)
        with self._lock, self._libraries.limit(limits=1):  # the matrices are small, and idle BLAS threads spin
            space = self._current(snapshot, given)
            inside = (
                np.ones(len(space), bool) if collection is None else np.asarray(pc.equal(space.collections, collection))
            )
            rows, labels = space.rows(given), np.array(list(given.values()), int)
            rows, labels = rows[inside[rows]], labels[inside[rows]]
            unasked = inside & ~np.isin(np.arange(len(space)), space.rows([*given, *skip]))
            positives, negatives = int(labels.sum()), int(np.sum(labels == 0))
            prior = self._prior(snapshot, space, concept)
            if not positives and prior is None:
                varied = self._varied(space, unasked, suggest)
                return Round(0, negatives, None, _scored(space, varied), {}, collection)
            belief = learner.learn(space, rows, labels, prior)
            suggestions = learner.most_informative(space, belief, unasked, suggest)
        chances = belief.probabilities
        estimate = learner.expected_ap(chances[inside]) if min(positives, negatives) >= _LEAST_FOR_AP else None
        inside[rows[labels == 0]] = False
        ranking = _scored(space, learner.best_of_takes(space, chances, inside, top), chances)
        return Round(positives, negatives, estimate, _scored(space, suggestions, chances), ranking, collection)

    def train(self, concept: str) -> None:
        """Make it an ordinary trained concept. If every positive has been taken back, its detectors go too."""
        snapshot, concept = self._read(concept)
        trained = snapshot.rows("SELECT concept, text FROM concepts WHERE lower(concept) = lower(?)", concept)
        query = "FROM stored.labels WHERE lower(concept) = lower(?) AND label = 1 LIMIT 1"
        if any(text for _, text in trained) or snapshot.rows(query, concept):
            self._index.train(concept, collection=marking.trained_collection(snapshot, concept))
        elif trained:
            with open_writer(self._folder) as writer, writer.changing_models(), writer.commit() as commit:
                drop_concepts(commit, [trained[0][0]])
        else:
            raise TooFewLabels(f"No shot is labelled as showing {concept!r}, so it is not trained. Mark one Yes.")

    def reads_text(self) -> bool:
        """Whether the index can be searched by words. If so, a concept's name ranks shots before any label does."""
        return text_channel(Snapshot(self._folder).catalog["channels"]) is not None

    def clusters(self) -> pa.Table:
        """`cluster, shots, examples`: groups of shots that look alike, largest first, with typical shots' ids."""
        with self._lock:
            space = self._current(Snapshot(self._folder))
            found, rows = self._grouped(space), []
        for number in range(found.group.max() + 1):
            members = found.group == number
            examples = _scored(space, learner.best_of_takes(space, found.typical, members, _EXAMPLES))
            rows.append({"cluster": number, "shots": members.sum(), "examples": list(examples)})
        return pa.Table.from_pylist(rows)

    def cluster(
        self, number: int, *, top: int = 20, collection: str | None = None, all_shots: bool = False
    ) -> DuckDBPyRelation:
        """One group's shots, most typical first, with the columns and options of `Index.search`."""
        snapshot = Snapshot(self._folder)
        snapshot.check_collection(collection)
        with self._lock:
            space = self._space if self._space is not None else self._current(snapshot)  # as `clusters` numbered them
            found = self._grouped(space)
        if not (members := found.group == number).any():
            raise VidxError(f"There is no cluster {number}. They are numbered from 0 to {found.group.max()}.")
        connection = snapshot.connection_with(*MACROS)
        connection.register("members", pa.table({"shot_id": space.shot_ids, "score": found.typical}).filter(members))
        return rank(connection, "FROM members", top=top, collection=collection, all_shots=all_shots)

    def _read(self, concept: str) -> tuple[Snapshot, str]:
        """The index as it is now, and the concept as it spells it: DuckDB folds case unlike Python."""
        try:
            name = concept_name(concept)
        except ValueError as error:
            raise UsageError(f"Choose another name: {error}") from None
        snapshot = Snapshot(self._folder)
        return snapshot, spelling(name, known_concepts(snapshot.connection)) or name

    def _current(self, snapshot: Snapshot, needed: Collection[str] = ()) -> Space:
        catalog = snapshot.catalog
        # New shots can wait. Other features, or the loss of shots, cannot.
        query = "SELECT count(*) FROM shots WHERE video_id < ?"
        contents, space = (catalog["channels"], catalog["next_video_id"]), self._space
        if space is not None and snapshot.rows(query, self._contents[1]) != [(len(space),)]:
            space = None
        if space is not None and contents != self._contents:
            overdue = catalog["channels"] != self._contents[0] or time.monotonic() > self._good_until
            space = None if overdue or (space.rows(needed) < 0).any() else space
        if space is None:
            began, self._space, self._clusters, self._priors = time.monotonic(), None, None, {}
            space = self._space = Space(snapshot)
            self._contents, self._good_until = contents, time.monotonic() + _REREAD_AFTER * (time.monotonic() - began)
        return space

    def _grouped(self, space: Space) -> Clusters:
        self._clusters = self._clusters or cluster(space)
        return self._clusters

    def _varied(self, space: Space, allowed: np.ndarray, count: int) -> np.ndarray:
        """With nothing to go on: the most typical shot that is left of each group, the least asked-about first."""
        found = self._grouped(space)
        rows = learner.best_of_takes(space, found.typical, allowed & (found.group >= 0), len(space))
        turn = np.zeros(len(rows))
        for number in range(found.group.max() + 1):
            members = found.group[rows] == number
            turn[members] = np.sum(~allowed & (found.group == number)) + np.arange(members.sum())
        return rows[np.argsort(turn, kind="stable")[:count]]

    def _prior(self, snapshot: Snapshot, space: Space, concept: str) -> np.ndarray | None:
        if text_channel(snapshot.catalog["channels"]) is None:
            return None
        saved = snapshot.rows("SELECT text FROM concepts WHERE lower(concept) = lower(?) AND text != ''", concept)
        text = saved[0][0] if saved else name_as_text(concept)
        if text not in self._priors:
            scores = snapshot.connection_with("fusion").sql(text_scores(snapshot, text)).to_arrow_table()
            found = scores["score"].take(pc.index_in(space.shot_ids, scores["shot_id"].combine_chunks()))
            self._priors = {text: found.fill_null(0).to_numpy().astype(np.float32)}
        return self._priors[text]


def _labels(snapshot: Snapshot, concept: str) -> dict[str, int]:
    return dict(snapshot.connection_with("labels").execute(_LABELS, [concept]).fetchall())


def _scored(space: Space, rows: np.ndarray, values: np.ndarray | None = None) -> dict[str, float | None]:
    scores = [None] * len(rows) if values is None else values[rows].tolist()
    return dict(zip(space.shot_ids.take(rows).to_pylist(), scores, strict=True))
