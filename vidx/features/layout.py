"""Where the keypoints lie, embedded so that L1 distance stands for the Earth Mover's Distance.

Jiang, Zhao and Ngo, section 3.2, after Indyk and Thaper.
"""

import numpy as np
from pydantic import Field

from vidx.features.extractor import Extractor
from vidx.features.keypoints import Detector
from vidx.features.picture import Picture
from vidx.features.visual_words import BUDGET, MAX_BUDGET

GRIDS = (8, 4, 2, 1)
# The mean and the variance of the distance between two uniform points of a unit square.
_UNIFORM_MEAN = 0.5214
_UNIFORM_VARIANCE = 1 / 3 - _UNIFORM_MEAN**2


class Layout(Extractor):
    detector: Detector = "dog"
    budget: int = Field(BUDGET, ge=1, le=MAX_BUDGET)

    values = "positions"

    @property
    def blocks(self) -> list[int]:
        return [3 * sum(cells * cells for cells in GRIDS)]

    def extract(self, picture: Picture) -> np.ndarray:
        points = picture.keypoints(self.detector, self.budget).xy
        return embed((points + 0.5) / picture.grey.shape[::-1]).ravel()


def embed(points: np.ndarray) -> np.ndarray:
    """(85, 3) moments of (n, 2) points in the unit square: fine grid to coarse, cells row by row.

    The moments are a cell's share of the points, and the mean and variance of the distances between them. They are
    scaled alike: for evenly spread points each sums to 1 over a grid. Each grid is then weighted by its cell side.
    """
    from scipy.spatial.distance import pdist

    levels = []
    for cells in GRIDS:
        side = 1 / cells
        column, row = np.clip(points * cells, 0, cells - 1).astype(int).T
        owner = row * cells + column
        moments = np.zeros((cells * cells, 3))
        moments[:, 0] = np.bincount(owner, minlength=cells * cells) / max(len(points), 1)
        for cell in np.flatnonzero(np.bincount(owner) > 1):
            distances = pdist(points[owner == cell]) / side
            moments[cell, 1:] = distances.mean() / _UNIFORM_MEAN, distances.var() / _UNIFORM_VARIANCE
        moments[:, 1:] /= cells * cells
        levels.append(moments * side)
    return np.concatenate(levels)
