"""Colour moments: three moments of L, a and b in each cell of a 5 × 5 grid (Jiang, Ngo and Yang, section 4.6)."""

import cv2
import numpy as np

from vidx.features.extractor import Extractor
from vidx.features.picture import Picture, grid_cells

_GRID = 5
_LEVELS = np.arange(256.0)


class Colour(Extractor):
    values = "moments"

    @property
    def blocks(self) -> list[int]:
        return [_GRID * _GRID * 9]

    def extract(self, picture: Picture) -> np.ndarray:
        """Cell by cell: the means of L, a and b, their standard deviations, the cube roots of their third moments."""
        # Moments of 8-bit values are exact, and much quicker, from their histograms.
        counts = np.array(
            [
                [cv2.calcHist([cell], [plane], None, [256], [0, 256]).ravel() for plane in range(3)]
                for cell in grid_cells(picture.lab, _GRID)
            ],
            np.float64,
        )
        shares = counts / counts.sum(axis=2, keepdims=True)
        mean = shares @ _LEVELS
        centred = _LEVELS - mean[..., None]
        squares = shares * centred * centred
        return np.stack([mean, np.sqrt(squares.sum(axis=2)), np.cbrt((squares * centred).sum(axis=2))], axis=1).ravel()
