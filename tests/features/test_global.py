"""Colour moments, wavelet texture and the location distribution, against plain versions."""

from itertools import combinations

import cv2
import numpy as np
import pytest
import pywt
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

from tests.media.clips import scene
from vidx.features.layout import embed
from vidx.features.picture import Picture
from vidx.profiles import load_profile, parse_channel

RGB = scene(3, (240, 180))


def cells(image, count):
    return [cell for band in np.split(image, count) for cell in np.split(band, count, axis=1)]


def test_colour_moments():
    expected = []
    for cell in cells(cv2.cvtColor(RGB, cv2.COLOR_RGB2Lab).astype(float), 5):
        pixels = cell.reshape(-1, 3)
        expected += [*pixels.mean(0), *pixels.std(0), *np.cbrt(((pixels - pixels.mean(0)) ** 3).mean(0))]
    assert len(expected) == 225
    np.testing.assert_allclose(parse_channel("colour", {}).extractor.extract(Picture(RGB)), expected, atol=1e-4)


@pytest.mark.parametrize("wavelet", ["haar", "db4"])
def test_wavelet_texture(wavelet):
    expected = [
        np.sqrt(band.var())
        for cell in cells(cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY).astype(float), 3)
        for level in pywt.wavedec2(cell, wavelet, level=3)[:0:-1]
        for band in level
    ]
    assert len(expected) == 81
    found = parse_channel("texture", {"wavelet": wavelet}).extractor.extract(Picture(RGB))
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_location_moments_by_hand():
    points = np.array([[0.01, 0.01], [0.04, 0.05], [0.01, 0.11], [0.9, 0.9]])
    apart = np.array([np.linalg.norm(a - b) for a, b in combinations(points[:3], 2)]) * 8
    found = embed(points)
    assert found.shape == (85, 3)
    moments = [3 / 4, apart.mean() / 0.5214 / 64, apart.var() / (1 / 3 - 0.5214**2) / 64]
    np.testing.assert_allclose(found[0], np.array(moments) / 8)
    np.testing.assert_allclose(found[63], [1 / 4 / 8, 0, 0])
    assert found[84, 0] == 1


def test_the_moments_of_even_points_weigh_alike():
    np.testing.assert_allclose(embed(np.random.default_rng(0).random((3000, 2))).sum(axis=0), 15 / 8, rtol=0.05)


def test_embedded_counts_track_the_exact_earth_movers_distance():
    random = np.random.default_rng(0)
    sets = [random.normal(random.random(2), random.uniform(0.05, 0.4), (20, 2)).clip(0, 1) for _ in range(24)]
    exact, embedded = [], []
    for a, b in combinations(sets, 2):
        costs = cdist(a, b)
        exact.append(costs[linear_sum_assignment(costs)].mean())
        embedded.append(np.abs(embed(a)[:, 0] - embed(b)[:, 0]).sum())
    assert spearmanr(exact, embedded).statistic > 0.85


@pytest.mark.parametrize("bars", [((60, 60), (0, 0)), ((0, 0), (40, 40)), ((30, 30), (50, 50))])
def test_bars_are_left_out(bars):
    boxed = np.pad(RGB, (*bars, (0, 0)), constant_values=16)
    np.testing.assert_array_equal(Picture(boxed).rgb, RGB)


def test_a_dark_sky_is_no_bar():
    night = np.pad(RGB, ((90, 0), (0, 0), (0, 0)))
    assert Picture(night).rgb.shape == night.shape


@pytest.mark.parametrize("profile", ["default", "civr07", "lip06"])
@pytest.mark.parametrize("size", [(1, 1), (2, 480), (480, 3)])
def test_every_channel_describes_any_picture(profile, size):
    picture = Picture(np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8))
    for channel in (each.extractor for each in load_profile(profile).channels.values()):
        found = channel.extract(picture)
        vectors = channel.encode([found], channel.learn([channel.sample(found)]))
        assert vectors.shape == (1, channel.width // (8 if channel.values == "signs" else 1))
        assert np.isfinite(vectors.sum())
