"""`vidx label`, `vidx imports`, `vidx unlabel` and `vidx rename`."""

from pathlib import Path
from typing import Any

import click

import vidx
from vidx.cli.options import PATH, collection_option, columns_option, format_option, ignore_option, index_option
from vidx.cli.output import print_result


@click.command()
@click.argument("files", nargs=-1, required=True, type=PATH)
@columns_option
@ignore_option
@collection_option
@index_option
@format_option
def label(files: tuple[Path, ...], folder: Path | None, style: str, **options: Any) -> None:
    """Import labels from CSV, .xlsx, TRECVID .ann or PASCAL VOC files.

    A table has a `concept` column, and `shot_id` or `path`. With `path` it may have `time_s`, or `start_s` and
    `end_s`. A `label` column says 1 or 0; without one, every row says 1.

    \b
    vidx label examples.csv
    vidx label log.xlsx --column start_s=From --column end_s=Until --ignore-column Reel
    """
    print_result(vidx.open(folder).label(*files, **options), style)


@click.command()
@click.option("--undo", type=int, metavar="ID", help="Take this import back. All other labels stay.")
@index_option
@format_option
def imports(undo: int | None, folder: Path | None, style: str) -> None:
    """List the imports of labels, or take one back.

    \b
    vidx imports
    vidx imports --undo 3
    """
    index = vidx.open(folder)
    print_result(rows := index.imports() if undo is None else index.undo_import(undo), style)
    if undo is not None:
        click.echo(f"Took back import {undo}. Labels removed: {rows['labels'][0]}.", err=True)


@click.command()
@click.argument("concept")
@click.argument("targets", nargs=-1, required=True, metavar="SHOT_ID|PATH...")
@click.option("--at", "at_s", type=float, metavar="SECONDS", help="With a file: only its shot at this time.")
@index_option
@format_option
def unlabel(concept: str, targets: tuple[str, ...], at_s: float | None, folder: Path | None, style: str) -> None:
    """Remove the label for CONCEPT from some shots, so that they say neither yes nor no. Prints what went.

    \b
    vidx unlabel boat shot12_3
    vidx unlabel boat harbour.mp4 --at 83.5
    """
    print_result(vidx.open(folder).unlabel(concept, *targets, at_s=at_s), style)


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--merge", is_flag=True, help="If NEW exists, give it the labels of OLD. This cannot be taken back.")
@index_option
def rename(old: str, new: str, merge: bool, folder: Path | None) -> None:
    """Give a concept another name. It keeps its labels, detectors and scores.

    \b
    vidx rename baot boat
    """
    vidx.open(folder).rename(old, new, merge=merge)
    click.echo(f"The concept {old!r} is now {new!r}.", err=True)
