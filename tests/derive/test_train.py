import shutil

import numpy as np
import pytest
from PIL import Image

import vidx
from tests.media.clips import edit, pan, write_video
from tests.stills import complete_labels, draw_stills, write_labels, write_profile
from vidx.concepts.selection import Selection
from vidx.filters import Filter
from vidx.profiles import load_profile
from vidx.store.snapshot import Snapshot


@pytest.fixture(scope="module")
def stills(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stills")
    shown = draw_stills(folder / "stills", 60)
    Image.new("RGB", (200, 100)).save(folder / "stills/black.png")
    vidx.open(folder / "index").ingest(folder / "stills", profile=write_profile(folder), jobs=1)
    return folder, shown


@pytest.fixture
def shown(stills):
    return stills[1]


@pytest.fixture
def index(stills, tmp_path):
    return vidx.open(shutil.copytree(stills[0] / "index", tmp_path / "vidx-index"))


def scores(index, concept="city"):
    return index.sql(f"SELECT shot_id, score FROM fused_scores WHERE concept = '{concept}' ORDER BY 1").fetchall()


def mean_ap(index, judgments):
    return index.eval(judgments)["value"][0].as_py()


def test_training_scores_every_shot_and_fuses_by_the_plain_mean(index, shown, tmp_path):
    index.label(complete_labels(tmp_path / "train.csv", dict(list(shown.items())[:30])))
    report = index.train().to_pylist()
    assert [row["channel"] for row in report if row["concept"] == "city"] == ["colour", "texture", "fused"]
    assert min(row["cv_ap"] for row in report if row["channel"] == "fused") > 0.8
    assert mean_ap(index, complete_labels(tmp_path / "test.csv", dict(list(shown.items())[30:]))) > 0.9
    means = index.sql("SELECT shot_id, avg(score) FROM scores WHERE concept = 'city' GROUP BY 1 ORDER BY 1").fetchall()
    assert len(means) == 61
    assert dict(scores(index)) == pytest.approx(dict(means), abs=1e-12)
    assert index.sql("FROM fuse('city', ['texture', 'colour']) ORDER BY 1").fetchall() == scores(index)
    alone = index.sql("SELECT shot_id, score FROM scores WHERE concept = 'city' AND channel = 'colour'").fetchall()
    assert dict(index.sql("FROM fuse('CITY', ['colour'])").fetchall()) == pytest.approx(dict(alone), abs=1e-12)


def test_learned_fusion_is_a_weighted_sum_of_log_odds(demo_index):
    rows = demo_index.sql("""
        SELECT list(score::DOUBLE), list(weight), any_value(gain) + coalesce(sum(extra_gain), 0),
               any_value(bias) + coalesce(sum(extra_bias), 0)
        FROM scores JOIN fusion_weights USING (concept, channel) WHERE concept = 'boat'
        GROUP BY shot_id ORDER BY shot_id
    """).fetchall()
    expected = [1 / (1 + np.exp(-gain * np.dot(w, np.log(p / (1 - np.array(p)))) - bias)) for p, w, gain, bias in rows]
    np.testing.assert_allclose([score for _, score in scores(demo_index, "boat")], expected, rtol=1e-9)


def test_a_concept_is_the_same_alone_as_among_others(index, shown, tmp_path):
    index.label(complete_labels(tmp_path / "train.csv", dict(list(shown.items())[:30])))
    index.train()
    together, other = scores(index), scores(index, "forest")
    index.train("City")
    assert dict(scores(index)) == pytest.approx(dict(together), abs=1e-4)
    assert scores(index, "forest") == other


def test_one_correct_no_does_not_hurt_three_positives(index, shown, tmp_path):
    first = dict(list(shown.items())[:12])
    judgments = complete_labels(tmp_path / "test.csv", dict(list(shown.items())[12:]))
    index.label(write_labels(tmp_path / "yes.csv", [(path, own, 1) for path, own in list(first.items())[:9]]))
    index.train()
    alone = mean_ap(index, judgments)
    paths = list(first)
    index.label(write_labels(tmp_path / "no.csv", [(paths[9 + (n + 1) % 3], first[paths[n]], 0) for n in range(3)]))
    index.train()
    assert index.sql("SELECT DISTINCT positives, negatives FROM concepts").fetchall() == [(3, 1)]
    assert alone > 0.8
    assert mean_ap(index, judgments) >= alone - 0.005


def test_a_blank_shot_scores_nothing_unless_it_is_the_concept(index, shown, stills, tmp_path):
    black = stills[0] / "stills/black.png"
    rows = [(path, "city", 1) for path in [*list(shown)[:9:3], black]] + [(black, "leader", 1)]
    index.label(write_labels(tmp_path / "labels.csv", rows))
    index.train()
    assert index.search("city", top=99).fetchall()[-1][2::3] == (str(black), 0)
    assert index.search("leader").fetchall()[0][2] == str(black)


def test_one_video_and_one_label_are_enough(tmp_path):
    index = vidx.open(tmp_path / "index")
    index.ingest(write_video(tmp_path / "a.mp4", edit([20, 20])), profile="civr07", jobs=1)
    index.label(write_labels(tmp_path / "labels.csv", [("shot1_2", "boat")], ("shot_id", "concept")))
    assert index.train()["cv_ap"].to_pylist() == [None] * 4
    assert [row[1] for row in index.search("boat").fetchall()] == ["shot1_2", "shot1_1"]


def test_presumed_negatives_never_come_from_a_positives_take(tmp_path):
    index = vidx.open(tmp_path / "index")
    profile = write_profile(tmp_path, "max_shot_s = 1\n[channels.colour]")
    index.ingest(write_video(tmp_path / "a.mp4", pan(1, 100) + pan(2, 20)), profile=profile, jobs=1)
    index.label(write_labels(tmp_path / "labels.csv", [("shot1_2", "boat")], ("shot_id", "concept")))
    selection = Selection(index.connect(), load_profile(profile).limits, ["boat"], Filter())
    [group] = selection.groups([selection.choose("boat")])
    assert sorted(group.shot_ids.take(group.training_sets[0].examples.rows).to_pylist()) == ["shot1_2", "shot1_5"]
    index.train()
    assert len(index.search("boat").fetchall()) == 2
    assert len(index.search("boat", all_shots=True).fetchall()) == 5


def test_a_collection_trains_on_its_own_shots_alone(tmp_path):
    index = vidx.open(tmp_path / "index")
    sides = {name: draw_stills(tmp_path / name, 9, seed) for seed, name in enumerate(["devel", "test"])}
    for name in sides:
        index.ingest(tmp_path / name, collection=name, profile=write_profile(tmp_path), jobs=1)
    index.label(
        write_labels(tmp_path / "l.csv", [(path, "city", 1) for side in sides.values() for path in list(side)[:4:3]])
    )
    index.train(collection="devel")
    assert index.sql("SELECT positives, presumed_negatives FROM concepts").fetchall() == [(2, 7)]
    assert {row[2] for row in index.search("city", collection="test").fetchall()} == set(map(str, sides["test"]))
    with pytest.raises(vidx.VidxError, match="Did you mean 'devel'"):
        index.train(collection="dev")


@pytest.mark.parametrize(("step", "presumed"), [(3, 4), (1, 6)])
def test_an_unlabelled_collection_gives_negatives_only_if_no_other_can(tmp_path, step, presumed):
    index = vidx.open(tmp_path / "index")
    for seed, name in enumerate(["test", "devel"]):
        paths = list(draw_stills(tmp_path / name, 6, seed))
        index.ingest(*paths, collection=name, profile=write_profile(tmp_path), jobs=1)
    index.label(write_labels(tmp_path / "labels.csv", [(path, "city", 1) for path in paths[::step]]))
    index.train()
    assert index.sql("SELECT presumed_negatives FROM concepts").fetchall() == [(presumed,)]


def test_labels_past_the_limits_are_sampled(index, shown, tmp_path):
    index.ingest(profile=write_profile(tmp_path, "max_positives = 5\nmax_negatives = 12\n[channels.colour]"))
    index.label(complete_labels(tmp_path / "train.csv", shown))
    assert {(row["positives"], row["negatives"]) for row in index.train().to_pylist()} == {(5, 12)}


def test_too_few_labels(index, shown, cli, tmp_path):
    assert "has none. Import some with `vidx label" in cli("train", status=1).stderr
    first = next(iter(shown))
    cli("label", write_labels(tmp_path / "labels.csv", [(first, "city", 1), (first, "boat", 0)]))
    before = Snapshot(index.folder).catalog
    assert "Too few labels to train 'boat'" in cli("train", "city", "boat", status=1).stderr
    assert "Did you mean 'city'?" in cli("train", "citty", status=1).stderr
    assert "has labels but is not trained" in cli("search", "city", status=1).stderr
    assert "--profile neural" in cli("train", "dusk", "--text", "a city at dusk", status=1).stderr
    assert Snapshot(index.folder).catalog == before
    assert "Too few labels to train 'boat'" in cli("train", status=1).stderr
    assert index.sql("SELECT concept FROM concepts").fetchall() == [("city",)]


def test_three_positives_count_the_rest_of_their_kind(index, shown, tmp_path):
    cities = [path for path, own in shown.items() if own == "city"]
    index.forget(*cities[10:])
    index.label(write_labels(tmp_path / "yes.csv", [(path, "city", 1) for path in cities[:3]]))
    index.train()
    found = index.sql("SELECT path FROM shots_showing('city', 0.5) NATURAL JOIN shots NATURAL JOIN videos").fetchall()
    assert len(found) >= 7
    assert {path for (path,) in found} <= set(map(str, cities))
