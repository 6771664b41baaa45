"""The shots that teaching looks at in an index that is too large to compare them all with every label.

They are a lasting random sample, the labelled shots, and those that searches find near the concept. Training then
scores the whole index.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import pyarrow as pa

from vidx.quoting import videos_of
from vidx.search.example import NothingToMatch
from vidx.search.query import Query
from vidx.search.ranking import search
from vidx.store.snapshot import Snapshot

MOST_SHOTS = 100_000  # that are all looked at
SAMPLED_SHOTS = 10_000
_FOUND_A_SEARCH, _FOUND_KEPT = 1000, 6000
_EXAMPLES_A_SEARCH = 4

_SHOTS = """
    SELECT shot_id, hash(shot_id) AS key, take_id, blank, collection, video_id, start_frame, {is_sampled} AS is_sampled
    FROM ({shots}) JOIN videos USING (video_id) ORDER BY video_id, start_frame, shot_id
"""


def is_large(snapshot: Snapshot) -> bool:
    return snapshot.count("shots") > MOST_SHOTS


def sampled_shots(snapshot: Snapshot) -> pa.Table:
    """All shots, or the sample of a large index."""
    share = SAMPLED_SHOTS / snapshot.count("shots") if is_large(snapshot) else 1
    shots = "FROM shots" + (f" WHERE hash(shot_id) < {int(share * 2**64)}" if share < 1 else "")
    return snapshot.table(_SHOTS.format(shots=shots, is_sampled="true"))


def with_shots(snapshot: Snapshot, sample: pa.Table, shot_ids: Sequence[str]) -> pa.Table:
    """A table of `sampled_shots`, with these shots too."""
    connection = snapshot.connection.register("sample", sample)
    connection.register("added", pa.table({"shot_id": pa.array(shot_ids, pa.string())}))
    connection.register("near", pa.table({"video_id": pa.array(videos_of(shot_ids), pa.int32())}))
    shots = (
        "FROM shots SEMI JOIN near USING (video_id) SEMI JOIN added USING (shot_id) ANTI JOIN sample USING (shot_id)"
    )
    added = _SHOTS.format(shots=shots, is_sampled="false")
    return snapshot.table(f"FROM sample UNION ALL ({added}) ORDER BY video_id, start_frame, shot_id")


class Candidates:
    """What has been found for one concept: by its words, by its trained scores, and near its positives."""

    def __init__(self, snapshot: Snapshot, concept: str, text: str | None, collection: str | None) -> None:
        self._collection, self._tried, self._near = collection, set[str](), list[str]()
        self._first = self._search(snapshot, text=text) if text else []
        if concept in snapshot.catalog.detectors:
            self._first += self._search(snapshot, concept=concept)

    def update(self, snapshot: Snapshot, positives: Iterable[str]) -> list[str]:
        """All of them, after one search near the latest positives that no search has used yet."""
        examples = [shot_id for shot_id in positives if shot_id not in self._tried]
        # Without an embedding, each example costs a pass over the index.
        is_quick = any(state.settings["kind"] == "embedding" for state in snapshot.catalog.channels.values())
        if examples := examples[: _EXAMPLES_A_SEARCH if is_quick else 1]:
            self._tried.update(examples)
            with suppress(NothingToMatch):
                self._near = [*dict.fromkeys([*self._search(snapshot, like=examples), *self._near])][:_FOUND_KEPT]
        return [*self._first, *self._near]

    def _search(self, snapshot: Snapshot, **clause: object) -> list[str]:
        query = Query.of(top=_FOUND_A_SEARCH, collection=self._collection, all_shots=True, **clause)
        return [row[1] for row in search(snapshot, query).fetchall()]
