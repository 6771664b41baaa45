from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import chi2_kernel

from vidx.concepts.distances import pairwise
from vidx.concepts.kernels import Metric, kernel_values
from vidx.profiles import parse_channel

RHO = 0.7
FORMULAS = {
    "linear": lambda x, y: RHO * x @ y,
    "intersection": lambda x, y: RHO * np.minimum(x, y).sum(),
    "gaussian": lambda x, y: np.exp(-RHO * ((x - y) ** 2).sum()),
    "laplacian": lambda x, y: np.exp(-RHO * np.abs(x - y).sum()),
    "sublinear": lambda x, y: np.exp(-RHO * np.sqrt(np.abs(x - y)).sum()),
    "chi2": lambda x, y: np.exp(-RHO * sum((a - b) ** 2 / (a + b) for a, b in zip(x, y, strict=True) if a + b)),
}


def histograms(seed, rows, words=30):
    random = np.random.default_rng(seed)
    weights = random.random((rows, words)) * (random.random((rows, words)) < 0.3)
    weights[0] = 0
    return (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)).astype(np.float32)


def plain(formula, x, y):
    return np.array([[formula(a.astype(float), b.astype(float)) for b in y] for a in x])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("kernel", FORMULAS)
@given(seed=st.integers(0, 999), rows=st.integers(1, 3), columns=st.sampled_from([1, 5, 64, 67]))
def test_each_kernel_equals_its_formula(kernel, form, seed, rows, columns):
    x, y = histograms(seed, rows), histograms(seed + 1, columns)
    metric = Metric.fit(parse_channel("words", {"kernel": kernel, "words": 30}), form(y))
    found = kernel_values(kernel, metric.compare(form(x), form(y)), RHO)
    np.testing.assert_allclose(found, plain(FORMULAS[kernel], x, y), atol=2e-5)


def test_chi2_by_hand_and_by_scikit_learn():
    x, y = np.float32([[0.5, 0.5, 0, 0]]), np.float32([[0.25, 0, 0.75, 0]])
    assert pairwise("chi2", x, y)[0, 0] == pytest.approx(1 / 12 + 1 / 2 + 3 / 4)
    many = histograms(0, 40)
    np.testing.assert_allclose(np.exp(-pairwise("chi2", many, many)), chi2_kernel(many), atol=1e-5)


@pytest.mark.parametrize("kernel", ["linear", "gaussian", "laplacian", "sublinear"])
def test_signed_channels_are_standardised(kernel):
    x = np.random.default_rng(0).normal(3, np.linspace(1, 4, 12), (20, 12)).astype(np.float32)
    scaled = (x - x.mean(axis=0)) / x.std(axis=0)
    compared = Metric.fit(parse_channel("colour", {"kernel": kernel}), x).compare(x[:5], x[5:])
    expected = plain(FORMULAS[kernel], scaled[:5], scaled[5:])
    np.testing.assert_allclose(kernel_values(kernel, compared, RHO), expected, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(("term", "formula"), [("product", np.dot), ("square", lambda x, y: ((x - y) ** 2).sum())])
def test_bits_stand_for_unit_vectors_of_signs(term, formula):
    bits = np.random.default_rng(0).integers(0, 256, (70, 24), np.uint8)
    signs = (np.unpackbits(bits, axis=1) * 2.0 - 1) / np.sqrt(24 * 8)
    np.testing.assert_allclose(pairwise(term, bits[:3], bits), plain(formula, signs[:3], signs), atol=1e-6)


def test_two_detectors_add_their_distances_each_over_its_mean():
    first, second = histograms(1, 20), histograms(2, 20) * 5
    both = csr_array(np.hstack([first, second]))
    metric = Metric.fit(parse_channel("words", {"detector": ["dog", "log"], "words": 30}), both)
    apart = [pairwise("chi2", each, each) for each in (first, second)]
    np.testing.assert_allclose(metric.compare(both, both), sum(d / d.mean() for d in apart), atol=1e-5)


def test_the_symmetric_shortcut_gives_the_whole_matrix():
    x = csr_array(histograms(0, 1100))
    metric = Metric.fit(parse_channel("words", {"words": 30}), x)
    with ThreadPoolExecutor(2) as threads:
        np.testing.assert_allclose(metric.compare_all(x, threads), metric.compare(x, x), atol=1e-5)
