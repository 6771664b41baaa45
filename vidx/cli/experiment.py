"""`vidx experiment`."""

import math
from itertools import groupby
from pathlib import Path
from typing import Any

import click

import vidx
from vidx.cli.options import PATH, format_option, index_option, jobs_option
from vidx.cli.output import print_result, print_rows
from vidx.rows import printable

_PLOT_WIDTH = 41


@click.command()
@click.argument("grids", nargs=-1, required=True)
@click.option("--train", required=True, type=PATH, metavar="LABELS", help="All that is learned comes from these shots.")
@click.option("--test", required=True, type=PATH, metavar="JUDGMENTS", help="A labels file or qrels, for other shots.")
@click.option("--train-collection", metavar="NAME", help="Where the training labels' shots are.")
@click.option("--collection", metavar="NAME", help="Where the judged shots are.")
@click.option("--measure", metavar="NAME", help="Instead of the grid's own.")
@click.option("--depth", type=click.IntRange(min=1), metavar="K", help="As for `vidx eval`.")
@click.option("--topics", type=PATH, metavar="FILE", help="As for `vidx eval`.")
@jobs_option
@index_option
@format_option
def experiment(grids: tuple[str, ...], folder: Path | None, style: str, **options: Any) -> None:
    """Compare settings. GRIDS are TOML files, or the papers' tables: civr07, lip06, civr07-table2, ...

    Results stay in the table `experiments`. A run that was interrupted resumes.

    \b
    vidx experiment civr07 lip06 --train train.csv --test test.csv
    """
    results = vidx.open(folder).experiment(*grids, **options)
    if style != "table":
        print_result(results, style)
        return
    for _, own in groupby(results.to_pylist(), lambda row: row["experiment"]):
        _print_grid(list(own))


def _print_grid(rows: list[dict[str, Any]]) -> None:
    """A row for each cell, with its interval plotted on a scale that the cells share."""
    marks = [
        [row[key] if math.isfinite(row[key]) else row["value"] for key in ("ci_low", "value", "ci_high")]
        for row in rows
    ]
    low, high = min(map(min, marks)), max(map(max, marks))
    scale = f"{low:.3f}".ljust(_PLOT_WIDTH - 5) + f"{high:.3f}"
    lines = []
    for row, mark in zip(rows, marks, strict=True):
        left, middle, right = (round((value - low) / (high - low or 1) * (_PLOT_WIDTH - 1)) for value in mark)
        plot = "." * left + "-" * (middle - left) + "O" + "-" * (right - middle) + "." * (_PLOT_WIDTH - 1 - right)
        lines.append([row["cell"], row["value"], row["ci_low"], row["ci_high"], row["p_value"], plot])
    click.echo(f"{printable(rows[0]['title'])}\n")
    print_rows(["cell", f"mean {rows[0]['measure']}", "ci_low", "ci_high", "p against best", scale], lines, "table")
    click.echo()
