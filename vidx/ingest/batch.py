"""Committing a batch of readings: whole videos, with their features and scores, or nothing."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from vidx.ingest.register import Register, Row
from vidx.ingest.sources import Reading
from vidx.store.catalog import channel_versions
from vidx.store.parts import schemas
from vidx.store.snapshot import Snapshot
from vidx.store.writer import Commit, Writer
from vidx.text import path_text
from vidx.training.describing import describe, describers_of
from vidx.training.vectors import feature_rows
from vidx.workers import Workers

if TYPE_CHECKING:
    from vidx.features.channel import Vectors
    from vidx.training.scoring import Probabilities


@dataclass(frozen=True)
class Outcome:
    path: str
    result: str  # added, partial, known, unchanged, skipped or failed
    video_id: int | None = None
    shots: int = 0  # that were added
    problem: str | None = None


class _ModelsMoved(Exception):
    """Another process changed the channels or the detectors while this batch was being described."""


def commit_batch(writer: Writer, register: Register, readings: Sequence[Reading], workers: Workers) -> list[Outcome]:
    shots = [shot for reading in readings if reading.footage for shot in reading.footage.shots]
    vectors: dict[str, Vectors] = {}
    while True:
        snapshot, probabilities = writer.read(), {}
        new = {key: state for key, state in channel_versions(snapshot.catalog).items() if key not in vectors}
        if shots and new:
            vectors |= describe([shot.jpeg for shot in shots], describers_of(snapshot, new), workers)
        if shots and snapshot.catalog["detectors"]:
            from vidx.training.scoring import score_new

            probabilities = score_new(snapshot, vectors, np.array([shot.blank for shot in shots]), workers)
        try:
            with writer.commit() as commit:
                if _models(commit) != _models(snapshot):
                    raise _ModelsMoved
                return _record(writer, commit, register, readings, vectors, probabilities)
        except _ModelsMoved:
            continue


def _models(snapshot: Snapshot) -> object:
    return set(channel_versions(snapshot.catalog)), snapshot.catalog["detectors"]


def _record(
    writer: Writer,
    commit: Commit,
    register: Register,
    readings: Sequence[Reading],
    vectors: "dict[str, Vectors]",
    probabilities: "Probabilities",
) -> list[Outcome]:
    register.refresh(commit)
    outcomes, rows, kept = [], [], list[int]()
    starts = accumulate((len(reading.footage.shots) if reading.footage else 0 for reading in readings), initial=0)
    for reading, start in zip(readings, starts, strict=False):
        outcomes.append(outcome := _place(commit, register, reading))
        if outcome.shots:
            rows += _shot_rows(reading, register.videos[outcome.video_id or 0])
            kept += range(start, start + outcome.shots)
    register.save(commit)
    if rows:
        shots = pa.Table.from_pylist(rows, schemas()["shots"])
        commit.append("shots", shots)
        commit.append("keyframes", pa.Table.from_pylist(rows, schemas()["keyframes"]))
        for version, state in channel_versions(commit.catalog).items():
            commit.append("features", feature_rows(shots, state, vectors[version][kept]))
        if probabilities:
            from vidx.training.scoring import stage_scores

            chosen = {c: {name: values[kept] for name, values in found.items()} for c, found in probabilities.items()}
            commit.add(stage_scores(writer, shots, chosen, commit.table("FROM fusion_weights")))
    return outcomes


def _place(commit: Commit, register: Register, reading: Reading) -> Outcome:
    source, path = reading.source, path_text(reading.source.path)
    if not reading.has_pictures:
        register.link(source, None)
        return Outcome(path, "skipped", problem=reading.problem)
    if not reading.problem and (video := register.match(source, reading.fingerprint or "")):
        register.link(source, video)
        return Outcome(path, "known", video["video_id"])
    if not reading.problem and not reading.footage:
        reading = replace(reading, problem="its video left the index while it was read", may_pass=True)
    before = register.videos.get((register.file(source.path) or {}).get("video_id", 0))
    if reading.may_pass and before and before["status"] != "failed":
        # Nothing is known of what the file holds now, so what it held stays in the rankings.
        return Outcome(path, "failed", before["video_id"], problem=reading.problem)
    video = register.add_video(commit, reading)
    result = "added" if video["status"] == "ok" else video["status"]
    return Outcome(
        path, result, video["video_id"], len(reading.footage.shots) if reading.footage else 0, video["problem"]
    )


def _shot_rows(reading: Reading, video: Row) -> list[dict[str, Any]]:
    assert reading.footage
    video_id, masters = video["video_id"], reading.source.master_shots
    return [
        asdict(shot)
        | {
            "shot_id": f"shot{video_id}_{number + 1}",
            "master_id": masters[number].master_id if masters else None,
            "video_id": video_id,
            "take_id": f"take{video_id}_{shot.take}",
        }
        for number, shot in enumerate(reading.footage.shots)
    ]
