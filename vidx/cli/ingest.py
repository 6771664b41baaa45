"""`vidx ingest`."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

import vidx
from vidx.cli.options import FORMATS, PATH, index_option, jobs_option
from vidx.cli.output import print_result

_RESULTS = {
    "added": "added",
    "partial": "added in part",
    "known": "already in the index",
    "unchanged": "unchanged",
    "skipped": "skipped",
    "failed": "failed",
}


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@click.option("--profile", metavar="NAME|FILE", help="The channels to compute. The index remembers it.")
@click.option("--collection", metavar="NAME", help="Put these videos in this collection.")
@click.option("--master-shots", type=PATH, metavar="DIR", help="Take shots from TRECVID's reference files.")
@click.option("--relearn", is_flag=True, help="Learn the vocabulary again, from all that the index holds now.")
@click.option("--retry", is_flag=True, help="Read again the files that failed before.")
@jobs_option
@index_option
@click.option("--format", "style", type=click.Choice(FORMATS, case_sensitive=False), help="Print a row for each file.")
def ingest(paths: tuple[Path, ...], folder: Path | None, style: str | None, **options: Any) -> None:
    """Index the videos and stills under PATHS. A second run does only what is new.

    \b
    vidx ingest ~/footage
    vidx ingest --profile lip06    # no paths: change the profile, from the stored keyframes
    """
    if not paths and not options["profile"] and not options["relearn"]:
        raise click.UsageError("Name at least one file or folder.")
    outcomes = vidx.open(folder).ingest(*paths, **options)
    if style:
        print_result(outcomes, style)
    counts = Counter(outcomes["result"].to_pylist())
    if counts:
        files = ", ".join(f"{counts[result]} {words}" for result, words in _RESULTS.items() if counts[result])
        click.echo(f"Files: {files}. New shots: {sum(outcomes['shots'].to_pylist())}.", err=True)
    elif paths:
        click.echo("Found no videos or stills there.", err=True)
    if earlier := sum(row["result"] == "unchanged" and row["problem"] is not None for row in outcomes.to_pylist()):
        listing = "vidx sql \"SELECT path, status, problem FROM videos WHERE status != 'ok'\""
        click.echo(f"Unchanged files that were not read whole: {earlier}. List them with: {listing}", err=True)
    if counts["failed"]:
        raise click.exceptions.Exit(1)
