"""Bringing the index's channels in line with its profile and its size.

A new version of a channel is built as a draft, in steps that survive an interruption, while the old one serves.
"""

import logging
import uuid
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
from threadpoolctl import threadpool_limits

from vidx.features.arrays import pack
from vidx.features.channel import Channel
from vidx.profiles import parse_profile
from vidx.store.activity import announce, progress
from vidx.store.catalog import ChannelState, channel_versions
from vidx.store.snapshot import Snapshot
from vidx.store.writer import Commit, Writer
from vidx.training.describing import describe, describers_of, sample
from vidx.training.vectors import channel_of, feature_rows
from vidx.workers import Workers

log = logging.getLogger(__name__)

# A vocabulary is learned again each time the index grows by half, until it comes from a full and varied sample.
_GROWTH = 1.5
_FULL_SHOTS, _VARIED_VIDEOS, _AMPLE_SHOTS = 2000, 50, 20_000
_SHOTS_A_COMMIT = 4096


def update_channels(writer: Writer, workers: Workers, *, relearn: bool = False) -> None:
    """Compute whatever the profile asks for and the index lacks, and retrain the detectors that depend on it."""
    snapshot = writer.read()
    unwanted = [state["model"]["name"] for state in snapshot.catalog["channels"].values() if relearn and state["model"]]
    if snapshot.count("shots") and not _is_built(snapshot, _usable(snapshot, unwanted)):
        with writer.changing_models():
            rebuild_channels(writer, workers, lost_models=unwanted)


def require_channels(writer: Writer, jobs: int | None) -> None:
    """A first ingest builds the channels last. Build them now, if it is still running or was interrupted."""
    if not writer.read().catalog["channels"]:
        with Workers(jobs) as workers:
            update_channels(writer, workers)


def rebuild_channels(writer: Writer, workers: Workers, *, lost_models: Container[str]) -> None:
    """`lost_models` names model files to do without. The caller keeps others from changing models."""
    snapshot = writer.read()
    states, channels = _usable(snapshot, lost_models), _wanted(snapshot)
    if not snapshot.count("shots") or _is_built(snapshot, states):
        return
    states |= _learn(writer, snapshot, {name: channels[name] for name in channels if name not in states}, workers)
    states = _as_trained(snapshot, {name: states[name] for name in channels})
    with writer.commit() as commit:  # from here on, ingest describes new shots for the drafts too
        _set_channels(commit, commit.catalog["channels"], states)
    describe_missing(writer, states, workers)
    retrain(writer, states, workers.jobs, writer.read().catalog["detectors"])


def _wanted(snapshot: Snapshot) -> dict[str, Channel]:
    return parse_profile(snapshot.catalog["profile"] or {}).channels


def _is_built(snapshot: Snapshot, usable: Mapping[str, ChannelState]) -> bool:
    catalog = snapshot.catalog
    same = _as_trained(snapshot, usable) == catalog["channels"]
    return same and not catalog["drafts"] and usable.keys() == _wanted(snapshot).keys()


def _as_trained(snapshot: Snapshot, states: Mapping[str, ChannelState]) -> dict[str, ChannelState]:
    """With the settings that only training reads, so that changing one of those trains again too."""
    training = parse_profile(snapshot.catalog["profile"] or {}).model_dump(exclude={"name", "max_shot_s", "channels"})
    return {name: state | {"training": training} for name, state in states.items()}


def _usable(snapshot: Snapshot, lost_models: Container[str]) -> dict[str, ChannelState]:
    """The wanted channels that need no learning, each under a new version if its features must change."""
    states = {}
    for name, channel in _wanted(snapshot).items():
        live, draft = snapshot.catalog["channels"].get(name), snapshot.catalog["drafts"].get(name)
        for state in filter(None, [draft, live]):
            outgrown = not state["frozen"] and snapshot.count("shots") >= _GROWTH * state["learned_from"]
            unwanted = state["model"] and state["model"]["name"] in lost_models
            old = channel_of(state)
            if not outgrown and not unwanted and old.settings_for("learn") == channel.settings_for("learn"):
                same = old.settings_for("encode") == channel.settings_for("encode")
                version = state["version"] if same else _new_version()
                states[name] = state | {"version": version, "settings": channel.model_dump(mode="json")}
                break
    return states


def _learn(
    writer: Writer, snapshot: Snapshot, channels: Mapping[str, Channel], workers: Workers
) -> dict[str, ChannelState]:
    learners = {name: channel for name, channel in channels.items() if channel.sample_keyframes}
    jpegs = _sample_keyframes(snapshot, max((channel.sample_keyframes for channel in learners.values()), default=0))
    samples: dict[str, list[object]] = defaultdict(list)
    with progress(writer.stage, "Sampling keyframes", len(jpegs)) as advance:
        for row in sample(jpegs, list(learners.values()), workers):
            for name, found in zip(learners, row, strict=True):
                samples[name].append(found)
            advance(1)
    shots, videos = snapshot.rows("SELECT count(*), count(DISTINCT video_id) FROM stored.shots")[0]
    varied = shots >= _AMPLE_SHOTS or (shots >= _FULL_SHOTS and videos >= _VARIED_VIDEOS)
    if learners:
        log.info("Learning from %d keyframes: %s.", len(jpegs), ", ".join(learners))
        announce(writer.stage, "Learning", ", ".join(learners))
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(workers.jobs) as threads:
        models = list(
            threads.map(lambda name: channels[name].learn(samples[name][: channels[name].sample_keyframes]), channels)
        )
    states = {}
    for (name, channel), model in zip(channels.items(), models, strict=True):
        states[name] = ChannelState(
            name=name,
            version=_new_version(),
            settings=channel.model_dump(mode="json"),
            model=writer.stage_file("model", ".npz", pack(model)) if model else None,
            learned_from=shots,
            frozen=name not in learners or (varied and shots >= channel.sample_keyframes),
        )
    return states


