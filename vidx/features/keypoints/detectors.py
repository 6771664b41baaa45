"""The six detectors of Jiang, Ngo and Yang 2007, section 3.1."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vidx.features.keypoints import Detector, affine, responses
from vidx.features.keypoints._compiled import Floats
from vidx.features.keypoints.histograms import dominant_angles
from vidx.features.keypoints.patches import sample_patches
from vidx.features.keypoints.regions import Keypoints
from vidx.features.keypoints.scale_space import LEVEL_RATIO, Octave, ScaleSpace

__all__ = ["Keypoints", "detect"]

# The patch that orients a keypoint, in units of its scale: Lowe's window of 1.5, sampled out to 2.25 deviations.
ORIENTATION_SIDE = 12
ORIENTATION_SPACING = 0.75
ORIENTATION_BLUR = 0.7
ORIENTATION_WINDOW = 1.5

_BATCH = 200

# What finds a detector's circles, and what keeps them in place while they are adapted, if they are.
_RECIPES: dict[Detector, tuple[Callable[[Octave], Floats], affine.Locator | None]] = {
    "dog": (responses.dog, None),
    "log": (responses.log, None),
    "harris-laplace": (responses.harris_laplace, None),
    "hessian-laplace": (responses.hessian_laplace, None),
    "harris-affine": (responses.harris_laplace, affine.locate_harris),
    "hessian-affine": (responses.hessian_laplace, affine.locate_hessian),
}


def detect(space: ScaleSpace, detector: Detector, budget: int = 800) -> Keypoints:
    """The strongest `budget` oriented keypoints, or all if there are fewer, strongest first.

    A region with several dominant gradient directions gives a keypoint for each, and each counts in the budget.
    """
    if detector not in _RECIPES:
        raise ValueError(f"unknown detector {detector!r}; choose from {', '.join(_RECIPES)}")
    if budget < 0:
        raise ValueError(f"a keypoint budget cannot be negative, and this one is {budget}")
    find, locator = _RECIPES[detector]
    circles = _circles(space, find)
    if locator is None:
        return _orient(space, circles[:budget])[:budget]
    # Adaptation is dear and drops some circles, so it goes on only until the budget is met.
    ellipses = keypoints = circles[:0]
    for start in range(0, len(circles), _BATCH):
        if len(keypoints) >= budget:
            break
        known = len(ellipses)
        adapted = affine.adapt(space, circles[start : start + _BATCH], locator)
        ellipses = affine.without_duplicates(ellipses.followed_by(adapted))
        keypoints = keypoints.followed_by(_orient(space, ellipses[known:]))
    return keypoints[:budget]


def _circles(space: ScaleSpace, find: Callable[[Octave], Floats]) -> Keypoints:
    """The peaks of every octave, in the picture's pixels, strongest first."""
    found = [np.empty((0, 4), np.float32)]
    for octave in space.octaves:
        peaks = find(octave)
        peaks[:, 2] = octave.sigma * LEVEL_RATIO ** peaks[:, 2]
        peaks[:, :3] *= octave.step
        found.append(peaks)
    peaks = np.concatenate(found)
    return Keypoints.circles(peaks[:, :2], peaks[:, 2], peaks[:, 3])[np.argsort(-peaks[:, 3], kind="stable")]


def _orient(space: ScaleSpace, upright: Keypoints) -> Keypoints:
    patches = sample_patches(space, upright, ORIENTATION_SIDE, ORIENTATION_SPACING, ORIENTATION_BLUR)
    rows, angles = dominant_angles(patches, ORIENTATION_WINDOW / ORIENTATION_SPACING)
    return replace(upright[rows], angle=angles)
