"""Wavelet texture: the variances of nine detail bands in each cell of a 3 × 3 grid."""

from typing import Literal

import numpy as np
import pywt

from vidx.features.extractor import Extractor
from vidx.features.picture import Picture

_GRID, _LEVELS = 3, 3


class Texture(Extractor):
    wavelet: Literal["haar", "db4"] = "haar"

    values = "moments"

    @property
    def blocks(self) -> list[int]:
        return [_GRID * _GRID * _LEVELS * 3]

    def extract(self, picture: Picture) -> np.ndarray:
        """Cell by cell, fine level to coarse: the root of the variance of the horizontal, vertical and diagonal band.

        Raw variances span orders of magnitude, so that a few bands would decide every distance.
        """
        height, width = (length // _GRID for length in picture.grey.shape)
        even = picture.grey[: height * _GRID, : width * _GRID].astype(np.float32)
        cells = even.reshape(_GRID, height, _GRID, width).swapaxes(1, 2).reshape(-1, height, width)
        spreads = []
        for _ in range(_LEVELS):
            cells, details = pywt.dwt2(cells, self.wavelet)
            spreads += [band.std(axis=(1, 2)) for band in details]
        return np.stack(spreads, axis=1).ravel()
