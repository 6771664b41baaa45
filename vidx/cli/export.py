"""`vidx export`."""

from pathlib import Path
from typing import Any

import click

import vidx
from vidx.cli.options import PATH, format_option, index_option
from vidx.cli.output import print_result
from vidx.cli.search import search_options
from vidx.export.kinds import EXTENSIONS, TABLES, kind_of
from vidx.search.query import CLAUSES

_SEARCH = {"concepts", *CLAUSES, "top", "all_shots", "collection"}
# The options that each other kind of export has a use for.
_USES = {
    "labels": {"concepts", "collection"},
    "run": {"concepts", "collection", "depth", "topics", "name"},
    "xml-run": {"concepts", "collection", "depth", "topics", "name"},
    "vocabulary": {"channel"},
}


@click.command()
@click.argument("concepts", nargs=-1)
@click.option("--to", required=True, type=PATH, help="The folder for clips, or the file to write.")
@click.option(
    "--as",
    "kind",
    type=click.Choice([*EXTENSIONS, *_USES], case_sensitive=False),
    help="What to write.  [default: what the name's extension implies; clips for a folder]",
)
@click.option("--sql", "query", metavar="QUERY", help="Instead of a search: any query.")
@search_options
@click.option(
    "--depth", type=click.IntRange(min=1), metavar="K", help="Shots for each topic of a run.  [default: 2000]"
)
@click.option("--topics", type=PATH, metavar="FILE", help="A list that gives each concept of a run its number.")
@click.option("--name", default="vidx", help="The name of a run.")
@click.option("--channel", help="Whose vocabulary, if there are several.")
@click.option("--overwrite", is_flag=True, help="Replace files that exist.")
@index_option
@format_option
def export(to: Path, kind: str | None, overwrite: bool, folder: Path | None, style: str, **options: Any) -> None:
    """Export a search or a query as clips with sound, a contact sheet, an editor's timeline or a table.

    Also exports the labels, rankings as a TRECVID run, and the visual vocabulary.

    \b
    vidx export boat --top 10 --to boats/
    vidx export boat --to boats.otio
    vidx export --sql "SELECT * FROM shots WHERE end_s - start_s < 1" --to short.jpg
    vidx export --as labels --to labels.csv
    vidx export --as run --collection test --to run.txt
    """
    kind = kind or kind_of(to, None)
    by_query = kind in EXTENSIONS and options["query"] is not None
    uses = {"query"} if by_query else _USES.get(kind, _SEARCH)
    _refuse_unused(options.keys() - uses, "--sql" if by_query else f"--as {kind}")
    index, options = vidx.open(folder), {name: value for name, value in options.items() if name in uses}
    concepts = options.pop("concepts", ())
    if kind == "vocabulary":
        index.export_vocabulary(to, overwrite=overwrite, **options)
    elif kind == "labels":
        table = next((name for name in TABLES if to.suffix.lower() in EXTENSIONS[name]), None)
        if table is None:
            raise click.UsageError("For labels, name a file ending in .csv, .json or .parquet.")
        print_result(index.export(index.labels(*concepts, **options), to, kind=table, overwrite=overwrite), style)
    elif kind in _USES:
        index.export_run(to, *concepts, overwrite=overwrite, xml=kind == "xml-run", **options)
    else:
        result = index.sql(options["query"]) if by_query else index.search(list(concepts), **options)
        if result is None:
            raise click.UsageError("The query returns no rows. End it with a SELECT.")
        written = index.export(result, to, kind=kind, overwrite=overwrite)
        print_result(written, style)
        if kind == "clips" and written["clip"].null_count:
            raise click.exceptions.Exit(1)


def _refuse_unused(unused: set[str], other: str) -> None:
    context = click.get_current_context()
    for parameter in context.command.params:
        given = context.get_parameter_source(parameter.name or "") == click.core.ParameterSource.COMMANDLINE
        if given and parameter.name in unused:
            raise click.UsageError(f"{parameter.get_error_hint(context)} has no use with {other}.")
