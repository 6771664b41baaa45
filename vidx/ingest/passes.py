"""One pass of ingest over some listed files."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from vidx.derive.channels import update_channels
from vidx.ingest.batch import Outcome, commit_batch
from vidx.ingest.linking import is_unchanged
from vidx.ingest.matching import StoredContent
from vidx.ingest.reader import Reader
from vidx.ingest.register import Register, moved_files
from vidx.ingest.sources import Reading, Source, is_master
from vidx.ingest.summary import report_replaced, report_unindexed
from vidx.ingest.walk import Listing
from vidx.media.stamps import Stamp
from vidx.profiles import profile_of
from vidx.store.snapshot import Snapshot
from vidx.store.writer import Writer
from vidx.text import path_text
from vidx.workers import Workers

if TYPE_CHECKING:
    from vidx.formats.master_shots import MasterShots

log = logging.getLogger(__name__)

# A batch is committed at whichever comes first: little is lost in a crash, and commits stay few.
BATCH_SHOTS, BATCH_S = 1000, 10.0
_SHOTS_A_WORKER = 64  # a batch on a large cluster gives every worker something to describe
# By then there is enough to learn a vocabulary from, without waiting for the end of a long ingest.
_SHOTS_TO_LEARN = 10_000
_PATHS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Request:
    collection: str | None
    master_shots: "MasterShots | None"
    retry: bool
    redivide: bool = False


def note_presence(writer: Writer, listing: Listing) -> None:
    """Record which files under the listed folders have gone, or come back."""
    for paths in _chunks(moved_files(writer.read(), listing)):
        with writer.commit() as commit:
            register = Register(commit, paths)
            register.check(filter(None, map(register.file, paths)))
            register.save(commit)


def ingest_files(
    writer: Writer, workers: Workers, files: Mapping[Path, Stamp], listing: Listing, request: Request
) -> Iterator[Outcome]:
    """`files` are some or all of the listing's. Each outcome comes once it is committed."""
    snapshot, sources = writer.read(), []
    for item in _plan(snapshot, files, request):
        if isinstance(item, Source):
            sources.append(item)
        else:
            yield said(item)
    stored, added = StoredContent(snapshot) if sources else None, 0
    replaced, incomplete = snapshot.catalog.replaced, []
    channels = profile_of(snapshot.catalog).channels.values()
    will_learn = not snapshot.catalog.channels and any(channel.extractor.sample_keyframes for channel in channels)
    del snapshot  # or its files would stay on the disk for the whole ingest
    while sources:
        reader, again = Reader(stored, workers, writer.stage), list[Source]()
        readings = reader.read(sources)
        for batch in _batches(_preparing_to_learn(readings) if will_learn else readings, workers):
            outcomes = commit_batch(writer, batch, listing.files, workers)
            reader.release(batch)
            for reading, outcome in zip(batch, outcomes, strict=True):
                if outcome:
                    added += outcome.shots
                    incomplete += [outcome] if outcome.unindexed else []
                    yield said(outcome)
                else:
                    again.append(reading.source)
            if added >= _SHOTS_TO_LEARN:
                update_channels(writer, workers)
                added = 0
        sources, stored = again, None
    report_unindexed(incomplete)
    report_replaced(writer.read(), replaced)


def said(outcome: Outcome) -> Outcome:
    if outcome.problem and outcome.result != "unchanged":
        log.warning("%s", outcome)
    return outcome


def _plan(snapshot: Snapshot, files: Mapping[Path, Stamp], request: Request) -> Iterator[Source | Outcome]:
    """A source for each file that must be read, and the outcome of every other."""
    profile, kept = profile_of(snapshot.catalog), 0
    for paths in _chunks(list(files)):
        register = Register(snapshot, paths)
        for path in paths:
            collection, shots = request.collection, None
            if request.master_shots:
                if (reference := request.master_shots.of(path)) is None:
                    yield Outcome(path_text(path), "failed", problem="the master shot folder has no reference for it.")
                    continue
                shots = reference.shots
                collection = collection or (None if register.file(path) else reference.use)
            file, video = register.file(path), register.video(path) or {}
            kept += request.redivide and shots is None and is_master(video.get("segmentation") or "")
            is_old = file and file["size"] and video.get("fingerprint") and not video["content"]
            earlier = (video["fingerprint"], file["size"]) if file and is_old else None
            source = Source(
                path,
                files[path],
                collection,
                profile.max_shot_s,
                shots,
                profile.split_master_shots,
                request.redivide,
                earlier,
            )
            if is_unchanged(register, source) and not (request.retry and video.get("problem")):
                yield Outcome(path_text(path), "unchanged", video.get("video_id"), problem=video.get("problem"))
            else:
                yield source
    if kept:
        log.warning("Videos that keep their master shots as they are: %d. Add --master-shots to divide them.", kept)


def _preparing_to_learn(readings: Iterator[Reading | None]) -> Iterator[Reading | None]:
    """Start numba while the workers are busy with the first files. Later, they would all be waiting for it."""
    yield from islice(readings, 1)
    from vidx.features.warming import warm_up

    warm_up()
    yield from readings


def _batches(readings: Iterator[Reading | None], workers: Workers) -> Iterator[list[Reading]]:
    batch: list[Reading] = []
    shots, began = 0, time.monotonic()
    for reading in readings:
        if reading:
            batch.append(reading)
            shots += len(reading.footage.shots) if reading.footage else 1
        if batch and (shots >= max(BATCH_SHOTS, _SHOTS_A_WORKER * workers.jobs) or time.monotonic() - began >= BATCH_S):
            yield batch
            batch, shots, began = [], 0, time.monotonic()
    if batch:
        yield batch


def _chunks(paths: Sequence[Path]) -> Iterator[Sequence[Path]]:
    return (paths[start : start + _PATHS_AT_ONCE] for start in range(0, len(paths), _PATHS_AT_ONCE))
