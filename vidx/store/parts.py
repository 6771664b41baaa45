"""Writing rows to Parquet files."""

import functools
import hashlib
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash

from vidx import database
from vidx.store.catalog import FORMAT, Part, StoredFile, sync
from vidx.store.snapshot import TABLES

Rows: TypeAlias = pa.Table | pa.RecordBatch


@dataclass(frozen=True)
class Layout:
    order: str | None  # rows are merged in this order, so that filters can skip row groups
    key: str | None = None  # many rows with one value of this column get files of their own, which can go whole
    group_rows: int = 65_536
    file_bytes: int = 2**24  # changing a row rewrites its file
    compression: str = "snappy"
    best_rows: int | None = None  # a key's first rows get a small row group, which is all that a top-k reads
    unmixed: bool = False  # no row group holds two keys, however few rows they have


LAYOUTS = {
    "videos": Layout("video_id", file_bytes=2**22),
    "files": Layout("path_bytes", file_bytes=2**22),
    "shots": Layout("video_id, start_frame", file_bytes=2**27, compression="none"),
    "keyframes": Layout(None, group_rows=64, file_bytes=2**28, compression="none"),
    # Unmixed, because DuckDB's list arithmetic fails on a vector that was read beside another channel's NULL.
    "features": Layout("version, video_id", "version", 2048, file_bytes=2**27, compression="zstd", unmixed=True),
    "labels": Layout("concept, sequence", file_bytes=2**22),
    "concepts": Layout("concept"),
    "experiments": Layout("experiment, cell, concept"),
    "fusion_weights": Layout("concept, channel"),
    "scores": Layout("concept, channel, video_id", "concept", file_bytes=2**26),
    "fused_scores": Layout("concept, score DESC", "concept", file_bytes=2**26, best_rows=4096),
}
_OWN_FILE_BYTES = 2**20  # in memory
_FEW_VALUES = [
    *("channel", "collection", "concept", "segmentation", "state", "status", "transition", "version", "video_id"),
    "words.list.element",
]


@functools.cache
def schemas() -> dict[str, pa.Schema]:
    with database.connect("schema") as connection:
        return {table: connection.sql(f"FROM layout.{table}").to_arrow_table().schema for table in TABLES}


def write_parts(folder: Path, table: str, batches: Iterable[Rows]) -> list[Part]:
    """Write rows to new files in `folder`, and flush them to the disk."""
    schema, column = schemas()[table], LAYOUTS[table].key
    tables = (pa.table(batch).select(schema.names).cast(schema) for batch in batches)
    apart: list[Part] = []

    def short_runs(column: str) -> Iterator[pa.Table]:
        for key, run in _runs(tables, column):
            head, size = [], 0
            for piece in run:
                head.append(piece)
                if (size := size + piece.nbytes) >= _OWN_FILE_BYTES:
                    apart.extend(_write_files(folder, table, chain(head, run), key))
                    break
            else:
                yield from head

    shared = list(_write_files(folder, table, short_runs(column) if column else tables, None))
    return apart + shared


def new_path(folder: Path, stem: str, suffix: str) -> Path:
    return folder / f"{stem}-{uuid.uuid4().hex[:16]}{suffix}"


def seal(path: Path) -> StoredFile:
    """Flush a finished file, and describe it for the catalog."""
    sync(path)
    return StoredFile(name=path.name, bytes=path.stat().st_size, checksum=_checksum(path))


def damage(path: Path, file: StoredFile) -> str | None:
    """How a file differs from what was written, if it does."""
    try:
        if (size := path.stat().st_size) != file["bytes"]:
            return f"has {size} bytes instead of {file['bytes']}"
        return None if _checksum(path) == file["checksum"] else "has changed since it was written"
    except FileNotFoundError:
        return "is missing"
    except PermissionError:
        raise
    except OSError as error:
        return f"cannot be read ({error.strerror})"


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def _write_files(folder: Path, table: str, tables: Iterable[pa.Table], key: str | None) -> Iterator[Part]:
    layout, schema = LAYOUTS[table], schemas()[table]
    options = {
        "compression": layout.compression,
        "use_dictionary": _FEW_VALUES,
        # The least and greatest picture or vector would only swell the footer, which every query reads.
        "write_statistics": [
            name for name in schema.names if name != "jpeg" and not schema.field(name).type.num_fields
        ],
    }
    first_rows = layout.best_rows or layout.group_rows
    # In a shared file, each key begins somewhere.
    sizes = first_rows, first_rows if key is None else layout.group_rows
    runs = (run for _, run in _runs(tables, layout.key)) if layout.key and layout.unmixed else [tables]
    groups = (group for run in runs for group in _row_groups(run, *sizes))
    for first in groups:
        path, rows = new_path(folder, table, ".parquet"), 0
        with path.open("wb") as file, pq.ParquetWriter(file, schema, **options) as writer:
            for group in chain([first], groups):
                writer.write_table(group)
                rows += len(group)
                if file.tell() >= layout.file_bytes:
                    break
        yield Part(**seal(path), table=table, rows=rows, key=key, format=FORMAT)


def _runs(tables: Iterable[pa.Table], column: str) -> Iterator[tuple[str, Iterator[pa.Table]]]:
    """The rows in order, in runs that have one value of a column."""

    def pieces() -> Iterator[pa.Table]:
        for table in filter(len, tables):
            ends = pc.run_end_encode(table[column].combine_chunks()).run_ends.to_pylist()
            yield from (table.slice(start, end - start) for start, end in pairwise([0, *ends]))

    return groupby(pieces(), lambda piece: piece[column][0].as_py())


def _row_groups(tables: Iterable[pa.Table], first: int, later: int) -> Iterator[pa.Table]:
    held, count, size = list[pa.Table](), 0, first
    for table in tables:
        held.append(table)
        count += len(table)
        while count >= size:
            rows = pa.concat_tables(held)
            yield rows.slice(0, size)
            held, count, size = [rows.slice(size)], count - size, later
    if count:
        yield pa.concat_tables(held)
