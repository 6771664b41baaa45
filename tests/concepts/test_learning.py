import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.special import expit, logit
from sklearn.calibration import _sigmoid_calibration
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.svm import SVC

from vidx.concepts.calibration import fit_sigmoid
from vidx.concepts.detectors import Detectors
from vidx.concepts.examples import Examples, TrainingSet
from vidx.concepts.fusion import fuse, weights_table
from vidx.concepts.kernel_machines import KernelMachines
from vidx.concepts.prevalence import estimate_prior
from vidx.profiles import parse_channel

LINEAR = parse_channel("colour", {"kernel": "linear"})


def labelled(positive):
    rows = np.arange(len(positive))
    return Examples(rows, np.asarray(positive, bool), np.zeros(len(rows), bool), [rows])


def learned(positive, channels, vectors, fusion="learned", directions=None):
    """Rows past the labels are the unlabelled ones."""
    rows = np.arange(next(iter(vectors.values())).shape[0])
    training_set = TrainingSet("it", labelled(positive), rows[len(positive) :])
    machines = KernelMachines(channels, fusion=fusion, directions=directions, jobs=1).fit(vectors, [training_set])
    concepts, detectors = machines.concepts_, machines.detectors_
    found = {name: expit(odds[:, 0]).astype(np.float32) for name, odds in machines.predict(vectors).items()}
    [(_, fused)] = fuse({"it": found}, weights_table(concepts["it"].weights))
    return concepts["it"], detectors, fused


def signal(positive, strength, seed):
    return (np.random.default_rng(seed).normal(size=(len(positive), 6)) + strength * positive[:, None]).astype("f")


def test_a_detector_is_scikit_learns_chi2_svm_under_a_sigmoid(tmp_path):
    positive = np.arange(150) % 4 == 0
    bags = np.abs(signal(positive, np.array([2, 0, 0, 1, 0, 0]), 0))
    bags /= bags.sum(axis=1, keepdims=True)
    _, detectors, _ = learned(positive[:100], {"w": parse_channel("words", {"words": 6})}, {"w": csr_array(bags)})
    distances = -additive_chi2_kernel(bags, bags[:100])
    gram = np.exp(-distances / distances[:100].mean())
    expected = SVC(C=2, kernel="precomputed", class_weight="balanced").fit(gram[:100], positive[:100])
    (tmp_path / "saved.npz").write_bytes(detectors["w"].to_bytes())
    found = Detectors.read(tmp_path / "saved.npz").log_odds(csr_array(bags))[:, 0]
    assert np.corrcoef(found, expected.decision_function(gram))[0, 1] > 0.9995


def test_ridge_is_scikit_learns_under_a_sigmoid():
    positive = np.arange(150) % 4 == 0
    vectors = signal(positive, 0.5, 0)
    _, detectors, _ = learned(positive[:100], {"e": parse_channel("embedding", {"c": 0.01})}, {"e": vectors})
    expected = Ridge(alpha=vectors[:100].var(axis=0).sum() / 0.01).fit(vectors[:100], positive[:100]).predict(vectors)
    assert np.corrcoef(detectors["e"].log_odds(vectors)[:, 0], expected)[0, 1] > 0.999999


def test_with_many_labels_the_sigmoid_is_platts():
    random = np.random.default_rng(0)
    outputs = random.normal(size=5000)
    positive = random.random(5000) < expit(1.5 * outputs - 2)
    slope, offset = _sigmoid_calibration(outputs, positive)
    sigmoid = fit_sigmoid(outputs, labelled(positive))
    np.testing.assert_allclose([sigmoid.weights[0], sigmoid.offset], [-slope, -offset], atol=0.02)


@given(st.lists(st.tuples(st.floats(-5, 5), st.booleans()), min_size=2, max_size=200))
def test_probability_always_rises_with_the_output(pairs):
    outputs, positive = map(np.array, zip(*pairs, (-1.0, True), (1.0, False), strict=True))
    assert fit_sigmoid(outputs, labelled(positive)).weights[0] > 0


