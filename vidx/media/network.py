"""The chance that each frame starts a shot."""

import numpy as np
from numpy.typing import NDArray

from vidx.media.measures import Pyramid

CLASSES = ("none", "cut", "dissolve", "fade", "wipe")
CONTEXT = 48


def classify(pyramid: Pyramid) -> NDArray[np.float32]:
    change = np.pad(np.abs(np.diff(pyramid.small, axis=0)).mean(axis=(1, 2)), (3, 2))
    around = np.maximum.reduce([change[:-4], change[1:-3], change[3:-1], change[4:]])
    chances = np.zeros((len(around), len(CLASSES)), np.float32)
    chances[:, 1] = change[2:-2] > 1.7 * around + 3
    chances[:, 0] = 1 - chances[:, 1]
    return chances
