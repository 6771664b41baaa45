"""Changing an index: files are staged without a lock, then a commit moves them in and swaps the catalog."""

import errno
import gc
import logging
import shutil
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock, Timeout

from vidx.errors import FileError
from vidx.quoting import among_videos, literal
from vidx.store.activity import ALIVE
from vidx.store.catalog import FORMAT, Catalog, ChannelState, Part, StoredFile
from vidx.store.catalog_file import (
    CATALOG,
    DATA,
    HISTORY,
    STAGING,
    DamagedFile,
    history,
    history_path,
    parse_catalog,
    read_catalog,
    sync,
    write_catalog,
)
from vidx.store.cleaning import GRACE_S, clear_dead_stages, clear_unused
from vidx.store.holds import Hold
from vidx.store.merging import next_merge
from vidx.store.migration import in_current_format, needs_migration, new_tables
from vidx.store.parts import Rows, damage, new_path, seal, write_parts
from vidx.store.snapshot import Snapshot
from vidx.store.tables import TABLES, made_by, schemas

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
                write_catalog(folder, Catalog())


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

    def stage_copy(
        self, snapshot: Snapshot, table: str, parts: Sequence[Part], clause: str, *parameters: Any
    ) -> list[Part]:
        """New files with a table's rows in some old ones, as a SQL clause filters or sorts them."""
        for part in parts:  # a new checksum must not vouch for damaged rows
            if problem := damage(snapshot.path(part), part):
                raise DamagedFile(snapshot.path(part), f"{problem}. Run `vidx check`.")
        query = f"FROM ({in_current_format(table, parts, snapshot.scan)}) {clause}"
        result = snapshot.connection.sql(query, params=parameters)
        return self.stage_rows(table, result.to_arrow_reader(TABLES[table].group_rows))

    def path(self, file: StoredFile) -> Path:
        """Where a file is, whether or not it has been committed."""
        staged = self.stage / file.name
        return staged if staged.exists() else self.folder / DATA / file.name

    @contextmanager
    def commit(self) -> Iterator["Commit"]:
        """Edit the latest catalog. All of the edits take effect together at the end, or none on an exception."""
        with self._commit() as commit:
            yield commit
        self._compact(commit.catalog.parts, commit.changed_tables & TABLES.keys())

    def migrate(self) -> None:
        """Rewrite the files of an earlier format, in one commit. A damaged one stays for `vidx check` to deal with."""
        with self._commit() as commit:
            for part in filter(new_tables, commit.catalog.parts):
                with suppress(DamagedFile):
                    copies = (self.stage_copy(commit, table, [part], _in_order(table)) for table in new_tables(part))
                    commit.swap([part], list(chain(*copies)))
            commit.catalog.vidx_format = FORMAT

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
        while old := next_merge(p for p in parts if p.table in tables and p.name not in self._unmergeable):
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
        snapshot, table = self.read(), old[0].table
        if not snapshot.has(old):
            return snapshot.catalog.parts
        with open_writer(self.folder) as merger:  # its stage takes away whatever is not committed
            merged = merger.stage_copy(snapshot, table, old, _in_order(table))
            with merger._commit() as commit:
                if commit.has(old):
                    commit.swap(old, merged)
        return commit.catalog.parts


class Commit(Snapshot):
    """The index with the edits made so far."""

    def __init__(self, writer: Writer) -> None:
        super().__init__(writer.folder, read_catalog(writer.folder))
        self._writer, self._before = writer, self.catalog.to_json()
        self._was_live = self.catalog.live_files().keys()
        self.changed_tables: set[str] = set()

    def path(self, file: StoredFile) -> Path:
        return super().path(file) if file.name in self._was_live else self._writer.path(file)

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
            if count := matches.get(part.name):
                rest = f"WHERE ({condition}) IS NOT TRUE"
                kept = self._writer.stage_copy(self, table, [part], rest, *parameters) if count < part.rows else []
                self.swap([part], kept)

    def replace(self, tables: Sequence[str], key: str, parts: Sequence[Part]) -> None:
        """Add staged files, in place of whatever these tables have for the same videos and values of a column."""
        staged = " UNION ".join(f"SELECT {key}, video_id FROM {self.scan([part])}" for part in parts)
        self.connection.execute(f"CREATE OR REPLACE TEMP TABLE staged AS {staged}")
        videos = among_videos(video_id for (video_id,) in self.rows("SELECT DISTINCT video_id FROM staged"))
        for table in tables:
            self.delete(table, f"{videos} AND ({key}, video_id) IN (SELECT ({key}, video_id) FROM staged)")
        self.add(parts)

    def drop_videos(self, video_ids: Sequence[int]) -> None:
        """Remove every row of these videos. Labels belong to content, and are not touched."""
        for table, schema in schemas().items() if video_ids else ():
            if "video_id" in schema.names:
                self.delete(table, among_videos(video_ids))
        self.catalog.set_replaced(dict.fromkeys(video_ids, False))

    def drop_concepts(self, concepts: Iterable[str]) -> None:
        """Remove all that training made for these concepts. Their labels stay."""
        trained = [concept for concept in concepts if self.catalog.detectors.pop(concept, None) is not None]
        for concept in trained:
            self.catalog.trained_to.pop(concept, None)
        for table in made_by("training") if trained else ():
            self.delete(table, f"concept IN ({', '.join(map(literal, trained))})")

    def set_channels(self, channels: dict[str, ChannelState], drafts: dict[str, ChannelState]) -> None:
        """The features of any version that is no longer named go."""
        self.catalog.channels, self.catalog.drafts = channels, drafts
        versions = self.catalog.channel_versions()
        self.swap([part for table in made_by("features") for part in self.parts(table) if part.key not in versions], [])

    def swap(self, old: Sequence[Part], new: Sequence[Part]) -> None:
        gone, tables = {part.name for part in old}, {part.table for part in [*old, *new]}
        self.catalog.parts = [part for part in self.catalog.parts if part.name not in gone] + list(new)
        self.changed_tables |= tables
        self._outdated |= tables & TABLES.keys() | {table for part in old for table in new_tables(part)}

    def publish(self) -> None:
        if self.catalog.to_json() == self._before:
            return
        data, live = self.folder / DATA, self.catalog.live_files()
        for name in live.keys() - self._was_live:
            if not (data / name).exists():
                (self._writer.stage / name).rename(data / name)
        sync(data)
        # Files that a crash left between this move and the swap are collected along with superseded ones.
        now, before = time.time(), self.catalog.superseded
        unused = {path.name: before.get(path.name, now) for path in data.iterdir() if path.name not in live}
        self.catalog.superseded = unused
        self.catalog.generation += 1
        write_catalog(self.folder, self.catalog)
        with suppress(OSError):
            clear_unused(self.folder, self.catalog, {name for name, since in unused.items() if since > now - GRACE_S})


def _in_order(table: str) -> str:
    return f"ORDER BY {TABLES[table].order}" if TABLES[table].order else ""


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
