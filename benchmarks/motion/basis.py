"""Writes the constants behind signatures of motion: python -m benchmarks.motion.basis FOLDER_OF_VIDEOS

It reads no labels. Signatures made with other constants do not compare, so raise `vidx.derive.measures.VERSION` too.
"""

import argparse
from pathlib import Path

import numpy as np

from vidx.media.footage import SIGNATURE_BITS
from vidx.media.motion import signature
from vidx.media.motion.blocks import SHAPE, moving_blocks
from vidx.media.motion.flow import follow
from vidx.media.motion.frames import GreyFrames
from vidx.media.scan import scan


def mirrored(descriptors):
    """The descriptors that the blocks of a mirrored video would have."""
    flipped = descriptors[:, :, :, ::-1]
    across, down = (4 - np.arange(8)) % 8, -np.arange(8) % 8
    # The flow's first component changes sign as well as place, and the picture's angles are doubled.
    return np.stack([flipped[..., kind, turn] for kind, turn in enumerate([across, down, across, down])], axis=-2)


def blocks_of(path):
    with GreyFrames() as greys:
        scanned = scan(path, watch=greys.watch)
        found = [moving_blocks(follow(*run)) for run in greys.runs(scanned, 0, len(scanned.frames)) if len(run[0]) > 20]
    return list(filter(None, found))


def learn(runs):
    sample = np.concatenate([blocks.descriptors[::4] for blocks in runs])
    plain, flipped = (each.reshape(-1, np.prod(SHAPE)) for each in (sample, mirrored(sample)))
    mean = (plain + flipped).mean(axis=0) / 2
    halves = ((plain + flipped) / 2 - mean, signature.EVEN), ((plain - flipped) / 2, signature.ODD)
    axes = np.hstack([np.linalg.eigh(half.T @ half)[1][:, ::-1][:, :count] for half, count in halves])
    axes = (axes / ((plain - mean) @ axes).std()).astype(np.float16)
    basis = {"axes": axes, "centre": mean @ axes.astype(np.float32)}
    usual = np.mean([signature.pooled(signature.moments(blocks, basis)) for blocks in runs], axis=0)
    signs = np.random.default_rng(0).choice([-1, 1], (SIGNATURE_BITS // signature.LENGTH, signature.LENGTH))
    return basis | {"usual": usual.astype(np.float32), "signs": signs.astype(np.int8)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    runs = [blocks for path in sorted(parser.parse_args().videos.rglob("*.mp4")) for blocks in blocks_of(path)]
    np.savez_compressed(signature.BASIS, **learn(runs))
    print(f"Learned from {len(runs)} runs.")


if __name__ == "__main__":
    main()
