"""Writing rows to Parquet files."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash

from vidx.store.catalog import FORMAT, Part, StoredFile
from vidx.store.catalog_file import sync
from vidx.store.codes import code_columns
from vidx.store.tables import TABLES, schemas

Rows: TypeAlias = pa.Table | pa.RecordBatch


_OWN_FILE_BYTES = 2**20  # in memory
_FEW_VALUES = [
    *("channel", "collection", "concept", "segmentation", "state", "status", "transition", "version", "video_id"),
    "words.list.element",
]


def write_parts(folder: Path, table: str, batches: Iterable[Rows]) -> list[Part]:
    """Write rows to new files in `folder`, and flush them to the disk."""
    schema, column = schemas()[table], TABLES[table].key
    tables = (pa.table(batch).select(schema.names).cast(schema) for batch in batches)
    apart: list[Part] = []

    def short_runs(column: str) -> Iterator[pa.Table]:
        for key, run in _runs(tables, column):
            head, size = [], 0
            for piece in run:
                head.append(piece)
                if (size := size + piece.nbytes) >= _OWN_FILE_BYTES or TABLES[table].made_by == "features":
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
        if (size := path.stat().st_size) != file.bytes:
            return f"has {size} bytes instead of {file.bytes}"
        return None if _checksum(path) == file.checksum else "has changed since it was written"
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
    layout, schema = TABLES[table], schemas()[table]
    options: dict[str, object] = {
        "compression": layout.compression,
        "use_dictionary": _FEW_VALUES,
        # The least and greatest picture or vector would only swell the footer, which every query reads.
        "write_statistics": [
            name
            for name in schema.names
            if name not in ("jpeg", "bits", "signature") and not schema.field(name).type.num_fields
        ],
    }
    if layout.made_by == "features" and layout.compression == "none":
        options["data_page_size"] = 2**30  # one page a row group, as `dense_files` reads them
    if layout.page_rows:
        options |= {"max_rows_per_page": layout.page_rows, "write_page_index": True}
    first_rows = layout.best_rows or layout.group_rows
    # The best rows of a key may lie anywhere in a file that several keys share, so all of its groups are small.
    groups = map(_fixed_width, _row_groups(tables, first_rows, first_rows if key is None else layout.group_rows))
    for _, alike in groupby(map(_halving(), groups), lambda group: group.schema):
        for first in alike:
            path, rows = new_path(folder, "features" if layout.made_by == "features" else table, ".parquet"), 0
            with path.open("wb") as file, pq.ParquetWriter(file, first.schema, **options) as writer:
                for group in chain([first], alike):
                    writer.write_table(group)
                    rows += len(group)
                    if file.tell() >= layout.file_bytes:
                        break
            yield Part(**vars(seal(path)), table=table, rows=rows, key=key, format=FORMAT)


def _halving() -> Callable[[pa.Table], pa.Table]:
    """Stores vectors in half precision and with codes, as an embedding's are, until one would lose by that."""
    is_lossless = True

    def halved(rows: pa.Table) -> pa.Table:
        nonlocal is_lossless
        if not is_lossless or rows.column_names[-1] != "vector":
            return rows
        vectors = pc.list_flatten(rows["vector"]).to_numpy().reshape(len(rows), -1)
        with np.errstate(over="ignore"):
            halves = vectors.astype(np.float16)
        if not (is_lossless := np.array_equal(halves, vectors)):
            return rows
        lists = pa.FixedSizeListArray.from_arrays(halves.ravel(), vectors.shape[1])
        return pa.table(
            dict(zip(rows.column_names, rows.columns, strict=True)) | {"vector": lists} | code_columns(vectors)
        )

    return halved


def _fixed_width(rows: pa.Table) -> pa.Table:
    """The rows with the width of their vectors in the type, which refuses one of another width."""
    name, first = rows.column_names[-1], rows.columns[-1][0]
    if name not in ("vector", "bits"):
        return rows
    kind = pa.list_(pa.float32(), len(first)) if name == "vector" else pa.binary(len(first.as_py()))
    return rows.set_column(rows.num_columns - 1, name, rows[name].cast(kind))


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
