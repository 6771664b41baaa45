"""The Gaussian scale space that every detector and descriptor reads."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from vidx.features.keypoints._compiled import Floats

LEVELS_PER_OCTAVE = 3  # Lowe 2004, section 3.2
LEVEL_RATIO: float = 2 ** (1 / LEVELS_PER_OCTAVE)
CAMERA_SIGMA = 0.5  # the blur that a picture is taken to have already: Lowe 2004, section 3.3

# Lowe doubles the picture to reach a blur of 0.8 px, and that octave is three quarters of his work.
# Here the first octave stays at the picture's own size and has more levels instead.
FIRST_SIGMA = 0.8
EXTRA_LEVELS = 2
SMALLEST_SIDE = 8


@dataclass(frozen=True)
class Octave:
    """Ever more blurred copies of a picture, all of one size."""

    levels: Floats  # (levels, height, width), grey from 0 to 1
    sigma: float  # the blur of level 0, in this octave's pixels
    step: int  # pixel (x, y) here is pixel (step * x, step * y) of the picture

    @property
    def sigmas(self) -> Floats:
        """The blur of each level, in this octave's pixels."""
        return (self.sigma * LEVEL_RATIO ** np.arange(len(self.levels))).astype(np.float32)


class ScaleSpace:
    """A grey picture, uint8 (height, width), at every scale. One too small for a keypoint has no octaves.

    Each octave overlaps the next by three levels, so that every scale has neighbours of its own size.
    All levels are views of the flat array `pixels`, for compiled loops to reach. `layout` has a row
    (offset, height, width, step) for the picture and for each distinct blur; `blurs` has those, in picture pixels.
    """

    def __init__(self, grey: NDArray[np.uint8]) -> None:
        if grey.ndim != 2 or grey.dtype != np.uint8:
            raise ValueError(f"a scale space needs a uint8 picture of (height, width), not {grey.dtype} {grey.shape}")
        height, width = grey.shape
        shapes = _octave_shapes(height, width)
        self.shape = height, width
        self.pixels: Floats = np.empty(grey.size + sum(n * h * w for n, h, w in shapes), np.float32)
        self.octaves: list[Octave] = []
        picture = self.pixels[: grey.size].reshape(grey.shape)
        np.multiply(grey, np.float32(1 / 255), out=picture)

        layout, blurs, offset = [(0, height, width, 1)], [CAMERA_SIGMA], grey.size
        for count, height, width in shapes:
            levels = self.pixels[offset : offset + count * height * width].reshape(count, height, width)
            if self.octaves:
                finer = self.octaves[-1]
                octave, first_new = Octave(levels, FIRST_SIGMA * LEVEL_RATIO**EXTRA_LEVELS, 2 * finer.step), 3
                levels[:first_new] = finer.levels[-first_new:, ::2, ::2]
            else:
                octave, first_new = Octave(levels, FIRST_SIGMA, 1), 0
            for level in range(first_new, count):
                sigma = octave.sigma * LEVEL_RATIO**level
                source, source_sigma = (levels[level - 1], sigma / LEVEL_RATIO) if level else (picture, CAMERA_SIGMA)
                blur(source, (sigma**2 - source_sigma**2) ** 0.5, out=levels[level])
                layout.append((offset + level * height * width, height, width, octave.step))
                blurs.append(sigma * octave.step)
            self.octaves.append(octave)
            offset += levels.size
        self.layout = np.array(layout, np.int64)
        self.blurs = np.array(blurs, np.float32)


def blur(picture: Floats, sigma: float, *, out: Floats) -> None:
    """Gaussian blur by `sigma` pixels, with mirrored borders."""
    kernel = _gaussian_kernel(sigma)
    cv2.sepFilter2D(picture, -1, kernel, kernel, dst=out)


@cache
def _gaussian_kernel(sigma: float) -> Floats:
    """A short Gaussian, widened until sampling and truncation leave it the exact variance that scales rely on."""
    radius = max(2, round(3 * sigma))
    squares, variance = np.arange(-radius, radius + 1) ** 2, sigma**2
    for _ in range(20):
        kernel: NDArray[np.float64] = np.exp(-squares / (2 * variance))
        kernel /= kernel.sum()
        variance *= (sigma**2 / float(kernel @ squares)) ** 0.5
    return kernel.astype(np.float32)


def _octave_shapes(height: int, width: int) -> list[tuple[int, int, int]]:
    shapes: list[tuple[int, int, int]] = []
    while min(height, width) >= SMALLEST_SIDE:
        shapes.append((LEVELS_PER_OCTAVE + 3 + (0 if shapes else EXTRA_LEVELS), height, width))
        height, width = (height + 1) // 2, (width + 1) // 2
    return shapes
