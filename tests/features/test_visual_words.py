import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from tests.media.clips import scene
from vidx.features.picture import Picture
from vidx.features.vocabulary import Vocabulary, learn_words, weigh
from vidx.profiles import parse_channel

WORDS = Vocabulary(np.float32([[1, 0], [0, 1], [3, 4], [-9, 9]]))


def equation_1(descriptors, words, neighbours):
    weights = np.zeros(len(words))
    for point in descriptors.astype(float):
        for i, k in enumerate(sorted(range(len(words)), key=lambda k: np.linalg.norm(point - words[k]))[:neighbours]):
            weights[k] += point @ words[k] / np.linalg.norm(point) / np.linalg.norm(words[k]) / 2**i
    return weights / weights.sum()


@given(seed=st.integers(0, 999), size=st.sampled_from([3, 64, 150]), neighbours=st.integers(1, 6))
def test_soft_weighting_is_equation_1(seed, size, neighbours):
    random = np.random.default_rng(seed)
    descriptors, words = random.random((12, 8), np.float32), random.random((size, 8), np.float32)
    found = weigh(*Vocabulary(words).nearest(descriptors, neighbours), "soft", np.ones(size))
    np.testing.assert_allclose(found, equation_1(descriptors, words, neighbours), atol=1e-6)


@given(
    seed=st.integers(0, 999),
    size=st.sampled_from([1, 9, 700]),
    width=st.sampled_from([36, 128]),
    count=st.integers(1, 12),
)
def test_the_shortcut_finds_exactly_the_nearest_words(seed, size, width, count):
    random = np.random.default_rng(seed)
    words, points = (random.normal(1, np.linspace(1, 0.1, width), (n, width)).astype("f") for n in (size, 200))
    distances = cdist(points, words)
    found = np.take_along_axis(distances, Vocabulary(words).nearest(points, count)[0], axis=1)
    np.testing.assert_allclose(found, np.sort(distances)[:, :count], rtol=1e-5)


def test_soft_weighting_by_hand():
    # (4, 3) is nearest to (3, 4), at cosine 24/25, and then to (1, 0), at cosine 4/5.
    found = weigh(*WORDS.nearest(np.float32([[4, 3]]), 2), "soft", np.ones(4))
    np.testing.assert_allclose(found, np.array([0.4, 0, 0.96, 0]) / 1.36, atol=1e-6)


@pytest.mark.parametrize(
    ("weighting", "expected"), [("binary", [1, 1, 0, 0]), ("tf", [2, 1, 0, 0]), ("tf-idf", [2 * 0.5, 3, 0, 0])]
)
def test_hard_weightings_by_hand(weighting, expected):
    nearest = WORDS.nearest(np.float32([[1, 0.1], [0.9, 0], [0, 1.2]]), 1)
    found = weigh(*nearest, weighting, np.array([0.5, 3, 1, 1]))
    np.testing.assert_allclose(found, np.array(expected) / sum(expected))


def test_idf_counts_pictures_not_keypoints():
    pictures = [np.float32([[1, 0], [1, 0], [0, 1]]), np.float32([[1, 0]]), np.float32([[1, 0]]), np.zeros((0, 2))]
    np.testing.assert_allclose(WORDS.idf(pictures), np.log([4 / 3, 4, 4, 4]))


def test_k_means_finds_clusters():
    points = np.random.default_rng(0).normal(np.repeat([[0, 0], [10, 10]], 50, axis=0), 0.1).astype(np.float32)
    np.testing.assert_allclose(np.sort(learn_words(points, 2), axis=0), [[0, 0], [10, 10]], atol=0.1)


@pytest.mark.parametrize("learned_from", ["flat", "textured"])
def test_a_picture_without_keypoints_is_an_empty_bag(learned_from):
    channel = parse_channel("words", {"words": 20}).extractor
    found = {
        "flat": channel.extract(Picture(np.full((60, 80, 3), 90, np.uint8))),
        "textured": channel.extract(Picture(scene(0))),
    }
    bags = channel.encode(list(found.values()), channel.learn([found[learned_from]]))
    np.testing.assert_allclose(bags.sum(axis=1), [0, learned_from == "textured"], atol=1e-6)


def test_weightings_that_share_a_search_equal_those_that_do_not():
    channels = [
        parse_channel("words", {"words": 20, "weighting": name}).extractor for name in ("binary", "soft", "tf-idf")
    ]
    found = [channels[0].extract(Picture(scene(seed))) for seed in range(3)]
    model = channels[0].learn(found)
    for channel, shared in zip(channels, channels[0].encode_each(channels, found, model), strict=True):
        np.testing.assert_array_equal(shared.toarray(), channel.encode(found, model).toarray())
