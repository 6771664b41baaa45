"""Rows on standard output, as an aligned table, CSV or JSON."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from vidx.rows import ROWS_AT_ONCE, Row, printable, rows_of, write_csv, write_json

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa


def print_result(result: "pa.Table | duckdb.DuckDBPyRelation", style: str) -> None:
    """Print an Arrow table or a DuckDB relation, a batch at a time."""
    print_rows(*rows_of(result), style)


def print_rows(columns: Sequence[str], rows: Iterable[Row], style: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A table is for this terminal. CSV and JSON are for programs, vidx among them, whatever the locale.
        sys.stdout.reconfigure(encoding=sys.stdout.encoding if style == "table" else "utf-8", errors="backslashreplace")
    if style == "table":
        _print_table(columns, iter(rows))
    else:
        {"csv": write_csv, "json": write_json}[style](sys.stdout, columns, rows)


def _print_table(columns: Sequence[str], rows: Iterator[Row]) -> None:
    head = list(islice(rows, ROWS_AT_ONCE))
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
