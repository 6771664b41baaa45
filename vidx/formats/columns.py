"""Files of columns separated by white space, as qrels and text runs are."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from vidx.errors import FileError
from vidx.formats.lines import excerpt, numbered_lines

TEXT = pa.string()
CODED = pa.dictionary(pa.int32(), TEXT)  # text, with each distinct value kept once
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
    # Arrow knows no comments or other white space, would keep quotation marks, and takes 0x10 for a number.
    if not text.isascii() or any(mark in text for mark in '#"\v\f\x1c\x1d\x1e\x1f') or ("x" in text and "0x" in text):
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


def refuse_repeats(path: Path, text: str, table: pa.Table, within: Sequence[str]) -> None:
    """No two lines may have the same shot and the same values in the columns `within`."""
    names = ["shot_id", *within]
    codes = [table[name].combine_chunks() for name in names]
    keys = np.ravel_multi_index([code.indices.to_numpy() for code in codes], [len(code.dictionary) for code in codes])
    ordered = np.sort(keys.astype(np.uint32))  # quicker than 64 bits; keys that it confuses are told apart below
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
