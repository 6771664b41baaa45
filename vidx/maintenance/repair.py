"""Deriving again what damage took. Each step finds its own work, so an interrupted repair goes on at the next check."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from vidx.derive.channels import rebuild_channels, retrain
from vidx.derive.features import Features
from vidx.derive.measures import Measures
from vidx.derive.updating import fill_gaps
from vidx.features.imported import new_revision
from vidx.maintenance.faults import Fault, broken_videos, unsummarised_concepts
from vidx.maintenance.keyframes import keyframes_again
from vidx.media.stamps import exists
from vidx.profiles import with_imported
from vidx.store.catalog import Part
from vidx.store.snapshot import Snapshot
from vidx.store.tables import made_by, schemas
from vidx.store.writer import Commit, Writer
from vidx.workers import Workers

SET_ASIDE = "damaged"  # the folder that keeps what was discarded
_ORIGINAL = set(made_by("ingest", "user")) - {"files"}
_DISCARDED = f"Moved to {SET_ASIDE}/. Ingest your folders again for the videos that went with it; their labels stay."
_LABELS_DISCARDED = f"Moved to {SET_ASIDE}/. The labels in it are lost: import them again."
_VECTORS_DISCARDED = f"Moved to {SET_ASIDE}/. The vectors in it are lost: import them again."
_UNPLUGGED = "Connect the drive with its videos and check again, restore it from a backup, or use --discard."
_WAITS = "It can be rebuilt once the other damage is dealt with."


def repair(writer: Writer, faults: Sequence[Fault], *, discard: bool, jobs: int | None) -> dict[str, str]:
    """Returns a note for each subject that needs one. The caller keeps others from changing models."""
    subjects = {fault.file.name: fault.subject for fault in faults if fault.file}
    parts = [part for part in writer.read().catalog.parts if part.name in subjects]
    originals = [part for part in parts if part.table in _ORIGINAL]
    notes: dict[str, str] = {}
    with Workers(jobs) as workers:
        if originals and all(part.table == "keyframes" for part in originals) and not _holds(parts, "files"):
            originals = [] if _restore_keyframes(writer, originals, workers) else originals
        blocking = any(part.table != "labels" for part in originals)
        if blocking and not discard:
            notes = {subjects[part.name]: _UNPLUGGED for part in originals if part.table == "keyframes"}
            return notes | {subjects[part.name]: _WAITS for part in parts if part not in originals}
        with writer.commit() as commit:
            commit.swap([part for part in parts if part.table not in _ORIGINAL], [])
            if discard:
                _set_aside(commit, originals)
                commit.drop_videos(broken_videos(commit))
            _record_files(commit)
        for part in originals if discard else ():
            own = {"labels": _LABELS_DISCARDED, "imported": _VECTORS_DISCARDED}
            notes[subjects[part.name]] = own.get(part.table, _DISCARDED)
        if discard or not originals:
            untrained = _restore_models(writer, set(subjects), workers)
            advice = f"Run `vidx train` for: {', '.join(untrained)}."
            notes |= {subjects[part.name]: advice for part in parts if untrained and part.table == "concepts"}
        else:  # training needs the labels
            notes |= {subject: _WAITS for name, subject in subjects.items() if name not in {p.name for p in parts}}
        fill_gaps(writer, workers, thorough=True)
    return notes


def _holds(parts: Sequence[Part], table: str) -> bool:
    return any(part.table == table for part in parts)


def _restore_keyframes(writer: Writer, damaged: Sequence[Part], workers: Workers) -> bool:
    snapshot = writer.read()
    sound = replace(snapshot.catalog, parts=[part for part in snapshot.catalog.parts if part not in damaged])
    rows = keyframes_again(Snapshot(writer.folder, sound), workers)
    parts = writer.stage_rows("keyframes", rows)
    if whole := sum(part.rows for part in parts) == sum(part.rows for part in damaged):
        with writer.commit() as commit:
            commit.swap(damaged, parts)
    return whole


def _set_aside(commit: Commit, parts: Sequence[Part]) -> None:
    for part in parts:
        (commit.folder / SET_ASIDE).mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            shutil.copyfile(commit.path(part), commit.folder / SET_ASIDE / part.name)
    commit.swap(parts, [])
    keys = {part.key for part in parts if part.table == "imported"}  # None for a file that channels share
    renewed = {
        name: given | {"revision": new_revision()}
        for name, given in commit.catalog.imported().items()
        if keys & {name, None}
    }
    commit.catalog.profile = commit.catalog.profile and with_imported(commit.catalog.profile, renewed)


def _record_files(commit: Commit) -> None:
    """Each video knows one of its files. With no size or time on record, the next ingest hashes it again."""
    rows = [
        {"path": path, "path_bytes": os.fsencode(path), "video_id": video_id}
        | {"state": "replaced" if replaced else "present" if exists(Path(path)) else "missing"}
        for path, video_id, replaced in commit.rows(
            "SELECT path, video_id, replaced FROM videos ANTI JOIN files USING (video_id)"
        )
    ]
    commit.append("files", pa.Table.from_pylist(rows, schemas()["files"]))


def _restore_models(writer: Writer, damaged: set[str], workers: Workers) -> list[str]:
    """Features, vocabularies and detectors. Returns the concepts that must be trained by hand."""
    with writer.commit() as commit:
        # Without its summary, the collection that a concept was trained on is unknown; a guess might use test labels.
        summarised = {concept for (concept,) in commit.rows("SELECT concept FROM concepts")}
        unknown = [concept for concept in commit.catalog.detectors if concept not in summarised]
        commit.drop_concepts(unknown)
    fill_gaps(writer, workers, [Measures], thorough=True)
    states = (catalog := writer.read().catalog).channel_versions().values()
    is_outdated = any(state.is_outdated or (state.model and state.model.name in damaged) for state in states)
    if is_outdated or catalog.unbuilt_imports():
        rebuild_channels(writer, workers, lost_models=damaged)
    fill_gaps(writer, workers, [Features], thorough=True)
    snapshot = writer.read()
    detectors = snapshot.catalog.detectors
    lost = {concept for concept, files in detectors.items() if any(file.name in damaged for file in files.values())}
    if lost := lost | set(unsummarised_concepts(snapshot)):
        retrain(writer, snapshot.catalog.channels, workers, lost)
    return unknown
