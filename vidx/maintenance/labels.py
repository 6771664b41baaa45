"""Taking labels back: a whole import, or those of single shots."""

import functools
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from vidx.errors import UsageError, VidxError
from vidx.labels.frames import Frames
from vidx.labels.locating import Videos
from vidx.store.readers import labelled_concepts
from vidx.store.snapshot import Snapshot
from vidx.store.tables import schemas
from vidx.store.writer import Commit, open_writer
from vidx.text import spellings

log = logging.getLogger(__name__)

_IMPORTS = """
    SELECT
        coalesce(import_id, 0) AS import_id, min(labelled_at) AS imported_at, count(DISTINCT sequence) AS labels,
        list(DISTINCT concept ORDER BY concept) AS concepts,
        coalesce(list(DISTINCT source ORDER BY source) FILTER (source IS NOT NULL), []) AS files
    FROM stored.labels WHERE source IS NOT NULL OR import_id IS NULL
    GROUP BY ALL ORDER BY 1
"""
_SHOTS = "SELECT shot_id, fingerprint, start_s, end_s FROM stored.shots JOIN stored.videos USING (video_id)"
_REACHING = """
    WITH reaching AS (
        SELECT sequence, fingerprint, bool_or(NOT is_removed) AS reaches_others, any_value(width_s) AS given_width_s
        FROM (
            SELECT *, shot_id IN (SELECT shot_id FROM unwanted) AS is_removed
            FROM label_hits('own') JOIN (SELECT shot_id, video_id FROM stored.shots) USING (shot_id)
            JOIN (SELECT video_id, fingerprint FROM stored.videos) USING (video_id)
            WHERE video_id IN (SELECT video_id FROM stored.shots SEMI JOIN unwanted USING (shot_id))
        )
        GROUP BY ALL HAVING bool_or(is_removed)
    )
    FROM own JOIN reaching USING (sequence, fingerprint)
"""

Row = dict[str, Any]


def imports(snapshot: Snapshot) -> pa.Table:
    """The labels of format 1 are import 0. Those given by clicking are in none."""
    return snapshot.table(_IMPORTS)


def undo_import(folder: Path, import_id: int) -> pa.Table:
    _find_import(Snapshot(folder), import_id)
    with open_writer(folder) as writer, writer.changing_models(), writer.commit() as commit:
        undone = _find_import(commit, import_id)
        commit.delete("labels", "coalesce(import_id, 0) = ?", import_id)
        note_removal(commit, undone["concepts"][0].as_py())
    return undone


def unlabel(folder: Path, concept: str, targets: Sequence[str], at_s: float | None) -> pa.Table:
    """Leave shots with no label for a concept. A range that reaches other shots too keeps its other times."""
    if not targets:
        raise UsageError("Name the shots or files to unlabel. `vidx forget --concept` removes a whole concept.")
    _labels_of(Snapshot(folder), concept, targets, at_s)
    with open_writer(folder) as writer, writer.changing_models(), writer.commit() as commit:
        concept, removed = _labels_of(commit, concept, targets, at_s)
        shots, labels = commit.table("FROM unwanted ORDER BY start_s").to_pylist(), commit.table(_REACHING)
        pieces = [piece for label in labels.to_pylist() if label["reaches_others"] for piece in _without(label, shots)]
        commit.connection.register("reaching", labels)
        commit.delete("labels", "(sequence, fingerprint) IN (SELECT (sequence, fingerprint) FROM reaching)")
        commit.append("labels", pa.Table.from_pylist(pieces, schemas()["labels"]))
        note_removal(commit, [concept])
    return removed


