"""Labels given one click at a time.

A mark never alters an earlier label: it outranks it, by being later and as narrow as any. So taking the mark away
leaves exactly what was there before, be that another answer, a time range from a file, or nothing.
"""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from vidx.errors import UsageError, VidxError
from vidx.filters import Filter
from vidx.labels.importing import append_labels
from vidx.quoting import among_videos, videos_of
from vidx.store.snapshot import Snapshot
from vidx.store.tables import schemas
from vidx.store.writer import open_writer

Receipt = tuple[int, int]  # the labels' sequence numbers, without the end

_SHOTS = """
    SELECT shot_id, fingerprint, start_s, end_s, collection
    FROM (FROM shots WHERE {videos}) JOIN videos USING (video_id) WHERE shot_id IN (SELECT unnest(?::VARCHAR[]))
"""


def mark(folder: Path, concept: str, labels: Mapping[str, int]) -> Receipt:
    if not labels or set(labels.values()) - {0, 1}:
        raise UsageError("Give each shot the label 1 or 0.")
    with open_writer(folder) as writer, writer.commit() as commit:
        query = _SHOTS.format(videos=among_videos(videos_of(labels)))
        shots = {row["shot_id"]: row for row in commit.table(query, list(labels)).to_pylist()}
        if unknown := labels.keys() - shots.keys():
            raise VidxError(f"The index has no shot {min(unknown)!r}. Nothing was labelled.")
        collection = trained_on(commit, concept).collection
        if outside := [key for key, shot in shots.items() if collection not in (None, shot["collection"])]:
            raise VidxError(
                f"{concept!r} learns from collection {collection!r} only, and {outside[0]} is outside it. "
                "To learn from every collection, run `vidx train` on the concept without --collection."
            )
        first = commit.catalog.next_label
        rows = [shots[shot_id] | {"concept": concept, "label": int(label)} for shot_id, label in labels.items()]
        append_labels(commit, pa.Table.from_pylist(rows, schemas()["labels"]))
    return first, first + len(rows)


def unmark(folder: Path, concept: str, receipt: Receipt) -> None:
    """Doing it again changes nothing, as sequence numbers are never reused."""
    condition = "lower(concept) = lower(?) AND shot_id IS NOT NULL AND sequence >= ? AND sequence < ?"
    with open_writer(folder) as writer, writer.commit() as commit:
        commit.delete("labels", condition, concept, *receipt)
        if commit.changed_tables and commit.catalog.has_seen(concept, receipt[0]):
            commit.catalog.outdate([concept])


def trained_on(snapshot: Snapshot, concept: str) -> Filter:
    """A concept that was trained on one collection stays so: the others may be held out for testing."""
    found = snapshot.rows("SELECT collection FROM concepts WHERE lower(concept) = lower(?)", concept)
    return Filter(found[0][0] if found else None)
