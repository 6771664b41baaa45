"""The state of an index. It reads only the small tables, so a page can ask every second or two."""

import shutil
from collections.abc import Iterator
from typing import Any, TypedDict

from vidx.derive.updating import DERIVATIONS
from vidx.ingest.sources import detected
from vidx.store.activity import Activity, running
from vidx.store.catalog import Part
from vidx.store.catalog_file import DATA, STAGING
from vidx.store.cleaning import disk_bytes
from vidx.store.imported import shots_with_vectors
from vidx.store.snapshot import Snapshot

LISTED = 200  # the most files that are named of each kind

_counted: dict[tuple[object, ...], dict[str, int]] = {}


class Trouble(TypedDict):
    path: str
    video_id: int
    status: str  # failed, partial, missing or replaced
    problem: str | None


class ImportedChannel(TypedDict):
    dimensions: int | None  # None while a profile names it and nothing is imported
    shots: int  # that have a vector


class Status(TypedDict):
    """Plain values, ready for JSON."""

    index: str
    profile: str | None
    channels: list[str]
    imported: dict[str, ImportedChannel]
    collections: dict[str, int]  # videos in each
    videos: int  # that are searchable, stills included
    shots: int
    unmeasured_shots: int  # from format 1, and so without motion or `shot_measures`
    hours: float
    labels: int  # as given: one may cover many shots
    concepts: list[str]  # that are trained
    disk_bytes: dict[str, int]  # by table, then `models`, and `temporary` for staged and superseded files
    free_bytes: int
    failed: int
    partial: int
    missing: int  # videos with no file present
    replaced: int  # videos whose files now hold something else
    replaced_labels: int  # that left the rankings with them
    replaced_with_labels: list[Trouble]  # the first of the videos that those labels are on
    waiting_labels: int  # whose footage is not in the index
    troubles: list[Trouble]  # the first of the failed, partial and missing ones
    stale: list[str]  # each a sentence that ends with what to do
    running: list[Activity]


_UNMEASURED = "SELECT count(*) FROM shots ANTI JOIN shot_measures USING (shot_id)"
_STATES = """
    SELECT path, video_id, problem, collection, duration_s, segmentation, status AS read, CASE
        WHEN replaced THEN 'replaced'
        WHEN video_id IN (SELECT video_id FROM files WHERE state = 'present') THEN status
        WHEN status != 'failed' THEN 'missing'
    END AS status
    FROM videos
"""


def status(snapshot: Snapshot) -> Status:
    catalog = snapshot.catalog
    snapshot.connection.execute(f"CREATE OR REPLACE TEMP TABLE states AS {_STATES}")
    counts: dict[str, int] = dict(snapshot.rows("SELECT status, count(*) FROM states GROUP BY 1"))
    searchable = snapshot.rows("""
        SELECT collection, count(*), coalesce(sum(duration_s), 0) FROM states
        WHERE read != 'failed' AND status != 'replaced' GROUP BY 1 ORDER BY 1
    """)
    troubles = snapshot.table(f"""
        SELECT path, video_id, status, problem FROM states WHERE status IN ('failed', 'partial', 'missing')
        QUALIFY row_number() OVER (PARTITION BY status ORDER BY path) <= {LISTED} ORDER BY status, path
    """)
    replaced = snapshot.rows("""
        SELECT arg_max(path, video_id), max(video_id), labels
        FROM stored.replaced_labels JOIN videos USING (fingerprint)
        GROUP BY fingerprint, labels ORDER BY 1, 2
    """)
    return Status(
        index=str(snapshot.folder),
        profile=(catalog.profile or {}).get("name"),
        channels=list(catalog.channels),
        imported=_imported(snapshot),
        collections={name: videos for name, videos, _ in searchable},
        videos=sum(videos for _, videos, _ in searchable),
        shots=snapshot.rows("SELECT count(*) FROM shots")[0][0],
        unmeasured_shots=snapshot.rows(_UNMEASURED)[0][0]
        if snapshot.count("shots") > snapshot.count("shot_measures")
        else 0,
        hours=sum(seconds for _, _, seconds in searchable) / 3600,
        labels=snapshot.count("labels"),
        concepts=sorted(catalog.detectors),
        disk_bytes=_disk_use(snapshot),
        free_bytes=shutil.disk_usage(snapshot.folder).free,
        failed=counts.get("failed", 0),
        partial=counts.get("partial", 0),
        missing=counts.get("missing", 0),
        replaced=counts.get("replaced", 0),
        replaced_labels=sum(labels for _, _, labels in replaced),
        replaced_with_labels=[
            Trouble(path=path, video_id=video_id, status="replaced", problem=f"labels affected: {labels}")
            for path, video_id, labels in replaced[:LISTED]
        ],
        waiting_labels=snapshot.rows("SELECT count(*) FROM stored.labels ANTI JOIN videos USING (fingerprint)")[0][0],
        troubles=troubles.to_pylist(),
        stale=list(_stale(snapshot)),
        running=running(snapshot.folder),
    )


