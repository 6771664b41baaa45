"""Imported vectors cannot be derived again, so nothing but the user takes them away."""

import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from filelock import FileLock

from tests.evaluation.test_master_pieces import SPLIT, WHOLE, ingest  # noqa: F401
from tests.importing.vectors import SHOTS, axes, by_shot, by_time, held
from tests.ingest.archive import COLOUR, assert_whole, label, one, profile, put, rows, start, wait_for
from tests.media.muxing import mux
from vidx.errors import VidxError
from vidx.store.catalog_file import read_catalog

ALL = pa.table({"shot_id": SHOTS, "vector": [[1, 0, 0, 0], [0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1]]})
HELD = {"shot1_1": [0], "shot1_2": [1], "shot2_1": [0, 2], "shot2_2": [1, 3]}
MINE = '[channels.mine]\nkind = "imported"\n'


def scored(index):
    return [shot_id for (shot_id,) in rows(index, "SELECT shot_id FROM scores WHERE channel = 'mine' ORDER BY 1")]


def assert_sound(index):
    assert_whole(index)
    assert (index.status()["stale"], index.check().to_pylist()) == ([], [])


def test_a_second_import_replaces_only_the_shots_that_it_reaches(archive):
    index = archive.index
    index.import_features("other", ALL)
    index.import_features("mine", pa.table({"path": ["a.mp4"], "vector": axes(0)}))
    [report] = index.import_features("MINE", by_shot(shot1_2=axes(1)[0], shot2_1=axes(2)[0])).to_pylist()
    assert report == {"channel": "mine", "dimensions": 4, "rows": 2, "shots": 2, "replaced": 1, "lacking": 1}
    assert held(index) == {"shot1_1": [0], "shot1_2": [1], "shot2_1": [2]}
    with pytest.raises(VidxError, match="row 1: the vector has 2 values, and the channel's have 4"):
        index.import_features("mine", by_shot(shot2_2=[0, 1]))
    index.import_features("mine", by_shot(shot2_2=[0, 1]), replace=True)
    assert (held(index), held(index, "other")) == ({"shot2_2": [1]}, HELD)
    assert index.status()["imported"] == {"other": {"dimensions": 4, "shots": 4}, "mine": {"dimensions": 2, "shots": 1}}


def test_any_series_of_imports_gives_each_shot_the_mean_of_the_last_that_reached_it(place, six):
    """Which shots a row reaches is asked of the labels, which follow the same rule in other code."""
    index, random, expected = place.index, np.random.default_rng(5), {}
    shutil.copy(six, place.footage)
    index.ingest(place.footage, profile=profile(place.footage.parent, COLOUR + MINE + 'scaling = "none"\n'))
    for turn in range(8):
        count = random.integers(1, 5)
        starts = random.integers(0, 59, count) / 10 + 0.013
        ends = np.minimum(starts + random.choice([0, 0, 0.2, 0.7, 2.5, 9], count), 6)
        vectors = random.normal(size=(count, 5))
        lines = [f"{six.name},c{turn}-{at},{starts[at]},{ends[at]}" for at in range(count)]
        label(index, *lines, header="path,concept,start_s,end_s")
        query = f"SELECT shot_id, list(split_part(concept, '-', 2)::INT) FROM labels WHERE concept ^@ 'c{turn}-'"
        expected |= {shot_id: vectors[own].mean(axis=0) for shot_id, own in rows(index, query + " GROUP BY 1")}
        index.import_features(
            "mine", pa.table({"video_id": [1] * count, "start": starts, "end": ends, "vector": vectors.tolist()})
        )
        found = dict(rows(index, "SELECT shot_id, vector FROM features WHERE channel = 'mine'"))
        assert found == {shot_id: pytest.approx(mean, abs=1e-5) for shot_id, mean in expected.items()}


def test_many_wide_rows_in_any_order_reach_their_shots(place):
    """They fill several row groups, and the shots fill several blocks."""
    index, random, width = place.index, np.random.default_rng(0), 2**16
    for seed in range(3):
        put(place.footage / f"{seed}.mp4", seed, 24)
    index.ingest(place.footage)
    shots = [shot_id for (shot_id,) in rows(index, "SELECT shot_id FROM shots ORDER BY 1")]
    assert len(shots) > 64
    for name, count, own_width in [("wide", len(shots), width), ("long", 5000, 128)]:
        numbers = random.permutation(count) % len(shots)
        matrix = np.zeros((count, own_width), np.float32)
        matrix[np.arange(count), numbers] = 1
        vectors = pa.FixedSizeListArray.from_arrays(matrix.ravel(), own_width)
        index.import_features(name, pa.table({"shot_id": np.take(shots, numbers), "vector": vectors}))
        assert held(index, name) == {shot_id: [number] for number, shot_id in enumerate(shots)}


def test_they_outlast_other_profiles_and_new_videos_lack_them(trained, tmp_path):
    index = trained.index
    index.import_features("mine", ALL)
    assert scored(index) == SHOTS
    put(trained.footage / "c.mp4", 3)
    index.ingest(trained.footage, profile=profile(tmp_path, "[channels.texture]\n"), relearn=True)
    assert (held(index), scored(index), index.status()["channels"]) == (HELD, SHOTS, ["texture", "mine"])
    index.ingest(profile=profile(tmp_path, COLOUR + '[channels.mine]\nkernel = "chi2"\nweight = 2\n'))
    assert read_catalog(index.folder).channels["mine"].settings["kernel"] == "chi2"
    with pytest.raises(VidxError, match="chi2 takes no negative values"):
        index.import_features("mine", by_shot(shot1_1=[-1, 0, 0, 0]))
    with pytest.raises(VidxError, match="has imported vectors under this name"):
        index.ingest(profile=profile(tmp_path, '[channels.mine]\nkind = "colour"\n'))
    assert (held(index), scored(index)) == (HELD, SHOTS)
    assert_sound(index)


