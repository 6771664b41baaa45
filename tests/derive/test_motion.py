"""The motion channel, in an index that mixes video with stills."""

import json
import logging
import shutil

import numpy as np
import pytest
from PIL import Image

import vidx
from tests.ingest.archive import rows
from tests.media.clips import write_video
from tests.media.filming import action
from tests.stills import write_labels, write_profile
from vidx.errors import VidxError
from vidx.store.catalog_file import read_catalog
from vidx.store.writer import open_writer

PICTURES = 'fusion = "learned"\n[channels.colour]\n[channels.texture]\n'
MOTION = '[channels.motion]\nlearner = "ridge"\nweight = 6.0\n'
KINDS, SEEDS, TAUGHT = ("bounce", "sway", "rest"), range(0, 20, 2), 12
NAMED = "JOIN (SELECT shot_id, parse_filename(path, true) AS name FROM shots NATURAL JOIN videos) USING (shot_id)"


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """Each seed's picture bounces, sways, rests, and is a still. So pictures cannot tell the actions apart."""
    folder = tmp_path_factory.mktemp("footage")
    for seed in SEEDS:
        for kind in KINDS:
            write_video(folder / f"{kind}-{seed}.mp4", action(kind, seed))
        Image.fromarray(action("rest", seed)[0]).save(folder / f"still-{seed}.png")
    return folder


def build(folder, footage, profile):
    index = vidx.open(folder / "index")
    index.ingest(footage, profile=write_profile(folder, profile))
    index.label(write_labels(folder / "train.csv", labels(footage, lambda seed: seed < TAUGHT)))
    index.train()
    return index


def labels(footage, chosen):
    """`bouncing` is told by motion alone, and `early` by the picture alone."""
    named = [(path, *path.stem.split("-")) for path in sorted(footage.iterdir())]
    actions = [
        (path, "bouncing", int(kind == "bounce")) for path, kind, seed in named if kind != "still" and chosen(int(seed))
    ]
    return actions + [
        (path, "early", int(int(seed) < 6)) for path, kind, seed in named if kind == "still" and chosen(int(seed))
    ]


@pytest.fixture(scope="module")
def original(tmp_path_factory, footage):
    return build(tmp_path_factory.mktemp("mixed"), footage, PICTURES + MOTION)


@pytest.fixture(scope="module")
def pictures_only(tmp_path_factory, footage):
    return build(tmp_path_factory.mktemp("pictures"), footage, PICTURES)


@pytest.fixture
def index(original, tmp_path):
    return vidx.open(shutil.copytree(original.folder, tmp_path / "index"))


def by_name(index, source):
    return dict(rows(index, f"SELECT name, score FROM ({source}) {NAMED}"))


def fused(index, concept):
    return by_name(index, f"FROM fused_scores WHERE concept = '{concept}'")


def best_untaught(scores, count=4):
    untaught = [name for name in scores if int(name.split("-")[1]) >= TAUGHT]
    return {name.split("-")[0] for name in sorted(untaught, key=scores.get)[-count:]}


def as_in_format_1(index):
    with open_writer(index.folder) as writer, writer.commit() as commit:
        commit.swap(commit.parts("shot_measures"), [])
        commit.catalog.measures_all = False


def test_an_action_is_learned_that_no_picture_shows(original, pictures_only):
    assert best_untaught(fused(original, "bouncing")) == {"bounce"}
    assert best_untaught(fused(pictures_only, "bouncing")) != {"bounce"}
    assert by_name(original, "FROM fuse('bouncing', NULL)") == pytest.approx(fused(original, "bouncing"))


def test_stills_have_measures_but_no_motion(original):
    kinds = f"SELECT DISTINCT split_part(name, '-', 1) FROM ({{}}) {NAMED} ORDER BY 1"
    for source in (
        "FROM features WHERE channel = 'motion'",
        "FROM scores WHERE channel = 'motion'",
        "FROM shot_measures WHERE camera = 'still' AND motion >= 0",
    ):
        assert rows(original, kinds.format(source)) == [("bounce",), ("rest",), ("sway",)]
    assert rows(original, "SELECT count(*) FROM shot_measures WHERE sharpness > 0 AND brightness > 0") == [(40,)]
    assert (original.check().to_pylist(), original.status()["stale"]) == ([], [])


