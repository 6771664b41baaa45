"""Files of columns separated by white space, as qrels and text runs are."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from pyarrow import csv

from vidx.errors import FileError
from vidx.formats.lines import excerpt, numbered_lines

TEXT = pa.string()
CODED = pa.dictionary(pa.int32(), TEXT)  # This is text, with each distinct value kept once.
WHOLE = pa.int32()
REAL = pa.float64()

_WANTED = {WHOLE: "a whole number", REAL: "a number, with a point for decimals"}
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)", re.IGNORECASE)
_UNKNOWN_TO_ARROW = '#"\v\f\x1c\x1d\x1e\x1f'  # These start a comment, quote a field, or are white space.


def read_columns(path: Path, text: str, columns: Mapping[str, pa.DataType], advice: Callable[[int], str]) -> pa.Table:
    """Every line as a row. `advice` says what to do about a line that has that number of columns."""
    # Tidying takes four times as long as parsing, and most files have one space or tab between their columns.
    if text.isascii() and not any(mark in text for mark in _UNKNOWN_TO_ARROW):
        with suppress(ValueError):
            return _parse(text.replace("\t", " "), columns)
    try:
        return _parse("\n".join(" ".join(split_fields(line)) for _, line in numbered_lines(text)), columns)
    except ValueError as error:
        _refuse_faulty_line(path, text, columns, advice)
        raise FileError(path, f"cannot be read as columns ({error}). Check the file.") from error


def _parse(text: str, columns: Mapping[str, pa.DataType]) -> pa.Table:
    # Whole numbers are read as reals, because Arrow's integers take 0x10 and refuse 1.0.
    types = {name: REAL if kind == WHOLE else kind for name, kind in columns.items()}
    content = text.encode()
    table = csv.read_csv(
        pa.py_buffer(content),
        csv.ReadOptions(column_names=list(columns), use_threads=False, block_size=len(content) + 1),
        csv.ParseOptions(delimiter=" ", quote_char=False),
        csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True, check_utf8=False),
    )
    for at, (name, kind) in enumerate(columns.items()):
        # Two spaces in a row make an empty field, which could stand in for a column that is missing.
        if table[name].null_count or (kind in _WANTED and not _fits(table[name].to_numpy(), kind).all()):
            raise ValueError(f"a {name} is missing or wrong")
        if kind == WHOLE:
            table = table.set_column(at, name, pa.array(table[name].to_numpy().astype(np.int32)))
    return table


def _fits(numbers: ArrayLike, kind: pa.DataType) -> NDArray[np.bool_]:
    return np.asarray((np.abs(numbers) < 1e9) & (np.floor(numbers) == numbers) if kind == WHOLE else ~np.isnan(numbers))


def _refuse_faulty_line(
    path: Path, text: str, columns: Mapping[str, pa.DataType], advice: Callable[[int], str]
) -> None:
    for row, (number, line) in enumerate(numbered_lines(text)):
        fields = split_fields(line)
        if len(fields) != len(columns):
            raise FileError(path, f"has {count_columns(len(fields))}. {advice(len(fields))}", number)
        for field, (name, kind) in zip(fields, columns.items(), strict=True):
            if kind in _WANTED and not (_NUMBER.fullmatch(field) and _fits(float(field), kind)):
                hint = "Remove the header" if not row and field.isalpha() and field.lower() != "nan" else "Correct it"
                raise FileError(path, f"the {name} {excerpt(field)} is not {_WANTED[kind]}. {hint}.", number)


def refuse_repeats(path: Path, text: str, table: pa.Table, within: Sequence[str]) -> None:
    """No two lines may have the same shot and the same values in the columns `within`."""
    names = ["shot_id", *within]
    codes = [table[name].combine_chunks() for name in names]
    keys = np.ravel_multi_index([code.indices.to_numpy() for code in codes], [len(code.dictionary) for code in codes])
    # Sorting 32 bits is quicker than 64. Keys that then look alike are told apart below.
    ordered = np.sort(keys.astype(np.uint32))
    if not (ordered[1:] == ordered[:-1]).any():
        return
    seen: dict[int, int] = {}
    for row, ((number, _), key) in enumerate(zip(numbered_lines(text), keys.tolist(), strict=True)):
        if (first := seen.setdefault(key, number)) != number:
            problem = f"repeats {table['shot_id'][row]} for topic {table['topic'][row]}, from line {first}."
            raise FileError(path, f"{problem} Keep one line.", number)


def split_fields(line: str) -> list[str]:
    """A line's fields, without a trailing comment or the quotation marks that R and spreadsheets add."""
    fields = (re.split(r"\s#(?:\s|$)", line, maxsplit=1)[0] if "#" in line else line).split()
    return [field.strip('"') or field for field in fields] if '"' in line else fields


def count_columns(count: int) -> str:
    return "1 column" if count == 1 else f"{count} columns"


def distinct(column: pa.ChunkedArray) -> list[str]:
    """The values of a CODED column, in order of appearance."""
    return list(dict.fromkeys(value for chunk in column.chunks for value in chunk.dictionary.to_pylist()))
