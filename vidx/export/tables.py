"""Any result as a CSV, JSON or Parquet file."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from vidx.export.sources import Result
from vidx.rows import batches_of, distinct_names, rows_of, write_csv, write_json
from vidx.sql.statements import sql_errors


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
