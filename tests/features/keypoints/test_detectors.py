from dataclasses import astuple
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, maximum_filter

from benchmarks.keypoints.repeatability import WARPS, overlaps, repeatability, warp
from vidx.features.keypoints import DIMENSIONS, Detector
from vidx.features.keypoints.descriptors import describe
from vidx.features.keypoints.detectors import detect
from vidx.features.keypoints.extrema import find_extrema
from vidx.features.keypoints.scale_space import ScaleSpace

DETECTORS = get_args(Detector)
each_detector = pytest.mark.parametrize("detector", DETECTORS)
each_family = pytest.mark.parametrize("family", ["harris", "hessian"])


def blob(centre, frame, contrast=100, side=128):
    """A Gaussian blob on grey, whose one-deviation ellipse is `frame` times the unit circle."""
    offsets = np.mgrid[:side, :side].T - centre
    return np.uint8(np.round(128 + contrast * np.exp(-np.square(offsets @ np.linalg.inv(frame).T).sum(axis=2) / 2)))


def correct_matches(grey, detector, linear):
    """How many keypoints have, as the nearest SIFT descriptor in the warped picture, the one at the right place."""
    warped, shift = warp(grey, linear)
    spaces = ScaleSpace(grey), ScaleSpace(warped)
    first, second = (detect(space, detector) for space in spaces)
    nearest = (describe(spaces[0], first, "sift") @ describe(spaces[1], second, "sift").T).argmax(axis=1)
    return np.sum(np.linalg.norm(first.xy @ linear.T + shift - second.xy[nearest], axis=1) < 3)


@each_detector
@pytest.mark.parametrize("sigma", [2.0, 3.0, 4.5, 7.0, 11.0])
@pytest.mark.parametrize(("centre", "contrast"), [((60.3, 70.8), 100), ((63.5, 63.5), -100)])
def test_a_blob_is_found_at_its_place_and_scale(detector, sigma, centre, contrast):
    found = detect(ScaleSpace(blob(centre, sigma * np.eye(2), contrast)), detector)
    assert np.linalg.norm(found.xy[0] - centre) < 0.15 * sigma
    assert found.scale[0] == pytest.approx(sigma, rel=0.1)
    np.testing.assert_allclose(found.shape[0], np.eye(2), atol=0.05)


@pytest.mark.parametrize("detector", ["harris-laplace", "harris-affine"])
def test_harris_finds_the_corners_of_a_rectangle_and_not_its_edges(detector):
    picture = np.full((160, 200), 40.0)
    picture[40:120, 50:150] = 220
    corners = np.array([(49.5, 39.5), (149.5, 39.5), (49.5, 119.5), (149.5, 119.5)])
    found = detect(ScaleSpace(np.uint8(gaussian_filter(picture, 1.5))), detector)
    found = found[found.scale < 10]  # larger ones see the rectangle as a blob
    # Cornerness peaks inside a corner, by a distance in proportion to the scale.
    near = np.linalg.norm(found.xy[:, None] - corners, axis=2) < 2.5 * found.scale[:, None]
    assert near.any(axis=0).all()
    assert near.any(axis=1).all()


@each_family
@pytest.mark.parametrize(("ratio", "direction"), [(1.5, 0.0), (2.0, 0.6), (3.0, 2.0)])
def test_adaptation_recovers_the_ellipse_of_a_stretched_blob(family, ratio, direction):
    turn = np.array([[np.cos(direction), -np.sin(direction)], [np.sin(direction), np.cos(direction)]])
    shape = turn @ np.diag([ratio**0.5, ratio**-0.5]) @ turn.T
    found = detect(ScaleSpace(blob((64, 62), 5 * shape)), f"{family}-affine")
    assert np.linalg.norm(found.xy[0] - (64, 62)) < 1
    assert found.scale[0] == pytest.approx(5, rel=0.1)
    np.testing.assert_allclose(found.shape[0], shape, atol=0.1)


@each_detector
@pytest.mark.parametrize(("change", "least"), [("rotation 30°", 0.5), ("scale 0.7", 0.45), ("scale 1.4", 0.4)])
def test_regions_repeat_and_match_under_rotation_and_scaling(leaves, detector, change, least):
    assert repeatability(leaves, detector, WARPS[change]) > least
    assert correct_matches(leaves, detector, WARPS[change]) > 100


@each_family
def test_affine_detectors_beat_their_laplace_forms_under_a_strong_shear(leaves, family):
    shear, affine, laplace = WARPS["shear 1"], f"{family}-affine", f"{family}-laplace"
    assert repeatability(leaves, affine, shear) > repeatability(leaves, laplace, shear) + 0.25
    # No circle can overlap so sheared a circle well, so compare also by a measure that ignores shape.
    assert correct_matches(leaves, affine, shear) > 2 * correct_matches(leaves, laplace, shear)