def test_stills_rank_as_they_would_without_the_channel(original, pictures_only):
    mine, theirs = (fused(each, "bouncing") for each in (original, pictures_only))
    odds = np.array(
        [[np.log(each[name] / (1 - each[name])) for name in mine if "still" in name] for each in (mine, theirs)]
    )
    assert np.corrcoef(odds)[0, 1] > 1 - 1e-6


def test_a_concept_labelled_on_stills_neither_favours_nor_punishes_video(original, pictures_only):
    assert fused(original, "early") == pytest.approx(fused(pictures_only, "early"))


def test_motion_that_says_nothing_of_a_concept_hardly_moves_its_scores(index, pictures_only, footage, tmp_path):
    other = vidx.open(shutil.copytree(pictures_only.folder, tmp_path / "other"))
    given = [(path, "first", int(path.stem.split("-")[1] in "024")) for path in footage.glob("*-?.*")]
    for each in (index, other):
        each.label(write_labels(tmp_path / "first.csv", given))
        each.train("first")
    assert rows(index, "SELECT weight < 0.05 FROM fusion_weights WHERE concept = 'first' AND channel = 'motion'") == [
        (True,)
    ]
    assert fused(index, "first") == pytest.approx(fused(other, "first"), abs=0.05)


def test_a_shot_is_most_like_those_that_move_as_it_does(original, pictures_only):
    def like(index, name):
        [(shot_id,)] = rows(index, f"SELECT shot_id FROM shot_measures {NAMED} WHERE name = '{name}'")
        return by_name(index, f"FROM likeness('{shot_id}')")

    found = like(original, "bounce-0")
    assert found["bounce-0"] == pytest.approx(1)
    means = {kind: np.mean([found[f"{kind}-{seed}"] for seed in SEEDS[1:]]) for kind in (*KINDS, "still")}
    assert means["bounce"] > means["still"] > means["rest"]
    for motionless in ("still-0", "rest-0"):
        assert like(original, motionless) == like(pictures_only, motionless)


def test_teaching_takes_up_motion(original):
    ranking = original.teacher().round("bouncing").ranking
    names = dict(rows(original, f"SELECT shot_id, name FROM shot_measures {NAMED}"))
    assert best_untaught({names[shot_id]: score for shot_id, score in ranking.items()}) == {"bounce"}


def test_an_experiment_can_leave_motion_out(index, footage, tmp_path):
    grid = write_profile(tmp_path, PICTURES + MOTION + '[grid]\nfuse = [["colour"], ["colour", "motion"]]', "grid.toml")
    judged = write_labels(
        tmp_path / "test.csv", [row for row in labels(footage, TAUGHT.__le__) if row[1] == "bouncing"]
    )
    taught = write_labels(
        tmp_path / "train.csv", [row for row in labels(footage, TAUGHT.__gt__) if row[1] == "bouncing"]
    )
    index.experiment(grid, train=taught, test=judged)
    found = dict(rows(index, "SELECT contains(cell, 'motion'), value FROM experiments"))
    assert found[True] == 1 > found[False]


def test_an_experiment_refuses_videos_whose_motion_is_not_measured(index, footage, tmp_path):
    as_in_format_1(index)
    grid = write_profile(tmp_path, PICTURES + MOTION + "[grid]\nmotion.weight = [1, 8]", "grid.toml")
    sides = [
        write_labels(tmp_path / f"{n}.csv", labels(footage, side)) for n, side in enumerate([(6).__gt__, (6).__le__])
    ]
    with pytest.raises(VidxError, match="motion of 30 of these videos is not measured"):
        index.experiment(grid, train=sides[0], test=sides[1])


def test_motion_is_judged_on_the_shots_that_have_it(index, footage, tmp_path):
    index.label(write_labels(tmp_path / "more.csv", [(path, "bouncing", 1) for path in footage.glob("*.png")]))
    assert [row["cv_ap"] for row in index.train("bouncing").to_pylist() if row["channel"] == "motion"] == [1]


def test_motion_alone_ranks_stills_last_and_says_what_it_cannot_do(index, footage, tmp_path, caplog):
    index.ingest(profile=write_profile(tmp_path, 'fusion = "learned"\n' + MOTION))
    assert "'early' from motion alone" in caplog.text
    assert {row["concept"]: row["channel"] for row in index.train().to_pylist()} == {"bouncing": "fused", "early": None}
    scores = fused(index, "bouncing")
    assert (best_untaught(scores), scores["still-0"], index.check().to_pylist()) == ({"bounce"}, 0, [])
    with pytest.raises(VidxError, match="'early' from motion alone"):
        index.train("early")
    with pytest.raises(VidxError, match="motion needs a video in which something moves"):
        index.search(like=footage / "still-0.png")


