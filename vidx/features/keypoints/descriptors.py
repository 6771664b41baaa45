"""The local descriptors: SIFT, RootSIFT and PCA-SIFT."""

import numpy as np

from vidx.features.keypoints import Descriptor
from vidx.features.keypoints._compiled import Floats
from vidx.features.keypoints.histograms import normalise, sift
from vidx.features.keypoints.patches import sample_patches
from vidx.features.keypoints.regions import Keypoints
from vidx.features.keypoints.scale_space import ScaleSpace

SIFT_SIDE = 18
SIFT_SPAN = 15.0
SIFT_BLUR = 0.6


def describe(space: ScaleSpace, keypoints: Keypoints, descriptor: Descriptor) -> Floats:
    """One row of `DIMENSIONS[descriptor]` values for each keypoint."""
    if descriptor not in ("sift", "rootsift"):
        raise ValueError(f"unknown descriptor {descriptor!r}")
    vectors = sift(sample_patches(space, keypoints, SIFT_SIDE, SIFT_SPAN / (SIFT_SIDE - 2), SIFT_BLUR))
    return vectors if descriptor == "sift" else normalise(np.sqrt(vectors))
