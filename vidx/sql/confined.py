"""SQL from the web page: it reads the index's tables and nothing else, writes nothing, and has limits.

DuckDB gets no file access at all, because a path that it may read is one that it may write. Arrow reads the
tables for it. The query runs in a process of its own, because DuckDB's memory limit and its interruption both miss
work done inside one function call.
"""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import duckdb
import psutil
import pyarrow as pa

from vidx.database import Connection
from vidx.errors import UsageError, VidxError
from vidx.rows import batches_of
from vidx.sql.statements import prepare, run_statements, sql_errors
from vidx.store.catalog import Part
from vidx.store.migration import in_current_format, new_tables
from vidx.store.snapshot import Snapshot
from vidx.store.tables import TABLES, schemas

_ALLOWED = {"SELECT", "CREATE", "SET", "VARIABLE_SET", "EXPLAIN"}  # all of them end with the process
_RESULT_BYTES = 2**27
_REFUSED = 3  # an exit status: standard output holds the message
_WATCH_EVERY_S = 0.02
_USE_THE_COMMAND = "`vidx sql` has no such limit."


@dataclass(frozen=True)
class Limits:
    seconds: float = 30
    megabytes: int = 2000
    rows: int = 100_000  # a longer result is cut here


def run_confined(snapshot: Snapshot, query: str, variables: Mapping[str, object], limits: Limits) -> pa.Table:
    job = {"folder": str(snapshot.folder), "query": query, "variables": dict(variables), "limits": asdict(limits)}
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    # The child finds vidx wherever this process did, and never in the working directory.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment) as child:
        passed: list[str] = []
        threading.Thread(target=_watch, args=(child, limits, passed), daemon=True).start()
        output, _ = child.communicate(json.dumps(job).encode())
    if passed:
        raise VidxError(f"The query passed the limit of {passed[0]}. Narrow it; {_USE_THE_COMMAND}")
    if child.returncode == _REFUSED:
        raise VidxError(output.decode(errors="replace"))
    if child.returncode:
        raise VidxError("The query's process died. Run it with `vidx sql` to see why.")
    return pa.ipc.open_stream(output).read_all()


def _watch(child: "subprocess.Popen[bytes]", limits: Limits, passed: list[str]) -> None:
    deadline = time.monotonic() + limits.seconds
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(child.pid)
        while child.returncode is None and not passed:
            # On Windows, a virtual environment's python is a launcher whose child does the work.
            family = [process, *(process.children() if os.name == "nt" else ())]
            if time.monotonic() > deadline:
                passed.append(f"{limits.seconds:g} s")
            elif sum(member.memory_info().rss for member in family) > limits.megabytes * 10**6:
                passed.append(f"{limits.megabytes} MB of memory")
            for member in family if passed else ():
                member.kill()
            time.sleep(_WATCH_EVERY_S)


def _connect(snapshot: Snapshot, limits: Limits) -> Connection:
    import pyarrow.dataset

    connection = snapshot.connect()

    def scan(parts: Sequence[Part]) -> str:
        name, table = f"_{parts[0].table}_{parts[0].format}", parts[0].table
        # Each channel's files have the width of its own vectors.
        schema = None if new_tables(parts[0]) else schemas()[table]
        connection.register(name, pyarrow.dataset.dataset([str(snapshot.path(part)) for part in parts], schema))
        return name

    for table in filter(snapshot.count, TABLES):
        query = in_current_format(table, snapshot.catalog.parts, scan)
        connection.execute(f"CREATE OR REPLACE VIEW stored.{table} AS {query}")
    connection.execute(
        f"""
        SET temp_directory = '';
        SET memory_limit = '{0.75 * limits.megabytes:.0f}MB';
        SET autoload_known_extensions = false;
        SET allow_persistent_secrets = false;
        SET enable_external_access = false;
        SET disabled_filesystems = 'LocalFileSystem';
        SET lock_configuration = true;
        """
    )
    return connection


def _answer(folder: str, query: str, variables: Mapping[str, object], limits: Limits) -> pa.Table:
    connection = _connect(Snapshot(Path(folder)), limits)
    with sql_errors():
        statements = prepare(connection, query, variables)
        if other := {statement.type.name for statement in statements} - _ALLOWED:
            raise UsageError(f"The console only reads: it runs no {min(other)} statement. Write a SELECT.")
        try:
            result = run_statements(connection, statements)
            if result is None:
                raise UsageError("The last statement gives no rows. End with a SELECT.")
            return _first_rows(batches_of(result), limits.rows)
        except duckdb.PermissionException as error:
            raise VidxError(f"The console reads no files but the index's tables; {_USE_THE_COMMAND}") from error
        except duckdb.OutOfMemoryException as error:
            limit = f"{limits.megabytes} MB of memory"
            raise VidxError(f"The query passed the limit of {limit}. Narrow it; {_USE_THE_COMMAND}") from error


def _first_rows(reader: pa.RecordBatchReader, most: int) -> pa.Table:
    batches, rows, size = [], 0, 0
    for batch in reader:
        batches.append(batch.slice(0, most - rows))
        rows, size = rows + len(batches[-1]), size + batches[-1].nbytes
        if size > _RESULT_BYTES:
            raise VidxError(f"The result passed the limit of {_RESULT_BYTES >> 20} MiB. Select fewer rows or columns.")
        if rows >= most:
            break
    return pa.Table.from_batches(batches, reader.schema)


def _main() -> None:
    job = json.load(sys.stdin)
    limits = Limits(**job.pop("limits"))
    # Should the server be killed, the query still ends.
    threading.Timer(limits.seconds + 1, os._exit, [1]).start()
    status = 1
    try:
        table = _answer(**job, limits=limits)
        with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as writer:
            writer.write_table(table)
        status = 0
    except (VidxError, OSError, pa.ArrowException) as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        status = _REFUSED
    finally:
        sys.stdout.buffer.flush()
        os._exit(status)  # Arrow's threads may still be scanning


if __name__ == "__main__":
    _main()