def _sample_keyframes(snapshot: Snapshot, count: int) -> list[bytes]:
    """Keyframes taken from each video in turn, so that a long one does not fill the sample."""
    query = """
        SELECT shot_id FROM stored.shots
        ORDER BY blank, NOT is_live(video_id), row_number() OVER (PARTITION BY video_id ORDER BY hash(shot_id)),
                 hash(shot_id)
        LIMIT ?
    """
    shot_ids = [shot_id for (shot_id,) in snapshot.rows(query, count)] if count else []
    if not shot_ids:
        return []
    found = read_keyframes(snapshot, shot_ids).to_pydict()
    jpegs = dict(zip(found["shot_id"], found["jpeg"], strict=True))
    return [jpegs[shot_id] for shot_id in shot_ids]


def describe_missing(writer: Writer, states: Mapping[str, ChannelState], workers: Workers) -> None:
    """Commit features, step by step, for every shot that lacks them."""
    snapshot, by_version = writer.read(), {state["version"]: state for state in states.values()}
    query = """
        SELECT versions, list(shot_id ORDER BY video_id, start_frame) FROM (
            SELECT shot_id, video_id, start_frame, list(version ORDER BY version) AS versions
            FROM (FROM stored.shots, unnest(?::VARCHAR[]) AS wanted(version))
            ANTI JOIN stored.features USING (shot_id, version)
            GROUP BY ALL
        ) GROUP BY versions
    """
    missing = snapshot.rows(query, list(by_version))
    with progress(writer.stage, "Describing keyframes", sum(len(shot_ids) for _, shot_ids in missing)) as advance:
        for versions, shot_ids in missing:
            describers = describers_of(snapshot, {version: by_version[version] for version in versions})
            for start in range(0, len(shot_ids), _SHOTS_A_COMMIT):
                shots = read_keyframes(snapshot, shot_ids[start : start + _SHOTS_A_COMMIT])
                vectors = describe(shots["jpeg"].to_pylist(), describers, workers, advance)
                rows = (feature_rows(shots, by_version[version], vectors[version]) for version in versions)
                parts = writer.stage_rows("features", rows)
                with writer.commit() as commit:
                    commit.add(parts)


def read_keyframes(snapshot: Snapshot, shot_ids: list[str]) -> pa.Table:
    snapshot.connection.register("wanted", pa.table({"shot_id": shot_ids}))
    videos = snapshot.rows("SELECT DISTINCT video_id FROM stored.shots SEMI JOIN wanted USING (shot_id)")
    # Spelt out, the video numbers let the scan skip the rest of the table.
    listed = ", ".join(str(video_id) for (video_id,) in videos) or "NULL"
    return snapshot.table(f"""
        SELECT shot_id, video_id, jpeg FROM stored.keyframes SEMI JOIN wanted USING (shot_id)
        WHERE video_id IN ({listed}) ORDER BY video_id, shot_id
    """)


def retrain(writer: Writer, states: dict[str, ChannelState], jobs: int, concepts: Iterable[str]) -> None:
    """Make these the index's channels, in one commit with new detectors for these concepts."""
    query = "SELECT collection, list(concept ORDER BY concept) FROM concepts WHERE list_contains(?, concept) GROUP BY 1"
    trained = writer.read().rows(query, names) if (names := list(concepts)) else []
    if not trained:
        with writer.commit() as commit:
            _set_channels(commit, states, {})
        return
    from vidx.training.staging import Training

    log.info("Training these concepts again: %s.", ", ".join(names))
    announce(writer.stage, "Training")
    training = Training(writer, states, jobs)
    for collection, group in trained:
        training.fit(*training.choose(group, collection), collection)
    training.catch_up()
    with writer.commit() as commit:
        _set_channels(commit, states, {})
        training.commit(commit, dropped=list(training.failures))
    for error in training.failures.values():
        log.warning("%s It has no scores until then.", error)


def _set_channels(commit: Commit, channels: dict[str, ChannelState], drafts: dict[str, ChannelState]) -> None:
    before = channel_versions(commit.catalog)
    commit.catalog["channels"], commit.catalog["drafts"] = channels, drafts
    for version in before.keys() - channel_versions(commit.catalog).keys():
        commit.delete("features", "version = ?", version)


def _new_version() -> str:
    return uuid.uuid4().hex[:12]
