"""Counts above 0.5 from few labels, on vectors whose truth is known."""

import numpy as np
import pytest
from scipy.special import expit, logit

from vidx.concepts.examples import Examples, TrainingSet
from vidx.concepts.fusion import fuse, weights_table
from vidx.concepts.kernel_machines import KernelMachines
from vidx.concepts.mixtures import PRETRAINED
from vidx.concepts.prevalence import estimate_prior, fit_to_collection
from vidx.profiles import parse_channel

SHOTS, SAMPLE, PRESUMED = 3000, 1000, 300
KINDS = {"embedding": {}, "colour": {"kernel": "linear", "learner": "ridge"}}


def trained(kind, prevalence, positives, negatives=0, picked=False, fusion="learned"):
    """The truth and the fused scores of the unlabelled shots, and the estimated prior. The labelled shots come last."""
    random = np.random.default_rng(0)
    truth = np.concatenate([random.random(SHOTS) < prevalence, np.ones(positives, bool), np.zeros(negatives, bool)])
    vectors = random.normal(size=(len(truth), 16)).astype(np.float32)
    vectors[:, 0] += 5 * truth
    vectors[SHOTS : SHOTS + positives, 0] += 1.5 * picked
    rows = np.concatenate([np.arange(PRESUMED), np.arange(SHOTS, len(truth))])
    examples = Examples(rows, truth[rows] & (rows >= SHOTS), rows < SHOTS, [rows])
    machines = KernelMachines({kind: parse_channel(kind, KINDS[kind])}, fusion=fusion, jobs=1)
    concept = machines.fit({kind: vectors}, [TrainingSet("it", examples, np.arange(SAMPLE))]).concepts_["it"]
    found = expit(machines.predict({kind: vectors[:SHOTS]})[kind][:, 0])
    [(_, fused)] = fuse({"it": {kind: found}}, weights_table(concept.weights))
    return truth[:SHOTS], fused, concept.prior


@pytest.mark.parametrize(
    ("kind", "prevalence", "positives", "negatives", "picked"),
    [
        *((kind, 0.008, *labels) for kind in KINDS for labels in [(3, 0, False), (5, 3, False), (20, 0, True)]),
        *((kind, 0.1, *labels) for kind in KINDS for labels in [(5, 0, False), (5, 3, False), (5, 0, True)]),
        *((kind, prevalence, 20, 0, True) for kind in KINDS for prevalence in (0.1, 0.4)),
        # Without a pretrained model, a concept this common is often counted too low.
        *(("embedding", 0.4, *labels) for labels in [(5, 0, False), (10, 3, False), (20, 0, False)]),
    ],
)
def test_the_count_is_within_a_factor_of_two(kind, prevalence, positives, negatives, picked):
    truth, scores, prior = trained(kind, prevalence, positives, negatives, picked)
    assert 0.5 <= np.sum(scores >= 0.5) / truth.sum() <= 2
    assert prior == pytest.approx(scores[:SAMPLE].mean(), rel=0.35)


def test_average_fusion_counts_too():
    truth, scores, _ = trained("colour", 0.1, 5, fusion="average")
    assert np.sum(scores >= 0.5) == pytest.approx(truth.sum(), rel=0.25)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("positives", [3, 20])
def test_a_concept_with_nothing_left_to_find_passes_almost_nothing(kind, positives):
    assert np.mean(trained(kind, 0, positives)[1] >= 0.5) < 0.002


@pytest.mark.parametrize(("labels", "unlabelled"), [(400, 500), (12, 0)])
def test_labels_alone_calibrate_if_they_are_many_or_there_is_nothing_else(labels, unlabelled):
    random, rows = np.random.default_rng(0), np.arange(labels)
    examples, others = Examples(rows, rows % 4 == 0, rows < 0, [rows]), random.normal(-3, 2, unlabelled)
    sigmoid, prior = fit_to_collection(random.normal(4 * examples.positive - 3), others, examples, PRETRAINED)
    assert prior == estimate_prior(others, 0.25)
    assert [*sigmoid.weights, sigmoid.offset] == pytest.approx([1, logit(prior) - logit(0.25)])


def test_scores_that_tell_nothing_leave_the_labels_own_share():
    """Held-out positives may lie below the rest. EM would then take nearly every shot for a positive."""
    positive = np.arange(303) < 3
    examples = Examples(np.arange(303), positive, ~positive, [np.arange(303)])
    unlabelled = np.random.default_rng(0).normal(-1.4, 0.5, 1000)
    held_out = np.where(positive, -1.8, unlabelled[:303])
    sigmoid, prior = fit_to_collection(held_out, unlabelled, examples, PRETRAINED)
    assert np.mean(sigmoid.log_odds(unlabelled) > 0) < 0.01
    assert prior == pytest.approx(0.2, abs=0.05)
