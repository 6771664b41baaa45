"""Files of columns separated by white space, as qrels and text runs are."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from vidx.errors import FileError
from vidx.formats.lines import excerpt, numbered_lines

TEXT = pa.string()
FEW_VALUES = pa.dictionary(pa.int32(), TEXT)
WHOLE = pa.int32()
REAL = pa.float64()

_NUMBERS: dict[pa.DataType, tuple[re.Pattern[str], str]] = {
    WHOLE: (re.compile(r"[-+]?[0-9]{1,9}(?:\.0*)?"), "a whole number"),
    REAL: (
        re.compile(r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)", re.IGNORECASE),
        "a number, with a point for decimals",
    ),
}


def read_columns(path: Path, text: str, columns: Mapping[str, pa.DataType], advice: Callable[[int], str]) -> pa.Table:
    """Every line as a row. `advice` says what to do about a line that has that number of columns."""
    table = _read_tidy(text, columns)
    return _read_by_line(path, text, columns, advice) if table is None else table


def _read_tidy(text: str, columns: Mapping[str, pa.DataType]) -> pa.Table | None:
    """The fast way, for a faultless file with one space or tab between columns."""
    # Arrow would take a quoted field as it stands, and 0x10 for a number.
    if not text.isascii() or any(mark in text for mark in '#"') or ("x" in text and "0x" in text):
        return None
    try:
        table = csv.read_csv(
            pa.py_buffer(text.replace("\t", " ").encode()),
            csv.ReadOptions(column_names=list(columns), use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(delimiter=" ", quote_char=False),
            csv.ConvertOptions(column_types=columns, null_values=[""], strings_can_be_null=True, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    # Two spaces in a row make an empty field, which could stand in for a column that is missing.
    if any(column.null_count for column in table.columns):
        return None
    has_nan = any(np.isnan(column.to_numpy()).any() for column in table.columns if column.type == REAL)
    return None if has_nan else table


def _read_by_line(path: Path, text: str, columns: Mapping[str, pa.DataType], advice: Callable[[int], str]) -> pa.Table:
    numeric = [(at, name, *_NUMBERS[kind]) for at, (name, kind) in enumerate(columns.items()) if kind in _NUMBERS]
    values: list[list[str]] = [[] for _ in columns]
    for number, line in numbered_lines(text):
        fields = split_fields(line)
        if len(fields) != len(columns):
            raise FileError(path, f"has {count_columns(len(fields))}. {advice(len(fields))}", number)
        for at, name, pattern, wanted in numeric:
            if not pattern.fullmatch(fields[at]):
                hint = (
                    "Remove the header"
                    if not values[0] and fields[at].lower() != "nan" and fields[at].isalpha()
                    else "Correct it"
                )
                raise FileError(path, f"the {name} {excerpt(fields[at])} is not {wanted}. {hint}.", number)
        for column, field in zip(values, fields, strict=True):
            column.append(field)
    arrays = [
        pa.array(list(map(float, column)) if kind in _NUMBERS else column, kind)
        for column, kind in zip(values, columns.values(), strict=True)
    ]
    return pa.table(arrays, names=list(columns))


def split_fields(line: str) -> list[str]:
    """A line's fields, without a trailing comment or the quotation marks that R and spreadsheets add."""
    fields = (re.split(r"\s#(?:\s|$)", line, maxsplit=1)[0] if "#" in line else line).split()
    return [field.strip('"') or field for field in fields] if '"' in line else fields


def count_columns(count: int) -> str:
    return "1 column" if count == 1 else f"{count} columns"


def distinct(column: pa.ChunkedArray) -> list[str]:
    """The values of a FEW_VALUES column, in order of appearance."""
    return list(dict.fromkeys(value for chunk in column.chunks for value in chunk.dictionary.to_pylist()))
