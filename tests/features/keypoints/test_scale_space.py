import subprocess
import sys

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates

from vidx.features.keypoints.patches import sample_patches
from vidx.features.keypoints.regions import Keypoints
from vidx.features.keypoints.scale_space import ScaleSpace


def one_keypoint(x, y, scale, angle, shape):
    return Keypoints(*(np.array([value], np.float32) for value in ((x, y), scale, angle, shape, 1)))


def ellipse(ratio, direction):
    turn = np.array([[np.cos(direction), -np.sin(direction)], [np.sin(direction), np.cos(direction)]])
    return turn @ np.diag([ratio**0.5, ratio**-0.5]) @ turn.T


def test_every_level_is_one_direct_blur_of_the_picture(leaves):
    octaves = ScaleSpace(leaves).octaves
    assert [octave.step for octave in octaves] == [1, 2, 4, 8, 16]
    for octave in octaves:
        for level, sigma in zip(octave.levels, octave.sigmas * octave.step, strict=True):
            direct = gaussian_filter(leaves / 255, (sigma**2 - 0.25) ** 0.5, mode="mirror")
            # Sampled Gaussians under a pixel wide do not compose exactly, which shows at the sharpest edges.
            tolerance = 0.015 if sigma < 2 else 0.002
            np.testing.assert_allclose(level, direct[:: octave.step, :: octave.step], atol=tolerance)


@pytest.mark.parametrize("picture", [np.zeros((9, 9, 3), np.uint8), np.zeros((9, 9), np.float32)])
def test_only_grey_bytes_are_accepted(picture):
    with pytest.raises(ValueError, match="needs a uint8 picture"):
        ScaleSpace(picture)


@pytest.mark.parametrize(("ratio", "scale"), [(1, 1.6), (1, 6.4), (2 ** (2 / 3), 3.2), (4, 3.2)])
def test_a_patch_is_the_picture_unwarped_and_then_blurred_roundly(leaves, ratio, scale):
    shape, angle, fine = ellipse(ratio, 0.5), 2.0, 8
    frame = scale * shape @ np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    v, u = np.mgrid[-9 * fine : 9 * fine + 1, -9 * fine : 9 * fine + 1] / fine
    x, y = np.tensordot(frame, [u, v], 1)
    unwarped = map_coordinates(leaves / 255, [y + 90.5, x + 100.25], order=3)
    expected = gaussian_filter(unwarped, fine)[::fine, ::fine][4:-4, 4:-4]

    patch = sample_patches(ScaleSpace(leaves), one_keypoint(100.25, 90.5, scale, angle, shape), 11, 1.0, 1.0)[0]

    assert np.std(patch - expected) < 0.08 * np.std(expected)


def test_beyond_the_picture_its_border_repeats():
    picture = np.full((40, 40), 50, np.uint8)
    picture[20:, 20:] = 200
    patch = sample_patches(ScaleSpace(picture), one_keypoint(20, 20, 1000, 0, np.eye(2)), 2, 1.0, 0.001)[0]
    np.testing.assert_allclose(255 * patch, [[50, 50], [50, 200]], atol=0.01)


def test_the_names_import_without_numba_or_opencv():
    code = "import sys, vidx.features.keypoints; print({'numba', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
