"""Affine adaptation by the second-moment matrix (Mikolajczyk and Schmid 2004, section 3.3).

Each round looks at a keypoint through its present ellipse, chooses its scale and place again in that view, and
reshapes the ellipse by the inverse square root of the gradients' second moments, until those are the same in
every direction. Lengths here are in units of the keypoint's scale.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from vidx.features.keypoints._compiled import Floats, compiled
from vidx.features.keypoints.patches import grid, project, sample_patches
from vidx.features.keypoints.regions import Keypoints
from vidx.features.keypoints.responses import cornerness, determinant, parabola_peak
from vidx.features.keypoints.scale_space import LEVEL_RATIO, ScaleSpace

MOST_ROUNDS = 10
ISOTROPIC = 0.9  # the smaller second moment over the larger, at convergence
SETTLED = 0.15  # the last move, at convergence
LONGEST = 6.0  # major over minor axis, beyond which the region is an edge
SAME = 0.25  # regions are one if they differ by less than this in scale and shape, and twice this in place

# The patch, and the window of its second moments; chosen with benchmarks/keypoints/repeatability.py.
SIDE = 17
SPACING = 0.7
DERIVATIVE_BLUR = 0.6
SHAPE_WINDOW = 2.0
RESCALE = 0.5  # the share of a change of scale taken in a round; at 1, corners drift and repeat less

# A response at the five places below, (n, 5), from patches and the products (xx, xy, yy) of their gradients.
Locator = Callable[[Floats, Floats], Floats]

# A keypoint's own place, and half a scale to its left, right, top and bottom.
_STRIDE = 0.5
_PLACES = _STRIDE * np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)], np.float32)


def adapt(space: ScaleSpace, circles: Keypoints, locator: Locator) -> Keypoints:
    """The upright ellipses that `circles` converge to, in their order. Those that do not converge are dropped."""
    xy, scale, shape = circles.xy.copy(), circles.scale.copy(), circles.shape.copy()
    regions = replace(circles, xy=xy, scale=scale, shape=shape)
    converged = np.zeros(len(regions), np.bool_)
    active = np.arange(len(regions))
    for _ in range(MOST_ROUNDS):
        if not len(active):
            break
        patches = sample_patches(space, regions[active], SIDE, SPACING, DERIVATIVE_BLUR)
        products = np.empty((3, len(active), SIDE - 2, SIDE - 2), np.float32)
        _gradient_products(patches, products)
        moments = _integrate(products, _shape_window())[..., 0]

        here, left, right, above, below = locator(patches, products).T
        move = _STRIDE * np.stack([parabola_peak(left, here, right), parabola_peak(above, here, below)], axis=1)
        xy[active] += scale[active, None] * np.einsum("nij,nj->ni", shape[active], move)
        scale[active] *= LEVEL_RATIO ** (RESCALE * parabola_peak(*np.abs(project(patches, _laplacian_filters())).T))
        shape[active], isotropy = _reshape(shape[active], moments)

        # With determinant 1, the trace of a shape is √r + 1/√r for a ratio r of its axes.
        sound = np.trace(shape[active], axis1=1, axis2=2) < LONGEST**0.5 + LONGEST**-0.5
        sound &= ((xy[active] >= 0) & (xy[active] <= np.subtract(space.shape[::-1], 1))).all(axis=1)
        converged[active] = sound & (isotropy > ISOTROPIC) & (np.abs(move).max(axis=1) < SETTLED)
        active = active[sound & ~converged[active]]
    return regions[converged]


def without_duplicates(regions: Keypoints) -> Keypoints:
    """Of neighbours that converged to one region, keep the first."""
    repeated = np.zeros(len(regions), np.bool_)
    _mark_duplicates(regions.xy, regions.scale, regions.shape, repeated)
    return regions[~repeated]


def locate_hessian(patches: Floats, products: Floats) -> Floats:
    """The Hessian's determinant at the five places of each patch."""
    return determinant(*(project(patches, filters) for filters in _hessian_filters()))


def locate_harris(patches: Floats, products: Floats) -> Floats:
    """Harris's cornerness at the five places of each patch, from the products of its gradients."""
    return cornerness(*_integrate(products, _harris_windows()))


