import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.keypoints import eigenspace as learning
from benchmarks.keypoints.pictures import photographs
from vidx.features.keypoints import DIMENSIONS
from vidx.features.keypoints.descriptors import PCA_BLUR, PCA_SPAN, describe, eigenspace
from vidx.features.keypoints.detectors import detect
from vidx.features.keypoints.histograms import dominant_angles, sift
from vidx.features.keypoints.patches import sample_patches
from vidx.features.keypoints.regions import Keypoints
from vidx.features.keypoints.scale_space import ScaleSpace

each_descriptor = pytest.mark.parametrize("descriptor", DIMENSIONS)


def plain_sift(patch):
    """Lowe's descriptor, one gradient at a time, of a patch that spans five cells inside its border."""
    dy, dx = (gradient[1:-1, 1:-1] for gradient in np.gradient(patch.astype(float)))
    histogram = np.zeros((4, 4, 8))
    for row, column in np.ndindex(dx.shape):
        y, x = (np.array([row, column]) + 0.5) * 5 / len(dx) - 2.5
        weight = np.hypot(dx[row, column], dy[row, column]) * np.exp(-(x * x + y * y) / (2 * 2**2))
        direction = np.arctan2(dy[row, column], dx[row, column]) / (np.pi / 4)
        gaps = y - (np.arange(4) - 1.5), x - (np.arange(4) - 1.5), (direction - np.arange(8) + 4) % 8 - 4
        histogram += weight * np.einsum("i,j,k->ijk", *(np.maximum(0, 1 - np.abs(gap)) for gap in gaps))
    clipped = np.minimum(histogram.ravel() / np.linalg.norm(histogram), 0.2)
    return clipped / np.linalg.norm(clipped)


@given(st.integers(0, 1000), st.integers(7, 20))
def test_sift_equals_its_plain_formula(seed, side):
    patches = np.random.default_rng(seed).random((2, side, side), np.float32)
    np.testing.assert_allclose(sift(patches), [plain_sift(patch) for patch in patches], atol=1e-4)


def test_sift_agrees_with_opencvs_at_the_same_keypoints(leaves):
    theirs, expected = cv2.SIFT_create(enable_precise_upscale=True).detectAndCompute(leaves, None)
    xy, scale = np.float32([point.pt for point in theirs]), np.float32([point.size / 2 for point in theirs])
    keypoints = Keypoints.circles(xy, scale, scale)
    keypoints.angle[:] = np.radians([point.angle for point in theirs])
    ours = describe(ScaleSpace(leaves), keypoints, "sift")
    mirrored = ours.reshape(-1, 16, 8)[:, :, -np.arange(8)].reshape(-1, 128)  # its directions turn the other way
    assert np.median((mirrored * expected).sum(axis=1) / np.linalg.norm(expected, axis=1)) > 0.97


@given(st.floats(0, 2 * np.pi))
def test_a_ramp_is_oriented_up_its_slope(angle):
    y, x = np.mgrid[:12, :12]
    rows, angles = dominant_angles(np.float32([x * np.cos(angle) + y * np.sin(angle)]), 2.0)
    assert rows.tolist() == [0]
    assert abs(np.angle(np.exp(1j * (angles[0] - angle)))) < np.radians(1)


@pytest.mark.parametrize(("other_slope", "expected"), [(0.9, [0, np.pi]), (0.7, [0])])
def test_a_second_direction_counts_if_nearly_as_strong(other_slope, expected):
    x = np.arange(12) - 5.5
    valley = np.tile(np.maximum(x, -other_slope * x), (1, 12, 1))
    np.testing.assert_allclose(np.exp(1j * dominant_angles(np.float32(valley), 2.0)[1]), np.cos(expected), atol=1e-3)


def test_a_flat_patch_has_no_direction_and_a_zero_descriptor():
    flat = np.full((1, 18, 18), 0.3, np.float32)
    assert len(dominant_angles(flat, 2.0)[0]) == 0
    assert not sift(flat).any()


def test_rootsift_is_the_root_of_sift_scaled_to_sum_to_one(leaves):
    space = ScaleSpace(leaves)
    keypoints = detect(space, "dog")
    plain = describe(space, keypoints, "sift")
    expected = np.sqrt(plain / plain.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(describe(space, keypoints, "rootsift"), expected, atol=1e-5)


def test_pca_sift_projects_the_normalised_gradients_of_a_41_by_41_patch(leaves):
    space = ScaleSpace(leaves)
    keypoints = detect(space, "hessian-affine", 150)
    mean, components = eigenspace()
    expected = []
    for patch in sample_patches(space, keypoints, 41, PCA_SPAN / 40, PCA_BLUR):
        gradients = np.array(np.gradient(patch.astype(float)))[::-1, 1:-1, 1:-1].ravel()
        expected.append(components @ (gradients / np.linalg.norm(gradients) - mean))
    assert components.shape == (36, 3042)
    np.testing.assert_allclose(components @ components.T, np.eye(36), atol=1e-3)
    np.testing.assert_allclose(describe(space, keypoints, "pca-sift"), expected, atol=1e-4)


def test_the_shipped_eigenspace_suits_photographs_nearly_as_well_as_their_own(shared, monkeypatch):
    monkeypatch.setattr(learning, "PATCHES", 3000)
    pictures = photographs(shared / "data/scenes/images", 60)
    held_out = learning.sample(pictures[1::2])
    own = learning.variance_kept(held_out, learning.learn(pictures[::2])[1])
    assert learning.variance_kept(held_out, eigenspace()[1]) > 0.97 * own


@each_descriptor
def test_descriptors_survive_a_quarter_turn_and_a_change_of_light(leaves, descriptor):
    spaces = ScaleSpace(leaves), ScaleSpace(np.rot90(leaves) // 2 + 60)
    first, second = detect(spaces[0], "dog", 200), detect(spaces[1], "dog", 300)
    ours, theirs = describe(spaces[0], first, descriptor), describe(spaces[1], second, descriptor)
    assert ours.dtype == np.float32
    nearest = np.linalg.norm(ours[:, None] - theirs, axis=2).argmin(axis=1)
    turned = np.column_stack([first.xy[:, 1], len(leaves) - 1 - first.xy[:, 0]])
    assert np.mean(np.linalg.norm(second.xy[nearest] - turned, axis=1) < 1) > 0.9


@each_descriptor
def test_a_descriptor_does_not_depend_on_the_other_keypoints(leaves, descriptor):
    space = ScaleSpace(leaves)
    keypoints = detect(space, "dog", 200)
    together = describe(space, keypoints, descriptor)
    np.testing.assert_array_equal(describe(space, keypoints[5::3], descriptor), together[5::3])
