"""`vidx ingest`."""

import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, current_thread, main_thread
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
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out what matches. The index remembers it.")
@click.option("--unexclude", multiple=True, metavar="GLOB", help="Take back a remembered pattern.")
@click.option("--list-left-out", is_flag=True, help="Name every path that is left out, with the reason.")
@click.option(
    "--relearn", is_flag=True, help="Learn the vocabularies again, and take a built-in profile as it is today."
)
@click.option("--retry", is_flag=True, help="Read again the files that failed, or were read in part.")
@click.option("--redivide", is_flag=True, help="Divide known videos again, if their takes were split in another way.")
@click.option("--watch", is_flag=True, help="Run until stopped, taking new and changed files.")
@click.option(
    "--settle",
    "settle_s",
    default=5.0,
    show_default=True,
    metavar="SECONDS",
    help="With --watch, how long a file must stay the same.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster.")
@jobs_option
@index_option
@click.option("--format", "style", type=click.Choice(FORMATS, case_sensitive=False), help="Print a row for each file.")
def ingest(paths: tuple[Path, ...], folder: Path | None, style: str | None, **options: Any) -> None:
    """Index the videos and stills under PATHS. A second run does only what is new.

    \b
    vidx ingest ~/footage
    vidx ingest ~/footage --exclude 'drafts/' --exclude '*.gif'
    vidx ingest --watch /mnt/incoming
    vidx ingest --profile lip06    # no paths: change the profile, from the stored keyframes
    """
    if not paths and not any(options[name] for name in ("profile", "relearn", "exclude", "unexclude")):
        raise click.UsageError("Name at least one file or folder.")
    from vidx.workers import leave_quickly

    leave_quickly()
    with _stoppable(options["watch"]) as stop:
        outcomes = vidx.open(folder).ingest(*paths, stop=stop, **options)
    if style:
        print_result(outcomes, style)
    counts = Counter(outcomes["result"].to_pylist())
    if counts:
        files = ", ".join(f"{counts[result]} {words}" for result, words in _RESULTS.items() if counts[result])
        click.echo(f"Files: {files}. New shots: {sum(outcomes['shots'].to_pylist())}.", err=True)
    elif paths and not options["watch"]:
        click.echo("Found no videos or stills there.", err=True)
    if earlier := sum(row["result"] == "unchanged" and row["problem"] is not None for row in outcomes.to_pylist()):
        click.echo(f"Unchanged files that were not read whole: {earlier}. List them: vidx sql -f problems", err=True)
    if counts["failed"] and not options["watch"]:
        raise click.exceptions.Exit(1)


@contextmanager
def _stoppable(watching: bool) -> Iterator[Event]:
    """SIGTERM stops an ingest as Ctrl-C does: at once, which is safe at any moment."""
    stop = Event()

    def interrupt(*_: object) -> None:
        if not stop.is_set():  # a second signal must not break into the clean-up
            stop.set()
            raise KeyboardInterrupt

    signals = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    before = {number: signal.signal(number, interrupt) for number in signals}
    try:
        yield stop
    except BaseException:  # DuckDB and Arrow turn an interrupt into errors of their own
        if not stop.is_set():
            raise
        click.echo("Stopped. What was committed is kept, and the same command goes on from there.", err=True)
        raise click.exceptions.Exit(0 if watching else 1) from None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
