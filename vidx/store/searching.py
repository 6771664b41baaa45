"""Searches of an unchanged index share one database, because setting one up takes longer than most searches."""

import os
import threading
import uuid
import weakref

from vidx import database
from vidx.database import Connection
from vidx.store.snapshot import MACROS, Snapshot

_LEAST_MEGABYTES, _MEGABYTES_A_THREAD = 1000, 150  # beyond these, a query spills to the disk


class _Database:
    def __init__(self, snapshot: Snapshot) -> None:
        self.of = snapshot.folder, snapshot.catalog
        # A snapshot that is given its catalog has no hold, so this does not keep any file from being deleted.
        self._connection, self._unused = Snapshot(*self.of).connect(), list[str]()
        megabytes = max(_LEAST_MEGABYTES, _MEGABYTES_A_THREAD * (os.cpu_count() or 1))
        self._connection.execute(f"SET GLOBAL parquet_metadata_cache = true; SET memory_limit = '{megabytes} MB'")

    def connect(self, snapshot: Snapshot) -> Connection:
        """With a schema of its own, so that a table or view that a user makes of one result reaches no other."""
        while self._unused:
            self._connection.execute(f"DROP SCHEMA {self._unused.pop()} CASCADE")
        connection, schema = database.cursor(self._connection), f"search_{uuid.uuid4().hex}"
        connection.execute(f"CREATE SCHEMA {schema}; SET search_path = '{schema},main'")
        weakref.finalize(connection, self._release, schema, snapshot)
        return connection

    def _release(self, schema: str, _held: Snapshot) -> None:
        """This may run in any thread and at any time, so it only takes a note."""
        self._unused.append(schema)


_lock = threading.Lock()
_kept: dict[int, _Database] = {}  # by process: a fork must neither use nor close its parent's


class SearchSnapshot(Snapshot):
    """Its connection has every macro, and keeps the files of the given snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot.folder, snapshot.catalog)
        with _lock:
            if (kept := _kept.get(os.getpid())) is None or kept.of != (snapshot.folder, snapshot.catalog):
                kept = _kept[os.getpid()] = _Database(snapshot)
            self._connection, self._loaded = kept.connect(snapshot), set(MACROS)
