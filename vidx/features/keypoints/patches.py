"""Square patches cut from the scale space, with each keypoint's scale, shape and angle undone.

Orientation, affine adaptation and all descriptors work on such patches. So a keypoint costs the same at any scale,
and gradients are computed only where they are read.
"""

import math
from functools import cache

import numpy as np
from numpy import float32, uint32, uint64
from numpy.typing import NDArray

from vidx.features.keypoints._compiled import Floats, Integers, compiled
from vidx.features.keypoints.regions import Keypoints
from vidx.features.keypoints.scale_space import ScaleSpace

MOST_TAPS_A_SIDE = 4


def sample_patches(space: ScaleSpace, keypoints: Keypoints, side: int, spacing: float, blur: float) -> Floats:
    """Patches (n, side, side) whose x axis points along each keypoint's angle.

    `spacing` (between samples) and `blur` are in units of the keypoint's scale. The blur is round in the patch,
    not in the picture: an ellipse is read from the level that suits its minor axis, and smoothed further along its
    major axis. Beyond the picture, its border repeats.
    """
    patches = np.zeros((len(keypoints), side * side), np.float32)
    if not space.octaves:
        return patches.reshape(-1, side, side)
    _sample(
        space.pixels,
        space.layout,
        space.blurs,
        np.ascontiguousarray(keypoints.xy),
        keypoints.scale * float32(spacing),
        np.ascontiguousarray(keypoints.angle),
        np.ascontiguousarray(keypoints.shape),
        blur / spacing,
        grid(side),
        np.empty(side * side, np.uint32),
        np.empty((2, side * side), np.float32),
        patches,
    )
    return patches.reshape(-1, side, side)


@cache
def grid(side: int) -> Floats:
    """The x and y of a patch's samples, (2, side * side), counted from its centre."""
    axis = np.arange(side, dtype=np.float32) - float32((side - 1) / 2)
    return np.stack([np.tile(axis, side), np.repeat(axis, side)])


def gaussian_window(side: int, sigma: float) -> Floats:
    """Weights (side, side) around a patch's centre, with `sigma` in samples."""
    window: Floats = np.exp(-np.square(grid(side)).sum(axis=0) / float32(2 * sigma**2))
    return window.reshape(side, side)


def project(patches: Floats, filters: Floats) -> Floats:
    """The dot product of each patch with each filter of its size: (patches, filters).

    BLAS would start threads, and round a patch differently according to its place in the batch.
    """
    rows = patches.reshape(-1, filters[0].size)
    out = np.empty((len(rows), len(filters)), np.float32)
    _project(rows, np.ascontiguousarray(filters).reshape(len(filters), -1), out)
    return out


@compiled
def _sample(
    pixels: Floats,
    layout: Integers,
    blurs: Floats,
    xy: Floats,
    spacing: Floats,
    angle: Floats,
    shape: Floats,
    blur: float,
    points: Floats,
    corners: NDArray[np.uint32],
    fractions: Floats,
    patches: Floats,
) -> None:
    for k in range(len(xy)):
        a, b, c = shape[k, 0, 0], shape[k, 0, 1], shape[k, 1, 1]
        major = (a + c + math.sqrt((a - c) * (a - c) + 4 * b * b)) / 2
        wanted = blur * spacing[k]
        level = 0
        while level + 1 < len(blurs) and blurs[level] * blurs[level + 1] * major * major < wanted * wanted:
            level += 1
        offset, height, width, step = layout[level, 0], layout[level, 1], layout[level, 2], layout[level, 3]

        cos, sin = math.cos(angle[k]) * spacing[k] / step, math.sin(angle[k]) * spacing[k] / step
        x_by_u, x_by_v = float32(a * cos + b * sin), float32(b * cos - a * sin)
        y_by_u, y_by_v = float32(b * cos + c * sin), float32(c * cos - b * sin)
        last_x, last_y = float32(0.99999 * (width - 1)), float32(0.99999 * (height - 1))  # has a next pixel

        # The blur still missing along the major axis comes from Gaussian taps out to two deviations.
        taps, tap_x, tap_y, total = 0, 0.0, 0.0, 1.0
        missing = wanted * wanted * major * major - blurs[level] * blurs[level]
        if major > 1.01 and missing > 0:
            taps = min(math.ceil(math.sqrt(missing) / blurs[level]), MOST_TAPS_A_SIDE)
            reach, direction = 2 * math.sqrt(missing) / (taps * step), math.atan2(2 * b, a - c) / 2
            tap_x, tap_y = reach * math.cos(direction), reach * math.sin(direction)
            for tap in range(1, taps + 1):
                total += 2 * math.exp(-2 * tap * tap / (taps * taps))

        for tap in range(-taps, taps + 1):
            weight = float32((math.exp(-2 * tap * tap / (taps * taps)) if tap else 1.0) / total)
            centre_x, centre_y = float32(xy[k, 0] / step + tap * tap_x), float32(xy[k, 1] / step + tap * tap_y)
            # Two loops, so that the first can use SIMD although the second reads scattered pixels.
            for i in range(len(corners)):
                x = min(max(centre_x + x_by_u * points[0, i] + x_by_v * points[1, i], float32(0)), last_x)
                y = min(max(centre_y + y_by_u * points[0, i] + y_by_v * points[1, i], float32(0)), last_y)
                left, top = np.floor(x), np.floor(y)
                corners[i] = uint32(offset) + uint32(top) * uint32(width) + uint32(left)
                fractions[0, i], fractions[1, i] = x - left, y - top
            for i in range(len(corners)):
                above = uint64(corners[i])
                below = above + uint64(width)
                upper = pixels[above] + fractions[0, i] * (pixels[above + uint64(1)] - pixels[above])
                lower = pixels[below] + fractions[0, i] * (pixels[below + uint64(1)] - pixels[below])
                patches[k, i] += weight * (upper + fractions[1, i] * (lower - upper))


@compiled
def _project(rows: Floats, filters: Floats, out: Floats) -> None:
    for k in range(len(rows)):
        for f in range(len(filters)):
            total = float32(0)
            for i in range(rows.shape[1]):
                total += rows[k, i] * filters[f, i]
            out[k, f] = total
