"""The benchmarks' measurements, at a small size."""

import numpy as np

from benchmarks.keypoints import accuracy, speed
from benchmarks.keypoints.methods import extract
from benchmarks.keypoints.pictures import dead_leaves


def test_every_method_is_timed_within_its_budget(leaves):
    results = speed.measure([leaves], budget=100)
    assert results.pop("opencv")[0] > 100
    assert [count for count, _ in results.values()] == [100] * 8


def test_bags_of_words_tell_leaves_from_noise():
    noise = np.random.default_rng(0).integers(256, size=(10, 64, 64), dtype=np.uint8)
    pictures = [*(dead_leaves(seed, 64) for seed in range(10)), *noise]
    labels = {"leaves": {number: int(number < 10) for number in range(20)}}
    assert accuracy.mean_ap([extract(grey, "dog+sift", 40) for grey in pictures], labels, words=30) > 0.9
