import csv
import io
import json

import pytest

from tests.ingest.archive import label, put
from vidx.store.activity import progress
from vidx.store.writer import open_writer


def test_counts_troubles_and_disk_use(trained, cli):
    index = trained.index
    put(trained.footage / "a.mp4", 9, shots=3)
    (trained.footage / "b.mp4").unlink()
    (trained.footage / "c.mp4").touch()
    index.ingest(trained.footage)
    found = json.loads(json.dumps(index.status()))
    counts = {"videos": 2, "shots": 5, "labels": 4, "failed": 1, "partial": 0, "missing": 1, "replaced": 1}
    assert {key: found[key] for key in counts} == counts
    assert found["hours"] == pytest.approx(5 * 0.6 / 3600)
    assert [(each["status"], each["path"][-5:]) for each in found["troubles"]] == [
        ("failed", "c.mp4"),
        ("missing", "b.mp4"),
    ]
    assert sum(found["disk_bytes"].values()) == sum(path.stat().st_size for path in (index.folder / "data").iterdir())
    assert (found["concepts"], found["stale"], found["running"]) == (["boat"], [], [])
    printed = {
        row["item"]: row
        for row in csv.DictReader(io.StringIO(cli("status", "--index", index.folder, "--format", "csv").stdout))
    }
    assert {key: int(printed[key]["value"]) for key in counts} == counts
    assert "c.mp4: is empty" in printed["failed_file"]["detail"]


def test_new_labels_make_a_concept_stale_until_it_is_trained(trained):
    label(trained.index, "shot2_1,boat,0", "shot1_2,city,1")
    assert trained.index.status()["stale"] == [
        "The labels of 'boat' have changed since it was trained. Run `vidx train`.",
        "Concept 'city' has labels but is not trained. Run `vidx train`.",
    ]
    trained.index.train(jobs=1)
    assert trained.index.status()["stale"] == []


def test_a_live_writer_shows_its_progress_and_a_dead_one_does_not(archive, cli, monkeypatch):
    monkeypatch.setattr("vidx.store.activity._EVERY_S", 0)
    with open_writer(archive.index.folder) as writer, progress(writer.stage, "Reading", 8) as advance:
        advance(2, "1 of 4 files")
        (dead := writer.stage.with_name("1-dead")).mkdir()
        for path in writer.stage.iterdir():
            (dead / path.name).write_bytes(path.read_bytes())
        assert [(job["step"], job["fraction"]) for job in archive.index.status()["running"]] == [("Reading", 0.25)]
        assert "Reading, 1 of 4 files, 25%" in cli("status", "--index", archive.index.folder).stdout
    assert archive.index.status()["running"] == []


@pytest.mark.parametrize("command", [["status"], ["check"], ["forget", "--missing"]])
def test_there_must_be_an_index(cli, tmp_path, command):
    assert "there is no index here" in cli(*command, status=1).stderr
    assert "is not a vidx index" in cli(*command, "--index", ".", status=1).stderr
    assert not any(tmp_path.iterdir())
