"""One pass of ingest over some paths."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from vidx.errors import UsageError
from vidx.ingest.batch import Outcome, commit_batch
from vidx.ingest.reader import Reader
from vidx.ingest.register import Register
from vidx.ingest.sources import Reading, Source
from vidx.ingest.walk import Listing, list_files
from vidx.profiles import DEFAULT, Profile, load_profile, parse_profile
from vidx.store.catalog import read_catalog
from vidx.store.writer import Writer, create_index, open_writer
from vidx.text import path_text
from vidx.training.channels import update_channels
from vidx.workers import Workers

if TYPE_CHECKING:
    from vidx.formats.master_shots import MasterShots

log = logging.getLogger(__name__)

OUTCOMES = pa.schema(
    {"path": pa.string(), "result": pa.string(), "video_id": pa.int32(), "shots": pa.int32(), "problem": pa.string()}
)
# A batch is committed at whichever comes first: little is lost in a crash, and commits stay few.
_BATCH_SHOTS, _BATCH_S = 1000, 10.0
# By then there is enough to learn a vocabulary from, without waiting for the end of a long ingest.
_SHOTS_TO_LEARN = 10_000


@dataclass(frozen=True)
class Request:
    collection: str | None
    master_shots: "MasterShots | None"
    retry: bool


def ingest(
    folder: Path,
    paths: Sequence[Path],
    *,
    profile: str | Path | None,
    collection: str | None,
    master_shots: Path | None,
    relearn: bool,
    retry: bool,
    jobs: int | None,
) -> pa.Table:
    if collection is not None and not collection.strip():
        raise UsageError("A collection needs a name.")
    chosen = None if profile is None else load_profile(profile)
    request = Request(collection, _references(master_shots), retry)
    listing = list_files(paths)
    (create_index if paths else read_catalog)(folder)
    with open_writer(folder) as writer, Workers(jobs) as workers:
        outcomes = list(ingest_listing(writer, workers, listing, _use_profile(writer, chosen), request))
        update_channels(writer, workers, relearn=relearn)
    return pa.Table.from_pylist([asdict(outcome) for outcome in outcomes], OUTCOMES).sort_by("path")


def ingest_listing(
    writer: Writer, workers: Workers, listing: Listing, profile: Profile, request: Request
) -> Iterator[Outcome]:
    register = Register(writer.read(), listing.files)
    if register.stale(listing):
        with writer.commit() as commit:
            register.refresh(commit)
            register.check(register.stale(listing))
            register.save(commit)
    sources = []
    for item in _plan(listing, register, profile, request):
        if isinstance(item, Source):
            sources.append(item)
        else:
            yield _said(item)
    reader, added = Reader(register, workers, writer.stage), 0
    for batch in _batches(reader.read(sources)):
        outcomes = commit_batch(writer, register, batch, workers)
        reader.release(batch)
        yield from map(_said, outcomes)
        added += sum(outcome.shots for outcome in outcomes)
        if added >= _SHOTS_TO_LEARN:
            update_channels(writer, workers)
            added = 0


def _references(folder: Path | None) -> "MasterShots | None":
    if folder is None:
        return None
    from vidx.formats.master_shots import MasterShots

    return MasterShots(folder)


def _use_profile(writer: Writer, chosen: Profile | None) -> Profile:
    """The profile asked for, else the index's own, else the default. The index remembers it."""
    stored = writer.read().catalog["profile"]
    profile = chosen or (parse_profile(stored) if stored else load_profile(DEFAULT))
    if (settings := profile.model_dump(mode="json")) != stored:
        with writer.commit() as commit:
            commit.catalog["profile"] = settings
    return profile


def _plan(listing: Listing, register: Register, profile: Profile, request: Request) -> Iterator[Source | Outcome]:
    """A source for each file that must be read, and the outcome of every other."""
    for path, problem in listing.unreadable.items():
        yield Outcome(path_text(path), "failed", problem=problem)
    for path, stamp in listing.files.items():
        collection, shots = request.collection, None
        if request.master_shots:
            if (reference := request.master_shots.of(path)) is None:
                yield Outcome(path_text(path), "failed", problem="the master shot folder has no reference for it")
                continue
            shots = reference.shots
            collection = collection or (None if register.file(path) else reference.use)
        source = Source(path, stamp, collection, profile.max_shot_s, shots)
        video = register.videos.get((register.file(path) or {}).get("video_id", 0), {})
        if register.is_unchanged(source) and not (request.retry and video.get("status") == "failed"):
            yield Outcome(path_text(path), "unchanged", video.get("video_id"), problem=video.get("problem"))
        else:
            yield source


def _batches(readings: Iterator[Reading | None]) -> Iterator[list[Reading]]:
    batch: list[Reading] = []
    shots, began = 0, time.monotonic()
    for reading in readings:
        if reading:
            batch.append(reading)
            shots += len(reading.footage.shots) if reading.footage else 1
        if batch and (shots >= _BATCH_SHOTS or time.monotonic() - began >= _BATCH_S):
            yield batch
            batch, shots, began = [], 0, time.monotonic()
    if batch:
        yield batch


def _said(outcome: Outcome) -> Outcome:
    if outcome.problem and outcome.result != "unchanged":
        log.warning("%s: %s: %s", outcome.result.capitalize(), outcome.path, outcome.problem)
    return outcome
