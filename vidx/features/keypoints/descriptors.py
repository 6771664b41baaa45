"""The local descriptors: SIFT, RootSIFT and PCA-SIFT."""

from functools import cache
from pathlib import Path

import numpy as np

from vidx.arrays import read_arrays
from vidx.features.keypoints import DIMENSIONS, Descriptor
from vidx.features.keypoints._compiled import Floats
from vidx.features.keypoints.histograms import normalise, sift
from vidx.features.keypoints.patches import project, sample_patches
from vidx.features.keypoints.regions import Keypoints
from vidx.features.keypoints.scale_space import ScaleSpace

# Spans and blurs are in units of a keypoint's scale. Those not Lowe's lie among the best in cross-validations of bags
# of words, such as benchmarks/keypoints/accuracy.py runs.
SIFT_SIDE = 18
SIFT_SPAN = 15.0  # five cells of Lowe's width, 3
SIFT_BLUR = 0.6  # less than Lowe's 1, because differences between samples this far apart blur too

PCA_SIDE = 41
PCA_SPAN = 10.0
PCA_BLUR = 0.6
EIGENSPACE = Path(__file__).with_name("eigenspace.npz")  # written by benchmarks/keypoints/eigenspace.py

_BATCH = 64  # PCA-SIFT patches that fit in the processor's cache together


def describe(space: ScaleSpace, keypoints: Keypoints, descriptor: Descriptor) -> Floats:
    """One row of `DIMENSIONS[descriptor]` values for each keypoint.

    SIFT (Lowe 2004) and RootSIFT (Arandjelović and Zisserman 2012) are non-negative and of unit length.
    PCA-SIFT (Ke and Sukthankar 2004) is signed: the coordinates of `gradient_vectors` in a fixed eigenspace.
    """
    if descriptor not in DIMENSIONS:
        raise ValueError(f"unknown descriptor {descriptor!r}; choose from {', '.join(DIMENSIONS)}")
    if descriptor == "pca-sift":
        return _pca_sift(space, keypoints)
    vectors = sift(sample_patches(space, keypoints, SIFT_SIDE, SIFT_SPAN / (SIFT_SIDE - 2), SIFT_BLUR))
    return vectors if descriptor == "sift" else normalise(np.sqrt(vectors))


def gradient_vectors(space: ScaleSpace, keypoints: Keypoints) -> Floats:
    """Unit vectors (n, 3042): the 39 × 39 horizontal, then vertical, gradients of each oriented 41 × 41 patch."""
    patches = sample_patches(space, keypoints, PCA_SIDE, PCA_SPAN / (PCA_SIDE - 1), PCA_BLUR)
    vectors = np.empty((len(keypoints), 2, PCA_SIDE - 2, PCA_SIDE - 2), np.float32)
    np.subtract(patches[:, 1:-1, 2:], patches[:, 1:-1, :-2], out=vectors[:, 0])
    np.subtract(patches[:, 2:, 1:-1], patches[:, :-2, 1:-1], out=vectors[:, 1])
    return normalise(vectors.reshape(-1, 2 * (PCA_SIDE - 2) ** 2))


@cache
def eigenspace() -> tuple[Floats, Floats]:
    """The mean gradient vector (3042,), and the leading eigenvectors (36, 3042)."""
    rows = np.ascontiguousarray(read_arrays(EIGENSPACE)["rows"], np.float32)
    return rows[0], rows[1:]


def _pca_sift(space: ScaleSpace, keypoints: Keypoints) -> Floats:
    mean, components = eigenspace()
    vectors = np.empty((len(keypoints), len(components)), np.float32)
    for start in range(0, len(keypoints), _BATCH):
        batch = slice(start, start + _BATCH)
        vectors[batch] = project(gradient_vectors(space, keypoints[batch]) - mean, components)
    return vectors
