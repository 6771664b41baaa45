"""Removing videos, concepts and imported channels. Nothing else removes them, and no source file is ever touched."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from vidx.errors import FileError, UsageError, VidxError
from vidx.ingest.register import Register
from vidx.paths import canonical
from vidx.store.imported import shots_with_vectors
from vidx.store.snapshot import Snapshot
from vidx.store.tables import schemas
from vidx.store.writer import Commit, clear_leftovers, open_writer
from vidx.text import path_text, spellings

REPORT = pa.schema(
    {"kind": pa.string(), "name": pa.string(), "video_id": pa.int32(), "shots": pa.int64(), "labels": pa.int64()}
)
_UNDER = "starts_with(path || $2, rtrim($1, $2) || $2)"
# An earlier division or length of a video holds the same pictures, perhaps under a name that its file no longer has.
_WITH_EARLIER_STATES = """
    WITH RECURSIVE going AS (
        SELECT video_id, fingerprint, collection, NOT replaced AS leads FROM stored.videos
        WHERE video_id IN (SELECT unnest(?::INTEGER[]))
        UNION
        SELECT old.video_id, old.fingerprint, old.collection, true
        FROM stored.videos AS old JOIN going ON old.superseded_by = going.video_id
        WHERE old.replaced AND leads
    )
    SELECT video_id FROM going
    UNION
    SELECT video_id FROM stored.videos SEMI JOIN (FROM going WHERE leads) USING (fingerprint, collection) WHERE replaced
    ORDER BY 1
