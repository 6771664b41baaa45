"""Computing features from keyframes, in the workers."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from vidx.features.arrays import read_arrays
from vidx.features.channel import Channel, Vectors
from vidx.features.picture import Picture
from vidx.store.catalog import ChannelState
from vidx.store.snapshot import Snapshot
from vidx.training.vectors import channel_of
from vidx.workers import Workers, in_order

Describers = Mapping[str, tuple[Channel, Path | None]]  # a channel and the file of its model

_PICTURES_A_JOB = 16
_read_model = functools.lru_cache(maxsize=16)(read_arrays)  # a stored file never changes


def describe(
    jpegs: Sequence[bytes], describers: Describers, workers: Workers, advance: Callable[[int], object] = lambda _: None
) -> dict[str, Vectors]:
    """Each channel's vectors for these keyframes. `advance` is told how many more are done."""
    done = []
    for vectors in in_order(workers, describe_pictures, _jobs(jpegs, describers), 2 * workers.jobs):
        done.append(vectors)
        advance(next(iter(vectors.values())).shape[0])
    return {name: stack([vectors[name] for vectors in done]) for name in describers}


def sample(jpegs: Sequence[bytes], channels: Sequence[Channel], workers: Workers) -> Iterator[list[Any]]:
    """For each keyframe, what each channel learns from."""
    for samples in in_order(workers, _sample_pictures, _jobs(jpegs, channels), 2 * workers.jobs):
        yield from samples


def describers_of(snapshot: Snapshot, states: Mapping[str, ChannelState]) -> Describers:
    return {
        key: (channel_of(state), snapshot.path(state["model"]) if state["model"] else None)
        for key, state in states.items()
    }


def describe_pictures(jpegs: Sequence[bytes], describers: Describers) -> dict[str, Vectors]:
    extracted = _each(jpegs, [channel.extract for channel, _ in describers.values()])
    return {
        name: channel.encode([row[number] for row in extracted], _read_model(model) if model else {})
        for number, (name, (channel, model)) in enumerate(describers.items())
    }


def stack(blocks: Sequence[Vectors]) -> Vectors:
    return np.concatenate(blocks) if isinstance(blocks[0], np.ndarray) else sparse.vstack(blocks, format="csr")


def _sample_pictures(jpegs: Sequence[bytes], channels: Sequence[Channel]) -> list[list[Any]]:
    return _each(jpegs, [channel.sample for channel in channels])


def _each(jpegs: Sequence[bytes], steps: Sequence[Any]) -> list[list[Any]]:
    return [[step(picture) for step in steps] for picture in map(Picture.from_jpeg, jpegs)]


def _jobs(jpegs: Sequence[bytes], settings: Any) -> Iterator[tuple[Any, ...]]:
    return ((jpegs[start : start + _PICTURES_A_JOB], settings) for start in range(0, len(jpegs), _PICTURES_A_JOB))