def test_hand_picked_labels_give_way_to_the_collections_prior():
    random = np.random.default_rng(0)
    values = random.normal(3 * (random.random(5000) < 0.05), 1)
    assert estimate_prior(3 * values - 4.5 + logit(0.5), 0.5) == pytest.approx(0.05, abs=0.015)


def test_balanced_labels_do_not_inflate_a_rare_concept():
    positive = np.concatenate([np.arange(200) % 2 == 0, np.arange(2000) % 20 == 0])
    concept, _, fused = learned(positive[:200], {"a": LINEAR}, {"a": signal(positive, 1.2, 0)})
    assert concept.prior == pytest.approx(0.05, abs=0.025)
    assert fused[200:].mean() == pytest.approx(0.05, abs=0.025)


def test_a_weak_channel_does_not_drag_a_strong_one_down():
    positive = np.arange(1400) % 6 == 0
    vectors = {"strong": signal(positive, 1.0, 0), "noise": signal(positive, 0, 1), "weak": signal(positive, 0.1, 2)}
    alone = learned(positive[:400], {"strong": LINEAR}, vectors)[2]
    concept, _, together = learned(positive[:400], dict.fromkeys(vectors, LINEAR), vectors)
    precisions = [average_precision_score(positive[400:], scores[400:]) for scores in (alone, together)]
    assert precisions[1] > precisions[0] - 0.01
    assert sum(row["weight"] for row in concept.weights) == pytest.approx(1)


def test_average_fusion_is_the_plain_mean():
    positive = np.arange(90) % 3 == 0
    vectors = {"a": signal(positive, 1, 0), "b": signal(positive, 0.5, 1)}
    _, detectors, fused = learned(positive[:60], dict.fromkeys(vectors, LINEAR), vectors, "average")
    mean = np.mean([expit(detectors[name].log_odds(vectors[name])[:, 0]) for name in vectors], axis=0)
    np.testing.assert_allclose(fused, mean, atol=1e-6)


def test_tuning_finds_a_narrow_kernel_where_one_is_needed():
    points = np.random.default_rng(0).random((700, 2), np.float32)
    positive = (points * 4).astype(int).sum(axis=1) % 2 == 0
    precisions = [
        average_precision_score(positive[400:], learned(positive[:400], {"a": channel}, {"a": points})[2][400:])
        for channel in (parse_channel("colour", {"tune": tune}) for tune in (False, True))
    ]
    assert precisions[1] > precisions[0] + 0.1


@pytest.mark.parametrize(("positives", "direction", "least"), [(3, 1, 0.8), (60, -1, 0.8)])
def test_a_true_text_helps_few_labels_and_many_labels_overrule_a_false_one(positives, direction, least):
    positive = np.concatenate([np.arange(2 * positives) % 2 == 0, np.arange(600) % 4 == 0])
    vectors = np.hstack([signal(positive, 1.3, 0), *(signal(positive, 0, seed) for seed in range(1, 12))])
    text = {"e": {"it": np.float32([direction] * 6 + [0] * 66)}}
    fused = learned(positive[: 2 * positives], {"e": parse_channel("embedding", {})}, {"e": vectors}, directions=text)[
        2
    ]
    assert average_precision_score(positive[-600:], fused[-600:]) > least


@given(seed=st.integers(0, 999), videos=st.integers(1, 12), positives=st.integers(1, 20), negatives=st.integers(1, 20))
def test_every_fold_leaves_both_classes_to_learn_from(seed, videos, positives, negatives):
    count, random = positives + negatives, np.random.default_rng(seed)
    rows, video = np.arange(count), random.integers(videos, size=count)
    examples = Examples(rows, rows < positives, rows < 0, [video, random.permutation(count)])
    assert bool(examples.folds) == (min(positives, negatives) > 1)
    for fold in examples.folds:
        assert len(set(examples.positive[~fold])) == 2
    if examples.folds:
        np.testing.assert_array_equal(np.sum(examples.folds, axis=0), 1)


def test_folds_keep_a_video_together():
    rows = np.arange(100)
    for fold in Examples(rows, rows % 3 == 0, rows < 0, [rows // 10, rows]).folds:
        assert not set(rows[fold] // 10) & set(rows[~fold] // 10)