"""


@dataclass(frozen=True)
class ForgetRequest:
    paths: Sequence[Path]  # of files or folders, which need not exist any more
    videos: Sequence[int]
    concepts: Sequence[str]
    missing: bool
    replaced: bool
    channels: Sequence[str] = ()  # imported ones


@dataclass(frozen=True)
class _Plan:
    videos: list[int]
    files: list[tuple[bytes, int | None]]  # that go while their video stays, or that held none
    concepts: list[str]
    channels: list[str]
    report: pa.Table


def forget(folder: Path, request: ForgetRequest, approve: Callable[[pa.Table], bool] | None) -> pa.Table:
    if not (
        request.paths or request.videos or request.concepts or request.channels or request.missing or request.replaced
    ):
        raise UsageError("Name what to forget: files, folders, --video, --concept, --channel, --missing or --replaced.")
    plan = _plan(Snapshot(folder), request)
    if not len(plan.report) or (approve and not approve(plan.report)):
        return REPORT.empty_table()
    # A training run must not bring back scores for shots that went while it ran.
    with open_writer(folder) as writer, writer.changing_models():
        with writer.commit() as commit:
            if _plan(commit, request) != plan:
                raise VidxError("The index changed meanwhile, so nothing was forgotten. Run the command again.")
            _carry_out(commit, plan)
        if plan.channels:
            from vidx.derive.channels import rebuild_channels
            from vidx.workers import Workers

            with Workers(None) as workers:
                rebuild_channels(writer, workers, lost_models=())
    clear_leftovers(folder)
    return plan.report


def _carry_out(commit: Commit, plan: _Plan) -> None:
    lost = "fingerprint IN (SELECT unnest(?::VARCHAR[]))"
    if fingerprints := _lost_content(commit, plan.videos):
        labelled = commit.rows(f"SELECT DISTINCT concept FROM stored.labels WHERE {lost}", fingerprints)
        commit.catalog.outdate(concept for (concept,) in labelled)
        commit.delete("labels", lost, fingerprints)
        commit.delete("imported", lost, fingerprints)
    commit.drop_videos(plan.videos)
    register = Register(commit, [Path(os.fsdecode(raw)) for raw, _ in plan.files])
    for raw, video_id in plan.files:
        for row in register.history(Path(os.fsdecode(raw))):
            if row["video_id"] == video_id:
                register.remove_file(row)
    register.save(commit)
    commit.drop_concepts(plan.concepts)
    for concept in plan.concepts:
        commit.delete("labels", "concept = ?", concept)
    for channel in plan.channels:
        _drop_channel(commit, channel)


def _drop_channel(commit: Commit, name: str) -> None:
    from vidx.profiles import with_imported

    commit.delete("imported", "channel = ?", name)
    # A profile needs a channel, so its only one stays, without vectors.
    commit.catalog.profile = profile = with_imported(commit.catalog.profile or {}, {name: None})
    if len(profile["channels"]) > 1:
        del profile["channels"][name]


def _plan(snapshot: Snapshot, request: ForgetRequest) -> _Plan:
    snapshot.connection.register("named", _named_files(snapshot, request.paths))
    if unknown := set(request.videos) - {video_id for (video_id,) in snapshot.rows("SELECT video_id FROM videos")}:
        raise VidxError(f'The index has no video {min(unknown)}. List them with `vidx sql "FROM videos"`.')
    query = """
        WITH elsewhere AS (FROM stored.files ANTI JOIN named USING (path_bytes) WHERE state = 'present')
        SELECT video_id FROM named ANTI JOIN elsewhere USING (video_id)
        WHERE video_id IS NOT NULL AND (state != 'replaced' OR NOT is_live(video_id))
        UNION SELECT unnest($1::INTEGER[])
        UNION SELECT video_id FROM videos ANTI JOIN (FROM files WHERE state = 'present') USING (video_id)
        WHERE if(replaced, $3, $2)
        ORDER BY 1
    """
    videos = [video_id for (video_id,) in snapshot.rows(query, list(request.videos), request.missing, request.replaced)]
    videos = [video_id for (video_id,) in snapshot.rows(_WITH_EARLIER_STATES, videos)]
    query = "SELECT DISTINCT path, path_bytes, video_id FROM named ANTI JOIN unnest(?::INTEGER[]) v(video_id) "
    files = snapshot.rows(query + "USING (video_id) ORDER BY ALL", videos)
    concepts = _concepts(snapshot, request.concepts)
    query = """
        SELECT 'video', path, video_id, coalesce(shots, 0),
               if(video_id = max(video_id) OVER (PARTITION BY fingerprint), coalesce(labels, 0), 0)
        FROM videos SEMI JOIN unnest($1::INTEGER[]) AS v(video_id) USING (video_id)
        LEFT JOIN (SELECT video_id, count(*) AS shots FROM stored.shots GROUP BY 1) USING (video_id)
        LEFT JOIN (
            SELECT fingerprint, count(*) AS labels FROM stored.labels
            SEMI JOIN unnest($2::VARCHAR[]) AS f(fingerprint) USING (fingerprint)
            WHERE NOT list_contains($3::VARCHAR[], concept) GROUP BY 1
        ) USING (fingerprint)
        ORDER BY path, video_id
    """
    rows = snapshot.rows(query, videos, _lost_content(snapshot, videos), list(concepts))
    rows += [("file", path, video_id, 0, 0) for path, _, video_id in files]
    rows += [("concept", concept, None, 0, labels) for concept, labels in concepts.items()]
    unknown_channel = "The index has no imported channel {}. A profile chooses the others."
    channels = spellings(request.channels, snapshot.catalog.imported(), unknown_channel)
    rows += [("channel", name, None, shots_with_vectors(snapshot, name), 0) for name in channels]
    report = pa.Table.from_pylist([dict(zip(REPORT.names, row, strict=True)) for row in rows], REPORT)
    return _Plan(videos, [(raw, video_id) for _, raw, video_id in files], list(concepts), channels, report)


def _named_files(snapshot: Snapshot, paths: Sequence[Path]) -> pa.Table:
    tables = [schemas()["files"].empty_table()]
    for path in paths:
        name = path_text(path.resolve() if path.is_dir() else canonical(path))
        tables.append(snapshot.table(f"FROM stored.files WHERE {_UNDER}", name, os.sep))
        if not len(tables[-1]):
            raise FileError(name, 'the index has no file at or under this path. List them: vidx sql "FROM files"')
    return pa.concat_tables(tables)


def _lost_content(snapshot: Snapshot, video_ids: Sequence[int]) -> list[str]:
    """The fingerprints that no video would have without these, and whose labels therefore go."""
    query = """
        SELECT fingerprint FROM videos WHERE fingerprint IS NOT NULL
        GROUP BY 1 HAVING bool_and(video_id IN (SELECT unnest(?::INTEGER[])))
    """
    return [fingerprint for (fingerprint,) in snapshot.rows(query, list(video_ids))]


def _concepts(snapshot: Snapshot, names: Sequence[str]) -> dict[str, int]:
    """These concepts as the index spells them, with their numbers of labels."""
    known = dict.fromkeys(snapshot.catalog.detectors, 0)
    known |= dict(snapshot.rows("SELECT concept, count(*) FROM stored.labels GROUP BY 1"))
    return {name: known[name] for name in spellings(names, known, "The index has no concept {}.")}
