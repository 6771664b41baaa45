"""Changing an index: files are staged without a lock, then a commit moves them in and swaps the catalog."""

import logging
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from vidx.errors import FileError
from vidx.store.catalog import CATALOG, Part, StoredFile, empty_catalog, live_files, read_catalog, sync, write_catalog
from vidx.store.parts import LAYOUTS, Rows, new_path, seal, write_parts
from vidx.store.snapshot import DATA, Snapshot

log = logging.getLogger(__name__)

STAGING = "staging"
GRACE_S = 3600  # how long superseded files stay, for queries that began before
_COMMIT_LOCK, _MODEL_LOCK, _WRITER_LOCK = "commit.lock", "models.lock", "writer.lock"
_MERGE_PARTS = 12
_SMALL_BYTES = 2**22


def create_index(folder: Path) -> None:
    """Make an empty index, unless the folder holds one. A folder of other files is never taken over."""
    if (folder / CATALOG).exists():
        return
    own = {_COMMIT_LOCK, CATALOG, f"{CATALOG}.new"}
    others = folder.exists() and (not folder.is_dir() or any(entry.name not in own for entry in folder.iterdir()))
    if others and not (folder / CATALOG).exists():
        raise FileError(folder, "is not a vidx index, and is not empty. Give --index a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _COMMIT_LOCK):
        if not (folder / CATALOG).exists():
            write_catalog(folder, empty_catalog())


@contextmanager
def open_writer(folder: Path) -> Iterator["Writer"]:
    """A staging folder of one's own. Its lock tells clean-up that the writer is alive."""
    read_catalog(folder)
    stage = folder / STAGING / f"{int(time.time())}-{uuid.uuid4().hex[:12]}"
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, stage, ignore_errors=True)
        with FileLock(folder / _COMMIT_LOCK):
            (folder / DATA).mkdir(exist_ok=True)
            stage.mkdir(parents=True)
            stack.enter_context(FileLock(stage / _WRITER_LOCK))
        yield Writer(folder, stage)


class Writer:
    def __init__(self, folder: Path, stage: Path) -> None:
        self.folder, self.stage = folder, stage

    def read(self) -> Snapshot:
        return Snapshot(self.folder)

    def stage_rows(self, table: str, batches: Iterable[Rows]) -> list[Part]:
        return write_parts(self.stage, table, batches)

    def stage_file(self, stem: str, suffix: str, content: bytes) -> StoredFile:
        path = new_path(self.stage, stem, suffix)
        path.write_bytes(content)
        return seal(path)

    def path(self, file: StoredFile) -> Path:
        """Where a file is, whether or not it has been committed."""
        staged = self.stage / file["name"]
        return staged if staged.exists() else self.folder / DATA / file["name"]

    @contextmanager
    def commit(self) -> Iterator["Commit"]:
        """Edit the latest catalog. All of the edits take effect together at the end, or none on an exception."""
        with FileLock(self.folder / _COMMIT_LOCK):
            commit = Commit(self)
            yield commit
            commit.publish()

    @contextmanager
    def changing_models(self) -> Iterator[None]:
        """Keep others from changing channels or detectors. Ingest, labelling and queries go on."""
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


class Commit(Snapshot):
    """The index with the edits made so far."""

    def __init__(self, writer: Writer) -> None:
        super().__init__(writer.folder)
        self._writer = writer

    def path(self, file: StoredFile) -> Path:
        return self._writer.path(file)

    def add(self, parts: Sequence[Part]) -> None:
        self._swap([], parts)

    def append(self, table: str, *batches: Rows) -> None:
        self.add(self._writer.stage_rows(table, batches))

    def delete(self, table: str, condition: str, *parameters: Any) -> None:
        """Drop the rows that meet a SQL condition, rewriting only the files that hold any."""
        parts = self.parts(table)
        if not parts:
            return
        found = self.rows(
            f"SELECT filename, count(*) FROM {self.scan(parts)} WHERE {condition} GROUP BY 1", *parameters
        )
        matches = {Path(name).name: count for name, count in found}
        touched = [part for part in parts if part["name"] in matches]
        mixed = [part for part in touched if matches[part["name"]] < part["rows"]]
        self._swap(touched, self._rewrite(mixed, f"WHERE ({condition}) IS NOT TRUE", parameters))

    def publish(self) -> None:
        self._merge_small_parts()
        data, live = self.folder / DATA, live_files(self.catalog)
        for name in live:
            if (self._writer.stage / name).exists():
                (self._writer.stage / name).rename(data / name)
        sync(data)
        # Files that a crash left between this move and the swap are collected along with superseded ones.
        now, before = time.time(), self.catalog["superseded"]
        unused = {path.name: before.get(path.name, now) for path in data.iterdir() if path.name not in live}
        oldest_reader = min([now - GRACE_S, *self._other_writers()])
        self.catalog["superseded"] = {name: since for name, since in unused.items() if since >= oldest_reader}
        self.catalog["generation"] += 1
        write_catalog(self.folder, self.catalog)
        for name in unused.keys() - self.catalog["superseded"].keys():
            (data / name).unlink(missing_ok=True)

    def _other_writers(self) -> Iterator[float]:
        """When each live writer began. The staging folders of dead ones are cleared."""
        for stage in (self.folder / STAGING).glob("[0-9]*-*"):
            try:
                FileLock(stage / _WRITER_LOCK).acquire(blocking=False).lock.release()
            except Timeout:
                yield float(stage.name.partition("-")[0])
            except FileNotFoundError:
                continue
            else:
                shutil.rmtree(stage, ignore_errors=True)

    def _merge_small_parts(self) -> None:
        for table, layout in LAYOUTS.items():
            small = [part for part in self.parts(table) if part["bytes"] < _SMALL_BYTES]
            if len(small) >= _MERGE_PARTS:
                self._swap(small, self._rewrite(small, f"ORDER BY {layout.order}", ()))

    def _rewrite(self, parts: Sequence[Part], clause: str, parameters: Sequence[Any]) -> list[Part]:
        if not parts:
            return []
        table = parts[0]["table"]
        result = self.connection.sql(f"FROM {self.scan(parts)} {clause}", params=parameters)
        return self._writer.stage_rows(table, result.to_arrow_reader(LAYOUTS[table].group_rows))

    def _swap(self, old: Sequence[Part], new: Sequence[Part]) -> None:
        gone = {part["name"] for part in old}
        self.catalog["parts"] = [part for part in self.catalog["parts"] if part["name"] not in gone] + list(new)
        if "connection" in vars(self):
            for table in {part["table"] for part in [*old, *new]}:
                self._define(self.connection, table)
