"""Rows that have no video numbers yet, in an index of their own that lives in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa

from vidx.store.snapshot import Snapshot
from vidx.store.tables import TABLES, schemas
from vidx.store.writer import Commit


class Scratch(Snapshot):
    """It has the models of a real index, so whatever is derived for stored shots can be derived for these."""

    def __init__(self, models: Snapshot) -> None:
        super().__init__(models.folder, models.catalog)
        self._filled: set[str] = set()
        self.use_models(models)

    def use_models(self, models: Snapshot) -> None:
        """Keeping the real snapshot keeps its model files on the disk."""
        self._models = models
        self.catalog = replace(models.catalog, parts=models.parts("fusion_weights"), replaced=[])
        self._outdated.add("fusion_weights")

    def count(self, *tables: str) -> int:
        return sum(self.rows(f"SELECT count(*) FROM layout.{table}")[0][0] for table in self._filled & {*tables})

    def append(self, table: str, batches: Iterable[pa.Table]) -> None:
        for batch in batches:
            self.connection.from_arrow(batch.select(schemas()[table].names)).insert_into(f"layout.{table}")
            self._filled.add(table)

    def discard(self, tables: Iterable[str], key: str, values: Sequence[str]) -> None:
        for table in tables:
            self.connection.execute(f"DELETE FROM layout.{table} WHERE list_contains(?, {key})", [values])

    def copy_to(self, commit: Commit, numbers: Sequence[tuple[int, int | None]]) -> None:
        """Store the rows of some videos. `numbers` pairs each one's number here with its number in the index."""
        if not numbers:
            return
        self.connection.register("numbers", pa.table(list(zip(*numbers, strict=True)), ["here", "there"]))
        for table in sorted(self._filled):
            ids = [name for name in ("shot_id", "take_id") if name in schemas()[table].names]
            renumbered = ", ".join(f"regexp_replace({name}, '[0-9]+', there::VARCHAR) AS {name}" for name in ids)
            query = f"""
                FROM (
                    SELECT own.* REPLACE ({renumbered}, there AS video_id)
                    FROM layout.{table} AS own JOIN numbers ON here = video_id
                )
                ORDER BY {TABLES[table].order or "video_id"}, len(shot_id), shot_id
            """
            commit.append(table, self.table(query))
