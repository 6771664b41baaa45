"""Bringing the index's channels in line with its profile and its size.

A new version of a channel is built as a draft, in steps that survive an interruption, while the old one serves.
"""

import logging
import uuid
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

from threadpoolctl import threadpool_limits

from vidx.arrays import pack
from vidx.concepts.channel import Channel
from vidx.derive.features import Features
from vidx.derive.measures import Measures
from vidx.derive.updating import fill_gaps
from vidx.features.describing import reusing_samples, sample
from vidx.filters import Filter
from vidx.profiles import channel_of, profile_of
from vidx.store.activity import announce, progress
from vidx.store.catalog import ChannelState
from vidx.store.readers import read_keyframes
from vidx.store.snapshot import Snapshot
from vidx.store.writer import Writer
from vidx.workers import Threads, Workers

log = logging.getLogger(__name__)

# A vocabulary is learned again each time the index grows by half, until it comes from a full and varied sample.
_GROWTH = 1.5
_FULL_SHOTS, _VARIED_VIDEOS, _AMPLE_SHOTS = 2000, 50, 20_000


def update_channels(writer: Writer, workers: Workers, *, relearn: bool = False) -> None:
    """Compute whatever the profile asks for and the index lacks, and retrain the detectors that depend on it."""
    fill_gaps(writer, workers, [Measures])
    snapshot = writer.read()
    unwanted = [state.model.name for state in snapshot.catalog.channels.values() if relearn and state.model]
    if snapshot.count("shots") and not _is_built(snapshot, _usable(snapshot, unwanted)):
        with writer.changing_models():
            rebuild_channels(writer, workers, lost_models=unwanted)


@reusing_samples()
def rebuild_channels(writer: Writer, workers: Workers, *, lost_models: Container[str]) -> None:
    """`lost_models` names model files to do without. The caller keeps others from changing models."""
    snapshot = writer.read()
    states, channels = _usable(snapshot, lost_models), _wanted(snapshot)
    if not snapshot.count("shots") or _is_built(snapshot, states):
        return
    states |= _learn(writer, snapshot, {name: channels[name] for name in channels if name not in states}, workers)
    states = _as_trained(snapshot, {name: states[name] for name in channels})
    with writer.commit() as commit:  # from here on, ingest describes new shots for the drafts too
        commit.set_channels(commit.catalog.channels, states)
    fill_gaps(writer, workers, [Features])
    retrain(writer, states, workers, writer.read().catalog.detectors)


def _wanted(snapshot: Snapshot) -> dict[str, Channel]:
    return profile_of(snapshot.catalog).channels


def _is_built(snapshot: Snapshot, usable: Mapping[str, ChannelState]) -> bool:
    catalog = snapshot.catalog
    same = _as_trained(snapshot, usable) == catalog.channels
    return same and not catalog.drafts and usable.keys() == _wanted(snapshot).keys()


def _as_trained(snapshot: Snapshot, states: Mapping[str, ChannelState]) -> dict[str, ChannelState]:
    """With the settings that only training reads, so that changing one of those trains again too."""
    training = profile_of(snapshot.catalog).model_dump(include={"fusion", "max_positives", "max_negatives"})
    return {name: replace(state, training=training) for name, state in states.items()}


def _usable(snapshot: Snapshot, lost_models: Container[str]) -> dict[str, ChannelState]:
    """The wanted channels that need no learning, each under a new version if its features must change."""
    states = {}
    for name, channel in _wanted(snapshot).items():
        live, draft = snapshot.catalog.channels.get(name), snapshot.catalog.drafts.get(name)
        for state in filter(None, [draft, live]):
            outgrown = not state.frozen and snapshot.count("shots") >= _GROWTH * state.learned_from
            unwanted = state.model and state.model.name in lost_models
            old, new = channel_of(state).extractor, channel.extractor
            if not outgrown and not unwanted and old.settings_for("learn") == new.settings_for("learn"):
                version = state.version if old.settings_for("encode") == new.settings_for("encode") else _new_version()
                # A setting that a later release added, and that has its default, is no change.
                is_same = channel_of(state).model_dump() == channel.model_dump()
                settings = state.settings if is_same else channel.model_dump()
                states[name] = replace(state, version=version, settings=settings)
                break
    return states


def _learn(
    writer: Writer, snapshot: Snapshot, channels: Mapping[str, Channel], workers: Workers
) -> dict[str, ChannelState]:
    extractors = {name: channel.extractor for name, channel in channels.items()}
    learners = {name: extractor for name, extractor in extractors.items() if extractor.sample_keyframes}
    jpegs = _sample_keyframes(snapshot, max((each.sample_keyframes for each in learners.values()), default=0))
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
    with threadpool_limits(1, "blas"), Threads(workers.jobs) as threads:
        models = list(
            threads.map(
                lambda name, each: each.learn(samples[name][: each.sample_keyframes]), channels, extractors.values()
            )
        )
    states = {}
    for (name, channel), model in zip(channels.items(), models, strict=True):
        states[name] = ChannelState(
            name=name,
            version=_new_version(),
            settings=channel.model_dump(),
            model=writer.stage_file("model", ".npz", pack(model)) if model else None,
            learned_from=shots,
            frozen=name not in learners or (varied and shots >= channel.extractor.sample_keyframes),
            is_partial=channel.extractor.is_partial,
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
    jpegs = read_keyframes(snapshot.connection, shot_ids)
    return [jpegs[shot_id] for shot_id in shot_ids]


def retrain(writer: Writer, states: dict[str, ChannelState], workers: Workers, concepts: Iterable[str]) -> None:
    """Make these the index's channels, in one commit with new detectors for these concepts."""
    query = "SELECT collection, list(concept ORDER BY concept) FROM concepts WHERE list_contains(?, concept) GROUP BY 1"
    trained = writer.read().rows(query, names) if (names := list(concepts)) else []
    if not trained:
        with writer.commit() as commit:
            commit.set_channels(states, {})
        return
    from vidx.derive.detectors import Training

    log.info("Training these concepts again: %s.", ", ".join(names))
    announce(writer.stage, "Training")
    training = Training(writer, states, workers)
    for collection, group in trained:
        training.fit(*training.choose(group, Filter(collection)))
    training.catch_up()
    with writer.commit() as commit:
        commit.set_channels(states, {})
        training.commit(commit, dropped=list(training.failures))
    for error in training.failures.values():
        log.warning("%s It has no scores until then.", error)


def _new_version() -> str:
    return uuid.uuid4().hex[:12]
