"""Naming what the camera does in a shot."""

import numpy as np

from vidx.media.motion.flow import STEP_S

# Distances are shares of the picture's size. Less than this, in all or a second, is not seen as a move.
_UNSEEN, _UNSEEN_A_SECOND = 0.01, 0.003
_STEADY = 0.5  # the least share of the camera's path that takes it somewhere
_FAR = 0.15  # no unsteady hand strays this far by accident
_CLEARLY = 1.6
_ZOOM = 0.6  # a zoom into a corner shifts the centre by half as much as it enlarges
_ROLL = 0.3


def camera_move(steps: np.ndarray) -> str:
    """`steps` is in the form of `Flow.camera`. A roll has no name of its own, and counts as handheld."""
    steps = steps * [1, 1, _ZOOM, _ROLL]
    reach = np.ptp(np.vstack([np.zeros(4), steps.cumsum(axis=0)]), axis=0)
    axis, path = int(reach.argmax()), np.linalg.norm(steps, axis=1).sum()
    if reach[axis] < max(_UNSEEN, _UNSEEN_A_SECOND * STEP_S * len(steps)):
        return "still"
    # A shaky move, or one that turns back, still goes much further one way than any other. No hand zooms by accident.
    stands_out = reach[axis] > _CLEARLY * np.sort(reach)[-2] and (axis == 2 or reach[axis] > _FAR)
    return ("pan", "tilt", "zoom", "handheld")[axis] if stands_out or reach[axis] > _STEADY * path else "handheld"
