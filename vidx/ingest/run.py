"""The `ingest` verb: everything is checked first, so that bad input changes nothing."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import pyarrow as pa

from vidx.derive.channels import update_channels
from vidx.derive.updating import fill_gaps
from vidx.errors import UsageError
from vidx.ingest.batch import Outcome
from vidx.ingest.excludes import Changes, Patterns
from vidx.ingest.grouping import group_files
from vidx.ingest.left_out import LeftOut
from vidx.ingest.passes import Request, ingest_files, note_presence, said
from vidx.ingest.profile_choice import announce_work, choose_profile, needs_measures
from vidx.ingest.walk import list_files
from vidx.ingest.watch import watch as watch_paths
from vidx.profiles import DEFAULT, Profile, load_profile, parse_profile, with_imported
from vidx.store.catalog import Catalog
from vidx.store.catalog_file import is_index, read_catalog
from vidx.store.writer import Writer, create_index, open_writer
from vidx.text import path_text
from vidx.workers import Workers

if TYPE_CHECKING:
    from vidx.formats.master_shots import MasterShots

OUTCOMES = pa.schema(
    {"path": pa.string(), "result": pa.string(), "video_id": pa.int32(), "shots": pa.int32(), "problem": pa.string()}
)
_MAX_SETTLE_S = 86_400


def ingest(
    folder: Path,
    paths: Sequence[Path],
    *,
    profile: str | Path | None,
    collection: str | None,
    master_shots: Path | None,
    exclude: Patterns,
    unexclude: Patterns,
    list_left_out: bool,
    relearn: bool,
    retry: bool,
    redivide: bool,
    jobs: int | None,
    scheduler: str | None,
    watch: bool,
    settle_s: float,
    stop: Event | None,
) -> pa.Table:
    if collection is not None and not collection.strip():
        raise UsageError("A collection needs a name.")
    if watch and not paths:
        raise UsageError("Name at least one folder to watch.")
    if redivide and not paths:
        raise UsageError("Name the files or folders to divide again.")
    if not 0 < settle_s <= _MAX_SETTLE_S:
        raise UsageError(
            f"The time for a file to settle must be above 0 and at most {_MAX_SETTLE_S} s, not {settle_s}."
        )
    catalog = read_catalog(folder) if is_index(folder) else Catalog()
    chosen = choose_profile(profile, catalog.profile, relearn, catalog.imported())
    request = Request(collection, _references(master_shots), retry, redivide)
    changes = Changes(exclude, unexclude, paths)
    changes.check(catalog.excludes)
    listing = list_files(paths, changes.applied_to(catalog.excludes))
    outcomes: dict[str, Outcome] = {}
    with _workers(jobs, scheduler) as workers:
        (create_index if paths else read_catalog)(folder)
        with open_writer(folder) as writer:
            workers.check(writer.stage)
            _remember(writer, chosen, changes, relearn)
            left_out = LeftOut(writer, changes, every_path=list_left_out)
            if not watch:
                left_out.remove_sheets(listing)
                group_files(listing, writer.read())
                note_presence(writer, listing)
                unreadable = (
                    Outcome(path_text(path), "failed", problem=why) for path, why in listing.unreadable.items()
                )
                done = [*map(said, unreadable), *ingest_files(writer, workers, listing.files, listing, request)]
                outcomes = {outcome.path: outcome for outcome in done}
            update_channels(writer, workers, relearn=relearn)
            fill_gaps(writer, workers)
            if not watch:
                left_out.report(listing)
            else:
                with suppress(KeyboardInterrupt):
                    for outcome in watch_paths(writer, workers, paths, request, left_out, settle_s, stop or Event()):
                        outcomes[outcome.path] = outcome
    return pa.Table.from_pylist([vars(outcome) for outcome in outcomes.values()], OUTCOMES).sort_by("path")


def _workers(jobs: int | None, scheduler: str | None) -> Workers:
    if scheduler is None:
        return Workers(jobs)
    from vidx.ingest.cluster import Cluster

    return Cluster(scheduler, jobs)


def _references(folder: Path | None) -> "MasterShots | None":
    if folder is None:
        return None
    from vidx.formats.master_shots import MasterShots

    return MasterShots(folder)


def _remember(writer: Writer, chosen: Profile | None, changes: Changes, relearn: bool) -> None:
    """The index keeps the profile asked for, else its own, else the default. It keeps exclude patterns too.

    Imported channels stay under every profile.
    """
    with writer.commit() as commit:
        kept = None if chosen else commit.catalog.profile
        profile = kept or (chosen or load_profile(DEFAULT)).model_dump(mode="json")
        profile = with_imported(profile, commit.catalog.imported())
        if chosen or relearn:
            announce_work(commit, taken := parse_profile(profile), relearn)
            commit.catalog.measures_all |= relearn or needs_measures(taken)
        commit.catalog.configure(profile, changes.applied_to(commit.catalog.excludes))
        if chosen:
            commit.delete("cues", "NOT list_contains(?::VARCHAR[], track)", list(chosen.tracks))
