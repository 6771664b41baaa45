"""Computing features from keyframes, in the workers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from vidx.features.extractor import Extractor, Vectors
from vidx.features.jobs import Describers, describe_jpegs, describe_pictures, sample_jpegs
from vidx.features.picture import Picture
from vidx.workers import Pool, in_order

_PICTURES_A_JOB, _PICTURES_A_BATCH = 16, 128


def describe(
    jpegs: Sequence[bytes],
    describers: Describers,
    pool: Pool,
    advance: Callable[[float], object] = lambda _: None,
) -> dict[str, Vectors]:
    """Each channel's vectors for these keyframes. `advance` is told how many more are done."""
    here = {key: describer for key, describer in describers.items() if describer[0].uses_all_cores}
    pooled = {key: describer for key, describer in describers.items() if key not in here}
    batches = chain(
        in_order(pool, describe_jpegs, _jobs(jpegs if pooled else [], pooled), 2 * pool.jobs),
        _describe_here(jpegs if here else [], here),
    )
    done = defaultdict(list)
    for batch in batches:
        for key, vectors in batch.items():
            done[key].append(vectors)
        advance(vectors.shape[0] / (2 if here and pooled else 1))
    return {key: stack(done[key]) for key in describers}


def sample(jpegs: Sequence[bytes], extractors: Sequence[Extractor], pool: Pool) -> Iterator[list[Any]]:
    """For each keyframe, what each extractor learns from."""
    for samples in in_order(pool, sample_jpegs, _jobs(jpegs, extractors), 2 * pool.jobs):
        yield from samples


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