def _imported(snapshot: Snapshot) -> dict[str, ImportedChannel]:
    """Counting reads every imported row's times, so the last answer is kept for as long as it holds."""
    catalog = snapshot.catalog
    tables = (catalog.profile or {}).get("channels", {})
    widths = {name: (own["given"] or {}).get("dimensions") for name, own in tables.items() if own["kind"] == "imported"}
    state = (*widths, *catalog.replaced, *(part.name for part in catalog.parts if part.table in ("imported", "shots")))
    if (counts := _counted.get(state)) is None:
        counts = {name: shots_with_vectors(snapshot, name) for name in widths}
        _counted.clear()
        _counted[state] = counts
    return {name: ImportedChannel(dimensions=width, shots=counts[name]) for name, width in widths.items()}


def _disk_use(snapshot: Snapshot) -> dict[str, int]:
    use: dict[str, int] = {}
    for file in snapshot.catalog.live_files().values():
        kind = file.name.partition("-")[0] if isinstance(file, Part) else "models"
        use[kind] = use.get(kind, 0) + file.bytes
    total = sum(map(disk_bytes, [snapshot.folder / DATA, *(snapshot.folder / STAGING).glob("*")]))
    return dict(sorted(use.items(), key=lambda item: -item[1])) | {"temporary": max(0, total - sum(use.values()))}


def _stale(snapshot: Snapshot) -> Iterator[str]:
    catalog, shots = snapshot.catalog, snapshot.count("shots")
    profile: dict[str, Any] = catalog.profile or {"channels": {}}
    built = {name: state.settings for name, state in catalog.channels.items()}
    if unbuilt := catalog.unbuilt_imports():
        yield f"An import or removal is not finished for: {', '.join(unbuilt)}. Unless it is running, run `vidx check`."
    elif shots and (
        catalog.drafts or built != profile["channels"] or any(s.is_outdated for s in catalog.channels.values())
    ):
        yield "The channels are not all built. Unless an ingest is running, run it again."
    if catalog.profile:
        query = "SELECT count(*) FROM states WHERE status != 'replaced' AND segmentation LIKE 'detected %' "
        ((others,),) = snapshot.rows(
            query + "AND split_part(segmentation, ',', 1) != ?", detected(profile["max_shot_s"])
        )
        if others:
            yield f"Videos divided into shots under an earlier max_shot_s: {others}. Ingest their folders again."
        query = "SELECT count(*) FROM states WHERE status != 'replaced' AND segmentation LIKE 'master %,%'"
        if not profile.get("split_master_shots") and (split := snapshot.rows(query)[0][0]):
            yield f"Videos whose master shots another profile split: {split}. Ingest them with --master-shots again."
    for kind in DERIVATIONS:
        advice = "Ingest does it where a file is present, or says why not" if kind.needs_source else "Run `vidx check`"
        for subject, videos in kind.of(snapshot).uncovered(snapshot).items():
            yield f"Videos that {subject} does not cover yet: {videos}. {advice}."
    query = "SELECT concept, max(sequence) FROM stored.labels SEMI JOIN stored.videos USING (fingerprint) GROUP BY 1"
    latest: dict[str, int] = dict(snapshot.rows(query))
    for concept in sorted({*latest, *catalog.detectors}):
        if concept not in catalog.detectors:
            yield f"Concept {concept!r} has labels but is not trained. Run `vidx train`."
        elif not catalog.has_seen(concept, latest.get(concept, 0)):
            yield f"The labels of {concept!r} have changed since it was trained. Run `vidx train`."
