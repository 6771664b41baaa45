"""Computing features from keyframes, in the workers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import Any

import numpy as np

from vidx.features.extractor import Extractor, Vectors
from vidx.features.jobs import Describers, Extracted, describe_jpegs, describe_pictures, sample_jpegs
from vidx.features.picture import Picture
from vidx.workers import Pool, in_order

_PICTURES_A_BATCH = 128
# Jobs are small enough for the workers to finish together, and large enough to be worth handing over.
_FEWEST_A_JOB, _MOST_A_JOB, _JOBS_A_WORKER = 4, 16, 10

# Each item is an extractor's settings, and what it found in each sampled JPEG.
_sampled: ContextVar[list[tuple[dict[str, Any], dict[bytes, Any]]]] = ContextVar("sampled")


@contextmanager
def reusing_samples() -> Iterator[None]:
    """Within this, `describe` does not extract again what `sample` has given whole, such as keypoints' descriptors."""
    token = _sampled.set([])
    try:
        yield
    finally:
        _sampled.reset(token)


def describe(
    jpegs: Sequence[bytes],
    describers: Describers,
    pool: Pool,
    advance: Callable[[float], object] = lambda _: None,
) -> dict[str, Vectors]:
    """Each channel's vectors for these keyframes. `advance` is told how many more are done."""
    here = {key: describer for key, describer in describers.items() if pool.is_local and describer[0].uses_all_cores}
    pooled = {key: describer for key, describer in describers.items() if key not in here}
    jobs = ((part, pooled, _known(part, pooled)) for part in _parts(jpegs if pooled else [], _job_size(jpegs, pool)))
    batches = chain(in_order(pool, describe_jpegs, jobs, 2 * pool.jobs), _describe_here(jpegs if here else [], here))
    done = defaultdict(list)
    for batch in batches:
        for key, vectors in batch.items():
            done[key].append(vectors)
        advance(vectors.shape[0] / (2 if here and pooled else 1))
    return {key: stack(done[key]) for key in describers}


def sample(jpegs: Sequence[bytes], extractors: Sequence[Extractor], pool: Pool) -> Iterator[list[Any]]:
    """For each keyframe, what each extractor learns from."""
    whole: dict[int, dict[bytes, Any]] = {
        number: {} for number, extractor in enumerate(extractors) if type(extractor).sample is Extractor.sample
    }
    _sampled.get([]).extend((extractors[number].settings_for("extract"), found) for number, found in whole.items())
    jobs = ((part, extractors) for part in _parts(jpegs, _job_size(jpegs, pool)))
    for jpeg, row in zip(jpegs, chain.from_iterable(in_order(pool, sample_jpegs, jobs, 2 * pool.jobs)), strict=True):
        for number, found in whole.items():
            found[jpeg] = row[number]
        yield row


def stack(blocks: Sequence[Vectors]) -> Vectors:
    if isinstance(blocks[0], np.ndarray):
        return np.concatenate(blocks)
    from scipy import sparse

    return sparse.vstack(blocks, format="csr")


def _describe_here(jpegs: Sequence[bytes], describers: Describers) -> Iterator[dict[str, Vectors]]:
    """The next batch is decoded meanwhile, or a GPU would stand waiting for it."""

    def decode(batch: Sequence[bytes]) -> list[Picture]:
        return [Picture.from_jpeg(jpeg) for jpeg in batch]

    with ThreadPoolExecutor(1) as decoder:
        for pictures in in_order(decoder, decode, zip(_parts(jpegs, _PICTURES_A_BATCH)), 1):
            yield describe_pictures(pictures, describers)


def _known(jpegs: Sequence[bytes], describers: Describers) -> list[Extracted]:
    sampled = {
        key: found
        for settings, found in _sampled.get([])
        for key, (extractor, _) in describers.items()
        if extractor.settings_for("extract") == settings
    }
    return [{key: found[jpeg] for key, found in sampled.items() if jpeg in found} for jpeg in jpegs]


def _job_size(jpegs: Sequence[bytes], pool: Pool) -> int:
    return min(max(len(jpegs) // (_JOBS_A_WORKER * pool.jobs), _FEWEST_A_JOB), _MOST_A_JOB)


def _parts(jpegs: Sequence[bytes], size: int) -> Iterator[Sequence[bytes]]:
    return (jpegs[start : start + size] for start in range(0, len(jpegs), size))
