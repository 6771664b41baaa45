"""The user's own SQL. The index is files behind views, so only a statement that writes files could harm it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb

from vidx.errors import UsageError, VidxError
from vidx.store.snapshot import Snapshot

_WRITES_FILES = {duckdb.StatementType.COPY, duckdb.StatementType.EXPORT, duckdb.StatementType.ATTACH}
_READ_ONLY = "The index is read-only to SQL. Change it with `vidx ingest`, `vidx label` and `vidx train`."


def run_query(snapshot: Snapshot, query: str, variables: Mapping[str, object]) -> duckdb.DuckDBPyRelation | None:
    """The result of the last statement, or None if it has none."""
    connection = snapshot.connect()
    with sql_errors():
        for name, value in variables.items():
            if not re.fullmatch(r"\w+", name):
                raise UsageError(f"{name!r} is no name for a variable. Use letters, digits and underscores.")
            connection.execute(f'SET VARIABLE "{name}" = ?', [value])
        statements = connection.extract_statements(query)
        if not statements:
            raise UsageError('The query is empty. Try: vidx sql "SELECT * FROM videos"')
        for statement in statements:
            if statement.type in _WRITES_FILES:
                _keep_out(statement.query, snapshot.folder)
        for statement in statements[:-1]:
            connection.execute(statement)
        return connection.sql(statements[-1])


@contextmanager
def sql_errors() -> Iterator[None]:
    """DuckDB's errors as vidx's own."""
    try:
        yield
    except duckdb.Error as error:
        refused = re.search(r"is not an? table|Can only \w+ (from )?base table|of type View", str(error))
        raise VidxError(f"{error}\n{_READ_ONLY}" if refused else str(error)) from error


def _keep_out(statement: str, folder: Path) -> None:
    for _, text in re.findall(r"""\b(?:TO|DATABASE|ATTACH)\s+(['"])(.+?)\1""", statement, re.IGNORECASE):
        if Path(text).expanduser().resolve().is_relative_to(folder.resolve()):
            raise VidxError(f"{text} is inside the index, which is read-only to SQL. Write to another folder.")
