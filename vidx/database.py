"""DuckDB connections as vidx uses them."""

import tempfile
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb

from vidx import bundled

Connection = duckdb.DuckDBPyConnection

_ROWS_A_QUERY = 200_000
_QUIET = "SET enable_progress_bar = false"


def connect(*scripts: str) -> Connection:
    """An in-memory database that downloads nothing, with the named scripts of `sql/` loaded."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            # A table name must never resolve to a Python variable that happens to be in scope.
            "python_enable_replacements": False,
            # Otherwise Ctrl-C waits for any task that a background thread has begun, which may be the whole query.
            "scheduler_process_partial": True,
            "temp_directory": str(Path(tempfile.gettempdir()) / f"vidx-{uuid.uuid4().hex}"),
        }
    )
    load(connection.execute(_QUIET), *scripts)
    return connection


def cursor(connection: Connection) -> Connection:
    """Another connection to the same database, with temporary objects of its own."""
    return connection.cursor().execute(_QUIET)


def load(connection: Connection, *scripts: str) -> None:
    for script in scripts:
        connection.execute((bundled.ROOT / "sql" / f"{script}.sql").read_text(encoding="utf-8"))


def batches(concepts: Sequence[str], rows_each: int) -> Iterator[Sequence[str]]:
    """Concepts to take in one query: enough that planning it costs little, and few enough that its rows fit memory."""
    size = max(1, _ROWS_A_QUERY // max(1, rows_each))
    return (concepts[start : start + size] for start in range(0, len(concepts), size))
