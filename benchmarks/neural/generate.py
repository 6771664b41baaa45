"""A large index whose embedding's vectors are derived from real ones."""

import shutil
from pathlib import Path

import numpy as np

import vidx
from benchmarks.service.generate import add_videos
from vidx.store.vectors import feature_rows
from vidx.store.writer import open_writer

_BATCH_SHOTS = 50_000
_SHOTS_A_SCENE = 4


def embedded_index(folder: Path, real: Path, shots: int) -> None:
    """`real` is an index with an embedding. Its other channels are left out, and the new shots have no keyframes."""
    index = vidx.open(shutil.copytree(real, folder))
    vectors = index.sql("SELECT vector FROM features WHERE channel = 'embedding' ORDER BY shot_id").fetchall()
    vectors, random = np.array(vectors, np.float32)[:, 0], np.random.default_rng(0)
    with open_writer(folder) as writer:
        with writer.commit() as commit:
            state, profile = commit.catalog.channels["embedding"], commit.catalog.profile
            commit.set_channels({"embedding": state}, {})
            commit.catalog.profile = profile | {"channels": {"embedding": state.settings}}
        for start in range(len(vectors), shots, _BATCH_SHOTS):
            with writer.commit() as commit:
                rows = add_videos(commit, min(_BATCH_SHOTS, shots - start), split_share=0.3)
                commit.append(*feature_rows(rows, state, derived(vectors, len(rows), random)))


def derived(real: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """A few shots in a row share a blend of two real vectors. Each adds the difference of two more, and a little noise.

    So they have about the mean and the covariance of the real ones, and no two are the same.
    """
    centre, scenes = real.mean(axis=0), -(-count // _SHOTS_A_SCENE)
    around = real - centre

    def drawn(size):
        return around[random.integers(len(real), size=size)]

    vectors = np.repeat(centre + 0.8 * drawn(scenes) + 0.45 * drawn(scenes), _SHOTS_A_SCENE, axis=0)[:count]
    vectors += 0.25 * (drawn(count) - drawn(count))
    noise = random.standard_normal((4096, real.shape[1]), np.float32) * 0.2 * around.std(axis=0)
    vectors += noise[random.integers(len(noise), size=count)]
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return (vectors.view(np.uint32) & 0xFFFFE000).view(np.float32) * (np.abs(vectors) >= 2**-14)  # as half precision