def _reshape(shape: Floats, moments: Floats) -> tuple[Floats, Floats]:
    """Shapes under which the moments (xx, xy, yy) would be isotropic, and how nearly they are so already."""
    xx, xy, yy = moments.astype(np.float64)
    mean, spread = (xx + yy) / 2 + 1e-30, np.hypot((xx - yy) / 2, xy)
    # The new ellipse is U M⁻¹ U, up to size; the floor keeps a perfect edge finite until it is dropped.
    floor = 1e-4 * mean
    inverse = np.stack([yy + floor, -xy, -xy, xx + floor], axis=1).reshape(-1, 2, 2)
    ellipse = shape @ inverse @ shape
    a, b, c = ellipse[:, 0, 0], ellipse[:, 0, 1], ellipse[:, 1, 1]
    size = np.sqrt(a * c - b * b)
    # A symmetric E of determinant 1 has the square root (E + I) / √(trace E + 2).
    root = np.stack([a + size, b, b, c + size], axis=1) / np.sqrt(size * (a + c + 2 * size))[:, None]
    return root.reshape(-1, 2, 2).astype(np.float32), ((mean - spread) / (mean + spread)).astype(np.float32)


@compiled
def _mark_duplicates(xy: Floats, scale: Floats, shape: Floats, repeated: NDArray[np.bool_]) -> None:
    for k in range(len(xy)):
        for j in range(k):
            dx, dy = xy[k, 0] - xy[j, 0], xy[k, 1] - xy[j, 1]
            if dx * dx + dy * dy < SAME * SAME * 4 * scale[k] * scale[j] and not repeated[j]:
                unlike = abs(shape[k, 0, 0] - shape[j, 0, 0]) + abs(shape[k, 0, 1] - shape[j, 0, 1])
                repeated[k] |= max(abs(scale[k] / scale[j] - 1), unlike) < SAME


@compiled
def _gradient_products(patches: Floats, products: Floats) -> None:
    for k in range(len(patches)):
        for y in range(patches.shape[1] - 2):
            for x in range(patches.shape[2] - 2):
                dx = patches[k, y + 1, x + 2] - patches[k, y + 1, x]
                dy = patches[k, y + 2, x + 1] - patches[k, y, x + 1]
                products[0, k, y, x], products[1, k, y, x], products[2, k, y, x] = dx * dx, dx * dy, dy * dy


def _integrate(products: Floats, windows: Floats) -> Floats:
    return project(products, windows).reshape(3, -1, len(windows))


def _gaussian(side: int, variance: float, place: Floats) -> tuple[Floats, Floats, Floats]:
    """A Gaussian of sum 1 over a patch, and each sample's x and y from its centre in deviations."""
    x, y = ((grid(side) * SPACING - place[:, None]) / variance**0.5).astype(np.float32)
    weights = np.exp(-(x * x + y * y) / 2)
    return weights / weights.sum(), x, y


def _second_derivatives(sigma: float, place: Floats) -> Floats:
    """Filters for the scale-normalised xx, xy and yy derivatives, allowing for the blur a patch has already."""
    variance = sigma**2 - DERIVATIVE_BLUR**2
    weights, x, y = _gaussian(SIDE, variance, place)
    factors = np.stack([x * x, x * y, y * y])
    return np.asarray(weights * (factors - (factors @ weights)[:, None]) * sigma**2 / variance, np.float32)


@cache
def _shape_window() -> Floats:
    return _gaussian(SIDE - 2, SHAPE_WINDOW**2, _PLACES[0])[0][None]


@cache
def _harris_windows() -> Floats:
    return np.stack([_gaussian(SIDE - 2, 1, place)[0] for place in _PLACES])


@cache
def _hessian_filters() -> Floats:
    return np.stack([_second_derivatives(1, place) for place in _PLACES], axis=1)


@cache
def _laplacian_filters() -> Floats:
    return np.stack([_second_derivatives(LEVEL_RATIO**level, _PLACES[0])[::2].sum(axis=0) for level in (-1, 0, 1)])
