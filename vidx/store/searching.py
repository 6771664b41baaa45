"""Searches of an unchanged index share one database, because setting one up takes longer than most searches."""

import os
import threading
import weakref
from typing import NamedTuple

from vidx import database
from vidx.database import Connection
from vidx.store.snapshot import MACROS, Snapshot

_LEAST_MEGABYTES, _MEGABYTES_A_THREAD = 1000, 150  # beyond these, a query spills to the disk


class _Kept(NamedTuple):
    of: object
    connection: Connection


_lock = threading.Lock()
_kept: dict[int, _Kept] = {}  # by process: a fork must neither use nor close its parent's


class SearchSnapshot(Snapshot):
    """Its connection has every macro. Only temporary objects may be made on it, since the others would be shared."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot.folder, snapshot.catalog)
        with _lock:
            kept, wanted = _kept.get(os.getpid()), (snapshot.folder, snapshot.catalog)
            if kept is None or kept.of != wanted:
                # This snapshot has no hold, so the kept database does not keep any file from being deleted.
                connection, megabytes = (
                    self.connect(),
                    max(_LEAST_MEGABYTES, _MEGABYTES_A_THREAD * (os.cpu_count() or 1)),
                )
                connection.execute(f"SET GLOBAL parquet_metadata_cache = true; SET memory_limit = '{megabytes} MB'")
                kept = _kept[os.getpid()] = _Kept(wanted, connection)
            self._connection, self._loaded = database.cursor(kept.connection), set(MACROS)
        weakref.finalize(self._connection, id, (snapshot, kept))  # only to keep these alive with the connection
