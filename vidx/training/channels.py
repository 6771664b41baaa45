"""Bringing the index's channels in line with its profile and its size.

A new version of a channel is built as a draft, in steps that survive an interruption, while the old one serves.
"""

import logging
import uuid
from collections import defaultdict
from collections.abc import Mapping

import pyarrow as pa

from vidx.features.arrays import pack
from vidx.features.channel import Channel
from vidx.profiles import parse_profile
from vidx.progress import progress_bar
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
    if not snapshot.count("shots") or (
        _usable(snapshot, relearn) == snapshot.catalog["channels"] and _is_whole(snapshot)
    ):
        return
    with writer.changing_models():
        snapshot = writer.read()
        states = _usable(snapshot, relearn)
        channels = _wanted(snapshot)
        states |= _learn(writer, snapshot, {name: channels[name] for name in channels if name not in states}, workers)
        states = {name: states[name] for name in channels}
        if states == snapshot.catalog["channels"] and _is_whole(snapshot):
            return
        with writer.commit() as commit:  # from here on, ingest describes new shots for the drafts too
            _set_channels(commit, commit.catalog["channels"], states)
        _describe_missing(writer, states, workers)
        _swap(writer, states, workers.jobs)


def _wanted(snapshot: Snapshot) -> dict[str, Channel]:
    return parse_profile(snapshot.catalog["profile"] or {}).channels


def _is_whole(snapshot: Snapshot) -> bool:
    return not snapshot.catalog["drafts"] and snapshot.catalog["channels"].keys() == _wanted(snapshot).keys()


def _usable(snapshot: Snapshot, relearn: bool) -> dict[str, ChannelState]:
    """The wanted channels that need no learning, each under a new version if its features must change."""
    states = {}
    for name, channel in _wanted(snapshot).items():
        live, draft = snapshot.catalog["channels"].get(name), snapshot.catalog["drafts"].get(name)
        for state in filter(None, [draft, live]):
            outgrown = not state["frozen"] and snapshot.count("shots") >= _GROWTH * state["learned_from"]
            unwanted = relearn and state["model"] and live and state["model"] == live["model"]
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
    with progress_bar("Sampling keyframes", len(jpegs)) as bar:
        for row in sample(jpegs, list(learners.values()), workers):
            for name, found in zip(learners, row, strict=True):
                samples[name].append(found)
            bar.update()
    shots, videos = snapshot.rows("SELECT count(*), count(DISTINCT video_id) FROM stored.shots")[0]
    varied = shots >= _AMPLE_SHOTS or (shots >= _FULL_SHOTS and videos >= _VARIED_VIDEOS)
    states = {}
    for name, channel in channels.items():
        if name in learners:
            log.info("Learning channel %s from %d keyframes.", name, min(len(jpegs), channel.sample_keyframes))
        model = channel.learn(samples.pop(name, [])[: channel.sample_keyframes])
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
        SELECT jpeg FROM stored.keyframes JOIN (
            SELECT shot_id,
                   (blank, row_number() OVER (PARTITION BY video_id ORDER BY hash(shot_id)), hash(shot_id)) AS turn
            FROM stored.shots ORDER BY turn LIMIT ?
        ) USING (shot_id) ORDER BY turn
    """
    return [jpeg for (jpeg,) in snapshot.rows(query, count)] if count else []


def _describe_missing(writer: Writer, states: Mapping[str, ChannelState], workers: Workers) -> None:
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
    with progress_bar("Describing keyframes", sum(len(shot_ids) for _, shot_ids in missing)) as bar:
        for versions, shot_ids in missing:
            describers = describers_of(snapshot, {version: by_version[version] for version in versions})
            for start in range(0, len(shot_ids), _SHOTS_A_COMMIT):
                shots = read_keyframes(snapshot, shot_ids[start : start + _SHOTS_A_COMMIT])
                vectors = describe(shots["jpeg"].to_pylist(), describers, workers, bar.update)
                rows = (feature_rows(shots, by_version[version], vectors[version]) for version in versions)
                parts = [part for table in rows for part in writer.stage_rows("features", [table])]
                with writer.commit() as commit:
                    commit.add(parts)


def read_keyframes(snapshot: Snapshot, shot_ids: list[str]) -> pa.Table:
    # The video numbers let the scan skip the rest of the table.
    query = """
        SELECT shot_id, video_id, jpeg FROM stored.keyframes
        SEMI JOIN (FROM stored.shots SEMI JOIN wanted USING (shot_id)) USING (video_id, shot_id)
        ORDER BY video_id, shot_id
    """
    snapshot.connection.register("wanted", pa.table({"shot_id": shot_ids}))
    return snapshot.table(query)


def _swap(writer: Writer, states: dict[str, ChannelState], jobs: int) -> None:
    trained = writer.read().rows("SELECT collection, list(concept ORDER BY concept) FROM concepts GROUP BY collection")
    if not trained:
        with writer.commit() as commit:
            _set_channels(commit, states, {})
        return
    from vidx.training.train import Training

    log.info("Training the concepts again, because their channels have changed.")
    training = Training(writer, states, jobs)
    for collection, concepts in trained:
        training.fit(*training.choose(concepts, collection), collection)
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
