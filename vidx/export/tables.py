"""Any result, and the labels, as a CSV, JSON or Parquet file."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyRelation

from vidx.errors import VidxError
from vidx.export.sources import Result
from vidx.rows import batches_of, distinct_names, rows_of, write_csv, write_json
from vidx.search.query import sql_errors
from vidx.store.snapshot import MACROS, Snapshot
from vidx.text import spellings

# By path and time, without shot ids: those mean other shots in another index.
_LABELS = """
    SELECT path, if(duration_s > 0, start_s, NULL) AS start_s, if(duration_s > 0, end_s, NULL) AS end_s, concept, label
    FROM labels JOIN shots USING (shot_id) JOIN videos USING (video_id)
    WHERE list_contains($1, concept) AND ($2::VARCHAR IS NULL OR collection = $2)
    ORDER BY concept, path, start_s
"""


def write_table(result: Result, to: Path, kind: str) -> None:
    with sql_errors():
        if kind == "parquet":
            batches = batches_of(result)
            names = distinct_names(batches.schema.names)
            with (
                to.open("wb") as file,
                pq.ParquetWriter(file, pa.schema(zip(names, batches.schema.types, strict=True))) as writer,
            ):
                for batch in batches:
                    writer.write_batch(pa.record_batch(batch.columns, writer.schema))
            return
        # Without the byte order mark, Excel reads CSV in the local code page and garbles names.
        with to.open("w", encoding="utf-8-sig" if kind == "csv" else "utf-8", newline="") as text:
            (write_csv if kind == "csv" else write_json)(text, *rows_of(result))


def labels_table(snapshot: Snapshot, concepts: Sequence[str], collection: str | None) -> DuckDBPyRelation:
    """Each shot's label for these concepts, or for all, in the columns that `vidx label` reads."""
    known = [name for (name,) in snapshot.rows("SELECT DISTINCT concept FROM stored.labels")]
    if not known:
        raise VidxError("The index has no labels. Add some with `vidx label` or `vidx serve`.")
    names = spellings(concepts, known, "No shot is labelled {}.") or known
    return snapshot.connection_with(*MACROS).sql(_LABELS, params=[names, collection])
