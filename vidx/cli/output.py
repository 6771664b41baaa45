"""Rows on standard output, as an aligned table, CSV or JSON."""

import base64
import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

Row = Sequence[Any]

_ROWS_AT_ONCE = 2000
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*$)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_result(result: "pa.Table | duckdb.DuckDBPyRelation", style: str) -> None:
    """Print an Arrow table or a DuckDB relation, a batch at a time."""
    import pyarrow as pa

    batches = result.to_reader(_ROWS_AT_ONCE) if isinstance(result, pa.Table) else result.to_arrow_reader(_ROWS_AT_ONCE)
    rows = (row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns), strict=True))
    print_rows(batches.schema.names, rows, style)


def print_rows(columns: Sequence[str], rows: Iterable[Row], style: str) -> None:
    {"table": _print_table, "csv": _print_csv, "json": _print_json}[style](columns, iter(rows))


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that a file name cannot drive the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def _print_table(columns: Sequence[str], rows: Iterator[Row]) -> None:
    head = list(islice(rows, _ROWS_AT_ONCE))
    widths = [max(len(_table_cell(row[i])) for row in [columns, *head]) for i in range(len(columns))]
    numeric = [any(isinstance(row[i], int | float | Decimal) for row in head) for i in range(len(columns))]
    for row in chain([columns, ["-" * width for width in widths]], head, rows):
        cells = zip(map(_table_cell, row), widths, numeric, strict=True)
        print("  ".join(cell.rjust(width) if right else cell.ljust(width) for cell, width, right in cells).rstrip())


def _table_cell(value: Any) -> str:
    match value:
        case None:
            return ""
        case float():
            return f"{value:.2e}" if 0 < abs(value) < 0.00005 else f"{value:.4f}"
        case bytes():
            return f"({len(value)} bytes)"
        case list():
            return f"[{', '.join(map(_table_cell, value[:8]))}{', ...' if len(value) > 8 else ''}]"
    return printable(str(value))


def _print_csv(columns: Sequence[str], rows: Iterator[Row]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([_csv_cell(value) for value in row] for row in chain([columns], rows))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        # A spreadsheet would run this cell as a formula; the apostrophe keeps it text.
        return f"'{value}" if _FORMULA.match(value) else value
    if isinstance(value, list | dict):
        return json.dumps(_json_value(value), ensure_ascii=False)
    return _json_value(value) if isinstance(value, bytes) else value


def _print_json(columns: Sequence[str], rows: Iterator[Row]) -> None:
    # A join may repeat a column name, which an object cannot.
    keys = [f"{name}_{n}" if (n := list(columns[:i]).count(name)) else name for i, name in enumerate(columns)]
    sys.stdout.write("[")
    for number, row in enumerate(rows):
        record = json.dumps(dict(zip(keys, map(_json_value, row), strict=True)), ensure_ascii=False)
        sys.stdout.write(f",\n {record}" if number else record)
    sys.stdout.write("]\n")


def _json_value(value: Any) -> Any:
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
            return [_json_value(item) for item in value]
        case dict():
            return {key: _json_value(item) for key, item in value.items()}
    return str(value)
