"""A keyframe as channels see it. What several channels need is computed once."""

from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from vidx.features.keypoints import Detector
from vidx.media.bars import without_bars

if TYPE_CHECKING:
    from vidx.features.keypoints.detectors import Keypoints
    from vidx.features.keypoints.scale_space import ScaleSpace

SIDE = 352  # the width of TRECVID's MPEG-1 frames, which both papers describe
MIN_SIDE = 48  # enough for three wavelet levels in each cell of a 3 × 3 grid


class Picture:
    def __init__(self, rgb: np.ndarray) -> None:
        self.full = without_bars(rgb)
        self._keypoints: dict[tuple[Detector, int], Keypoints] = {}

    @classmethod
    def from_jpeg(cls, jpeg: bytes) -> "Picture":
        return cls(np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)))

    @cached_property
    def rgb(self) -> np.ndarray:
        height, width = self.full.shape[:2]
        scale = min(1.0, SIDE / max(height, width))
        size = max(MIN_SIDE, round(width * scale)), max(MIN_SIDE, round(height * scale))
        return self.full if size == (width, height) else cv2.resize(self.full, size, interpolation=cv2.INTER_AREA)

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    @cached_property
    def lab(self) -> np.ndarray:
        """CIELAB in OpenCV's 8-bit scale: L × 2.55, a + 128, b + 128."""
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2Lab)

    @cached_property
    def scale_space(self) -> "ScaleSpace":
        from vidx.features.keypoints.scale_space import ScaleSpace

        return ScaleSpace(self.grey)

    def keypoints(self, detector: Detector, budget: int) -> "Keypoints":
        from vidx.features.keypoints.detectors import detect

        if (detector, budget) not in self._keypoints:
            self._keypoints[detector, budget] = detect(self.scale_space, detector, budget)
        return self._keypoints[detector, budget]


def grid_edges(length: int, cells: int) -> np.ndarray:
    """The `cells + 1` edges that divide a side as evenly as whole pixels can."""
    return np.arange(cells + 1) * length // cells


def grid_cells(image: np.ndarray, cells: int) -> list[np.ndarray]:
    """The cells of a `cells` × `cells` grid, row by row."""
    rows, columns = (grid_edges(length, cells)[1:-1] for length in image.shape[:2])
    return [cell for band in np.split(image, rows) for cell in np.split(band, columns, axis=1)]
