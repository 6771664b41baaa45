"""Parquet files, Arrow files and tables in memory, read a few rows at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vidx.errors import FileError, UsageError
from vidx.paths import user_path
from vidx.text import path_text

_READ_BYTES = 2**20
_KINDS = "Give a Parquet, Arrow or Feather file."


@dataclass(frozen=True)
class Source:
    name: str  # as messages have it
    path: Path  # relative paths in its rows count from this one's folder
    schema: pa.Schema
    read: Callable[[list[str], int], Iterable[pa.RecordBatch]]

    def batches(self, columns: Sequence[str], most_rows: int) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Some columns of every row. Each batch comes with the number of rows before it."""
        before = 0
        with _reading(self.name):
            for batch in self.read(list(columns), most_rows):
                for start in range(0, len(batch), most_rows):
                    yield before + start, batch.select(list(columns)).slice(start, most_rows)
                before += len(batch)


def open_source(given: Any, number: int, scratch: Path) -> Source:
    """`given` is a path, or anything that Arrow can stream, such as a data frame or a DuckDB relation."""
    if isinstance(given, str | os.PathLike):
        return _open_file(user_path(given), path_text(user_path(given)))
    name, here = f"table {number}", Path.cwd() / "table"
    if isinstance(given, pa.Table):
        return Source(name, here, given.schema, lambda *_: given.to_batches())
    if not hasattr(given, "__arrow_c_stream__"):
        raise UsageError(f"Give vectors as a file, an Arrow table or a data frame, not as {type(given).__name__}.")
    copy = scratch / f"stream-{number}"  # a stream can be read only once
    with _reading(name), pa.RecordBatchReader.from_stream(given) as reader, copy.open("wb") as file:
        with pa.ipc.new_stream(file, reader.schema) as writer:
            for batch in reader:
                writer.write_batch(batch)
        return Source(name, here, reader.schema, lambda *_: _arrow_batches(copy))


def _open_file(path: Path, name: str) -> Source:
    if path.is_dir():
        raise FileError(name, f"is a folder. Name the files in it, as in {Path(name, '*.parquet')}.")
    with _reading(name), path.open("rb") as file:
        start = file.read(6)
        if start.startswith(b"PAR1"):
            return Source(name, path, pq.read_schema(file), lambda *wanted: _parquet_batches(path, *wanted))
        if start == b"ARROW1" or start.startswith(b"\xff" * 4):
            return Source(name, path, _arrow_reader(file).schema, lambda *_: _arrow_batches(path))
    raise FileError(name, f"is not Parquet or Arrow. {_KINDS}")


def _parquet_batches(path: Path, columns: list[str], most_rows: int) -> Iterator[pa.RecordBatch]:
    # pandas writes up to a million rows as one group, so even a group must be read piece by piece.
    with path.open("rb") as file, pq.ParquetFile(file, buffer_size=_READ_BYTES, pre_buffer=False) as parquet:
        yield from parquet.iter_batches(most_rows, columns=columns, use_threads=False)


def _arrow_batches(path: Path) -> Iterator[pa.RecordBatch]:
    with path.open("rb") as file:
        reader = _arrow_reader(file)
        is_stream = isinstance(reader, pa.RecordBatchReader)
        yield from reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))


def _arrow_reader(file: Any) -> Any:
    file.seek(0)
    is_stream = file.read(6) != b"ARROW1"
    file.seek(0)
    return pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise FileError(name, f"cannot be read ({cause}). Check that it is there, and whole.") from error
