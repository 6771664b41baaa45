"""Committing a batch of readings: whole videos, with their features and scores, or nothing."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from vidx.ingest.following import absorb_frames, follow_labels
from vidx.ingest.linking import is_as_stamped, link, match, new_video
from vidx.ingest.matching import Row
from vidx.ingest.register import Register
from vidx.ingest.sources import Reading
from vidx.media.sequences import frames_of, is_sequence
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
    unindexed: str | None = None  # what else a new file holds

    def __str__(self) -> str:
        news = {"added": f"video {self.video_id}, shots: {self.shots}", "known": f"already video {self.video_id}"}
        return f"{self.result.capitalize()}: {self.path}: {self.problem or news.get(self.result, '')}"


def commit_batch(
    writer: Writer, readings: Sequence[Reading], listed: Container[Path], workers: Workers
) -> list[Outcome | None]:
    """Each reading's outcome, or None if it must be decoded after all: its video is gone, or another collection's."""
    distinct = {id(reading.footage): reading.footage for reading in readings if reading.footage}  # copies share one
    starts = dict(zip(distinct, accumulate((len(each.shots) for each in distinct.values()), initial=0), strict=False))
    shots = [shot for footage in distinct.values() for shot in footage.shots]
    vectors: dict[str, Vectors] = {}
    while True:
        snapshot, probabilities = writer.read(), {}
        new = {key: state for key, state in channel_versions(snapshot.catalog).items() if key not in vectors}
        if shots and new:
            vectors |= describe([shot.jpeg for shot in shots], describers_of(snapshot, new), workers)
        if shots and snapshot.catalog["detectors"]:
            from vidx.training.scoring import score_new

            probabilities = score_new(snapshot, vectors, np.array([shot.blank for shot in shots]), workers)
        with writer.commit() as commit:
            # Another process may have changed the channels or the detectors meanwhile.
            if _models(commit) == _models(snapshot):
                identities = [reading.identity for reading in readings if reading.identity]
                paths = [reading.source.path for reading in readings]
                frames = [frame for path in filter(is_sequence, paths) for frame in frames_of(path)]
                register = Register(commit, [*paths, *frames], identities)
                outcomes, rows, kept = list[Outcome | None](), [], list[int]()
                for reading in readings:
                    outcomes.append(outcome := _place(commit, register, reading, listed))
                    if outcome and outcome.shots:
                        rows += _shot_rows(reading, outcome.video_id)
                        kept += range(starts[id(reading.footage)], starts[id(reading.footage)] + outcome.shots)
                register.save(commit)
                if rows:
                    _add_shots(writer, commit, rows, kept, vectors, probabilities)
                return outcomes


def _models(snapshot: Snapshot) -> object:
    return set(channel_versions(snapshot.catalog)), snapshot.catalog["detectors"]


def _add_shots(
    writer: Writer,
    commit: Commit,
    rows: Sequence[Row],
    kept: Sequence[int],
    vectors: "dict[str, Vectors]",
    probabilities: "Probabilities",
) -> None:
    """`kept` has each row's position among the vectors and the probabilities."""
    shots = pa.Table.from_pylist(rows, schemas()["shots"])
    commit.append("shots", shots)
    commit.append("keyframes", pa.Table.from_pylist(rows, schemas()["keyframes"]))
    states = channel_versions(commit.catalog)
    commit.append("features", *(feature_rows(shots, states[version], vectors[version][kept]) for version in states))
    if probabilities:
        from vidx.training.scoring import stage_scores

        chosen = {c: {name: values[kept] for name, values in found.items()} for c, found in probabilities.items()}
        commit.add(stage_scores(writer, shots, chosen, commit.table("FROM fusion_weights")))


def _place(commit: Commit, register: Register, reading: Reading, listed: Container[Path]) -> Outcome | None:
    source, path = reading.source, path_text(reading.source.path)
    before = register.video(source.path)
    if reading.unsettled or (reading.may_pass and before and before["status"] != "failed"):
        # Nothing is known of what the file holds now, so what it held stays in the rankings.
        return Outcome(path, "failed", before["video_id"] if before else None, problem=reading.problem)
    if not reading.has_pictures:
        link(register, reading, None)
        return Outcome(path, "skipped", problem=reading.problem)
    file = register.file(source.path)
    if reading.identity and (video := match(register, source, reading.identity, listed)):
        enters = not register.is_live(video)
        only_hashed = video is before and file and not file["hashed"] and is_as_stamped(file, source)
        outcome = Outcome(path, "unchanged" if only_hashed else "known", video["video_id"])
    elif reading.problem or reading.footage:
        video, enters = new_video(register, commit, reading), bool(reading.footage)
        result = "added" if video["status"] == "ok" else video["status"]
        shots = len(reading.footage.shots) if reading.footage else 0
        unindexed = reading.identity.unindexed if reading.identity else None
        outcome = Outcome(path, result, video["video_id"], shots, video["problem"], unindexed)
    else:
        return None
    link(register, reading, video)
    if enters:
        follow_labels(commit, register, reading, video, before)
        if is_sequence(source.path):
            absorb_frames(commit, register, source.path, video)
    return outcome


def _shot_rows(reading: Reading, video_id: int | None) -> list[Row]:
    assert reading.footage
    masters = reading.source.master_shots
    return [
        vars(shot)
        | {
            "shot_id": f"shot{video_id}_{number + 1}",
            "master_id": masters[number].master_id if masters else None,
            "video_id": video_id,
            "take_id": f"take{video_id}_{shot.take}",
        }
        for number, shot in enumerate(reading.footage.shots)
    ]
