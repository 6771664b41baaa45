"""`vidx search` and `vidx sql`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

import vidx
from vidx.cli.options import PATH, collection_option, format_option, index_option
from vidx.cli.output import print_result, print_rows
from vidx.errors import FileError, suggest
from vidx.search.query import CLAUSES
from vidx.text import read_text

F = TypeVar("F", bound=Callable[..., Any])


def search_options(command: F) -> F:
    """What `search` takes, and so what `export` can export."""
    options = [
        *(
            click.option(f"--{name}", multiple=True, metavar=kind.metavar, help=kind.help)
            for name, kind in CLAUSES.items()
            if kind.help
        ),
        click.option("--top", type=click.IntRange(min=1), default=20, show_default=True, metavar="K", help="How many."),
        click.option("--all-shots", is_flag=True, help="Every shot of a long take, not one for each occurrence."),
        collection_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("concept", nargs=-1)
@search_options
@index_option
@format_option
def search(concept: tuple[str, ...], folder: Path | None, style: str, **options: Any) -> None:
    """Rank shots by a trained CONCEPT, by words, or by example. Given together, all must hold.

    \b
    vidx search boat --top 50
    vidx search --text "a boat at sunset"
    vidx search --like photo.jpg
    """
    print_result(vidx.open(folder).search(list(concept), **options), style)


@click.command()
@click.argument("query", required=False)
@click.option("-f", "--file", type=PATH, help="Read the query from a file, or name a ready-made one.")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="A value for getvariable('NAME').")
@index_option
@format_option
def sql(query: str | None, file: Path | None, settings: tuple[str, ...], folder: Path | None, style: str) -> None:
    """Run a DuckDB QUERY on the index, which it cannot change.

    \b
    vidx sql "SELECT path, start_s, score FROM top_shots('boat', 20)"
    vidx sql -f screen_time --set concept=boat
    """
    from vidx.sql.statements import ready_made, sql_errors

    if (query is None) == (file is None):
        raise click.UsageError(f"Give either a query or -f FILE. Ready-made queries: {', '.join(ready_made())}.")
    if any("=" not in setting for setting in settings):
        raise click.UsageError("Write --set as NAME=VALUE.")
    variables = dict(setting.split("=", 1) for setting in settings)
    with sql_errors():
        result = vidx.open(folder).sql(_read_query(file) if file else query or "", variables)
        if result is not None and style == "table" and result.columns == ["explain_key", "explain_value"]:
            print_rows(["plan"], ([line] for _, plan in result.fetchall() for line in plan.splitlines()), style)
        elif result is not None:
            print_result(result, style)


def _read_query(file: Path) -> str:
    from vidx.sql.statements import ready_made

    if not file.exists() and file.parent == Path():
        if file.stem not in ready_made():
            raise FileError(file, f"no such file or ready-made query. {suggest(file.stem, ready_made())}")
        file = ready_made()[file.stem]
    return read_text(file)
