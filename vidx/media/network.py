"""Two small temporal convolutional networks that say what kind of transition each frame is in.

The `screen` sees only cheap measures, and decides where the costly ones are worth taking. The `judge` sees both, and
has the last word on every frame. `python -m benchmarks.shots.train` writes their weights.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidx.arrays import read_arrays
from vidx.media.measures import REACH, Floats, cheap_measures, costly_measures, widen
from vidx.media.pyramid import Pyramid

CLASSES = ("none", "cut", "dissolve", "fade", "wipe")
"""A cut is the first frame of the new shot. The gradual kinds cover every frame of their transition."""

DILATIONS = {"screen": (1, 2, 4, 8, 16, 1), "judge": (1, 2, 4, 8, 16, 24, 3, 1)}

# The screen leaves doubt unless it is this near to sure of a cut or of no transition.
# F1 on spliced footage is flat from half of this to four times it.
_DOUBT = 0.04
_DOUBT_FRAMES = 4

CONTEXT = REACH + _DOUBT_FRAMES + sum(map(sum, DILATIONS.values()))
"""How many frames to each side bear on a frame's class."""

WEIGHTS = Path(__file__).with_name("network.npz")

Weights = dict[str, Floats]


def classify(pyramid: Pyramid) -> Floats:
    """The chance of each class for each frame, shaped (frames, classes)."""
    weights = _shipped_weights()
    cheap = standardise(weights, "cheap", cheap_measures(pyramid))
    doubted = in_doubt(predict(weights, "screen", cheap))
    costly = np.zeros((pyramid.count, len(weights["costly.mean"])), np.float32)
    if doubted.any():
        costly[doubted] = standardise(weights, "costly", costly_measures(pyramid, doubted))
    return predict(weights, "judge", evidence(cheap, costly, doubted))


def standardise(weights: Weights, kind: str, measures: Floats) -> Floats:
    return (measures - weights[f"{kind}.mean"]) / weights[f"{kind}.deviation"]


def in_doubt(chances: Floats, least: float = _DOUBT) -> NDArray[np.bool_]:
    """The frames that need costly measures, from the screen's chances."""
    return widen(chances[:, :2].max(axis=1) < 1 - least, _DOUBT_FRAMES)


def evidence(cheap: Floats, costly: Floats, doubted: NDArray[np.bool_]) -> Floats:
    """What the judge sees. Where there is no doubt, the costly measures read as average and a flag says so."""
    return np.hstack([cheap, costly * doubted[:, None], doubted[:, None]])


def predict(weights: Weights, network: str, measures: Floats) -> Floats:
    """One network's chances, shaped (frames, classes), from standardised measures shaped (frames, measures)."""

    def convolve(layer: str, values: Floats, dilation: int = 0) -> Floats:
        taps = weights[f"{network}.{layer}.weight"]
        result: Floats = values @ taps[len(taps) // 2] + weights[f"{network}.{layer}.bias"]
        if dilation:
            result[dilation:] += values[:-dilation] @ taps[0]
            result[:-dilation] += values[dilation:] @ taps[2]
        return result

    state = convolve("second", np.maximum(convolve("first", measures), 0))
    for number, dilation in enumerate(DILATIONS[network]):
        state += convolve(f"layers.{number}", np.maximum(state, 0), dilation)
    logits = convolve("last", np.maximum(state, 0)).T.copy()
    odds = np.exp(logits - logits.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0)).T


def for_products(stored: Weights) -> Weights:
    """Weights as PyTorch stores them, turned so that frames of measures can be multiplied by each tap."""
    return {name: np.ascontiguousarray(array.T, np.float32) for name, array in stored.items()}


@cache
def _shipped_weights() -> Weights:
    return for_products(read_arrays(WEIGHTS))
