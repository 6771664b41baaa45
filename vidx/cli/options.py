"""Options that several commands share."""

from pathlib import Path
from typing import Any

import click

from vidx.paths import refuse_url


class _LocalPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        refuse_url(value)
        return super().convert(value, param, ctx)


def _pairs(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    columns = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
    if len(columns) < len(pairs):
        raise click.UsageError("Write --column as NAME=HEADER, such as start_s=From, and give each NAME once.")
    return columns


FORMATS = ("table", "csv", "json")
PATH = _LocalPath(path_type=Path)

index_option = click.option(
    "--index", "folder", type=PATH, metavar="DIR", help="The index folder.  [default: $VIDX_INDEX, else ./vidx-index]"
)
format_option = click.option(
    "--format", "style", type=click.Choice(FORMATS, case_sensitive=False), default="table", help="How to print rows."
)
collection_option = click.option("--collection", metavar="NAME", help="Use only this collection's videos.")
columns_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME=HEADER",
    callback=_pairs,
    help="Read a column of yours as one of vidx's.",
)
ignore_option = click.option(
    "--ignore-column", "ignore_columns", multiple=True, metavar="HEADER", help="Leave this column unread."
)
jobs_option = click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]")
