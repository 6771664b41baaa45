"""`vidx train`."""

from pathlib import Path
from typing import Any

import click

import vidx
from vidx.cli.options import PATH, collection_option, format_option, index_option, jobs_option
from vidx.cli.output import print_result


@click.command()
@click.argument("concepts", nargs=-1)
@click.option("--text", metavar="WORDS", help="Describe one concept, so that it needs no labels (neural profile).")
@click.option("--topics", type=PATH, metavar="FILE", help="Make a concept of each text in a TRECVID topic list.")
@collection_option
@jobs_option
@index_option
@format_option
def train(concepts: tuple[str, ...], text: str | None, folder: Path | None, style: str, **options: Any) -> None:
    """Train CONCEPTS, or all that have labels, and score every shot. Prints cross-validated AP.

    \b
    vidx train
    vidx train boat --collection devel
    vidx train sunset --text "a boat at sunset"
    """
    if text is not None and len(concepts) != 1:
        raise click.UsageError("With --text, name the one concept that it describes.")
    report = vidx.open(folder).train(*concepts, texts=None if text is None else {concepts[0]: text}, **options)
    print_result(report.filter(report["channel"].is_valid()), style)
    if report["channel"].null_count:
        raise click.exceptions.Exit(1)