def test_a_change_that_only_retrains_says_no_more(index, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "vidx"):
        index.ingest(profile=write_profile(tmp_path, PICTURES + MOTION + "c = 3.0"))
    assert "This will train 2 concepts again." in caplog.text


def test_an_older_index_gains_motion_on_request_and_waits_for_absent_files(original, footage, tmp_path, caplog):
    index = build(tmp_path, own := shutil.copytree(footage, tmp_path / "footage"), PICTURES)
    as_in_format_1(index)
    index.ingest(own)
    assert (index.status()["unmeasured_shots"], index.status()["stale"]) == (40, [])
    (own / "bounce-12.mp4").rename(tmp_path / "away.mp4")
    with caplog.at_level(logging.INFO, "vidx"):
        index.ingest(profile=write_profile(tmp_path, PICTURES + MOTION))
    assert "This will read 30 videos (1.0 minutes) again for their motion; build motion for 40 shots" in caplog.text
    assert "shot_measures does not cover yet: 1" in index.status()["stale"][0]
    assert (best_untaught(fused(index, "bouncing"), 3), index.check().to_pylist()) == ({"bounce"}, [])
    (tmp_path / "away.mp4").rename(own / "bounce-12.mp4")
    index.ingest(own)
    measures = "(SELECT * EXCLUDE (video_id) FROM stored.shot_measures)"
    measures = f"SELECT name, COLUMNS('ness|motion|camera|signature') FROM {measures} {NAMED} ORDER BY 1"
    assert (rows(index, measures), index.status()["stale"]) == (rows(original, measures), [])
    assert best_untaught(fused(index, "bouncing")) == {"bounce"}


def test_damaged_measures_are_taken_again(index, original):
    for part in read_catalog(index.folder).parts:
        if part.table == "shot_measures":
            (index.folder / "data" / part.name).write_bytes(b"damaged")
    assert set(index.check()["repaired"].to_pylist()) == {True}
    assert (index.status()["stale"], fused(index, "bouncing")) == ([], pytest.approx(fused(original, "bouncing")))
    assert rows(index, "FROM shot_measures ORDER BY 1") == rows(original, "FROM shot_measures ORDER BY 1")


@pytest.fixture
def built_before_motion(tmp_path, footage):
    """An index with the default profile as format 1 stored it."""
    index = vidx.open(tmp_path / "index")
    index.ingest(
        *footage.glob("*-0.*"), profile=write_profile(tmp_path, 'extends = "default"\nchannels.motion = false')
    )
    as_in_format_1(index)
    with open_writer(index.folder) as writer, writer.commit() as commit:
        stored = json.loads(json.dumps(commit.catalog.profile)) | {"name": "default"}
        del stored["tracks"], stored["split_master_shots"]
        commit.catalog.profile = stored
    return index


@pytest.mark.parametrize("profile", [None, "default"])
def test_a_built_in_profile_changes_only_when_it_is_relearned(built_before_motion, caplog, profile):
    index = built_before_motion
    before = read_catalog(index.folder).channels
    with caplog.at_level(logging.INFO, "vidx"):
        index.ingest(profile="Default")
    assert read_catalog(index.folder).channels == before
    assert "differs in channel motion" in caplog.text
    index.ingest(profile=profile, relearn=True)
    assert rows(index, "SELECT count(*) FROM features WHERE channel = 'motion'") == [(3,)]


def test_a_users_file_named_like_a_built_in_profile_survives_relearning(built_before_motion, tmp_path):
    index = built_before_motion
    with open_writer(index.folder) as writer, writer.commit() as commit:
        commit.catalog.profile["channels"]["colour"]["weight"] = 5.0
    index.ingest(relearn=True)
    assert read_catalog(index.folder).channels["colour"].settings["weight"] == 5
    index.ingest(profile=write_profile(tmp_path, PICTURES, "default.toml"))
    index.ingest(relearn=True)
    assert index.status()["channels"] == ["colour", "texture"]
