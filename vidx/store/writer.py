"""Changing an index: files are staged without a lock, then a commit moves them in and swaps the catalog."""

import errno
import gc
import json
import logging
import shutil
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock, Timeout

from vidx.errors import FileError
from vidx.store.activity import ALIVE
from vidx.store.catalog import (
    CATALOG,
    DATA,
    FORMAT,
    HISTORY,
    STAGING,
    DamagedFile,
    Part,
    StoredFile,
    empty_catalog,
    history,
    history_path,
    live_files,
    parse_catalog,
    read_catalog,
    sync,
    write_catalog,
)
from vidx.store.cleaning import GRACE_S, clear_dead_stages, clear_unused
from vidx.store.holds import Hold
from vidx.store.merging import next_merge
from vidx.store.migration import is_outdated, needs_migration
from vidx.store.parts import LAYOUTS, Rows, damage, new_path, seal, write_parts
from vidx.store.snapshot import Snapshot

log = logging.getLogger(__name__)

_COMMIT_LOCK, _MODEL_LOCK = "commit.lock", "models.lock"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}  # systems leave these in an empty folder


def create_index(folder: Path) -> None:
    """Make an empty index, unless the folder holds one. A folder of other files is never taken over."""
    begun = {folder / _COMMIT_LOCK, folder / f"{CATALOG}.new", folder / HISTORY, history_path(folder, 0)}
    if folder.exists():
        found = {*folder.iterdir(), *(folder / HISTORY).glob("*")} if folder.is_dir() else {folder}
        if (folder / CATALOG).exists() or (history(folder) and (folder / DATA).is_dir()):
            read_catalog(folder)
            return
        if any(path.name not in _LITTER for path in found - begun):
            raise FileError(folder, "is not a vidx index, and is not empty. Give --index a new or empty folder.")
    with _disk_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _COMMIT_LOCK):
            if not (folder / CATALOG).exists():
                write_catalog(folder, empty_catalog())


def restore_catalog(folder: Path) -> bool:
    """Put the latest sound copy in place of a damaged catalog. Returns whether there was one."""
    with _disk_errors(folder), FileLock(folder / _COMMIT_LOCK):
        catalog = parse_catalog(folder / CATALOG) or next(filter(None, map(parse_catalog, history(folder)[::-1])), None)
        if catalog:
            write_catalog(folder, catalog)
    return catalog is not None


def clear_leftovers(folder: Path) -> int:
    """Delete at once all that no running vidx process needs. It works on a full disk. Returns the bytes freed."""
    gc.collect()  # a snapshot that only a reference cycle keeps would still hold its files
    with _disk_errors(folder), FileLock(folder / _COMMIT_LOCK):
        (folder / DATA).mkdir(exist_ok=True)
        return clear_dead_stages(folder) + clear_unused(folder, read_catalog(folder))


@contextmanager
def open_writer(folder: Path) -> Iterator["Writer"]:
    """A staging folder of one's own. A hold on it tells clean-up that the writer is alive."""
    catalog = read_catalog(folder)
    stage = folder / STAGING / f"{int(time.time())}-{uuid.uuid4().hex[:12]}"
    with _disk_errors(folder), ExitStack() as stack:
        stack.callback(shutil.rmtree, stage, ignore_errors=True)
        with FileLock(folder / _COMMIT_LOCK):
            clear_dead_stages(folder)
            (folder / DATA).mkdir(exist_ok=True)
            stage.mkdir(parents=True)
            (stage / ALIVE).touch()
            alive = Hold(stage / ALIVE)
            stack.callback(alive.release)
        writer = Writer(folder, stage)
        if needs_migration(catalog):
            writer.migrate()
        yield writer


