"""Choosing the shots that each concept is learned from.

Every choice follows one random but lasting order of the shots, the hash of their ids. So concepts share their
sampled negatives, and one more label reshuffles nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from vidx.concepts.examples import Examples, TrainingSet
from vidx.database import Connection
from vidx.errors import VidxError
from vidx.filters import Filter
from vidx.quoting import literal

ENOUGH_NEGATIVES = 300
_SAMPLE_SHOTS = 1000
# A group shares one square matrix, and its scores for every shot are held at once.
_GROUP_SHOTS, _GROUP_CONCEPTS = 12_000, 32

_SHOT = np.dtype([("key", "u8"), ("take", "u8"), ("video", "u8"), ("blank", "?"), ("label", "i1")])
_COLUMNS = "hash(shot_id) AS key, hash(take_id) AS take, hash(original) AS video, blank"
# Dubs show the same pictures, so cross-validation must hold them out together.
_VIDEOS = "SELECT video_id, collection, min(video_id) OVER (PARTITION BY fingerprint, replaced) AS original FROM videos"
_PRESUMED = -1


class TooFewLabels(VidxError):
    pass


@dataclass(frozen=True)
class Choice:
    concept: str
    examples: np.ndarray  # of _SHOT
    unlabelled: np.ndarray  # keys
    wants_blank: bool


@dataclass(frozen=True)
class Group:
    """Concepts that are learned together, and the shots that their training sets' rows refer to."""

    training_sets: list[TrainingSet]
    shot_ids: pa.Array
    sample: np.ndarray  # rows of a random sample of the collection


class Selection:
    """`labels` names a table of (shot_id, concept, label), and `shots` the table that unlabelled shots come from.

    `limits` is the most positives and negatives that a concept is learned from.
    """

    def __init__(
        self,
        connection: Connection,
        limits: tuple[int, int],
        concepts: Sequence[str],
        within: Filter,
        labels: str = "labels",
        shots: str = "shots",
    ) -> None:
        self._connection, (self._most_positives, self._most_negatives), self.within = connection, limits, within
        inside = f"JOIN ({_VIDEOS} WHERE {within.condition}) USING (video_id)"
        # Resolving labels takes about as long for one concept as for hundreds.
        connection.execute(
            f"""
            CREATE OR REPLACE TABLE labelled AS SELECT concept, collection, {_COLUMNS}, label
            FROM {labels} JOIN stored.shots USING (shot_id) {inside}
            WHERE concept IN ({", ".join(map(literal, concepts)) or "NULL"}) ORDER BY concept
            """
        )
        self._candidates = f"SELECT {_COLUMNS}, {_PRESUMED} AS label FROM {shots} {inside}"
        self._sample = self._shots(f"{self._candidates} ORDER BY key LIMIT {_SAMPLE_SHOTS}")
        self._samples: dict[tuple[str, ...], np.ndarray] = {}  # by the collections that they come from

    def choose(self, concept: str) -> Choice:
        labelled = self._shots(
            "SELECT * EXCLUDE (concept, collection) FROM labelled WHERE concept = ? ORDER BY key", concept
        )
        positives, negatives = labelled[labelled["label"] == 1], labelled[labelled["label"] == 0]
        where = "" if self.within == Filter() else f" in {self.within}"
        if not len(positives):
            raise TooFewLabels(
                f"Too few labels to train {concept!r}: no shot{where} is labelled as showing it. "
                "Add some with `vidx label`; three are a start."
            )
        # A label for a whole video also reaches its black leader, which is no example of anything.
        wants_blank = bool(positives["blank"].mean() > 0.5)
        positives = positives[wants_blank | ~positives["blank"]]
        unlabelled = self._sample[~np.isin(self._sample["key"], labelled["key"])]
        # Blank shots will score 0, and their equal outputs would pass for a cluster of positives or negatives.
        unlabelled = unlabelled[wants_blank | ~unlabelled["blank"]]
        wanted = max(0, min(ENOUGH_NEGATIVES, self._most_negatives) - len(negatives))
        # A collection without labels may be held out for testing, so it is drawn on only if there is nothing else.
        for sample in (self._home_sample(concept) if wanted else self._sample, self._sample):
            presumed = sample[~np.isin(sample["key"], labelled["key"]) & ~np.isin(sample["take"], positives["take"])]
            if len(negatives) + len(presumed := presumed[:wanted]):
                break
        else:
            raise TooFewLabels(
                f"Too few labels to train {concept!r}: every shot{where} shows it or is in a take that does. "
                "Label a shot that does not (label 0), or ingest more footage."
            )
        chosen = [positives[: self._most_positives], negatives[: self._most_negatives], presumed]
        return Choice(concept, np.sort(np.concatenate(chosen), order="key"), unlabelled["key"], wants_blank)

    def groups(self, choices: Sequence[Choice]) -> Iterator[Group]:
        members: list[Choice] = []
        for choice in choices:
            if members and (len(members) == _GROUP_CONCEPTS or len(self._keys([*members, choice])) > _GROUP_SHOTS):
                yield self._group(members)
                members = []
            members.append(choice)
        if members:
            yield self._group(members)

    def _home_sample(self, concept: str) -> np.ndarray:
        """A sample of the collections in which the concept has labels."""
        found = self._connection.execute("SELECT DISTINCT collection FROM labelled WHERE concept = ?", [concept])
        homes = tuple(sorted(name for (name,) in found.fetchall()))
        if homes not in self._samples:
            query = f"{self._candidates} WHERE list_contains(?, collection) ORDER BY key LIMIT {_SAMPLE_SHOTS}"
            self._samples[homes] = self._shots(query, list(homes))
        return self._samples[homes]

    def _keys(self, choices: Sequence[Choice]) -> np.ndarray:
        return np.unique(np.concatenate([self._sample["key"], *(choice.examples["key"] for choice in choices)]))

    def _group(self, choices: Sequence[Choice]) -> Group:
        keys = self._keys(choices)
        self._connection.register("chosen", pa.table({"key": keys}))
        found = self._connection.sql("SELECT shot_id FROM stored.shots JOIN chosen ON key = hash(shot_id) ORDER BY key")
        training_sets = []
        for choice in choices:
            shots, label = choice.examples, choice.examples["label"]
            groupings = [shots["video"], shots["take"], shots["key"]]
            examples = Examples(keys.searchsorted(shots["key"]), label == 1, label == _PRESUMED, groupings)
            training_sets.append(
                TrainingSet(choice.concept, examples, keys.searchsorted(choice.unlabelled), choice.wants_blank)
            )
        sample = keys.searchsorted(self._sample["key"]) if len(self._sample) else np.arange(len(keys))
        return Group(training_sets, found.to_arrow_table()["shot_id"].combine_chunks(), sample)

    def _shots(self, query: str, *parameters: object) -> np.ndarray:
        columns = self._connection.sql(query, params=parameters).to_arrow_table()
        return np.asarray(np.rec.fromarrays([column.to_numpy() for column in columns.columns], dtype=_SHOT))
