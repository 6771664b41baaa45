"""`vidx label` and `vidx train`."""

from pathlib import Path

import click

import vidx
from vidx.cli.options import PATH, collection_option, format_option, index_option, jobs_option
from vidx.cli.output import print_result


@click.command()
@click.argument("files", nargs=-1, required=True, type=PATH)
@collection_option
@index_option
@format_option
def label(files: tuple[Path, ...], collection: str | None, folder: Path | None, style: str) -> None:
    """Import labels from CSV, TRECVID .ann or PASCAL VOC files.

    A CSV file has a `concept` column, and `shot_id` or `path`. With `path` it may have `time_s`, or `start_s` and
    `end_s`. A `label` column says 1 or 0; without one, every row says 1.

    \b
    vidx label examples.csv
    """
    print_result(vidx.open(folder).label(*files, collection=collection), style)


@click.command()
@click.argument("concepts", nargs=-1)
@collection_option
@jobs_option
@index_option
@format_option
def train(concepts: tuple[str, ...], collection: str | None, jobs: int | None, folder: Path | None, style: str) -> None:
    """Train CONCEPTS, or all that have labels, and score every shot. Prints cross-validated AP.

    \b
    vidx train
    vidx train boat --collection devel
    """
    report = vidx.open(folder).train(*concepts, collection=collection, jobs=jobs)
    print_result(report.filter(report["channel"].is_valid()), style)
    if report["channel"].null_count:
        raise click.exceptions.Exit(1)
