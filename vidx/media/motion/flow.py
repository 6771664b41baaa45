"""Optical flow, parted into what the camera does and what its subjects do."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from vidx.media.motion.background import GRID, background_moves, grid_of_places

STEP_S = 0.1
"""Flow is given for steps of this length, whatever the frame rate."""

# A frame that is held for longer than this many steps is a slide, and its change is no slow movement.
_MOST_STEPS = 5
# Two frames that nowhere differ by more than this many grey levels are the same, but for noise.
_NOISE = 2


@dataclass(frozen=True)
class Flow:
    """Each array has a row for each step. Directions are across and then down."""

    pictures: np.ndarray
    """(steps, height, width): the frame at which the step starts."""
    camera: np.ndarray
    """(steps, 4): the background's shift, as a share of the root of the picture's area; its growth; and its roll."""
    subjects: np.ndarray
    """(steps, height, width, 2): the flow less the background's, in pixels."""
    speeds: np.ndarray
    """(steps, 2): the mean length of the whole flow and of the subjects', in picture widths a second."""


def follow(frames: np.ndarray, times_s: np.ndarray, aspect: float) -> Flow:
    """The flow through two or more grey frames, which show a picture `aspect` times as wide as it is high."""
    height, width = frames.shape[1:]
    flows = _dense_flows(frames)
    flows *= (STEP_S / np.maximum(np.diff(times_s), STEP_S / 10)).astype(np.float32)[:, None, None]
    # A roll turns the picture, not the frame, whose pixels are not square.
    tallness = np.float32(width / height / aspect)
    flows.imag *= tallness
    places = grid_of_places(height, width, tallness)
    shifts, changes = background_moves(frames[:-1], flows, places)
    subjects = flows - shifts[:, None, None] - changes[:, None, None] * places
    speeds = np.column_stack([np.abs(each[:, 1::GRID, 1::GRID]).mean(axis=(1, 2)) for each in (flows, subjects)])
    speeds /= width * STEP_S
    side = width / np.sqrt(aspect)
    camera = np.column_stack([shifts.real / side, shifts.imag / side, changes.real, changes.imag])
    subjects.imag /= tallness
    steps = np.diff(np.rint((times_s - times_s[0]) / STEP_S)).astype(int)
    pairs = np.arange(len(flows)).repeat(np.clip(steps, int(not steps.any()), _MOST_STEPS))
    return Flow(frames[pairs], camera[pairs], subjects[pairs, ..., None].view(np.float32), speeds[pairs])


def _dense_flows(frames: np.ndarray) -> np.ndarray:
    """From each frame to the next, with y as the imaginary part."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(0)
    search.setGradientDescentIterations(16)
    # Patch matching alone gives blocks of flow. Refinement makes their edges follow the subject's.
    search.setVariationalRefinementIterations(1)
    flows = np.zeros((len(frames) - 1, *frames.shape[1:], 2), np.float32)
    for flow, (one, other) in zip(flows, pairwise(frames), strict=True):
        if cv2.norm(one, other, cv2.NORM_INF) > _NOISE:
            flow[:] = search.calc(one, other, None)  # type: ignore[call-overload]
    return flows.view(np.complex64)[..., 0]
