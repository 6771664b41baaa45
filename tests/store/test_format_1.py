"""Every release must open an index of the first format whole, and go on working with it."""

import json
import shutil

import pytest

import vidx
from tests.ingest.archive import assert_whole, label, one, put, results
from tests.store.make_format_1 import ARCHIVE, summarise


@pytest.fixture
def index(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    assert json.loads((tmp_path / "index" / "catalog.json").read_text())["vidx_format"] == 1
    return vidx.open(tmp_path / "index")


def test_every_table_and_ranking_reads_as_it_did(index, tmp_path):
    connection = index.connect()
    for source, held in json.loads((tmp_path / "tables.json").read_text()).items():
        assert held["rows"]
        assert summarise(connection, source, held["columns"]) == held, source
    assert index.check().to_pylist() == []
    assert index.status()["stale"] == []


def test_its_videos_are_recognised_and_its_models_still_work(index, tmp_path, warm):
    outcomes = index.ingest(tmp_path / "a.mp4", put(tmp_path / "new.mp4", 7))
    assert results(outcomes) == {"a.mp4": "known", "new.mp4": "added"}
    assert_whole(index)
    assert index.search(like="shot1_1").fetchall()[0][1] == "shot1_1"  # over dense, sparse and packed rows of one file
    label(index, "shot1_2,forest,1")
    index.train(jobs=1)
    assert one(index, "SELECT shot_id FROM top_shots('forest', 1)") == "shot1_2"
    assert index.check().to_pylist() == []
