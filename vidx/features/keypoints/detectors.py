"""The six detectors of Jiang, Ngo and Yang 2007, section 3.1."""

from dataclasses import replace

import numpy as np

from vidx.features.keypoints import Detector
from vidx.features.keypoints._compiled import Floats
from vidx.features.keypoints.extrema import find_extrema
from vidx.features.keypoints.histograms import dominant_angles
from vidx.features.keypoints.patches import sample_patches
from vidx.features.keypoints.regions import Keypoints
from vidx.features.keypoints.scale_space import LEVEL_RATIO, Octave, ScaleSpace

__all__ = ["Keypoints", "detect"]

THRESHOLD = 0.002
ORIENTATION_SIDE = 12
ORIENTATION_SPACING = 0.75
ORIENTATION_BLUR = 0.7
ORIENTATION_WINDOW = 1.5


def detect(space: ScaleSpace, detector: Detector, budget: int = 800) -> Keypoints:
    """At most `budget` oriented keypoints, strongest first."""
    if detector != "dog":
        raise ValueError(f"unknown detector {detector!r}")
    found = [np.empty((0, 4), np.float32)]
    for octave in space.octaves:
        peaks = _dog(octave)
        peaks[:, 2] = octave.sigma * LEVEL_RATIO ** peaks[:, 2]
        peaks[:, :3] *= octave.step
        found.append(peaks)
    peaks = np.concatenate(found)
    peaks = peaks[np.argsort(-peaks[:, 3], kind="stable")[:budget]]
    return _orient(space, Keypoints.circles(peaks[:, :2], peaks[:, 2], peaks[:, 3]))[:budget]


def _dog(octave: Octave) -> Floats:
    peaks = find_extrema(octave.levels[1:] - octave.levels[:-1], THRESHOLD)
    peaks[:, 2] += 0.5  # a difference stands for the scale halfway between its two levels
    return peaks


def _orient(space: ScaleSpace, upright: Keypoints) -> Keypoints:
    patches = sample_patches(space, upright, ORIENTATION_SIDE, ORIENTATION_SPACING, ORIENTATION_BLUR)
    rows, angles = dominant_angles(patches, ORIENTATION_WINDOW / ORIENTATION_SPACING)
    return replace(upright[rows], angle=angles)
