"""Committing a batch of readings: whole videos, with their features and scores, or nothing."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from vidx.derive.measures import measures_row
from vidx.derive.updating import derive_imported, derive_new, is_derived_for
from vidx.ingest.following import absorb_frames, claim_waiting_labels, follow_labels, narrow_labels, share_labels
from vidx.ingest.linking import is_as_stamped, link, match, new_video
from vidx.ingest.matching import Row
from vidx.ingest.register import Register
from vidx.ingest.sources import Reading
from vidx.media.sequences import frames_of, is_sequence
from vidx.store.scratch import Scratch
from vidx.store.tables import schemas
from vidx.store.writer import Commit, Writer
from vidx.text import path_text
from vidx.workers import Workers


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
    distinct = {id(reading.footage): reading for reading in readings if reading.footage}  # copies share one
    numbers = {key: number for number, key in enumerate(distinct)}
    rows = [row for key, reading in distinct.items() for row in _shot_rows(reading, numbers[key])]
    scratch = Scratch(writer.read())
    for table in ("shots", "keyframes", "shot_measures") if rows else ():
        scratch.append(table, [pa.Table.from_pylist(rows, schemas()[table])])
    while True:
        derive_new(scratch, writer.read(), workers)
        with writer.commit() as commit:
            if is_derived_for(scratch, commit):  # another process may have changed the models meanwhile
                paths = [reading.source.path for reading in readings]
                frames = [frame for path in filter(is_sequence, paths) for frame in frames_of(path)]
                identities = [reading.identity for reading in readings if reading.identity]
                register = Register(commit, [*paths, *frames], identities)
                outcomes = [_place(commit, register, reading, listed) for reading in readings]
                register.save(commit)
                placed = [(r, o) for r, o in zip(readings, outcomes, strict=True) if o and o.video_id]
                scratch.copy_to(commit, [(numbers[id(r.footage)], o.video_id) for r, o in placed if o.shots])
                narrow_labels(commit, [(r, register.videos[o.video_id or 0]) for r, o in placed if o.shots])
                claim_waiting_labels(
                    commit, [(r.identity, register.videos[o.video_id or 0]) for r, o in placed if r.identity]
                )
                were_passed = "imported" in commit.changed_tables
                pictures = {
                    register.videos[o.video_id or 0]["fingerprint"] for _, o in placed if o.shots or were_passed
                }
                own = [number for number, video in register.videos.items() if video["fingerprint"] in pictures]
                derive_imported(writer, commit, own, workers)
                return outcomes


def _place(commit: Commit, register: Register, reading: Reading, listed: Container[Path]) -> Outcome | None:
    source, path = reading.source, path_text(reading.source.path)
    before = register.video(source.path)
    if reading.unsettled or (reading.is_transient and before and before["status"] != "failed"):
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
    if reading.identity:
        share_labels(commit, register, reading.identity, video)
    if enters:
        follow_labels(commit, register, reading, video, before)
        if is_sequence(source.path):
            absorb_frames(commit, register, source.path, video)
    return outcome


def _shot_rows(reading: Reading, video_id: int) -> list[Row]:
    assert reading.footage
    masters = reading.source.master_shots
    return [
        vars(shot)
        | measures_row(shot.measures)
        | {
            "shot_id": f"shot{video_id}_{number + 1}",
            "master_id": masters[shot.take - 1].master_id if masters else None,
            "video_id": video_id,
            "take_id": f"take{video_id}_{shot.take}",
        }
        for number, shot in enumerate(reading.footage.shots)
    ]
