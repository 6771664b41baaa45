"""`vidx status`, `vidx check` and `vidx forget`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import vidx
from vidx.cli.options import PATH, format_option, index_option, jobs_option
from vidx.cli.output import print_result, print_rows
from vidx.errors import UsageError

if TYPE_CHECKING:
    import pyarrow as pa

    from vidx.maintenance.status import Status

_NAMED = 10  # files of each kind of trouble, in a table


@click.command()
@index_option
@format_option
def status(folder: Path | None, style: str) -> None:
    """Show counts, hours, disk use, failures, missing files, what is stale and what is running.

    \b
    vidx status
    vidx sql -f problems    # every failed, partial and missing file
    """
    print_rows(["item", "value", "detail"], _status_rows(vidx.open(folder).status(), style == "table"), style)


@click.command()
@click.option("--discard", is_flag=True, help="Give up on damaged files that cannot be rebuilt, and on their videos.")
@jobs_option
@index_option
@format_option
def check(folder: Path | None, style: str, **options: Any) -> None:
    """Verify every file of the index, clear what a crash left, and rebuild what can be derived.

    \b
    vidx check
    """
    report = vidx.open(folder).check(**options)
    if len(report) or style != "table":
        print_result(report, style)
    left = report["repaired"].to_pylist().count(False)
    click.echo(f"Faults that remain: {left}." if left else "The index is sound.", err=True)
    if left:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@click.option("--video", "videos", type=int, multiple=True, metavar="ID", help="This video, with all of its copies.")
@click.option("--concept", "concepts", multiple=True, metavar="NAME", help="This concept, with all of its labels.")
@click.option("--channel", "channels", multiple=True, metavar="NAME", help="This imported channel, with its vectors.")
@click.option("--missing", is_flag=True, help="Every video that had no file present at the last ingest.")
@click.option("--replaced", is_flag=True, help="Every video whose files now hold something else.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@index_option
@format_option
def forget(paths: tuple[Path, ...], yes: bool, dry_run: bool, folder: Path | None, style: str, **options: Any) -> None:
    """Remove the videos at or under PATHS from the index for good, with their labels and imported vectors.

    Your files stay. It shows what will go, and asks. A video that has a copy somewhere else stays, as that copy.

    \b
    vidx forget ~/footage/private
    vidx forget --concept boat --yes
    """
    shown = []

    def approve(plan: "pa.Table") -> bool:
        print_result(plan, style)
        shown.append(_totals(plan))
        if dry_run or yes:
            return not dry_run
        if not sys.stdin.isatty():
            raise UsageError("Nothing was forgotten, because there is no terminal to ask on. Add --yes.")
        return click.confirm(f"Forget these for good ({shown[0]})?", abort=True, err=True)

    gone = vidx.open(folder).forget(*paths, approve=approve, **options)
    message = f"{'Forgot' if len(gone) else 'Would forget'} {shown[0]}." if shown else "There is nothing to forget."
    click.echo(message, err=True)


def _totals(plan: "pa.Table") -> str:
    kinds = plan["kind"].to_pylist()
    counts = {f"{kind}s": kinds.count(kind) for kind in ("video", "file", "concept", "channel") if kind in kinds}
    gone = [row for row in plan.to_pylist() if row["kind"] != "channel"]  # a channel's shots stay
    counts |= {column: sum(row[column] for row in gone) for column in ("shots", "labels") if gone}
    return ", ".join(f"{name}: {count}" for name, count in counts.items())


def _status_rows(found: "Status", brief: bool) -> Iterator[tuple[str, Any, str]]:
    disk = found["disk_bytes"]
    yield "videos", found["videos"], ", ".join(f"{count} in {name}" for name, count in found["collections"].items())
    unmeasured = f"{found['unmeasured_shots']} have no motion or measures; `vidx ingest --relearn` reads their files"
    yield "shots", found["shots"], unmeasured if found["unmeasured_shots"] else ""
    yield "hours", round(found["hours"], 4), ""
    profile = f"{', '.join(found['channels'])} (profile {found['profile']})" if found["profile"] else ""
    yield "channels", len(found["channels"]), profile.strip()
    for name, own in found["imported"].items():
        held = f"{own['dimensions']} dimensions, for {own['shots']} of {found['shots']} shots"
        yield "imported", own["shots"], f"{name}: {held if own['dimensions'] else 'waits for `vidx import-features`'}"
    waiting = found["waiting_labels"]
    yield "labels", found["labels"], f"{waiting} of them wait for footage that is not in the index" if waiting else ""
    yield "concepts", len(found["concepts"]), ", ".join(found["concepts"][: _NAMED if brief else None])
    largest = ", ".join(f"{kind} {_size(size)}" for kind, size in disk.items() if 50 * size > sum(disk.values()))
    yield "disk_bytes", sum(disk.values()), f"{_size(sum(disk.values()))}{': ' if largest else ''}{largest}"
    yield "free_bytes", found["free_bytes"], _size(found["free_bytes"])
    troubles = [*found["troubles"], *found["replaced_with_labels"]]
    for kind in ("failed", "partial", "missing", "replaced"):
        named = [each for each in troubles if each["status"] == kind][: _NAMED if brief else None]
        if kind == "replaced":
            yield kind, found[kind], f"Labels affected: {found['replaced_labels']}." if found[kind] else ""
        else:
            yield kind, found[kind], "`vidx sql -f problems` lists them all." if found[kind] > len(named) else ""
        for each in named:
            yield f"{kind}_file", None, ": ".join(filter(None, [each["path"], each["problem"]]))
    yield from (("stale", None, advice) for advice in found["stale"])
    for job in found["running"]:
        share = None if job["fraction"] is None else f"{job['fraction']:.0%}"
        left = None if job["left_s"] is None else f"{job['left_s'] / 60:.0f} min left"
        process = f"process {job['pid']} on {job['host']}"
        yield "running", None, ", ".join(filter(None, [job["step"], job["detail"], share, left, process]))


def _size(count: int) -> str:
    from tqdm import tqdm

    return tqdm.format_sizeof(count, "B")
