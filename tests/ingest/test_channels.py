"""Channels follow the profile and the index's size, from the stored keyframes."""

import shutil

import pytest

import vidx
from benchmarks.service.growth import grow, render
from tests.ingest.archive import WORDS, assert_whole, label, one, profile, put, tables
from vidx.derive import channels
from vidx.derive.features import Features
from vidx.features import describing
from vidx.store.catalog_file import read_catalog


@pytest.fixture
def index(tmp_path, warm):
    """Trained on colour and words, with its footage gone."""
    index = vidx.open(tmp_path / "index")
    index.ingest(put(tmp_path / "footage" / "a.mp4", 1, shots=6), profile=profile(tmp_path, WORDS))
    label(index, "shot1_1,boat,1", "shot1_2,boat,0")
    index.train(jobs=1)
    shutil.rmtree(tmp_path / "footage")
    return index


def states(index):
    return read_catalog(index.folder).channels


def test_one_changed_setting_redoes_only_what_depends_on_it(index, tmp_path):
    def change(text):
        before, detectors = states(index), read_catalog(index.folder).detectors
        index.ingest(profile=profile(tmp_path, text))
        assert read_catalog(index.folder).detectors != detectors
        assert one(
            index, "SELECT (SELECT count(*) FROM stored.vectors) + (SELECT count(*) FROM stored.bags)"
        ) == 6 * len(states(index))
        after = states(index).items()
        return {
            (name, key)
            for name, state in after
            for key in ("version", "model")
            if getattr(state, key) != getattr(before.get(name), key, None)
        }

    assert change(text := WORDS + 'kernel = "linear"\n') == set()
    assert change(text := text + 'weighting = "tf"\n') == {("words", "version")}
    assert change(text.replace("words = 20", "words = 10")) == {("words", "version"), ("words", "model")}
    assert change("[channels.colour]\n[channels.texture]\n") == {("texture", "version")}
    assert_whole(index)


def test_an_interrupted_relearning_leaves_the_old_version_serving_and_resumes(index, monkeypatch, tmp_path):
    index.ingest(put(tmp_path / "b.mp4", 2))
    before, old, describe, described = tables(index), states(index), describing.describe, []

    def describe_once(jpegs, *rest):
        described.append(len(jpegs))
        if len(described) == 2:
            raise KeyboardInterrupt
        return describe(jpegs, *rest)

    monkeypatch.setattr(Features, "shots_a_commit", 4)
    monkeypatch.setattr(describing, "describe", describe_once)
    with pytest.raises(KeyboardInterrupt):
        index.ingest(relearn=True)
    assert tables(index) == before
    draft = read_catalog(index.folder).drafts["words"]
    index.ingest(relearn=True)
    assert described == [6, 2, 2]
    assert states(index) == {"colour": old["colour"], "words": draft}
    assert index.check().to_pylist() == []


def test_a_vocabulary_is_relearned_as_the_index_grows_until_it_is_frozen(index, tmp_path, monkeypatch):
    monkeypatch.setattr(channels, "_AMPLE_SHOTS", 10)
    monkeypatch.setattr("vidx.features.visual_words._MIN_KEYFRAMES", 10)
    learned_from = []
    for seed, shots in enumerate([2, 2, 8], 2):
        index.ingest(put(tmp_path / f"{seed}.mp4", seed, shots))
        learned_from.append(states(index)["words"].learned_from)
    assert learned_from == [6, 10, 10]
    assert_whole(index)


def test_an_index_grown_in_twenty_batches_ranks_like_one_built_at_once(tmp_path, warm):
    settings = "[channels.words]\nwords = 100\nsample_size = 6000\nbudget = 60\n"
    at_once, grown = grow(tmp_path, *render(tmp_path, 80), profile(tmp_path, settings))
    assert at_once > 0.6
    assert grown == pytest.approx(at_once, abs=0.02)
