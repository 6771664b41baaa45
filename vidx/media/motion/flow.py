"""Optical flow, parted into what the camera does and what its subjects do."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

STEP_S = 0.1
"""Flow is given for steps of this length, whatever the frame rate."""

# A frame that is held for longer than this many steps is a slide, and its change is no slow movement.
_MOST_STEPS = 5
# Two frames that nowhere differ by more than this many grey levels are the same, but for noise.
_NOISE = 2
_GRID = 3  # the camera is fitted to every third pixel


@dataclass(frozen=True)
class Flow:
    """Each array has a row for each step. Distances are in pixels of the frames, across and then down."""

    pictures: np.ndarray
    """(steps, height, width): the frame at which the step starts."""
    camera: np.ndarray
    """(steps, 3): how far the background's centre moves, and by what share the background grows."""
    subjects: np.ndarray
    """(steps, height, width, 2): the flow less the background's."""
    speeds: np.ndarray
    """(steps, 2): the mean length of the whole flow and of the subjects', in picture widths a second."""


def follow(frames: np.ndarray, times_s: np.ndarray, aspect: float) -> Flow:
    """The flow through two or more grey frames, which show a picture `aspect` times as wide as it is high."""
    count, height, width = len(frames) - 1, *frames.shape[1:]
    # Patch matching alone gives blocks of flow. Refinement makes their edges follow the subject's.
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(0)
    search.setGradientDescentIterations(8)
    search.setVariationalRefinementIterations(2)
    places, to_widths = _places(height, width), np.array([1 / width, 1 / height / aspect], np.float32) / STEP_S
    camera, speeds = np.zeros((count, 3)), np.zeros((count, 2))
    subjects = np.zeros((count, height, width, 2), np.float32)
    for at, lasts_s in enumerate(np.diff(times_s).tolist()):
        if cv2.norm(frames[at], frames[at + 1], cv2.NORM_INF) > _NOISE:
            flow = search.calc(frames[at], frames[at + 1], None)  # type: ignore[call-overload]
            flow *= STEP_S / max(lasts_s, STEP_S / 10)
            background = _background(frames[at], flow)
            np.subtract(flow, cv2.transform(places, background), out=subjects[at])
            camera[at] = *background[:, 2], background[0, 0]
            speeds[at] = [_mean_length(each[1::_GRID, 1::_GRID] * to_widths) for each in (flow, subjects[at])]
    steps = np.diff(np.rint((times_s - times_s[0]) / STEP_S)).astype(int)
    pairs = np.arange(count).repeat(np.clip(steps, int(not steps.any()), _MOST_STEPS))
    return Flow(frames[pairs], camera[pairs], subjects[pairs], speeds[pairs])


def _background(frame: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The shift, zoom and roll that most of the picture follows, as a matrix from places to their flow."""
    places, moves = _places(*frame.shape)[1::_GRID, 1::_GRID], flow[1::_GRID, 1::_GRID]
    # Where the picture is flat, as in a sky or on a wall, flow is only filled in from the nearest subject.
    detail = cv2.cornerMinEigenVal(frame, 5)[1::_GRID, 1::_GRID]
    sure = detail >= min(float(np.partition(detail.ravel(), detail.size // 2)[detail.size // 2]), 2e-4)
    fit, _ = cv2.estimateAffinePartial2D(places[sure], places[sure] + moves[sure], method=cv2.LMEDS, confidence=0.9999)
    return np.zeros((2, 3)) if fit is None else fit - np.eye(2, 3)


@cache
def _places(height: int, width: int) -> np.ndarray:
    """Each pixel's distance across and down from the centre."""
    return np.dstack(np.meshgrid(np.arange(width) - (width - 1) / 2, np.arange(height) - (height - 1) / 2)).astype("f")


def _mean_length(flow: np.ndarray) -> float:
    return float(np.hypot(flow[..., 0], flow[..., 1]).mean())
