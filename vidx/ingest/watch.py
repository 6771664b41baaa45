"""Ingest as a service. It polls, because network mounts send no word of changes made from other machines."""

import logging
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Event

from vidx.derive.channels import update_channels
from vidx.derive.updating import fill_gaps
from vidx.ingest.batch import Outcome
from vidx.ingest.grouping import group_files
from vidx.ingest.left_out import LeftOut
from vidx.ingest.passes import Request, ingest_files, note_presence
from vidx.ingest.walk import Listing, list_files
from vidx.media.stamps import Stamp
from vidx.store.activity import announce
from vidx.store.catalog_file import read_catalog
from vidx.store.writer import Writer
from vidx.text import path_text
from vidx.workers import Workers

log = logging.getLogger(__name__)

RETRY_S = 300.0  # until a file that could not be opened is tried again
_REST_A_SCAN = 4  # a slow file server gets this many times a scan's length in peace


def watch(
    writer: Writer,
    workers: Workers,
    paths: Sequence[Path],
    request: Request,
    left_out: LeftOut,
    settle_s: float,
    stop: Event,
) -> Iterator[Outcome]:
    """Take each file once two scans, `settle_s` or more apart, find the same size and time."""
    log.info("Watching %s.", ", ".join(map(path_text, paths)))
    before: Listing | None = None
    taken: dict[Path, Stamp] = {}
    retry_at: dict[Path, float] = {}
    while not stop.is_set():
        began = time.monotonic()
        # Another ingest may have changed the patterns.
        listing = list_files(paths, read_catalog(writer.folder).excludes, watching=True)
        left_out.remove_sheets(listing)
        group_files(listing, writer.read())
        scanned = time.monotonic()
        for path in listing.unreadable.keys() - (before.unreadable if before else {}).keys():
            log.warning("%s: %s", path_text(path), listing.unreadable[path])
        if before is None or before.files.keys() != listing.files.keys() or before.left_out != listing.left_out:
            note_presence(writer, listing)
        left_out.report(listing)
        for path in [path for path, when in retry_at.items() if when <= scanned]:
            del retry_at[path]
            taken.pop(path, None)
        taken = {path: stamp for path, stamp in taken.items() if listing.files.get(path) == stamp}
        earlier = before.files if before else {}
        ready = {path: stamp for path, stamp in listing.files.items() if earlier.get(path) == stamp != taken.get(path)}
        if ready:
            failed = set()
            for outcome in ingest_files(writer, workers, ready, listing, request):
                if outcome.result == "failed":
                    failed.add(outcome.path)
                elif outcome.result != "unchanged" and not outcome.problem:
                    log.info("%s", outcome)
                yield outcome
            update_channels(writer, workers)
            fill_gaps(writer, workers)
            taken |= ready
            retry_at |= {path: time.monotonic() + RETRY_S for path in ready if path_text(path) in failed}
        before = listing
        announce(writer.stage, "Watching", f"{len(listing.files)} files")
        next_scan = scanned + max(settle_s, _REST_A_SCAN * (scanned - began))
        # Not `stop.wait`: a signal handler that sets the event could deadlock with it.
        while not stop.is_set() and (left_s := next_scan - time.monotonic()) > 0:
            time.sleep(min(left_s, 0.25))