class Writer:
    def __init__(self, folder: Path, stage: Path) -> None:
        self.folder, self.stage = folder, stage
        self._unmergeable: set[str] = set()

    def read(self) -> Snapshot:
        return Snapshot(self.folder)

    def stage_rows(self, table: str, batches: Iterable[Rows]) -> list[Part]:
        return write_parts(self.stage, table, batches)

    def stage_file(self, stem: str, suffix: str, content: bytes) -> StoredFile:
        path = new_path(self.stage, stem, suffix)
        path.write_bytes(content)
        return seal(path)

    def stage_copy(self, snapshot: Snapshot, parts: Sequence[Part], clause: str, *parameters: Any) -> list[Part]:
        """New files with the rows of some files of one table, as a SQL clause filters or sorts them."""
        if not parts:
            return []
        for part in parts:  # a new checksum must not vouch for damaged rows
            if problem := damage(snapshot.path(part), part):
                raise DamagedFile(snapshot.path(part), f"{problem}. Run `vidx check`.")
        table = parts[0]["table"]
        result = snapshot.connection.sql(f"FROM ({snapshot.select(table, parts)}) {clause}", params=parameters)
        return self.stage_rows(table, result.to_arrow_reader(LAYOUTS[table].group_rows))

    def path(self, file: StoredFile) -> Path:
        """Where a file is, whether or not it has been committed."""
        staged = self.stage / file["name"]
        return staged if staged.exists() else self.folder / DATA / file["name"]

    @contextmanager
    def commit(self) -> Iterator["Commit"]:
        """Edit the latest catalog. All of the edits take effect together at the end, or none on an exception."""
        with self._commit() as commit:
            yield commit
        self._compact(commit.catalog["parts"], commit.changed_tables)

    def migrate(self) -> None:
        """Rewrite the files of an earlier format, in one commit. A damaged one stays for `vidx check` to deal with."""
        with self._commit() as commit:
            for part in filter(is_outdated, commit.catalog["parts"]):
                with suppress(DamagedFile):
                    commit.swap([part], self.stage_copy(commit, [part], ""))
            commit.catalog["vidx_format"] = FORMAT

    @contextmanager
    def changing_models(self) -> Iterator[None]:
        """Keep others from changing channels or detectors, or removing shots. Ingest, labelling and queries go on."""
        lock = FileLock(self.folder / _MODEL_LOCK)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.info("Waiting for another vidx process, which is training on this index.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _commit(self) -> Iterator["Commit"]:
        with FileLock(self.folder / _COMMIT_LOCK):
            commit = Commit(self)
            yield commit
            commit.publish()

    def _compact(self, parts: Sequence[Part], tables: Collection[str]) -> None:
        """Merge small files without holding the lock. A failure here takes nothing from the commit before it."""
        while old := next_merge(p for p in parts if p["table"] in tables and p["name"] not in self._unmergeable):
            try:
                parts = self._merge(old)
            except DamagedFile as error:
                log.warning("%s", error)
                self._unmergeable.add(Path(error.path).name)
            except (FileError, OSError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
                log.warning("Small files stay unmerged for now: %s", error)
                return

    def _merge(self, old: Sequence[Part]) -> list[Part]:
        """Returns the catalog's parts afterwards. Nothing changes if another writer replaced one of these first."""
        snapshot, order = self.read(), LAYOUTS[old[0]["table"]].order
        if not snapshot.has(old):
            return snapshot.catalog["parts"]
        with open_writer(self.folder) as merger:  # its stage takes away whatever is not committed
            merged = merger.stage_copy(snapshot, old, f"ORDER BY {order}" if order else "")
            with merger._commit() as commit:
                if commit.has(old):
                    commit.swap(old, merged)
        return commit.catalog["parts"]


class Commit(Snapshot):
    """The index with the edits made so far."""

    def __init__(self, writer: Writer) -> None:
        super().__init__(writer.folder, read_catalog(writer.folder))
        self._writer, self._before = writer, json.dumps(self.catalog)
        self._was_live = live_files(self.catalog).keys()
        self.changed_tables: set[str] = set()

    def path(self, file: StoredFile) -> Path:
        return super().path(file) if file["name"] in self._was_live else self._writer.path(file)

    def add(self, parts: Sequence[Part]) -> None:
        self.swap([], parts)

    def append(self, table: str, *batches: Rows) -> None:
        self.add(self._writer.stage_rows(table, batches))

    def delete(self, table: str, condition: str, *parameters: Any) -> None:
        """Drop the rows that meet a SQL condition, rewriting only the files that hold others too."""
        parts = self.parts(table)
        if not parts:
            return
        found = self.rows(
            f"SELECT filename, count(*) FROM {self.scan(parts)} WHERE {condition} GROUP BY 1", *parameters
        )
        matches = {Path(name).name: count for name, count in found}
        for part in parts:
            if count := matches.get(part["name"]):
                mixed = [part] if count < part["rows"] else []
                self.swap([part], self._writer.stage_copy(self, mixed, f"WHERE ({condition}) IS NOT TRUE", *parameters))

    def swap(self, old: Sequence[Part], new: Sequence[Part]) -> None:
        gone, tables = {part["name"] for part in old}, {part["table"] for part in [*old, *new]}
        self.catalog["parts"] = [part for part in self.catalog["parts"] if part["name"] not in gone] + list(new)
        self.changed_tables |= tables
        self._outdated |= tables

    def publish(self) -> None:
        if json.dumps(self.catalog) == self._before:
            return
        data, live = self.folder / DATA, live_files(self.catalog)
        for name in live.keys() - self._was_live:
            if not (data / name).exists():
                (self._writer.stage / name).rename(data / name)
        sync(data)
        # Files that a crash left between this move and the swap are collected along with superseded ones.
        now, before = time.time(), self.catalog["superseded"]
        unused = {path.name: before.get(path.name, now) for path in data.iterdir() if path.name not in live}
        self.catalog["superseded"] = unused
        self.catalog["generation"] += 1
        write_catalog(self.folder, self.catalog)
        with suppress(OSError):
            clear_unused(self.folder, self.catalog, {name for name, since in unused.items() if since > now - GRACE_S})


@contextmanager
def _disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            problem = f"its disk is full ({error.strerror}). What was committed is safe: make room, and run this again."
            raise FileError(folder, problem) from error
        if error.errno in (errno.EACCES, errno.EROFS) and Path(error.filename or "").is_relative_to(folder):
            problem = f"cannot be changed ({error.strerror}). Check its permissions, and how its disk is mounted."
            raise FileError(folder, problem) from error
        raise
