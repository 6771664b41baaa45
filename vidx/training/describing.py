"""Computing features from keyframes, in the workers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from vidx.features.channel import Channel, Vectors
from vidx.features.jobs import Describers, describe_jpegs, describe_pictures, sample_jpegs
from vidx.features.picture import Picture
from vidx.store.catalog import ChannelState
from vidx.store.snapshot import Snapshot
from vidx.training.vectors import channel_of
from vidx.workers import Workers, in_order

_PICTURES_A_JOB, _PICTURES_A_BATCH = 16, 128


def describe(
    jpegs: Sequence[bytes],
    describers: Describers,
    workers: Workers,
    advance: Callable[[float], object] = lambda _: None,
) -> dict[str, Vectors]:
    """Each channel's vectors for these keyframes. `advance` is told how many more are done."""
    here = {key: describer for key, describer in describers.items() if describer[0].uses_all_cores}
    pooled = {key: describer for key, describer in describers.items() if key not in here}
    batches = chain(
        in_order(workers, describe_jpegs, _jobs(jpegs if pooled else [], pooled), 2 * workers.jobs),
        _describe_here(jpegs if here else [], here),
    )
    done = defaultdict(list)
    for batch in batches:
        for key, vectors in batch.items():
            done[key].append(vectors)
        advance(vectors.shape[0] / (2 if here and pooled else 1))
    return {key: stack(done[key]) for key in describers}


def sample(jpegs: Sequence[bytes], channels: Sequence[Channel], workers: Workers) -> Iterator[list[Any]]:
    """For each keyframe, what each channel learns from."""
    for samples in in_order(workers, sample_jpegs, _jobs(jpegs, channels), 2 * workers.jobs):
        yield from samples


def describers_of(snapshot: Snapshot, states: Mapping[str, ChannelState]) -> Describers:
    return {
        key: (channel_of(state), snapshot.path(state["model"]) if state["model"] else None)
        for key, state in states.items()
    }


def stack(blocks: Sequence[Vectors]) -> Vectors:
    return np.concatenate(blocks) if isinstance(blocks[0], np.ndarray) else sparse.vstack(blocks, format="csr")


def _describe_here(jpegs: Sequence[bytes], describers: Describers) -> Iterator[dict[str, Vectors]]:
    """The next batch is decoded meanwhile, or a GPU would stand waiting for it."""

    def decode(batch: Sequence[bytes]) -> list[Picture]:
        return [Picture.from_jpeg(jpeg) for jpeg in batch]

    with ThreadPoolExecutor(1) as decoder:
        for pictures in in_order(decoder, decode, _jobs(jpegs, size=_PICTURES_A_BATCH), 1):
            yield describe_pictures(pictures, describers)


def _jobs(jpegs: Sequence[bytes], *settings: Any, size: int = _PICTURES_A_JOB) -> Iterator[tuple[Any, ...]]:
    return ((jpegs[start : start + size], *settings) for start in range(0, len(jpegs), size))
