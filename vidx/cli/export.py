"""`vidx export`."""

from pathlib import Path
from typing import Any

import click

import vidx
from vidx.cli.options import PATH, format_option, index_option
from vidx.cli.output import print_result
from vidx.cli.search import search_options

# The options that each kind of export has a use for.
_USES = {
    "clips": {"concepts", "query", "top", "all_shots", "collection"},
    "run": {"concepts", "collection", "depth", "topics", "name"},
    "xml-run": {"concepts", "collection", "depth", "topics", "name"},
    "vocabulary": {"channel"},
}


@click.command()
@click.argument("concepts", nargs=-1)
@click.option("--to", required=True, type=PATH, help="The folder for clips, or the file to write.")
@click.option("--as", "kind", type=click.Choice(list(_USES), case_sensitive=False), default="clips", show_default=True)
@click.option("--sql", "query", metavar="QUERY", help="Instead of a concept: any query with a shot_id column.")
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
def export(to: Path, kind: str, overwrite: bool, folder: Path | None, style: str, **options: Any) -> None:
    """Export a search as clips with sound, rankings as a TRECVID run, or the visual vocabulary.

    \b
    vidx export boat --top 10 --to boats/
    vidx export --sql "SELECT * FROM shots WHERE end_s - start_s < 1" --to short/
    vidx export --as run --collection test --to run.txt
    """
    context = click.get_current_context()
    given = {name for name in options if context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE}
    uses = {"query"} if kind == "clips" and "query" in given else _USES[kind]
    for parameter in context.command.params:
        if parameter.name in given - uses:
            other = "--sql" if uses == {"query"} else f"--as {kind}"
            raise click.UsageError(f"{parameter.get_error_hint(context)} has no use with {other}.")
    index, concepts, query = vidx.open(folder), options.pop("concepts"), options.pop("query")
    options = {name: value for name, value in options.items() if name in uses}
    if kind == "vocabulary":
        index.export_vocabulary(to, overwrite=overwrite, **options)
    elif kind != "clips":
        index.export_run(to, *concepts, overwrite=overwrite, xml=kind == "xml-run", **options)
    else:
        if query is None and len(concepts) != 1:
            raise click.UsageError("Name one concept, or give --sql.")
        shots = index.search(concepts[0], **options) if query is None else index.sql(query)
        if shots is None:
            raise click.UsageError("The query returns no rows. It must select a shot_id column.")
        clips = index.export(shots, to, overwrite=overwrite)
        print_result(clips, style)
        if clips["clip"].null_count:
            raise click.exceptions.Exit(1)