def note_removal(commit: Commit, concepts: Iterable[str]) -> None:
    """These concepts have lost labels. A detector that nothing is left to support goes; the others are out of date."""
    query = "SELECT concept FROM stored.labels WHERE label = 1 UNION SELECT concept FROM concepts WHERE text != ''"
    trained, supported = set(concepts) & commit.catalog.detectors.keys(), {row[0] for row in commit.rows(query)}
    commit.catalog.outdate(trained)
    if stale := sorted(trained & supported):
        log.info("The scores of %s still rest on the labels that went. Run `vidx train`.", ", ".join(stale))
    if unsupported := sorted(trained - supported):
        commit.drop_concepts(unsupported)
        log.info("No positive label is left for %s, so its scores are gone too.", ", ".join(unsupported))


def _find_import(snapshot: Snapshot, import_id: int) -> pa.Table:
    found = snapshot.table(f"FROM ({_IMPORTS}) WHERE import_id = ?", import_id)
    if not len(found):
        raise VidxError(f"The index has no import {import_id}. List them with `vidx imports`.")
    return found


def _labels_of(snapshot: Snapshot, concept: str, targets: Sequence[str], at_s: float | None) -> tuple[str, pa.Table]:
    """The concept as it is spelt, and the labels to remove. It leaves the tables `own` and `unwanted`."""
    (concept,) = spellings([concept], labelled_concepts(snapshot.connection), "No shot is labelled {}.")
    connection = snapshot.connection_with("labels")
    videos = functools.cache(lambda: Videos(connection, None))  # it reads every file's row, and shot ids need none
    shots = {each: _shots(snapshot, videos, each, at_s) for each in targets}
    connection.register("unwanted", pa.concat_tables(shots.values()))
    query = "CREATE TEMP TABLE own AS FROM stored.labels SEMI JOIN unwanted USING (fingerprint) WHERE concept = ?"
    connection.execute(query, [concept])
    removed = snapshot.table("FROM resolve_labels('own') SEMI JOIN unwanted USING (shot_id) ORDER BY shot_id")
    labelled = set(removed["shot_id"].to_pylist())
    for target, found in shots.items():
        if labelled.isdisjoint(found["shot_id"].to_pylist()):
            moment = "" if at_s is None else f" at {at_s:g} s"
            raise VidxError(f"{target}{moment} has no label for {concept!r}, so nothing was removed.")
    return concept, removed


def _shots(snapshot: Snapshot, videos: Callable[[], Videos], target: str, at_s: float | None) -> pa.Table:
    if re.fullmatch(r"shot\d+_\d+", target.lower()):
        if at_s is not None:
            raise UsageError(f"A time goes with a file, and {target} is a shot. Leave out one of them.")
        found = snapshot.table(f"{_SHOTS} WHERE shot_id = ?", target.lower())
    else:
        try:
            sequence = videos().sequence_of(target, Path.cwd()) if at_s is None else None
            video = sequence or videos().at(target, Path.cwd())
            at_s = Frames(sequence).middle_s(Path(target).name) if sequence else at_s
        except ValueError as error:
            raise VidxError(f"Nothing was removed: {str(error).strip()}") from None
        at = "$2::DOUBLE IS NULL OR (start_s <= $2 AND ($2 < end_s OR (end_s = duration_s AND $2 = end_s)))"
        found = snapshot.table(f"{_SHOTS} WHERE video_id = $1 AND ({at})", video.video_id, at_s)
    if not len(found):
        raise VidxError(f"The index has no shot {target if at_s is None else f'at {at_s:g} s in {target}'}.")
    return found


def _without(label: Row, shots: Sequence[Row]) -> Iterator[Row]:
    """What is left of a range outside these shots, which are in order. It keeps its rank among the other labels."""
    start_s, kept = label["start_s"], label | {"width_s": label["given_width_s"], "shot_id": None}
    for shot in shots:
        if shot["fingerprint"] == label["fingerprint"] and shot["start_s"] < label["end_s"]:
            if start_s < shot["start_s"]:
                yield kept | {"start_s": start_s, "end_s": shot["start_s"]}
            start_s = max(start_s, shot["end_s"])
    if start_s < label["end_s"]:
        yield kept | {"start_s": start_s}
