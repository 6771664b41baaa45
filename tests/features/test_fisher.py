import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

from tests.media.clips import scene
from vidx.features import dense
from vidx.features.mixture import Mixture
from vidx.features.picture import Picture
from vidx.profiles import parse_channel


def test_the_fisher_vector_equals_its_formula():
    random = np.random.default_rng(0)
    priors, means, deviations = softmax(random.random(4)), random.normal(size=(4, 3)), random.uniform(1.5, 2, (4, 3))
    points = random.normal(size=(50, 3)).astype(np.float32)
    posteriors = softmax(np.log(priors) + norm.logpdf(points[:, None], means, deviations).sum(axis=2), axis=1)[
        ..., None
    ]
    scaled = (points[:, None] - means) / deviations
    first = (posteriors * scaled).sum(axis=0) / np.sqrt(priors)[:, None]
    second = (posteriors * (scaled**2 - 1)).sum(axis=0) / np.sqrt(2 * priors)[:, None]
    found = Mixture(priors, means, deviations**2).fisher([points[:20], points[20:]])
    np.testing.assert_allclose(found, [first, second], atol=0.02)


def test_em_recovers_a_mixture():
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(0, 1, (3000, 2)), random.normal(8, 2, (1000, 2))]).astype(np.float32)
    mixture = Mixture.fit(points, 2)
    order = np.argsort(mixture.means[:, 0])
    np.testing.assert_allclose(mixture.priors[order], [0.75, 0.25], atol=0.02)
    np.testing.assert_allclose(mixture.means[order], [[0, 0], [8, 8]], atol=0.2)
    np.testing.assert_allclose(mixture.variances[order], [[1, 1], [4, 4]], rtol=0.15)


def all_squares(grid):
    return np.concatenate([squares for squares, _ in grid.squares()]).reshape(*grid.shape, -1)


def test_a_mirrored_picture_has_the_same_gradient_descriptors():
    rgb = scene(1, (128, 96))
    plain, mirrored = (all_squares(dense.gradients(Picture(each.copy()))[0]) for each in (rgb, rgb[:, ::-1]))
    assert np.median(np.abs(plain - mirrored[:, ::-1]).max(axis=2)) < 0.01
    assert np.linalg.norm(plain, axis=2).max() <= 1


def test_vertical_stripes_have_only_horizontal_gradients():
    stripes = np.tile(np.uint8([60, 60, 60, 60, 200, 200, 200, 200]), (96, 16))[..., None].repeat(3, axis=2)
    energy = (all_squares(dense.gradients(Picture(stripes))[0]).reshape(-1, 8) ** 2).sum(axis=0)
    assert energy[[0, 4]].sum() > 0.99 * energy.sum()


@pytest.mark.parametrize("descriptor", ["gradient", "colour"])
def test_a_shifted_picture_is_nearer_than_any_other(descriptor):
    channel = parse_channel("fisher", {"descriptor": descriptor, "gaussians": 16, "dimensions": 16}).extractor
    pictures = [scene(0)[4:, 10:], *map(scene, range(6))]
    found = [channel.extract(Picture(np.ascontiguousarray(picture))) for picture in pictures]
    bits = channel.encode(found, channel.learn([channel.sample(each) for each in found]))
    assert bits.shape == (7, 64)
    assert np.bitwise_count(bits[0] ^ bits[1:]).sum(axis=1).argmin() == 0
