"""Keypoint detectors and local descriptors, on one Gaussian scale space.

Only the names live here, so that settings can be checked without importing numba or OpenCV.
The work is `scale_space.ScaleSpace`, then `detectors.detect`, then `descriptors.describe`.
"""

from typing import Literal

Detector = Literal["dog", "log", "harris-laplace", "hessian-laplace", "harris-affine", "hessian-affine"]
Descriptor = Literal["sift", "rootsift", "pca-sift"]

DIMENSIONS: dict[Descriptor, int] = {"sift": 128, "rootsift": 128, "pca-sift": 36}
