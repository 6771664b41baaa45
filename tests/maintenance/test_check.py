import json
import shutil
from types import SimpleNamespace

import pytest

import vidx
from tests.ingest.archive import (
    TABLES,
    WORDS,
    assert_whole,
    copy_index,
    label,
    one,
    profile,
    put,
    rows,
    share_workers,
    tables,
)
from vidx.store.catalog_file import read_catalog
from vidx.store.writer import open_writer

COMPARED = [name for name in TABLES if name != "files"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A trained index with a vocabulary. Videos 1 and 2 are in files of their own."""
    folder = tmp_path_factory.mktemp("check")
    index = vidx.open(folder / "index")
    with pytest.MonkeyPatch.context() as patch:
        share_workers(patch)
        index.ingest(put(folder / "footage" / "a.mp4", 1, shots=6), profile=profile(folder, WORDS))
        label(index, "shot1_1,boat,1", "shot1_2,boat,0", "shot1_3,city,1")
        index.train(jobs=1)
        index.ingest(put(folder / "footage" / "b.mp4", 2))
    return SimpleNamespace(index=index, footage=folder / "footage", tables=tables(index, COMPARED))


@pytest.fixture
def index(original, tmp_path, warm):
    return copy_index(original.index, tmp_path / "index")


def damage(index, kind, how="flip", which=0):
    name = [name for name in read_catalog(index.folder).live_files() if name.startswith(f"{kind}-")][which]
    content = bytearray((path := index.folder / "data" / name).read_bytes())
    content[len(content) // 3] ^= 1
    path.unlink() if how == "delete" else path.write_bytes(content if how == "flip" else content[:100])
    return f"data/{name}"


def report(index, **options):
    return {row["subject"]: row["repaired"] for row in index.check(jobs=1, **options).to_pylist()}


def test_a_sound_index_passes_and_what_a_crash_left_is_cleared(index, original, cli):
    (stage := index.folder / "staging" / "1-dead").mkdir()
    (stage / "shots-1.parquet").write_bytes(bytes(300_000))
    (orphan := index.folder / "data" / "shots-2.parquet").write_bytes(bytes(200_000))
    result = cli("check", "--index", index.folder)
    assert (result.stdout, result.stderr.splitlines()[-1]) == ("", "The index is sound.")
    assert not stage.exists()
    assert not orphan.exists()
    assert tables(index, COMPARED) == original.tables


@pytest.mark.parametrize(
    ("kind", "how"),
    [("features", "flip"), ("scores", "cut"), ("fused_scores", "delete"), ("keyframes", "flip"), ("files", "cut")],
)
def test_a_derived_file_is_named_and_rebuilt_exactly(index, original, kind, how):
    name = damage(index, kind, how)
    assert report(index) == {name: True}
    assert tables(index, COMPARED) == original.tables
    assert rows(index, "SELECT path, state FROM files ORDER BY 1") == [
        (str(original.footage / name), "present") for name in ("a.mp4", "b.mp4")
    ]


@pytest.mark.parametrize("kinds", [["detectors"], ["fusion_weights"], ["model", "features", "scores"]])
def test_a_damaged_model_is_learned_again(index, kinds):
    names = [damage(index, kind) for kind in kinds]
    assert report(index) == dict.fromkeys(names, True)
    assert one(index, "SELECT count(*) FROM fused_scores") == 16
    assert_whole(index)


def test_a_concept_whose_collection_is_unknown_is_not_trained_on_a_guess(index):
    damage(index, "concepts")
    assert index.check()["action"].to_pylist() == ["Run `vidx train` for: boat, city."]
    assert rows(index, "FROM fused_scores") == []
    assert one(index, "SELECT count(*) FROM labels") == 3


def test_a_repair_that_was_interrupted_is_noticed_and_finished(index, original):
    with open_writer(index.folder) as writer, writer.commit() as commit:
        for table in ("vectors", "bags", "fused_scores"):
            commit.delete(table, "video_id = 2")
    assert "Videos that concept boat does not cover yet: 1. Run `vidx check`." in index.status()["stale"]
    assert report(index) == dict.fromkeys(["channel colour", "channel words", "concept boat", "concept city"], True)
    assert tables(index, COMPARED) == original.tables


def test_keyframes_wait_for_their_drive_and_never_come_from_other_content(tmp_path, trained):
    index, before = trained.index, tables(trained.index)
    name = damage(index, "keyframes")
    put(trained.footage / "a.mp4", 9)
    assert report(index) == {name: False}
    put(trained.footage / "a.mp4", 1)
    assert report(index) == {name: True}
    assert tables(index) == before


@pytest.mark.parametrize("kind", ["shots", "videos"])
def test_what_cannot_be_derived_stays_until_it_is_discarded(index, original, cli, kind):
    name = damage(index, kind, "cut")
    assert (
        "`vidx check`"
        in cli("sql", "FROM shots JOIN videos USING (video_id)", "--index", index.folder, status=1).stderr
    )
    [row] = json.loads(cli("check", "--index", index.folder, "--format", "json", status=1).stdout)
    assert (row["subject"], row["repaired"]) == (name, False)
    assert "backup" in row["action"]
    assert report(index, discard=True) == {name: True}
    assert (index.folder / name.replace("data/", "damaged/")).exists()
    assert rows(index, "SELECT video_id FROM videos") == [(2,)]
    assert_whole(index)
    index.ingest(original.footage)
    assert rows(index, "SELECT shot_id, concept, label FROM labels ORDER BY 1") == [
        *[("shot3_1", "boat", 1), ("shot3_2", "boat", 0), ("shot3_3", "city", 1)]
    ]


def test_a_damaged_labels_file_can_be_put_back_from_a_backup(index, original):
    name, other = damage(index, "labels"), damage(index, "scores")
    assert report(index) == {name: False, other: True}
    shutil.copyfile(original.index.folder / name, index.folder / name)
    assert report(index) == {}
    assert tables(index, COMPARED) == original.tables
