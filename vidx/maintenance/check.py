"""Verifying an index, and mending what can be mended. It may run beside any other command."""

import logging
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from vidx.errors import FileError
from vidx.maintenance.faults import Fault, gaps
from vidx.progress import progress_bar
from vidx.store.activity import announce
from vidx.store.catalog_file import CATALOG, DamagedFile, read_catalog
from vidx.store.parts import damage
from vidx.store.snapshot import Snapshot
from vidx.store.writer import clear_leftovers, open_writer, restore_catalog

log = logging.getLogger(__name__)

REPORT = pa.schema({"subject": pa.string(), "problem": pa.string(), "repaired": pa.bool_(), "action": pa.string()})
_NO_WAY = "Restore it from a backup, or give it up with `vidx check --discard`."


def check(folder: Path, *, discard: bool, jobs: int | None) -> pa.Table:
    rows = list(_check_catalog(folder))
    try:
        if freed := clear_leftovers(folder):
            log.info("Cleared %.1f MB of superseded and unfinished files.", freed / 1e6)
    except FileError as error:  # a read-only index can still be verified
        log.warning("%s", error)
    if faults := _find(Snapshot(folder)):
        from vidx.maintenance.repair import repair

        with open_writer(folder) as writer, writer.changing_models():
            announce(writer.stage, "Repairing")
            actions = repair(writer, faults, discard=discard, jobs=jobs)
        left = {fault.subject for fault in _find(Snapshot(folder))}
        for fault in faults:
            repaired = fault.subject not in left
            action = actions.get(fault.subject) or ("Rebuilt." if repaired else _NO_WAY)
            rows.append((fault.subject, fault.problem, repaired, action))
    return pa.Table.from_pylist([dict(zip(REPORT.names, row, strict=True)) for row in rows], REPORT)


def _check_catalog(folder: Path) -> Iterator[tuple[str, str, bool, str]]:
    try:
        read_catalog(folder)
    except DamagedFile:
        if not restore_catalog(folder):
            raise FileError(folder / CATALOG, "is damaged, and so is its copy. Restore it from a backup.") from None
        yield CATALOG, "is damaged or missing", True, "Restored from its copy."


def _find(snapshot: Snapshot) -> list[Fault]:
    """The damaged files; or if there are none, what the tables lack."""
    files, faults = snapshot.catalog.live_files().values(), []
    with progress_bar("Checking", sum(file.bytes for file in files)) as bar:
        for file in files:
            if problem := damage(snapshot.path(file), file):
                faults.append(Fault(f"data/{file.name}", problem, file))
            bar.update(file.bytes)
    return faults or gaps(snapshot)
