"""The numbers of an import: checked row by row, and turned into 32-bit floats."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vidx.errors import FileError
from vidx.importing.columns import Columns
from vidx.importing.problems import Problems
from vidx.importing.sources import Source

MAX_DIMENSIONS = 2**16
_LARGEST = 1e15  # the kernels sum squares in 32 bits
_VALUES_A_BATCH, _FIRST_ROWS = 2**21, 256


def usual_width(source: Source, columns: Columns) -> int:
    """The commonest width among the first rows, so that a wrong first row is the one that gets named."""
    if len(columns.vector) > 1:
        return len(columns.vector)
    for _, batch in source.batches(columns.vector, _FIRST_ROWS):
        widths, counts = np.unique((lengths := _lengths(_lists(batch)))[lengths > 0], return_counts=True)
        if len(widths):
            if (width := int(widths[counts.argmax()])) > MAX_DIMENSIONS:
                raise FileError(source.name, f"has vectors of {width:,} values. The limit is {MAX_DIMENSIONS:,}.")
            return width
    raise FileError(source.name, "has no vectors. Add a row for each.")


def read_values(source: Source, columns: Columns, width: int, problems: Problems) -> Iterator[tuple[int, np.ndarray]]:
    """Matrices of vectors, each with the number of rows before it."""
    for before, batch in source.batches(columns.vector, max(1, _VALUES_A_BATCH // width)):
        yield before, _checked(source.name, before, batch, width, problems)


def _checked(source: str, before: int, batch: pa.RecordBatch, width: int, problems: Problems) -> np.ndarray:
    if batch.num_columns > 1:
        lengths, found = np.full(len(batch), batch.num_columns), np.column_stack([*map(_floats, batch.columns)])
    else:
        lengths = _lengths(lists := _lists(batch))
        found = _floats(pc.list_flatten(lists))
    fits = lengths == width
    matrix = np.zeros((len(batch), width), np.float32)
    matrix[fits] = (found if fits.all() else found.ravel()[np.repeat(fits, lengths)]).reshape(-1, width)
    is_usable = np.abs(matrix) <= _LARGEST  # which NaN is not

    def problem(row: int) -> str:
        if not fits[at := row - before]:
            has = f"has {lengths[at]} values" if lengths[at] else "is empty"
            return f"the vector {has}, and the channel's have {width}."
        value = matrix[at, index := int(is_usable[at].argmin())]
        what = "NaN or missing" if np.isnan(value) else f"infinite or beyond {_LARGEST:g}"
        return f"value {index + 1} of the vector is {what}. Leave out the rows that have no features."

    problems.add(source, before + np.flatnonzero(~fits | ~is_usable.all(axis=1)), problem)
    return matrix


def _lists(batch: pa.RecordBatch) -> pa.Array:
    return batch[0].storage if isinstance(batch[0], pa.ExtensionArray) else batch[0]


def _lengths(lists: pa.Array) -> np.ndarray:
    return np.asarray(pc.list_value_length(lists).fill_null(0))


def _floats(numbers: pa.Array) -> np.ndarray:
    """A missing value becomes NaN."""
    return np.asarray(numbers.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False))
