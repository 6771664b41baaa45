"""Extrema over position and scale of a stack of responses, located between samples (Lowe 2004, sections 3.1, 4)."""

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from vidx.features.keypoints._compiled import Floats, compiled

BORDER = 2  # nearer the edge, a response is mostly the mirrored border's
EDGE_RATIO = 10.0  # of principal curvatures, beyond which an extremum slides along an edge: Lowe 2004, section 4.1


def find_extrema(responses: Floats, threshold: float) -> Floats:
    """Rows (x, y, level, magnitude) for the maxima above `threshold` and minima below its negative.

    `responses` is (levels, height, width); its first and last levels serve only as neighbours.
    """
    levels, height, width = responses.shape
    flags = np.zeros((levels, height, width), np.bool_)
    _flag(responses.reshape(levels, -1), width, float32(threshold), flags.reshape(levels, -1))
    candidates = np.flatnonzero(flags)
    peaks = np.empty((len(candidates), 4), np.float32)
    return peaks[: _refine(responses.reshape(-1), height, width, candidates, peaks)]


@compiled
def _flag(responses: Floats, width: int, threshold: np.float32, flags: NDArray[np.bool_]) -> None:
    """A test without branches against the ten nearest neighbours, which few samples pass."""
    row, one = uint64(width), uint64(1)
    for level in range(1, len(responses) - 1):
        finer, plane, coarser, out = responses[level - 1], responses[level], responses[level + 1], flags[level]
        for sample in range(len(plane) - 2 * width - 2):
            i = uint64(sample) + row + one
            a, b, c, d = plane[i - row - one], plane[i - row], plane[i - row + one], plane[i - one]
            e, f, g, h = plane[i + one], plane[i + row - one], plane[i + row], plane[i + row + one]
            # Of two equal neighbours the first wins, so that a blob centred between them is found once.
            value = plane[i]
            highest = (value > max(a, b, c, d, finer[i], threshold)) & (value >= max(e, f, g, h, coarser[i]))
            lowest = (value < min(a, b, c, d, finer[i], -threshold)) & (value <= min(e, f, g, h, coarser[i]))
            out[i] = highest | lowest


@compiled
def _refine(r: Floats, height: int, width: int, candidates: NDArray[np.intp], peaks: Floats) -> int:
    """Keep the candidates that beat all 26 neighbours and are on no edge, each at the peak of a fitted quadratic."""
    plane, found = height * width, 0
    for i in candidates:
        level, y, x = i // plane, i % plane // width, i % width
        if not (BORDER <= x < width - BORDER and BORDER <= y < height - BORDER):
            continue
        value, beaten = r[i], False
        for row in range(-1, 2):
            for column in range(-1, 2):
                j = i + row * width + column
                beaten |= ((r[j - plane] - value) * value > 0) | ((r[j + plane] - value) * value > 0)
        xx, yy = r[i + 1] + r[i - 1] - 2 * value, r[i + width] + r[i - width] - 2 * value
        xy = (r[i + width + 1] - r[i + width - 1] - r[i - width + 1] + r[i - width - 1]) / 4
        minor = xx * yy - xy * xy
        if beaten or (xx + yy) * (xx + yy) * EDGE_RATIO >= (EDGE_RATIO + 1) * (EDGE_RATIO + 1) * minor:
            continue
        ss = r[i + plane] + r[i - plane] - 2 * value
        xs = (r[i + plane + 1] - r[i + plane - 1] - r[i - plane + 1] + r[i - plane - 1]) / 4
        ys = (r[i + plane + width] - r[i + plane - width] - r[i - plane + width] + r[i - plane - width]) / 4
        gx, gy, gs = (r[i + 1] - r[i - 1]) / 2, (r[i + width] - r[i - width]) / 2, (r[i + plane] - r[i - plane]) / 2
        # Eliminate x and y, solve for the level, and substitute back. The sample is a true extremum, so a fit
        # that leaves its neighbourhood is a poor fit, and is held within it.
        px, py = (yy * xs - xy * ys) / minor, (xx * ys - xy * xs) / minor
        curvature = ss - xs * px - ys * py
        ds = min(max((gx * px + gy * py - gs) / curvature, -1.0), 1.0) if curvature * value < 0 else 0.0
        dx = min(max((xy * gy - yy * gx) / minor - px * ds, -1.0), 1.0)
        dy = min(max((xy * gx - xx * gy) / minor - py * ds, -1.0), 1.0)
        peaks[found, 0], peaks[found, 1], peaks[found, 2] = x + dx, y + dy, level + ds
        peaks[found, 3] = abs(value + (gx * dx + gy * dy + gs * ds) / 2)
        found += 1
    return found
