"""The two sides of an experiment: the shots that it learns from, and the shots that it is judged on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from vidx.concepts.selection import Group, Selection
from vidx.database import Connection
from vidx.errors import FileError
from vidx.evaluation import log as scoring_log
from vidx.evaluation.evaluate import evaluate
from vidx.evaluation.indexed import judged_master_shots
from vidx.evaluation.matching import some
from vidx.experiments.cache import digest
from vidx.filters import Filter
from vidx.formats.qrels import read_qrels
from vidx.labels import log as labels_log
from vidx.labels.reading import is_labels_file, read_ranked_labels
from vidx.profiles import Profile
from vidx.store.snapshot import Snapshot

log = logging.getLogger(__name__)


class Split:
    """`shots` has the training shots first, in the order that samples take them, and then the test shots."""

    def __init__(
        self, snapshot: Snapshot, train: Path, test: Path, collections: tuple[str | None, str | None], **scoring: Any
    ) -> None:
        self.snapshot, self.train, self.test = snapshot, train, test
        self._collection, self._scoring = collections[1], scoring
        self._said: set[str] = set()
        self._connection = connection = snapshot.connect()
        connection.register("given", read_ranked_labels(connection, train, collections[0]))
        connection.execute("""
            CREATE TABLE train_labels AS FROM resolve_labels('given') ORDER BY ALL;
            CREATE TABLE train_shots AS FROM stored.shots SEMI JOIN train_labels USING (shot_id)
        """)
        if is_labels_file(test):
            with _once(self._said):
                connection.register("given", read_ranked_labels(connection, test, self._collection))
            connection.execute("CREATE TABLE named AS SELECT DISTINCT shot_id FROM resolve_labels('given')")
        else:
            judged_master_shots(connection, read_qrels(test), self._collection)
        if both := connection.execute("SELECT shot_id FROM named SEMI JOIN train_shots USING (shot_id)").fetchall():
            problem = f"judges {len(both)} shots that {train} trains on, such as {min(both)[0]}. Keep the two apart."
            raise FileError(test, problem)
        self.shots = connection.sql("""
            SELECT shot_id, video_id, blank, shot_id IN (SELECT shot_id FROM train_shots) AS trains
            FROM stored.shots WHERE trains OR shot_id IN (SELECT shot_id FROM named)
            ORDER BY trains DESC, blank, row_number() OVER (PARTITION BY video_id ORDER BY hash(shot_id)), hash(shot_id)
        """).to_arrow_table()
        self.training = int(pc.sum(self.shots["trains"]).as_py() or 0)
        labels = connection.execute("FROM train_labels ORDER BY ALL").fetchall()
        self.concepts = sorted({concept for _, concept, label in labels if label})
        if not self.concepts:
            raise FileError(train, "labels no shot as showing a concept. Add positive labels.")
        if unseen := sorted({concept for _, concept, _ in labels}.difference(self.concepts)):
            log.warning("Not training %s: %s has no positive label.", some(unseen, 10), train)
        # A shot id never changes its meaning, so these name all that a model, and then a score, depends on.
        self.training_key = digest(self.shots["shot_id"][: self.training].to_pylist())
        self.key = digest(labels, self.shots["shot_id"].to_pylist())
        self._groups: dict[tuple[int, int], list[Group]] = {}

    def groups(self, profile: Profile) -> list[Group]:
        if (limits := profile.limits) not in self._groups:
            selection = Selection(self._connection, limits, self.concepts, Filter(), "train_labels", "train_shots")
            self._groups[limits] = list(selection.groups([selection.choose(concept) for concept in self.concepts]))
        return self._groups[limits]

    def judge(self, fused: pa.Table, measure: str | None) -> pa.Table:
        """What `vidx eval` would say of an index with these `fused_scores`, for each concept."""

        def index() -> Connection:
            connection = self.snapshot.connect()
            connection.register("cell_scores", fused)
            connection.execute("""
                CREATE OR REPLACE VIEW fused_scores AS FROM cell_scores;
                CREATE OR REPLACE VIEW concepts AS
                    SELECT DISTINCT concept, NULL::VARCHAR AS collection FROM cell_scores;
                CREATE OR REPLACE VIEW labels AS SELECT shot_id, concept, label FROM layout.labels
            """)
            return connection

        measures = [measure] if measure else []
        with _once(self._said):
            rows = evaluate(
                self.test, index=index, collection=self._collection, measures=measures, per_topic=True, **self._scoring
            )
        return rows[:-1]  # without the mean


@contextmanager
def _once(said: set[str]) -> Iterator[None]:
    """Scoring has the same remarks on every cell."""

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    scoring_log.addFilter(is_new)
    labels_log.addFilter(is_new)
    try:
        yield
    finally:
        scoring_log.removeFilter(is_new)
        labels_log.removeFilter(is_new)
