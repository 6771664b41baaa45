"""Searching and teaching through a shortlist, in a small index that passes for a large one."""

import shutil

import numpy as np
import pyarrow as pa
import pytest

import vidx
from benchmarks.neural import generate
from tests.stills import draw_stills, write_profile
from vidx.search import shortlist
from vidx.store.snapshot import Snapshot
from vidx.store.writer import open_writer
from vidx.teaching import working_set

SHOTS = 12_000


@pytest.fixture(scope="module")
def original(tmp_path_factory, shared):
    folder = tmp_path_factory.mktemp("large")
    photographs = sorted((shared / "data/voc/images").iterdir())[:24]
    vidx.open(folder / "real").ingest(*photographs, profile=write_profile(folder, "[channels.embedding]"), jobs=1)
    generate.embedded_index(folder / "index", folder / "real", SHOTS)
    return folder / "index"


@pytest.fixture
def index(original, tmp_path):
    return vidx.open(shutil.copytree(original, tmp_path / "index"))


@pytest.fixture
def both_ways(index, monkeypatch):
    """Checks that a search gives the same through a shortlist as through every vector."""

    def search(**options):
        monkeypatch.setattr(shortlist, "FEWEST_SHOTS", SHOTS * 2)
        exact = index.search(**options)
        monkeypatch.setattr(shortlist, "FEWEST_SHOTS", 0)
        quick = index.search(**options)
        assert "shortlist_" in quick.sql_query()
        assert "shortlist_" not in exact.sql_query()
        assert quick.fetchall() == exact.fetchall()
        return quick.fetchall()

    return search


@pytest.mark.parametrize("clause", [{"text": "a dog"}, {"like": "shot30_7"}, {"like": ["shot30_7", "shot2_1"]}])
@pytest.mark.parametrize("options", [{}, {"all_shots": True}, {"collection": "tenth"}, {"top": 1}])
def test_a_shortlist_changes_no_result(both_ways, clause, options):
    assert len(both_ways(**clause, **options)) == options.get("top", 20)


def test_a_new_shot_is_found_at_once_and_a_lost_one_is_not(index, both_ways, tmp_path):
    assert both_ways(text="skyscrapers", top=1)
    [city] = [path for path, name in draw_stills(tmp_path / "new", 3).items() if name == "city"]
    index.ingest(tmp_path / "new", collection="new", jobs=1)
    assert both_ways(text="skyscrapers", top=1)[0][2] == str(city)
    assert len(both_ways(text="skyscrapers", collection="new")) == 3
    index.forget(city)
    assert both_ways(text="skyscrapers", top=1)[0][2] != str(city)


def test_blank_shots_and_replaced_videos_do_not_use_up_the_shortlist(index, both_ways):
    best = [row[1] for row in both_ways(text="a dog", top=60, all_shots=True)]
    replaced = int(best[-1][4:].partition("_")[0])
    with open_writer(index.folder) as writer, writer.commit() as commit:
        shots = commit.table("SELECT * REPLACE (list_contains(?, shot_id) AS blank) FROM stored.shots", best[:-1])
        commit.swap(commit.parts("shots"), writer.stage_rows("shots", [shots]))
        commit.catalog.set_replaced({replaced: True})
    found = {row[1] for row in both_ways(text="a dog")}
    assert len(found) == 20
    assert found.isdisjoint(best)


def test_a_shot_and_a_picture_are_pooled(both_ways, shared):
    assert len(both_ways(like=["shot30_7", min((shared / "data/voc/images").iterdir())])) == 20


def test_a_filter_that_leaves_no_shot_finds_none(index, both_ways, tmp_path):
    (tmp_path / "broken.mp4").write_text("no video")
    index.ingest(tmp_path / "broken.mp4", collection="broken", jobs=1)
    assert both_ways(text="a dog", collection="broken") == both_ways(like="shot1_1", collection="broken") == []


def test_takes_that_are_too_long_to_hold_are_read_in_a_stream(index, both_ways, monkeypatch):
    expected = both_ways(text="a dog")
    monkeypatch.setattr(shortlist, "_MOST_SHOTS", 26)
    assert both_ways(text="a dog", all_shots=True)
    found = index.search(text="a dog")
    assert "shortlist_" not in found.sql_query()
    assert found.fetchall() == expected


def test_a_damaged_file_is_named(index, monkeypatch):
    monkeypatch.setattr(shortlist, "FEWEST_SHOTS", 0)
    snapshot = Snapshot(index.folder)
    snapshot.path(snapshot.parts("vectors")[-1]).write_bytes(b"PAR1")
    with pytest.raises(vidx.VidxError, match="vidx check"):
        index.search(text="a dog")


def test_what_a_user_makes_of_one_result_does_not_reach_the_next(index):
    index.search(text="a dog").create_view("shots")
    for _ in range(2):
        index.search(text="a dog").create("mine")
    assert len(index.search(text="a cat").fetchall()) == 20


def test_teaching_a_large_index_finds_what_its_sample_lacks(index, monkeypatch):
    labels = {row[1]: 1 for row in index.search(like="shot5_1", top=3).fetchall()}
    index.teacher().mark("zq", labels)
    whole = index.teacher().round("zq", top=30)
    monkeypatch.setattr(shortlist, "FEWEST_SHOTS", 0)
    monkeypatch.setattr(working_set, "MOST_SHOTS", 1000)
    monkeypatch.setattr(working_set, "SAMPLED_SHOTS", 1000)
    monkeypatch.setattr(working_set, "_FOUND_A_SEARCH", 300)
    teacher = index.teacher()
    sampled = teacher.round("zq", top=30)
    assert (sampled.positives, len(sampled.suggestions)) == (3, 12)
    assert len(sampled.ranking.keys() & whole.ranking.keys()) >= 20  # the sample has two or three of them
    teacher.mark("zq", dict.fromkeys(sampled.suggestions, 0))
    assert teacher.round("zq").negatives == 12
    groups = teacher.clusters()
    assert pa.compute.sum(groups["shots"]).as_py() == pytest.approx(1000, rel=0.15)
    assert np.allclose(groups["share"], 1000 / SHOTS, rtol=0.15)
