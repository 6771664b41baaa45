"""Two channels that cover different shots, beside one that covers all."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score

from vidx.concepts.blending import Blend, fit_blend
from vidx.concepts.combining import combine
from vidx.concepts.examples import Examples, TrainingSet
from vidx.concepts.fitting import Fit
from vidx.concepts.fusion import fuse, weights_table
from vidx.concepts.selection import TooFewLabels
from vidx.profiles import parse_channel

LABELLED, SHOTS = 8000, 28_000
ROWS = np.arange(SHOTS)
TRUTH = ROWS % 5 == 0
EXAMPLES = Examples(ROWS[:LABELLED], TRUTH[:LABELLED], np.zeros(LABELLED, bool), [ROWS[:LABELLED]])
CHANNELS = {"whole": parse_channel("colour", {})} | dict.fromkeys("ab", parse_channel("motion", {"weight": 6.0}))
PART = ROWS // 5 % 4
APART, OVERLAPPING = {"a": PART == 0, "b": PART == 1}, {"a": PART % 2 == 0, "b": PART < 2}


def true_log_odds(separation, seed):
    values = np.random.default_rng(seed).normal(separation * TRUTH)
    return separation * (values - separation / 2) + np.log(1 / 4)


def fused(covered, separations):
    odds = {
        name: np.where(covered.get(name, True), true_log_odds(separation, list(CHANNELS).index(name)), np.nan)
        for name, separation in separations.items()
    }
    fits = {name: Fit(np.zeros(0), np.zeros(0), 0, 0, own[:LABELLED], own[LABELLED:]) for name, own in odds.items()}
    concept = combine(TrainingSet("it", EXAMPLES, ROWS[LABELLED:]), fits, CHANNELS, "learned")
    scores = {name: expit(odds[name] + fit.intercept) for name, fit in concept.fits.items()}
    return next(fuse({"it": scores}, weights_table(concept.weights)))[1]


@pytest.mark.parametrize("covered", [APART, OVERLAPPING])
@pytest.mark.parametrize("separations", [(1, 2.5, 2.5), (1, 2.5, 0.1), (2, 0.1, 0.1)])
def test_no_kind_of_shot_is_favoured(covered, separations):
    scores = fused(covered, dict(zip(CHANNELS, separations, strict=True)))
    assert [scores[part == PART].mean() for part in range(4)] == pytest.approx([0.2] * 4, abs=0.015)


@pytest.mark.parametrize("whole", [{"whole": 1}, {}])
@pytest.mark.parametrize("name", "ab")
def test_a_channel_counts_as_much_as_it_would_without_one_that_covers_other_shots(name, whole):
    has = APART[name]
    together, alone = fused(APART, whole | {"a": 2.5, "b": 2.5})[has], fused(APART, whole | {name: 2.5})[has]
    assert together == pytest.approx(alone, abs=0.03)
    assert average_precision_score(TRUTH[has], together) > 0.85


def test_the_blend_in_python_is_the_one_in_sql():
    inputs = np.array(
        [true_log_odds(1, 0), *(np.where(has, true_log_odds(2, 1), np.nan) for has in OVERLAPPING.values())]
    )
    blend = Blend(np.array([0.2, 0.5, 0.3]), 1.1, -0.3, np.array([0, 0.4, -0.2]), np.array([0, 0.7, 0.1]))
    rows = [
        {"concept": "it", "channel": name, "weight": weight, "gain": 1.1, "bias": -0.3}
        | {"extra_gain": gain, "extra_bias": bias}
        for name, weight, gain, bias in zip(CHANNELS, blend.weights, blend.extra_gains, blend.extra_biases, strict=True)
    ]
    [(_, scores)] = fuse({"it": dict(zip(CHANNELS, expit(inputs), strict=True))}, weights_table(rows))
    assert scores == pytest.approx(expit(blend.log_odds(inputs)))


def test_many_partial_channels_never_reverse_a_ranking():
    """Where these channels are present, the whole one misleads, so each of them takes some of the gain away."""
    has = PART == 0
    whole = np.where(has, np.random.default_rng(9).normal(size=SHOTS), true_log_odds(3, 9))
    odds = np.array([whole, *(np.where(has, 5 * true_log_odds(1.5, seed), np.nan) for seed in range(7))])
    blend = fit_blend(odds[:, :LABELLED], EXAMPLES, np.full(8, 6), ROWS[:8] > 0)
    assert blend.extra_gains[1:].max() < 0
    assert blend.gain + blend.extra_gains.sum() > 0


def test_the_error_names_the_channels():
    with pytest.raises(TooFewLabels, match="'it' from faces and sound alone") as raised:
        combine(TrainingSet("it", EXAMPLES, ROWS[:0]), {}, dict.fromkeys(["faces", "sound"], CHANNELS["a"]), "learned")
    assert "motion" not in str(raised.value)
