"""What each detector finds in one octave: rows of (x, y, level, strength), fractional, in the octave's own pixels.

Every strength is in grey levels (0 to 1): it grows in proportion to contrast, and does not change with scale.
"""

from collections.abc import Callable

import cv2
import numpy as np

from vidx.features.keypoints._compiled import Floats
from vidx.features.keypoints.extrema import BORDER, find_extrema
from vidx.features.keypoints.scale_space import LEVEL_RATIO, Octave, blur

# The budget chooses among keypoints, so thresholds only keep out quantisation noise. Each is about the response to
# a Gaussian blob of this contrast, a little over four grey levels of 255.
FAINTEST_BLOB = 0.0175
LOG_THRESHOLD = FAINTEST_BLOB / 2
DOG_THRESHOLD = FAINTEST_BLOB * (LEVEL_RATIO - 1) / (LEVEL_RATIO + 1)
HESSIAN_THRESHOLD = FAINTEST_BLOB / 4
HARRIS_THRESHOLD = FAINTEST_BLOB / 16  # half of that response, because corners are scarcer than blobs

HARRIS_ALPHA = 0.04  # the customary weight of the trace, and the low end of its range: it gives the most corners

# The nine-point Laplacian, whose error does not depend on direction.
_LAPLACIAN = np.array([[1, 4, 1], [4, -20, 4], [1, 4, 1]], np.float32) / 6


def dog(octave: Octave) -> Floats:
    """Extrema of the difference of Gaussians over position and scale (Lowe 2004)."""
    peaks = find_extrema(octave.levels[1:] - octave.levels[:-1], DOG_THRESHOLD)
    peaks[:, 2] += 0.5  # a difference stands for the scale halfway between its two levels
    return peaks


def log(octave: Octave) -> Floats:
    """Extrema of the scale-normalised Laplacian over position and scale (Lindeberg 1998)."""
    return find_extrema(_laplacians(octave), LOG_THRESHOLD)


def hessian_laplace(octave: Octave) -> Floats:
    """Maxima over position of the Hessian's determinant, where the Laplacian peaks over scale."""
    peaks = _laplace_selected(octave, _hessian, HESSIAN_THRESHOLD**2)
    peaks[:, 3] **= 1 / 2
    return peaks


def harris_laplace(octave: Octave) -> Floats:
    """Maxima over position of Harris's cornerness, where the Laplacian peaks over scale."""
    peaks = _laplace_selected(octave, _harris, HARRIS_THRESHOLD**4)
    peaks[:, 3] **= 1 / 4
    return peaks


def determinant(xx: Floats, xy: Floats, yy: Floats) -> Floats:
    """Of the symmetric matrices with these entries."""
    return xx * yy - xy * xy


def cornerness(xx: Floats, xy: Floats, yy: Floats) -> Floats:
    """Harris's measure of the second-moment matrices with these entries."""
    measure: Floats = determinant(xx, xy, yy) - np.float32(HARRIS_ALPHA) * np.square(xx + yy)
    return measure


def parabola_peak(before: Floats, middle: Floats, after: Floats) -> Floats:
    """Where a parabola through three samples is highest between the outer two, from -1 to 1."""
    bend = np.maximum((middle - before) + (middle - after), np.float32(1e-30))
    peak: Floats = np.clip((after - before) / (2 * bend), -1, 1)
    return peak


def _laplacians(octave: Octave) -> Floats:
    """All but the last level's, which leaves each scale to be searched in exactly one octave."""
    laplacians = np.empty_like(octave.levels[:-1])
    for level, sigma, out in zip(octave.levels, octave.sigmas, laplacians, strict=False):
        cv2.filter2D(level, -1, _LAPLACIAN * sigma**2, dst=out)
    return laplacians


def _derivative(picture: Floats, x_order: int, y_order: int, gain: float) -> Floats:
    """A first or second derivative by central differences, times `gain`."""
    gain /= 2 ** (x_order % 2 + y_order % 2)
    return np.asarray(cv2.Sobel(picture, -1, x_order, y_order, ksize=1, scale=gain), np.float32)


def _hessian(octave: Octave, level: int) -> Floats:
    gain = float(octave.sigmas[level]) ** 2
    return determinant(*(_derivative(octave.levels[level], 2 - y, y, gain) for y in range(3)))


def _harris(octave: Octave, level: int) -> Floats:
    # Gradients come from one level finer: 0.79 of the integration scale, for Mikolajczyk and Schmid's 0.7.
    finer, gain = octave.levels[level - 1], float(octave.sigmas[level - 1])
    dx, dy = _derivative(finer, 1, 0, gain), _derivative(finer, 0, 1, gain)
    moments = dx * dx, dx * dy, dy * dy
    for moment in moments:
        blur(moment, float(octave.sigmas[level]), out=moment)
    return cornerness(*moments)


def _laplace_selected(octave: Octave, respond: Callable[[Octave, int], Floats], threshold: float) -> Floats:
    """Each level's maxima of a response, where the Laplacian peaks over scale (Mikolajczyk and Schmid 2004)."""
    laplacians = _laplacians(octave)
    inside = np.s_[BORDER:-BORDER, BORDER:-BORDER]
    peaks = []
    for level in range(1, len(laplacians) - 1):
        response = respond(octave, level)
        highest = np.zeros(response.shape, np.bool_)
        highest[inside] = ((response >= cv2.dilate(response, np.ones((3, 3), np.uint8))) & (response > threshold))[
            inside
        ]
        y, x = np.divmod(np.flatnonzero(highest), response.shape[1])
        finer, here, coarser = np.abs(laplacians[level - 1 : level + 2, y, x])
        keep = (here > finer) & (here >= coarser)
        keep &= (response[y, x] > response[y, x - 1]) & (response[y, x] > response[y - 1, x])  # one of equal maxima
        y, x, ds = y[keep], x[keep], parabola_peak(finer, here, coarser)[keep]
        dx = parabola_peak(response[y, x - 1], response[y, x], response[y, x + 1])
        dy = parabola_peak(response[y - 1, x], response[y, x], response[y + 1, x])
        peaks.append(np.stack([x + dx, y + dy, level + ds, response[y, x]], axis=1, dtype=np.float32))
    return np.concatenate(peaks)
