import os

import pytest

from tests.ingest.archive import TABLES, assert_whole, label, one, put, rows, start, tables
from vidx.errors import VidxError


def went(report):
    return [(row["kind"], row["name"].rpartition("/")[2], row["shots"], row["labels"]) for row in report.to_pylist()]


def test_a_video_goes_from_every_table_and_from_the_disk(trained):
    index, before = trained.index, tables(trained.index)
    jpeg = one(index, "SELECT jpeg FROM keyframes WHERE shot_id = 'shot1_1'")

    def on_disk():
        return any(jpeg in path.read_bytes() for path in index.folder.rglob("*") if path.is_file())

    assert on_disk()
    assert went(index.forget(trained.footage / "a.mp4")) == [("video", "a.mp4", 2, 2)]
    kept = {
        name: [row for row in before[name] if "shot1_" not in str(row) and "a.mp4" not in str(row)] for name in TABLES
    }
    assert tables(index) == kept
    assert not on_disk()
    assert (trained.footage / "a.mp4").exists()
    assert "labels of 'boat' have changed" in index.status()["stale"][0]
    assert index.ingest(trained.footage)["video_id"].to_pylist() == [3, 2]
    assert one(index, "SELECT count(*) FROM labels") == 2
    assert_whole(index)


def test_a_copy_elsewhere_keeps_the_video_and_its_labels(trained, tmp_path):
    index = trained.index
    index.ingest(put(tmp_path / "footage2" / "copy.mp4", 1))
    assert went(index.forget(trained.footage)) == [("video", "b.mp4", 2, 2), ("file", "a.mp4", 0, 0)]
    assert rows(index, "SELECT DISTINCT parse_filename(path) FROM top_shots('boat', 9)") == [("copy.mp4",)]
    assert one(index, "SELECT count(*) FROM labels") == 2


def test_labels_stay_while_another_video_has_the_same_content(trained, tmp_path):
    trained.index.ingest(put(tmp_path / "test" / "a.mp4", 1), collection="test")
    assert went(trained.index.forget(videos=[1])) == [("video", "a.mp4", 2, 0)]
    assert rows(trained.index, "SELECT shot_id, label FROM labels WHERE shot_id LIKE 'shot3%' ORDER BY 1") == [
        *[("shot3_1", 1), ("shot3_2", 0)]
    ]


def test_missing_and_replaced_videos_go_only_when_asked_for(archive):
    index = archive.index
    put(archive.footage / "a.mp4", 9)
    (archive.footage / "b.mp4").unlink()
    index.ingest(archive.footage)
    assert index.forget(replaced=True)["video_id"].to_pylist() == [1]
    assert index.forget(missing=True)["video_id"].to_pylist() == [2]
    assert len(index.forget(missing=True, replaced=True)) == 0
    assert rows(index, "SELECT video_id, state FROM files") == [(3, "present")]
    assert index.check().to_pylist() == []


def test_a_concept_goes_with_its_labels_and_the_others_stay(trained):
    index = trained.index
    label(index, "shot1_2,city,1")
    index.train(jobs=1)
    kept = rows(index, "FROM top_shots('city', 9)")
    assert went(index.forget(concepts=["BOAT"])) == [("concept", "boat", 0, 4)]
    for table in ("labels", "concepts", "fusion_weights", "scores", "fused_scores"):
        assert rows(index, f"SELECT DISTINCT concept FROM {table}") == [("city",)]
    assert rows(index, "FROM top_shots('city', 9)") == kept


def test_nothing_goes_that_was_not_shown(trained):
    def label_meanwhile(plan):
        label(trained.index, "shot1_1,city,1")
        return True

    with pytest.raises(VidxError, match="changed meanwhile"):
        trained.index.forget(videos=[1], approve=label_meanwhile)
    assert one(trained.index, "SELECT count(*) FROM labels") == 5


def test_the_command_says_what_would_go_and_needs_a_yes(trained, cli, monkeypatch):
    monkeypatch.setenv("VIDX_INDEX", str(trained.index.folder))
    before = tables(trained.index)
    for arguments, status, message in [
        (["footage"], 2, "Add --yes"),
        (["footage", "--dry-run", "--yes"], 0, "Would forget videos: 2, shots: 4, labels: 4."),
        (["--yes"], 2, "Name what to forget"),
        (["foot", "--yes"], 1, "no file at or under this path"),
        (["footage", "--video", 7, "--yes"], 1, "no video 7"),
        (["footage", "--concept", "bot", "--yes"], 1, "Did you mean 'boat'"),
    ]:
        assert message in cli("forget", *arguments, status=status).stderr
    assert tables(trained.index) == before
    result = cli("forget", "footage", "--concept", "boat", "--yes")
    assert "a.mp4" in result.stdout
    assert "Forgot videos: 2, concepts: 1, shots: 4, labels: 4." in result.stderr
    assert not any(tables(trained.index).values())


def test_on_a_terminal_it_asks(archive):
    for answer, videos in ((b"\n", 2), (b"y\n", 1)):
        keyboard, terminal = os.openpty()
        os.write(keyboard, answer)
        _, errors = start("forget", "--video", 1, "--index", archive.index.folder, stdin=terminal).communicate()
        os.close(keyboard), os.close(terminal)
        assert "Forget these for good (videos: 1, shots: 2, labels: 0)?" in errors
        assert one(archive.index, "SELECT count(*) FROM videos") == videos