def test_the_overlap_measure_on_known_ellipses():
    origins, discs = np.zeros((3, 2)), np.array([np.eye(2)] * 3)
    others = np.array([np.eye(2), 2 * np.eye(2), np.eye(2)])
    lens = 2 * np.pi / 3 - 3**0.5 / 2
    measured = overlaps(origins, discs, np.array([(0, 0), (0, 0), (1, 0)]), others)
    np.testing.assert_allclose(measured, [1, 0.25, lens / (2 * np.pi - lens)], atol=0.01)


@each_detector
def test_a_budget_keeps_the_strongest(leaves, detector):
    space = ScaleSpace(leaves)
    everything = detect(space, detector, 10_000)
    assert len(everything) > 400
    assert (np.diff(everything.strength) <= 0).all()
    for budget in 0, 1, 300:
        for part, whole in zip(astuple(detect(space, detector, budget)), astuple(everything), strict=True):
            np.testing.assert_array_equal(part, whole[:budget])


@each_detector
def test_strength_follows_contrast_and_not_scale(detector):
    def strength(sigma, contrast):
        return detect(ScaleSpace(blob((64, 64), sigma * np.eye(2), contrast)), detector).strength[0]

    assert strength(4, 100) == pytest.approx(2 * strength(4, 50), rel=0.03)
    assert strength(4, 100) == pytest.approx(strength(8, 100), rel=0.05)


@each_detector
@pytest.mark.parametrize("shape", [(1, 1), (1, 352), (7, 7), (8, 8), (264, 352)])
def test_a_flat_picture_has_no_keypoints(detector, shape):
    space = ScaleSpace(np.full(shape, 201, np.uint8))
    found = detect(space, detector)
    assert found.xy.shape == (0, 2)
    for descriptor, dimensions in DIMENSIONS.items():
        assert describe(space, found, descriptor).shape == (0, dimensions)


@given(
    st.sampled_from(DETECTORS),
    st.tuples(st.integers(1, 70), st.integers(1, 70)),
    st.sampled_from([1, 2, 5]),
    st.sampled_from([2, 256]),
    st.integers(0, 1000),
)
def test_any_picture_gives_well_formed_keypoints(detector, shape, block, greys, seed):
    noise = np.random.default_rng(seed).integers(greys, size=shape) * (255 // (greys - 1))
    picture = np.uint8(noise).repeat(block, 0).repeat(block, 1)[: shape[1], : shape[0]].T
    space = ScaleSpace(picture)
    found = detect(space, detector)
    assert all(array.dtype == np.float32 and np.isfinite(array).all() for array in astuple(found))
    assert ((found.xy >= 0) & (found.xy <= np.array(picture.shape[::-1]) - 1)).all()
    assert ((found.scale > 0) & (found.angle >= 0) & (found.angle < 2 * np.pi + 1e-6)).all()
    np.testing.assert_allclose(np.linalg.det(found.shape), 1, atol=1e-4)
    np.testing.assert_allclose(np.linalg.norm(describe(space, found, "sift"), axis=1), 1, atol=1e-4)


@given(st.integers(0, 1000))
def test_extrema_are_those_of_a_plain_search(seed):
    stack = np.random.default_rng(seed).normal(size=(5, 14, 17)).astype(np.float32)
    extreme = (np.abs(stack) > 1.5) & ((stack == maximum_filter(stack, 3)) | (-stack == maximum_filter(-stack, 3)))
    expected = []
    for level, y, x in np.argwhere(extreme[1:-1, 2:-2, 2:-2]) + np.array([1, 2, 2]):
        near = stack[level, y - 1 : y + 2, x - 1 : x + 2].astype(float)
        mixed = (near[0, 0] + near[2, 2] - near[0, 2] - near[2, 0]) / 4
        curvatures = np.linalg.eigvalsh([[np.diff(near[1], 2)[0], mixed], [mixed, np.diff(near[:, 1], 2)[0]]])
        if 0.1 < curvatures[0] / curvatures[1] < 10:
            expected.append((x, y, level))
    np.testing.assert_allclose(find_extrema(stack, 1.5)[:, :3], np.reshape(expected, (-1, 3)), atol=1)


def test_the_peak_of_a_quadratic_is_located_exactly():
    offsets = np.mgrid[:9, :9, :5].T - (4.3, 3.8, 2.25)
    curvature = np.array([[1, 0.3, 0.1], [0.3, 2, -0.2], [0.1, -0.2, 1.5]])
    stack = 100 - np.einsum("...i,ij,...j", offsets, curvature, offsets)
    np.testing.assert_allclose(
        find_extrema(np.ascontiguousarray(stack, np.float32), 1), [[4.3, 3.8, 2.25, 100]], atol=1e-3
    )


def test_wrong_arguments_are_named(leaves):
    space = ScaleSpace(leaves)
    with pytest.raises(ValueError, match="unknown detector 'surf'; choose from dog, log"):
        detect(space, "surf")
    with pytest.raises(ValueError, match="budget cannot be negative"):
        detect(space, "dog", -1)
    with pytest.raises(ValueError, match="unknown descriptor 'orb'; choose from sift"):
        describe(space, detect(space, "dog"), "orb")
