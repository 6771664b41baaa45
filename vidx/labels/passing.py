"""Giving one video's labels and imported vectors to another that shows the same pictures."""

from typing import Any, NamedTuple

import pyarrow as pa

from vidx.quoting import literal
from vidx.store.imported import spans, with_vectors
from vidx.store.tables import schemas
from vidx.store.writer import Commit

Row = dict[str, Any]

_SLACK_S = 0.001


class Retiming(NamedTuple):
    """Turns a time in one video into the time of the same picture in another."""

    scale: float = 1.0
    shift_s: float = 0.0

    def apply(self, time_s: float) -> float:
        return self.scale * time_s + self.shift_s


def pass_labels(commit: Commit, old: Row, new: Row, change: Retiming, *, keep: bool, first: int = 0) -> int:
    """Pass the labels from sequence number `first` on, and count them. `old` and `new` are rows of `videos`.

    A label of pictures that the new video lacks stays where it is.
    """
    if not commit.count("labels"):
        return 0
    query = """
        FROM stored.labels WHERE fingerprint = $1 AND sequence >= $3
        AND sequence NOT IN (SELECT sequence FROM stored.labels WHERE fingerprint = $2)
    """
    passed = []
    for label in commit.table(query, old["fingerprint"], new["fingerprint"], first).to_pylist():
        if moved := _moved(label, old, new, change):
            passed.append(moved | {"within_s": [*map(change.apply, label["within_s"] or ())]})
    if passed and not keep:
        condition = "fingerprint = ? AND sequence IN (SELECT unnest(?::BIGINT[]))"
        commit.delete("labels", condition, old["fingerprint"], [label["sequence"] for label in passed])
    commit.append("labels", pa.Table.from_pylist(passed, schemas()["labels"]))
    return len(passed)


def pass_vectors(commit: Commit, old: Row, new: Row, change: Retiming) -> None:
    """Copy imported vectors, other than for times at which the new video has its own. The old one may yet return."""
    if not commit.count("imported"):
        return
    rows = commit.table(f"FROM ({spans(commit)}) WHERE fingerprint = ?", old["fingerprint"]).to_pylist()
    if moved := [row for each in rows if (row := _moved(each, old, new, change))]:
        commit.connection.register("moved", pa.Table.from_pylist(moved))
        query = f"""
            FROM moved ANTI JOIN (FROM stored.imported WHERE fingerprint = {literal(new["fingerprint"])}) AS own
            ON own.channel = moved.channel
            AND (own.start_s = moved.start_s OR (own.start_s < moved.end_s AND moved.start_s < own.end_s))
        """
        commit.append("imported", *with_vectors(commit, query))


def _moved(row: Row, old: Row, new: Row, change: Retiming) -> Row | None:
    """The row with the new video's fingerprint and times, or None if that video lacks its pictures."""
    # A row for the whole video, or for its last moment, says nothing of what was recorded later.
    times = min(row["start_s"], max(0, old["duration_s"] - _SLACK_S)), min(row["end_s"], old["duration_s"])
    start_s, end_s = map(change.apply, times)
    if start_s <= new["duration_s"] and (end_s > 0 or start_s >= 0):
        return row | {"fingerprint": new["fingerprint"], "start_s": max(0.0, start_s), "end_s": end_s}
    return None


def pass_to_successors(commit: Commit, first: int) -> None:
    """New labels may name a recording as it was before it grew, as those that were exported then do."""
    query = """
        SELECT old, new, old.fingerprint IN (SELECT fingerprint FROM stored.videos WHERE NOT replaced)
        FROM stored.videos AS old JOIN stored.videos AS new ON new.video_id = old.superseded_by
        WHERE old.fingerprint IN (SELECT fingerprint FROM stored.labels WHERE sequence >= ?)
    """
    while commit.catalog.replaced and sum(
        pass_labels(commit, old, new, Retiming(*old["retiming"]), keep=is_needed, first=first)
        for old, new, is_needed in commit.rows(query, first)
    ):
        pass  # the recording may have grown more than once
