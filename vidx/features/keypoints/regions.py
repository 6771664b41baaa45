"""Keypoints: the regions of a picture that detectors find and descriptors describe."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from vidx.features.keypoints._compiled import Floats


@dataclass(frozen=True)
class Keypoints:
    """Oriented circles or ellipses, as float32 arrays. Pixel centres are whole numbers; x runs right and y down."""

    xy: Floats  # (n, 2), in pixels of the picture
    scale: Floats  # (n,) the σ of the Gaussian blob that would give this keypoint, in pixels
    angle: Floats  # (n,) the dominant gradient once the shape is undone, in radians from x towards y
    shape: Floats  # (n, 2, 2) takes the unit circle to the region's ellipse; symmetric, with determinant 1
    strength: Floats  # (n,) the detector's response, comparable only within one detector

    @classmethod
    def circles(cls, xy: Floats, scale: Floats, strength: Floats) -> Self:
        """Round, upright keypoints."""
        shape = np.zeros((len(xy), 2, 2), np.float32)
        shape[:, 0, 0] = shape[:, 1, 1] = 1
        return cls(xy, scale, np.zeros_like(scale), shape, strength)

    def followed_by(self, other: Self) -> Self:
        """These keypoints, and then the others."""
        return type(self)(*(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self)))

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, rows: slice | NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return type(self)(self.xy[rows], self.scale[rows], self.angle[rows], self.shape[rows], self.strength[rows])
