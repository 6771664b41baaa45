"""A small temporal convolutional network that says, from each frame's measures, what kind of transition it is in.

`python -m benchmarks.shots.train` writes its weights.
"""

from functools import cache
from pathlib import Path

import numpy as np

from vidx.arrays import read_arrays
from vidx.media.measures import REACH, Floats

CLASSES = ("none", "cut", "dissolve", "fade", "wipe")
"""A cut is the first frame of the new shot. The gradual kinds cover every frame of their transition."""

DILATIONS = (1, 2, 4, 8, 16, 24, 3, 1)
CONTEXT = REACH + sum(DILATIONS)
"""How many frames to each side bear on a frame's class."""

WEIGHTS = Path(__file__).with_name("network.npz")


def classify(measures: Floats) -> Floats:
    """The chance of each class for each frame, shaped (frames, classes), from measures shaped (frames, measures)."""
    state = _convolve("first", (measures - _weights()["mean"]) / _weights()["deviation"])
    state = _convolve("second", np.maximum(state, 0))
    for number, dilation in enumerate(DILATIONS):
        state += _convolve(f"layers.{number}", np.maximum(state, 0), dilation)
    logits = _convolve("last", np.maximum(state, 0))
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _convolve(layer: str, values: Floats, dilation: int = 0) -> Floats:
    padded = np.pad(values, ((dilation, dilation), (0, 0)))
    taps = (padded[n * dilation :][: len(values)] @ tap for n, tap in enumerate(_weights()[f"{layer}.weight"]))
    return np.asarray(sum(taps, _weights()[f"{layer}.bias"]))


@cache
def _weights() -> dict[str, Floats]:
    return {name: np.ascontiguousarray(array.T, np.float32) for name, array in read_arrays(WEIGHTS).items()}