def test_they_follow_a_new_division(trained, tmp_path):
    index = trained.index
    index.import_features("mine", ALL)
    before = by_time(index)
    index.ingest(trained.footage, profile=profile(tmp_path, "max_shot_s = 0.5\n" + COLOUR), redivide=True)
    after = by_time(index)
    assert held(index).keys().isdisjoint(SHOTS)
    assert len(after) == len(scored(index)) == one(index, "SELECT count(*) FROM shots") > 4
    assert after == {(name, start_s): before[name, 0.6 if start_s >= 0.6 else 0] for name, start_s in after}
    assert_sound(index)


def test_they_follow_a_recording_that_grows(place, six):
    index, path = place.index, mux(place.footage / "live.mp4", six, packets=50)
    index.ingest(place.footage)
    index.import_features("mine", pa.table({"path": ["live.mp4"], "vector": axes(2)}))
    mux(path, six)
    index.ingest(place.footage)
    assert one(index, "SELECT count(*) FROM shots") == 6
    assert by_time(index) == {("live.mp4", 0): [2], ("live.mp4", 1): [2]}
    index.forget(path)
    assert one(index, "SELECT count(*) FROM stored.imported") == 0


def test_other_content_at_the_same_path_lacks_them_until_the_old_returns(archive, caplog):
    archive.index.import_features("mine", ALL)
    archive.index.ingest(put(archive.footage / "a.mp4", 3))
    assert "Replaced videos that had imported vectors: 1." in caplog.text
    assert sorted(held(archive.index)) == SHOTS[2:]
    archive.index.import_features("mine", ALL[2:])
    archive.index.ingest(put(archive.footage / "a.mp4", 1))
    assert held(archive.index) == HELD


def test_forgetting_a_video_or_the_channel_takes_the_vectors(trained):
    index = trained.index
    before = rows(index, "FROM fused_scores WHERE shot_id ^@ 'shot1' ORDER BY ALL")
    index.import_features("mine", ALL)
    index.import_features("other", ALL)
    assert index.forget(channels=["other", "mine"])["shots"].to_pylist() == [4, 4]
    assert (index.status()["channels"], one(index, "SELECT count(*) FROM stored.imported")) == (["colour"], 0)
    assert rows(index, "FROM fused_scores WHERE shot_id ^@ 'shot1' ORDER BY ALL") == before
    with pytest.raises(VidxError, match="no imported channel 'colour'"):
        index.forget(channels=["colour"])
    index.import_features("mine", ALL)
    index.forget(trained.footage / "b.mp4")
    assert one(index, "SELECT count(*) FROM stored.imported") == 2
    index.ingest(trained.footage)
    assert held(index) == {"shot1_1": [0], "shot1_2": [1]}


def test_a_channel_can_go_with_the_last_video(trained):
    index = trained.index
    index.import_features("mine", ALL)
    index.forget(trained.footage, channels=["mine"])
    assert index.check().to_pylist() == []
    index.ingest(trained.footage)
    assert (index.status()["channels"], held(index)) == (["colour"], {})
    assert_sound(index)


def test_check_rebuilds_the_features_and_owns_up_to_lost_vectors(trained):
    index = trained.index
    index.import_features("mine", ALL)

    def damage(is_meant):
        [part] = filter(is_meant, read_catalog(index.folder).parts)
        (index.folder / "data" / part.name).write_bytes(b"damaged")

    damage(lambda part: part.key == read_catalog(index.folder).channels["mine"].version)
    assert index.check()["repaired"].to_pylist() == [True]
    assert held(index) == HELD
    damage(lambda part: part.table == "imported")
    assert index.check()["repaired"].to_pylist() == [False]
    assert held(index) == HELD
    assert "vectors in it are lost" in index.check(discard=True)["action"][0].as_py()
    assert (held(index), index.status()["imported"]["mine"]["shots"]) == ({}, 0)
    assert_sound(index)


def test_an_import_that_is_killed_once_stored_is_finished_by_check(trained, tmp_path):
    index = trained.index
    pq.write_table(ALL, path := tmp_path / "all.parquet")
    process = start("import-features", "mine", path, "--index", index.folder)
    try:
        wait_for(lambda: read_catalog(index.folder).imported())
        with FileLock(index.folder / "commit.lock"):
            process.kill()
    finally:
        process.kill()
        process.communicate()
    assert (held(index), scored(index)) == ({}, [])
    assert "not finished for: mine" in index.status()["stale"][0]
    assert index.check()["repaired"].to_pylist() == [True]
    assert (held(index), scored(index)) == (HELD, SHOTS)
    assert_sound(index)


def test_a_master_shot_has_its_vector_whole_or_in_pieces(ingest):  # noqa: F811
    query = "SELECT master_id, count(*) FROM features NATURAL JOIN shots WHERE channel = 'mine' GROUP BY 1 ORDER BY 1"
    ingest(WHOLE).import_features("mine", pa.table({"master_id": ["shot7_1"], "vector": axes(0)}))
    index = ingest(SPLIT, redivide=True)
    index.import_features("mine", pa.table({"master_id": ["shot7_3"], "vector": axes(1)}))
    assert rows(index, query) == [("shot7_1", 2), ("shot7_3", 2)]
    assert sorted(held(ingest(WHOLE)).values()) == [[0], [1]]
