"""Rows as CSV that is safe in a spreadsheet, and as JSON: for standard output, files and the web page alike."""

import base64
import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING, Any, TextIO

from vidx.errors import VidxError

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

Row = Sequence[Any]

ROWS_AT_ONCE = 2000
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*$)")
# Arrow would hand these over as tuples, as raw bytes, or without their zone, and Parquet takes no interval.
_AS_TEXT = re.compile(r"\b(INTERVAL|BIT|BIGNUM|TIME WITH TIME ZONE)\b")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def batches_of(result: "pa.Table | duckdb.DuckDBPyRelation") -> "pa.RecordBatchReader":
    import pyarrow as pa

    if isinstance(result, pa.Table):
        return result.to_reader(ROWS_AT_ONCE)
    casts = ["::VARCHAR" if _AS_TEXT.search(str(kind)) else "" for kind in result.types]
    if any(casts):
        names = (name.replace('"', '""') for name in result.columns)
        columns = (f'#{at}{cast} AS "{name}"' for at, (cast, name) in enumerate(zip(casts, names, strict=True), 1))
        result = result.project(", ".join(columns))
    return result.to_arrow_reader(ROWS_AT_ONCE)


def rows_of(result: "pa.Table | duckdb.DuckDBPyRelation") -> tuple[list[str], Iterator[Row]]:
    """The column names, and the rows, which are read a batch at a time."""
    batches = batches_of(result)
    return batches.schema.names, (row for batch in batches for row in zip(*map(_values, batch.columns), strict=True))


def _values(column: "pa.Array") -> list[Any]:
    try:
        return list(column.to_pylist())
    except OverflowError as error:
        raise VidxError("The result has a date outside the years 1 to 9999. Cast its column to VARCHAR.") from error


def distinct_names(columns: Sequence[str]) -> list[str]:
    """A join may repeat a column name, which a JSON object or a Parquet file cannot."""
    names: list[str] = []
    for column in columns:
        name, number = column, 0
        while name in names or (number and name in columns):
            number += 1
            name = f"{column}_{number}"
        names.append(name)
    return names


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that a file name cannot drive a terminal or start a line."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerows([_csv_cell(value) for value in row] for row in chain([columns], rows))


def write_json(file: TextIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    keys = distinct_names(columns)
    file.write("[")
    for number, row in enumerate(rows):
        record = json.dumps(dict(zip(keys, map(json_value, row), strict=True)), ensure_ascii=False)
        file.write(f",\n {record}" if number else record)
    file.write("]\n")


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        # A spreadsheet would run this cell as a formula; the apostrophe keeps it text.
        return f"'{value}" if _FORMULA.match(value) else value
    if isinstance(value, list | dict):
        return json.dumps(json_value(value), ensure_ascii=False)
    return json_value(value) if isinstance(value, bytes) else value


def json_value(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return int(value) if value == int(value) else float(value)
        case bytes():
            return base64.b64encode(value).decode()
        case list() | tuple():
            return [json_value(item) for item in value]
        case dict():
            return {key: json_value(item) for key, item in value.items()}
    return str(value)
