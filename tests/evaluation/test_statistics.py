import numpy as np
import pytest
from scipy import stats

from vidx.evaluation.statistics import confidence_interval, randomisation_test


@pytest.mark.parametrize(("topics", "tolerance"), [(8, 1e-12), (15, 0.015)])
def test_p_value_is_scipys_exact_one(topics, tolerance):
    first, second = np.random.default_rng(topics).random((2, topics))
    exact = stats.permutation_test(
        (first - second,), np.mean, permutation_type="samples", n_resamples=np.inf, vectorized=True
    )
    assert randomisation_test(first, second) == pytest.approx(exact.pvalue, abs=tolerance)


def test_p_value_limits():
    values = np.linspace(0.1, 0.9, 30)
    assert randomisation_test([values, values + 0.1], values).tolist() == [1, 1 / 10_000]
    assert randomisation_test([0.3, 0.4, 0.7], [0.2, 0.3, 0.6]) == 2 / 8


def test_interval_is_scipys_bootstrap():
    values = np.random.default_rng(0).random((2, 20)) ** 3
    expected = stats.bootstrap((values,), np.mean, axis=1, method="percentile", rng=1).confidence_interval
    assert confidence_interval(values) == pytest.approx(np.transpose(expected), abs=0.005)
    assert confidence_interval(values[1]) == pytest.approx(confidence_interval(values)[1], abs=1e-12)


def test_one_topic_has_no_interval():
    assert np.isnan(confidence_interval([0.5])).all()
