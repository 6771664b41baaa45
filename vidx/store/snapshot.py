"""The index as one catalog has it. Reading takes no lock and writes nothing."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vidx import bundled, database
from vidx.database import Connection, file_pattern, literal
from vidx.errors import VidxError, suggest
from vidx.store.catalog import Catalog, Part, StoredFile, read_catalog

if TYPE_CHECKING:
    import pyarrow as pa

DATA = "data"
TABLES = (
    *("videos", "files", "shots", "keyframes", "features", "labels"),
    *("concepts", "fusion_weights", "scores", "fused_scores"),
)


class Snapshot:
    def __init__(self, folder: Path, catalog: Catalog | None = None) -> None:
        self.folder = folder
        self.catalog = catalog or read_catalog(folder)

    def path(self, file: StoredFile) -> Path:
        return self.folder / DATA / file["name"]

    def parts(self, table: str) -> list[Part]:
        return [part for part in self.catalog["parts"] if part["table"] == table]

    def count(self, table: str) -> int:
        return sum(part["rows"] for part in self.parts(table))

    def connect(self) -> Connection:
        """A new connection with every table and macro that users have."""
        connection = self._connect_stored()
        measures = sorted(script.stem for script in (bundled.ROOT / "sql").glob("measures*.sql"))
        database.load(connection, "labels", "fusion", "ranking", *measures)
        return connection

    @cached_property
    def connection(self) -> Connection:
        """vidx's own connection. It leaves out the macros, which take time to load."""
        return self._connect_stored()

    def rows(self, query: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, parameters).fetchall()

    def table(self, query: str, *parameters: Any) -> "pa.Table":
        return self.connection.sql(query, params=parameters).to_arrow_table()

    def check_collection(self, collection: str | None) -> None:
        if collection is not None:
            known = [name for (name,) in self.rows("SELECT DISTINCT collection FROM videos")]
            if collection not in known:
                raise VidxError(f"The index has no collection {collection!r}. {suggest(collection, known)}")

    def scan(self, parts: Sequence[Part]) -> str:
        """SQL that reads these files."""
        patterns = _list_literal(file_pattern(self.path(part)) for part in parts)
        # Otherwise a folder named like `year=2020` above the index would add a column.
        return f"read_parquet({patterns}, hive_partitioning = false)"

    def _connect_stored(self) -> Connection:
        connection = database.connect("schema")
        for table in TABLES:
            self._define(connection, table)
        replaced = ", ".join(str(int(video_id)) for video_id in self.catalog["replaced"])
        versions = _list_literal(state["version"] for state in self.catalog["channels"].values())
        connection.execute(f"CREATE MACRO is_live(id) AS {f'id NOT IN ({replaced})' if replaced else 'true'}")
        connection.execute(f"CREATE MACRO is_current(version) AS list_contains({versions}, version)")
        define_concepts(connection, self.catalog["detectors"])
        database.load(connection, "views")
        return connection

    def _define(self, connection: Connection, table: str) -> None:
        source = self.scan(parts) if (parts := self.parts(table)) else f"layout.{table}"
        connection.execute(f"CREATE OR REPLACE VIEW stored.{table} AS FROM {source}")


def define_concepts(connection: Connection, concepts: Iterable[str]) -> None:
    connection.execute(f"CREATE MACRO trained_concepts() AS {_list_literal(concepts)}")
    database.load(connection, "concepts")


def _list_literal(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(literal, texts))}]::VARCHAR[]"
