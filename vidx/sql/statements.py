"""The user's own SQL. The index is files behind views, so only a statement that writes files could harm it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb

from vidx import bundled
from vidx.database import Connection
from vidx.errors import UsageError, VidxError
from vidx.paths import user_path
from vidx.store.snapshot import Snapshot
from vidx.text import valid_text

_WRITES_FILES = {duckdb.StatementType.COPY, duckdb.StatementType.EXPORT, duckdb.StatementType.ATTACH}
_TARGET = re.compile(
    r"""\b(?:TO|DATABASE|ATTACH|EXISTS)[\s(]*e?(['"]|\$\w*\$)((?:\1\1|(?!\1).)+)\1""", re.IGNORECASE | re.DOTALL
)
_COMPUTED_TARGET = re.compile(r"(?<!SIMILAR )\bTO\s*\((?!\s*'(?:[^']|'')*'\s*\))", re.IGNORECASE)
_READ_ONLY = "The index is read-only to SQL. Change it with `vidx ingest`, `vidx label` and `vidx train`."


def run_query(snapshot: Snapshot, query: str, variables: Mapping[str, object]) -> duckdb.DuckDBPyRelation | None:
    """The result of the last statement, or None if it has none."""
    connection = snapshot.connect()
    with sql_errors():
        statements = prepare(connection, query, variables)
        for statement in statements:
            if statement.type in _WRITES_FILES:
                _keep_out(statement.query, snapshot.folder)
        return run_statements(connection, statements)


def prepare(connection: Connection, query: str, variables: Mapping[str, object]) -> list[duckdb.Statement]:
    """Set the variables, and parse the query. A file name that is not UTF-8 is spelt as the tables spell it."""
    for name, value in variables.items():
        if not re.fullmatch(r"\w+", name):
            raise UsageError(f"{name!r} is no name for a variable. Use letters, digits and underscores.")
        connection.execute(f'SET VARIABLE "{name}" = ?', [valid_text(value) if isinstance(value, str) else value])
    if not (statements := connection.extract_statements(valid_text(query))):
        raise UsageError("The query is empty. Try: SELECT * FROM videos")
    return statements


def run_statements(connection: Connection, statements: list[duckdb.Statement]) -> duckdb.DuckDBPyRelation | None:
    for statement in statements[:-1]:
        connection.execute(statement).complete()  # an unread result would block the next statement
    return connection.sql(statements[-1])


def ready_made() -> dict[str, Path]:
    """The files of `queries/`, by name."""
    return {path.stem: path for path in sorted((bundled.ROOT / "queries").glob("*.sql"))}


@contextmanager
def sql_errors() -> Iterator[None]:
    """DuckDB's errors as vidx's own."""
    try:
        yield
    except duckdb.Error as error:
        refused = re.search(r"is not an? table|Can only \w+ (from )?base table|of type View", str(error))
        raise VidxError(f"{error}\n{_READ_ONLY}" if refused else str(error)) from error


def _keep_out(statement: str, folder: Path) -> None:
    if _COMPUTED_TARGET.search(statement):
        raise VidxError("Name the file after TO as plain quoted text, so that vidx can see it is outside the index.")
    empties = re.search(r"\bOVERWRITE\b", statement, re.IGNORECASE)  # DuckDB first deletes all under the target
    for quote, quoted in _TARGET.findall(statement):
        text = quoted.replace(2 * quote, quote)
        target = user_path(text).resolve()
        if target.is_relative_to(folder.resolve()):
            raise VidxError(f"{text} is inside the index, which is read-only to SQL. Write to another folder.")
        if empties and folder.resolve().is_relative_to(target):
            raise VidxError(f"{text} holds the index, which OVERWRITE would delete. Write to another folder.")
