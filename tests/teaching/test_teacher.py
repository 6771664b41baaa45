import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.special import expit

import vidx
from tests.export.marked import quick_index
from tests.media.clips import pan, scene, write_video
from vidx import VidxError
from vidx.concepts.estimator import FUSED
from vidx.concepts.gaussian_process import GaussianProcess, expected_ap
from vidx.store.snapshot import Snapshot
from vidx.teaching.similarities import Similarities
from vidx.teaching.teacher import training_set

TINTS = {"red": (1, 0.4, 0.4), "green": (0.4, 1, 0.4), "blue": (0.4, 0.4, 1), "grey": (0.7, 0.7, 0.7)}


def save(path, seed, tint):
    Image.fromarray((scene(seed) * TINTS[tint]).astype(np.uint8)).save(path)
    return path


def probabilities(shots, rows, labels, prior=None):
    fitted = GaussianProcess(prior=prior).fit(shots, [training_set("it", shots, rows, labels)])
    return expit(fitted.predict(shots)[FUSED][:, 0])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Video 1 is one red take in three shots, and 2 is black. Then 15 stills of each tint, and one held out."""
    work = tmp_path_factory.mktemp("teaching")
    (folder := work / "footage").mkdir()
    write_video(folder / "a-take.mp4", [frame * TINTS["red"] for frame in pan(0, 50)], rate=2)
    Image.new("RGB", (160, 120)).save(folder / "b-black.png")
    for seed, tint in enumerate([*TINTS] * 15):
        save(folder / f"{tint}-{seed}.png", seed + 1, tint)
    index = quick_index(work, folder)
    index.ingest(save(work / "red-test.png", 99, "red"), collection="test", jobs=1)
    return index


@pytest.fixture
def index(original, tmp_path):
    return vidx.open(shutil.copytree(original.folder, tmp_path / "index"))


@pytest.fixture(scope="module")
def tints(original):
    rows = original.sql("SELECT shot_id, parse_filename(path) FROM shots JOIN videos USING (video_id)").fetchall()
    return {shot: name.replace("a-take", "red-").partition("-")[0] for shot, name in sorted(rows)}


def stored(index):
    return dict(index.sql("SELECT shot_id, label FROM labels").fetchall())


def test_answers_improve_the_ranking_and_nothing_is_asked_twice(index, tints):
    teacher, asked = index.teacher(), []
    first = teacher.round("green")
    assert not first.ranking
    assert {tints[shot] for shot in first.suggestions} == set(TINTS)
    for _ in range(2):
        asked += (batch := list(teacher.round("green").suggestions))
        teacher.mark("green", {shot: int(tints[shot] == "green") for shot in batch})
    found = teacher.round("GREEN", top=100, skip=["shot1_1"])
    assert [tints[shot] for shot in found.ranking][:12] == ["green"] * 12
    assert not {shot for shot in asked if tints[shot] != "green"} & found.ranking.keys()
    assert len({*asked, *found.suggestions, "shot1_1"}) == 37
    assert found.positives + found.negatives == 24
    assert sum(shot.startswith("shot1_") for shot in found.ranking) <= 1
    assert found.ranking["shot2_1"] == 0
    assert found.estimated_ap > 0.75


def test_labels_that_follow_nothing_get_a_lower_estimate(index, tints):
    teacher, shots = index.teacher(), list(tints)[::2]
    teacher.mark("blue", {shot: int(tints[shot] == "blue") for shot in shots})
    teacher.mark("noise", {shot: int(number % 4 == 0) for number, shot in enumerate(shots)})
    assert teacher.round("noise").estimated_ap < 0.6 < teacher.round("blue").estimated_ap


def test_undo_restores_what_was_there_before(index, tmp_path):
    (tmp_path / "labels.csv").write_text("path,concept\na-take.mp4,Red\n")
    index.label(tmp_path / "labels.csv")
    teacher = index.teacher()

    @settings(max_examples=4)
    @given(
        st.lists(
            st.dictionaries(st.sampled_from(["shot1_1", "shot1_2", "shot5_1"]), st.integers(0, 1), min_size=1),
            min_size=2,
            max_size=3,
        )
    )
    def check(marks):
        history = []
        for labels in marks:
            before = stored(index)
            history.append((before, teacher.mark("red", labels)))
            assert stored(index) == before | labels
        for before, receipt in reversed(history):
            teacher.undo("red", receipt)
            assert stored(index) == before

    check()
    assert teacher.labels("red") == {"shot1_1": 1, "shot1_2": 1, "shot1_3": 1}


def test_what_was_taught_is_an_ordinary_concept_until_it_is_undone(index, tints):
    teacher = index.teacher()
    receipt = teacher.mark("blue", dict.fromkeys([shot for shot in tints if tints[shot] == "blue"][:3], 1))
    teacher.train("blue")
    assert [tints[shot] for (shot,) in index.sql("SELECT shot_id FROM top_shots('blue', 8)").fetchall()] == ["blue"] * 8
    extra = teacher.mark("blue", {"shot1_1": 0})
    teacher.train("blue")
    assert not index.status()["stale"]
    teacher.undo("blue", extra)
    assert "have changed" in index.status()["stale"][0]
    teacher.undo("blue", receipt)
    teacher.train("blue")
    assert index.status()["concepts"] == []
    with pytest.raises(VidxError, match="Mark one Yes"):
        teacher.train("blue")


def test_a_concept_trained_on_one_collection_stays_in_it(index, tints):
    teacher, ((held_out,),) = (
        index.teacher(),
        index.search(like="shot1_1", collection="test").select("shot_id").fetchall(),
    )
    teacher.mark("red", {"shot1_1": 1})
    assert held_out in teacher.round("red").ranking
    index.train("red", collection="default", jobs=1)
    found = teacher.round("red", suggest=100)
    assert held_out not in {*found.suggestions, *found.ranking}
    with pytest.raises(VidxError, match="collection 'default' only"):
        teacher.mark("red", {held_out: 1})
    teacher.train("red")
    assert index.sql("SELECT collection FROM concepts").fetchall() == [("default",)]


@pytest.mark.parametrize(
    ("concept", "labels", "message"),
    [("a", {"shot1_1": 1, "shot999_1": 1}, "no shot"), ("a", {"shot1_1": 2}, "1 or 0"), (" ", {"shot1_1": 1}, "name")],
)
def test_a_bad_mark_stores_nothing(index, concept, labels, message):
    with pytest.raises(VidxError, match=message):
        index.teacher().mark(concept, labels)
    assert not stored(index)


def test_a_teacher_follows_shots_that_come_and_go(index, tmp_path):
    teacher = index.teacher()
    teacher.mark("red", {"shot1_1": 1})
    teacher.round("red")
    (new,) = index.ingest(save(tmp_path / "new.png", 200, "red"), jobs=1)["video_id"].to_pylist()
    teacher.mark("red", {f"shot{new}_1": 1})
    assert teacher.round("red").positives == 2
    index.forget(videos=[3])
    found = teacher.round("red", suggest=100)
    assert "shot3_1" not in {*found.ranking, *found.suggestions}


def test_clusters_group_what_looks_alike_and_leave_out_blank_shots(original, tints):
    teacher = original.teacher()
    groups = teacher.clusters().to_pylist()
    members = [
        teacher.cluster(row["cluster"], top=99, all_shots=True).to_arrow_table()["shot_id"].to_pylist()
        for row in groups
    ]
    assert [len(shots) for shots in members] == [row["shots"] for row in groups] == sorted(map(len, members))[::-1]
    assert sorted(shot for shots in members for shot in shots) == [shot for shot in tints if shot != "shot2_1"]
    agreeing = sum(max(sum(tints[shot] == tint for shot in shots) for tint in TINTS) for shots in members)
    assert agreeing > 0.6 * len(tints)


def test_one_picture_with_the_default_profile_is_enough(tmp_path):
    index = vidx.open(tmp_path / "index")
    index.ingest(save(tmp_path / "one.png", 1, "red"), jobs=1)
    teacher = index.teacher()
    assert teacher.clusters().to_pylist() == [{"cluster": 0, "shots": 1, "examples": ["shot1_1"], "share": 1}]
    teacher.mark("red", {"shot1_1": 1})
    found = teacher.round("red")
    assert (list(found.ranking), found.suggestions) == (["shot1_1"], {})


def test_visual_words_compare_as_training_compares_them(original, tmp_path):
    (profile := tmp_path / "words.toml").write_text("[channels.words]\nwords = 40\nsample_size = 1000\n")
    index = vidx.open(tmp_path / "index")
    index.ingest(*sorted(original.folder.parent.glob("footage/b*.png"))[:8], profile=profile, jobs=1)
    shots = Similarities(Snapshot(index.folder))
    words = np.zeros((len(shots), 40))
    for shot, word, weight in index.sql("SELECT shot_id, word, weight FROM postings").fetchall():
        words[shots.rows([shot])[0], word] = weight
    chi2 = ((words[:, None] - words) ** 2 / np.maximum(words[:, None] + words, 1e-12)).sum(axis=2)
    kernel = np.exp(-chi2 / chi2.mean())
    expected = kernel / (1 - kernel.mean())
    assert np.array(shots.columns(range(len(shots)))) == pytest.approx(expected, abs=1e-3)


def test_a_prior_ranks_before_any_label_and_labels_overrule_it(original, tints):
    shots = Similarities(Snapshot(original.folder))
    tint = np.array([tints[shot] for shot in shots.shot_ids.to_pylist()])
    prior, none = np.where(np.isin(tint, ["green", "blue"]), 0.5, 0.01).astype(np.float32), np.zeros(0, int)
    assert set(tint[np.argsort(-probabilities(shots, none, none, prior))[:30]]) == {"green", "blue"}
    rows = np.concatenate([np.flatnonzero(tint == name)[:5] for name in ("green", "blue")])
    chances = probabilities(shots, rows, (tint[rows] == "green").astype(int), prior)
    assert set(tint[np.argsort(-chances)[:10]]) == {"green"}


@pytest.mark.parametrize("count", [6, 10, 24, 33])
def test_the_fit_is_well_posed_for_any_few_labels(original, count):
    shots, random = Similarities(Snapshot(original.folder)), np.random.default_rng(count)
    labelled = training_set("it", shots, random.permutation(len(shots))[:count], np.arange(count) % 2)
    assert np.linalg.eigvalsh(GaussianProcess().fit(shots, [labelled]).precision_).min() > 0


def test_expected_ap_of_certain_and_of_even_chances():
    assert expected_ap(np.array([0, 1, 1, 0.0])) == 1
    assert expected_ap(np.full(100_000, 0.2)) == pytest.approx(0.2, abs=0.001)


def test_a_name_in_another_case_is_the_same_concept(index):
    teacher, street = index.teacher(), "δρόμος"  # DuckDB's lower() does not know the final sigma
    teacher.mark(street.upper(), {"shot3_1": 1})
    receipt = teacher.mark(street, {"shot4_1": 0})
    assert teacher.labels(street) == {"shot4_1": 0, "shot3_1": 1}
    teacher.undo(street, receipt)
    assert stored(index) == {"shot3_1": 1}
