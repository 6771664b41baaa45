"""The index as one catalog has it. Reading waits for no writer and writes nothing."""

import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from vidx import database
from vidx.database import Connection
from vidx.quoting import file_pattern, list_literal, literal
from vidx.store.catalog import Catalog, Part, StoredFile
from vidx.store.catalog_file import DATA, history_path, read_catalog
from vidx.store.holds import Hold
from vidx.store.migration import in_current_format, new_tables
from vidx.store.tables import TABLES, connect_empty

if TYPE_CHECKING:
    import pyarrow as pa

# The scripts of `sql/` that a user's connection or relation has. Each may build on those before it.
MACROS = ("labels", "fusion", "concepts", "occurrences", "ranking", "similarity", "measures", "measures_inferred")


class Snapshot:
    """The latest catalog, unless one is given. Its files stay for as long as it or a connection of its own does."""

    def __init__(self, folder: Path, catalog: Catalog | None = None) -> None:
        self.folder = folder
        self.catalog, self._hold = (catalog, None) if catalog else _hold_latest(folder)
        self._connection: Connection | None = None
        self._loaded: set[str] = set()  # the scripts that the connection has
        self._outdated: set[str] = set()  # tables whose files have changed since the connection's views were made

    def path(self, file: StoredFile) -> Path:
        return self.folder / DATA / file.name

    def parts(self, table: str) -> list[Part]:
        return [part for part in self.catalog.parts if part.table == table]

    def has(self, parts: Iterable[Part]) -> bool:
        return {part.name for part in parts} <= {part.name for part in self.catalog.parts}

    def count(self, *tables: str) -> int:
        """How many rows these tables store, with those of replaced videos."""
        return sum(part.rows for part in self.catalog.parts if {part.table, *new_tables(part)}.intersection(tables))

    def connect(self) -> Connection:
        """A new connection with every table and macro that users have."""
        connection = self._connect_stored()
        database.load(connection, *MACROS)
        return connection

    @property
    def connection(self) -> Connection:
        """vidx's own connection. It leaves out the macros, which take time to load."""
        if self._connection is None:
            self._connection = self._connect_stored()
        else:
            for table in self._outdated:
                self._define(self._connection, table)
        self._outdated.clear()
        return self._connection

    def connection_with(self, *scripts: str) -> Connection:
        """vidx's own connection, with the macros of these scripts of `sql/`."""
        database.load(self.connection, *(script for script in scripts if script not in self._loaded))
        self._loaded.update(scripts)
        return self.connection

    def rows(self, query: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, parameters).fetchall()

    def table(self, query: str, *parameters: Any) -> "pa.Table":
        return self.connection.sql(query, params=parameters).to_arrow_table()

    def scan(self, parts: Sequence[Part]) -> str:
        """SQL that reads these files."""
        patterns = list_literal(file_pattern(self.path(part)) for part in parts)
        # DuckDB would guess the size from the first file, which may be tiny, and then hash the larger side of a join.
        size = f"explicit_cardinality = {sum(part.rows for part in parts)}"
        # Otherwise a folder named like `year=2020` above the index would add a column.
        return f"read_parquet({patterns}, hive_partitioning = false, {size})"

    def _connect_stored(self) -> Connection:
        connection = connect_empty()
        weakref.finalize(connection, id, self._hold)  # only to keep the hold alive with the connection
        for table in TABLES:
            self._define(connection, table)
        replaced = ", ".join(str(int(video_id)) for video_id in self.catalog.replaced)
        versions = list_literal(state.version for state in self.catalog.channels.values())
        connection.execute(f"CREATE MACRO is_live(id) AS {f'id NOT IN ({replaced})' if replaced else 'true'}")
        connection.execute(f"CREATE MACRO is_current(version) AS list_contains({versions}, version)")
        kinds = [state.settings["kind"] for state in self.catalog.channels.values()]
        by_name = f"({list_literal(kinds)})[list_position({list_literal(self.catalog.channels)}, channel)]"
        connection.execute(f"CREATE MACRO kind_of(channel) AS {by_name}")
        connection.execute(f"CREATE MACRO has_kind(kind) AS list_contains({list_literal(kinds)}, kind)")
        partial = list_literal(name for name, state in self.catalog.channels.items() if state.is_partial)
        connection.execute(f"CREATE MACRO is_partial(channel) AS list_contains({partial}, channel)")
        connection.execute(f"CREATE MACRO trained_concepts() AS {list_literal(self.catalog.detectors)}")
        connection.execute(f"CREATE MACRO is_empty() AS {not self.count('shots')}")
        database.load(connection, "views")
        return connection

    def _define(self, connection: Connection, table: str) -> None:
        view = f"CREATE OR REPLACE VIEW stored.{table} AS"
        try:
            connection.execute(f"{view} {in_current_format(table, self.catalog.parts, self.scan)}")
        except duckdb.InterruptException:
            raise
        except duckdb.Error as error:  # only the queries that need this table should fail
            problem = literal(f"The index's {table} cannot be read. Run `vidx check`. {str(error).splitlines()[0]}")
            connection.execute(
                f"{view} SELECT t.* FROM (SELECT 1 WHERE error({problem})) LEFT JOIN layout.{table} t ON true"
            )


def _hold_latest(folder: Path) -> tuple[Catalog, Hold | None]:
    catalog = read_catalog(folder)
    while True:
        copy = history_path(folder, catalog.generation)
        try:
            hold = Hold(copy)
        except OSError:
            hold = None
        # Clean-up spares the latest catalog's files. So if this one still is the latest, the hold came in time.
        latest = read_catalog(folder)
        if latest.generation == catalog.generation:
            return catalog, hold
        catalog = latest
