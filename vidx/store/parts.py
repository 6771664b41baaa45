"""Writing rows to Parquet files."""

import functools
import hashlib
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from vidx import database
from vidx.store.catalog import Part, StoredFile, sync
from vidx.store.snapshot import TABLES

Rows: TypeAlias = pa.Table | pa.RecordBatch


@dataclass(frozen=True)
class Layout:
    order: str  # rows are merged in this order, so that filters can skip row groups
    group_rows: int = 65_536
    file_bytes: int = 2**24  # changing a row rewrites its file
    compression: str = "snappy"


LAYOUTS = {
    "videos": Layout("video_id"),
    "files": Layout("path"),
    "shots": Layout("video_id, start_frame"),
    "keyframes": Layout("video_id", group_rows=64, file_bytes=2**28, compression="none"),
    "features": Layout("version, video_id", group_rows=2048, file_bytes=2**28, compression="zstd"),
    "labels": Layout("concept, sequence"),
    "concepts": Layout("concept"),
    "fusion_weights": Layout("concept, channel"),
    "scores": Layout("concept, channel, video_id"),
    "fused_scores": Layout("concept, score DESC"),
}


@functools.cache
def schemas() -> dict[str, pa.Schema]:
    with database.connect("schema") as connection:
        return {table: connection.sql(f"FROM layout.{table}").to_arrow_table().schema for table in TABLES}


def write_parts(folder: Path, table: str, batches: Iterable[Rows]) -> list[Part]:
    """Write rows to new files in `folder`, and flush them to the disk."""
    layout, schema = LAYOUTS[table], schemas()[table]
    groups = _row_groups((_conform(batch, schema) for batch in batches), layout.group_rows)
    parts = []
    for first in groups:
        path, rows = new_path(folder, table, ".parquet"), 0
        with path.open("wb") as file, pq.ParquetWriter(file, schema, compression=layout.compression) as writer:
            for group in chain([first], groups):
                writer.write_table(group)
                rows += len(group)
                if file.tell() >= layout.file_bytes:
                    break
        parts.append(Part(**seal(path), table=table, rows=rows))
    return parts


def new_path(folder: Path, stem: str, suffix: str) -> Path:
    return folder / f"{stem}-{uuid.uuid4().hex[:16]}{suffix}"


def seal(path: Path) -> StoredFile:
    """Flush a finished file, and describe it for the catalog."""
    sync(path)
    return StoredFile(name=path.name, bytes=path.stat().st_size, checksum=checksum(path))


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _conform(rows: Rows, schema: pa.Schema) -> pa.Table:
    return pa.table(rows).select(schema.names).cast(schema)


def _row_groups(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    for table in tables:
        held.append(table)
        if sum(map(len, held)) >= size:
            rows = pa.concat_tables(held)
            whole = len(rows) - len(rows) % size
            yield from (rows.slice(start, size) for start in range(0, whole, size))
            held = [rows.slice(whole)]
    if any(map(len, held)):
        yield pa.concat_tables(held)
