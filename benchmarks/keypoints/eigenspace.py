"""Learn PCA-SIFT's eigenspace from generated pictures, or check the shipped one on photographs.

usage: python -m benchmarks.keypoints.eigenspace learn          (rewrites the file in the package)
       python -m benchmarks.keypoints.eigenspace check PICTURES_DIR
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from benchmarks.keypoints.pictures import Grey, dead_leaves, photographs
from vidx.features.keypoints import DIMENSIONS
from vidx.features.keypoints.descriptors import EIGENSPACE, eigenspace, gradient_vectors
from vidx.features.keypoints.detectors import detect
from vidx.features.keypoints.scale_space import ScaleSpace

Floats = NDArray[np.float32]

PATCHES = 21_000  # as many as Ke and Sukthankar used


def sample(pictures: list[Grey]) -> Floats:
    """The gradient vectors of about `PATCHES` DoG keypoints, drawn evenly from the pictures."""
    random, vectors = np.random.default_rng(0), []
    for space in map(ScaleSpace, pictures):
        keypoints = detect(space, "dog")
        chosen = random.permutation(len(keypoints))[: PATCHES // len(pictures)]
        vectors.append(gradient_vectors(space, keypoints[chosen]))
    return np.concatenate(vectors)


def learn(pictures: list[Grey]) -> tuple[Floats, Floats]:
    """The mean and the leading eigenvectors."""
    pca = PCA(DIMENSIONS["pca-sift"], svd_solver="randomized", n_oversamples=30, random_state=0).fit(sample(pictures))
    return pca.mean_, pca.components_


def variance_kept(vectors: Floats, components: Floats) -> float:
    """The share of the vectors' variance that lies in the span of orthonormal components."""
    return float((vectors @ components.T).var(axis=0).sum() / vectors.var(axis=0).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("learn")
    commands.add_parser("check").add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "learn":
        np.savez(EIGENSPACE, rows=np.vstack(learn([dead_leaves(seed) for seed in range(30)])).astype(np.float16))
        return
    pictures = photographs(arguments.folder, 200)
    held_out = sample(pictures[1::2])
    for name, (_, components) in ("shipped", eigenspace()), ("learned from other photographs", learn(pictures[::2])):
        print(f"{name}: keeps {variance_kept(held_out, components):.1%} of the variance")


if __name__ == "__main__":
    main()
