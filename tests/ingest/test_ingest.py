import ctypes
import json
import os
import shutil

import av
import pytest
from PIL import Image

import vidx
from tests.ingest.archive import assert_whole, label, one, profile, put, results, rows, tables
from tests.media.clips import edit, remux, scene, write_silence, write_video
from vidx.ingest import passes, reader
from vidx.store.catalog_file import read_catalog
from vidx.workers import watchdog

LABELLED = "SELECT shot_id FROM labels ORDER BY 1"
FILES = "SELECT parse_filename(path), video_id, state FROM files ORDER BY ALL"


@pytest.fixture
def around_decoding(monkeypatch):
    """Has the worker call `before(path)` as it starts to decode a file."""

    def install(before):
        analyse = reader.analyse_file

        def job(patience_s, source, *rest):
            before(source.path)
            return analyse(patience_s, source, *rest)

        monkeypatch.setattr(reader, "analyse_file", job)

    return install


@pytest.fixture
def decoded(around_decoding, tmp_path):
    """Returns the names of the files that have been decoded."""
    (log := tmp_path / "decoded").touch()

    def note(path):
        with log.open("a") as file:
            print(path.name, file=file)

    around_decoding(note)
    return lambda: sorted(log.read_text().split())


def test_videos_and_stills_are_numbered_in_path_order(archive):
    Image.fromarray(scene(5)).save(archive.footage / "c.jpg")
    assert results(archive.index.ingest(archive.footage)) == {
        "a.mp4": "unchanged",
        "b.mp4": "unchanged",
        "c.jpg": "added",
    }
    assert rows(archive.index, "SELECT shot_id, start_frame FROM shots ORDER BY 1") == [
        *[("shot1_1", 0), ("shot1_2", 15), ("shot2_1", 0), ("shot2_2", 15), ("shot3_1", 0)]
    ]
    assert one(archive.index, "SELECT count(*) FROM features") == 5
    assert_whole(archive.index)


def test_a_rescan_reads_no_content_and_commits_nothing(archive):
    for path in archive.footage.iterdir():  # were it read, it would fail
        status = path.stat()
        path.write_bytes(bytes(status.st_size))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    before = read_catalog(archive.index.folder)
    assert set(results(archive.index.ingest(archive.footage)).values()) == {"unchanged"}
    assert read_catalog(archive.index.folder) == before


def test_copies_are_decoded_and_indexed_once(archive, decoded):
    for name, seed in {"c.mp4": 3, "d.mp4": 3, "e.mp4": 1, "f.mp4": 4}.items():
        put(archive.footage / name, seed)
    remux(archive.footage / "b.mp4", archive.footage / "g.mp4", tags={"title": "Retagged"})
    archive.index.ingest(archive.footage)
    assert [video for _, video, _ in rows(archive.index, FILES)] == [1, 2, 3, 3, 1, 4, 2]
    assert len(decoded()) == 2
    alone = vidx.open(archive.footage.parent / "alone")
    alone.ingest(archive.footage / "f.mp4", profile=profile(archive.footage.parent))
    query = "SELECT vector FROM features WHERE shot_id LIKE 'shot{}%' ORDER BY shot_id"
    assert rows(archive.index, query.format(4)) == rows(alone, query.format(1))


def test_a_moved_folder_and_a_moved_index_keep_labels_and_decode_nothing(trained, tmp_path, decoded):
    before = tables(trained.index, ["shots", "labels", "fused_scores"])
    footage, index = (
        trained.footage.rename(tmp_path / "mounted"),
        vidx.open(trained.index.folder.rename(tmp_path / "x")),
    )
    assert set(results(index.ingest(footage)).values()) == {"known"}
    assert tables(index, before) == before
    assert decoded() == []
    assert {path for (path,) in rows(index, "SELECT path FROM top_shots('boat', 9)")} == set(
        map(str, footage.iterdir())
    )
    assert index.status()["missing"] == 0


def test_an_unplugged_drive_deletes_nothing(trained, tmp_path, decoded):
    before = tables(trained.index)
    away = trained.footage.rename(tmp_path / "away")
    trained.footage.mkdir()  # the bare mount point
    trained.index.ingest(trained.footage)
    assert rows(trained.index, FILES) == [("a.mp4", 1, "missing"), ("b.mp4", 2, "missing")]
    assert tables(trained.index) | {"files": before["files"]} == before
    away.replace(trained.footage)
    assert set(results(trained.index.ingest(trained.footage)).values()) == {"unchanged"}
    assert tables(trained.index) == before
    assert decoded() == []


def test_a_scan_marks_only_its_own_folder(archive, tmp_path):
    sibling = put(tmp_path / "footage2" / "c.mp4", 3)
    archive.index.ingest(sibling)
    sibling.unlink()
    archive.index.ingest(archive.footage)
    assert one(archive.index, "SELECT state FROM files WHERE video_id = 3") == "present"


def test_a_replaced_file_inherits_no_labels_and_the_old_video_can_return(trained):
    index, labelled = trained.index, rows(trained.index, LABELLED)
    put(trained.footage / "a.mp4", 9)
    index.ingest(trained.footage)
    assert rows(index, FILES) == [("a.mp4", 1, "replaced"), ("a.mp4", 3, "present"), ("b.mp4", 2, "present")]
    assert rows(index, LABELLED) == labelled
    assert {shot[:5] for (shot,) in rows(index, "SELECT shot_id FROM top_shots('boat', 9)")} == {"shot2", "shot3"}
    assert_whole(index)
    put(trained.footage / "restored.mp4", 1)
    assert results(index.ingest(trained.footage))["restored.mp4"] == "known"
    assert one(index, "SELECT parse_filename(path) FROM videos WHERE video_id = 1") == "restored.mp4"
    assert one(index, "SELECT count(*) FROM top_shots('boat', 9)") == 6


def test_files_that_swap_names_keep_their_videos(archive, decoded):
    put(archive.footage / "a.mp4", 2), put(archive.footage / "b.mp4", 1)
    archive.index.ingest(archive.footage)
    assert rows(archive.index, "SELECT video_id, parse_filename(path), replaced FROM videos ORDER BY 1") == [
        *[(1, "b.mp4", False), (2, "a.mp4", False)]
    ]
    assert decoded() == []


def test_a_new_shot_length_takes_new_numbers_and_keeps_labels_by_time(tmp_path, warm):
    index = vidx.open(tmp_path / "index")
    index.ingest(video := write_video(tmp_path / "long.mp4", edit([50, 20])), profile=profile(tmp_path))
    label(index, "shot1_1,boat,1")
    index.ingest(profile=profile(tmp_path, "max_shot_s = 1\n[channels.colour]"))
    assert "earlier max_shot_s: 1" in index.status()["stale"][0]
    index.ingest(video)
    assert rows(index, "SELECT shot_id FROM shots ORDER BY 1") == [("shot2_1",), ("shot2_2",), ("shot2_3",)]
    assert rows(index, LABELLED) == [("shot2_1",), ("shot2_2",)]


def test_collections_move_a_video_unless_a_copy_keeps_it(archive, tmp_path):
    query = "SELECT video_id, collection FROM videos ORDER BY 1"
    archive.index.ingest(archive.footage / "a.mp4", collection="devel")
    archive.index.ingest(archive.footage)
    assert rows(archive.index, query) == [(1, "devel"), (2, "default")]
    assert results(archive.index.ingest(put(tmp_path / "test" / "a.mp4", 1), collection="test")) == {"a.mp4": "added"}
    assert rows(archive.index, query) == [(1, "devel"), (2, "default"), (3, "test")]
    assert_whole(archive.index)


def test_unreadable_files_are_recorded_and_the_rest_go_on(archive, cli):
    footage, index = archive.footage, archive.index
    whole = write_video(
        footage / "cut.mp4", edit([60], seed=7), container_options={"movflags": "faststart"}
    ).read_bytes()
    (footage / "cut.mp4").write_bytes(whole[: len(whole) * 4 // 5])
    (footage / "empty.mp4").touch()
    (footage / "noise.mp4").write_bytes(whole[::-1])
    with av.open(str(footage / "sound.m4a"), "w") as file:
        write_silence(file, file.add_stream("aac", rate=8000, layout="mono"), 1)
    put(footage / "z.mp4", 3)
    result = cli("ingest", footage, "--index", index.folder, "--format", "json", status=1)
    assert [row["result"] for row in json.loads(result.stdout)][2:] == [
        "partial",
        "failed",
        "failed",
        "skipped",
        "added",
    ]
    assert f"Failed: {footage / 'empty.mp4'}: is empty" in result.stderr
    assert f"Skipped: {footage / 'sound.m4a'}" in result.stderr
    assert one(index, "SELECT count(problem) FROM videos") == 3
    assert "not read whole: 3" in cli("ingest", footage, "--index", index.folder).stderr
    assert_whole(index)


def test_a_failed_file_is_read_again_only_if_it_changes_or_on_retry(trained):
    index, path = trained.index, trained.footage / "c.mp4"
    path.write_bytes(b"half a download")
    assert results(index.ingest(path)) == {"c.mp4": "failed"}
    assert results(index.ingest(path)) == {"c.mp4": "unchanged"}
    assert results(index.ingest(path, retry=True)) == {"c.mp4": "failed"}
    assert rows(index, "SELECT video_id FROM videos WHERE status = 'failed'") == [(3,)]
    assert results(index.ingest(put(path, 3))) == {"c.mp4": "added"}
    assert rows(index, "SELECT video_id, status FROM videos ORDER BY 1") == [(1, "ok"), (2, "ok"), (4, "ok")]
    assert_whole(index)


@pytest.mark.parametrize("fault", ["crash", "hang"])
def test_a_decoder_that_crashes_or_hangs_costs_its_own_file(archive, around_decoding, fault):
    def misbehave(path):
        if path.name == "bad.mp4":
            with watchdog(0.05 if fault == "hang" else 600):
                ctypes.PyDLL(None).sleep(600) if fault == "hang" else os.kill(os.getpid(), 9)

    around_decoding(misbehave)
    outcomes = archive.index.ingest(put(archive.footage / "bad.mp4", 3), put(archive.footage / "good.mp4", 4))
    assert results(outcomes) == {"bad.mp4": "failed", "good.mp4": "added"}
    assert "the decoder crashed" in one(archive.index, "SELECT problem FROM videos WHERE status = 'failed'")


def test_a_file_that_changes_while_it_is_read_is_not_stored_nor_lent_to_its_copy(archive, around_decoding, tmp_path):
    other = put(tmp_path / "other.mp4", 9, shots=3)
    around_decoding(lambda path: path.name == "c.mp4" and shutil.copyfile(other, path))
    changing, copy = put(archive.footage / "c.mp4", 3), put(archive.footage / "d.mp4", 3)
    assert results(archive.index.ingest(changing)) == {"c.mp4": "failed"}
    assert one(archive.index, "SELECT count(*) FROM videos") == 2
    archive.index.ingest(put(changing, 3), copy)
    assert one(archive.index, "SELECT count(*) FROM shots JOIN files USING (video_id) WHERE path LIKE '%d.mp4'") == 2


def test_a_drive_that_goes_during_an_ingest_leaves_no_failures_on_record(archive, around_decoding, tmp_path):
    around_decoding(lambda path: shutil.rmtree(path.parent, ignore_errors=True))
    put(archive.footage / "a.mp4", 8), put(archive.footage / "c.mp4", 9)
    assert set(results(archive.index.ingest(archive.footage)).values()) == {"failed", "unchanged"}
    assert rows(archive.index, "SELECT video_id, status, replaced FROM videos ORDER BY 1") == [
        *[(1, "ok", False), (2, "ok", False)]
    ]


def test_a_video_forgotten_while_its_copy_is_read_is_decoded_after_all(archive, monkeypatch):
    commit_batch = passes.commit_batch

    def forget_first(*arguments):
        monkeypatch.setattr(passes, "commit_batch", commit_batch)
        archive.index.forget(videos=[1])
        return commit_batch(*arguments)

    monkeypatch.setattr(passes, "commit_batch", forget_first)
    assert results(archive.index.ingest(put(archive.footage / "copy.mp4", 1))) == {"copy.mp4": "added"}
    assert_whole(archive.index)


@pytest.mark.parametrize(
    "name", ["-dash %03d.mp4", "it's [1] *.mp4", "http:x.mp4", "new\nline 映像.mp4", "caf\udce9.mp4"]
)
def test_odd_names_by_relative_path(archive, monkeypatch, name):
    put(archive.footage / name, 3)
    monkeypatch.chdir(archive.footage)
    assert archive.index.ingest(name)["shots"].to_pylist() == [2]
    assert set(results(archive.index.ingest(".")).values()) == {"unchanged"}
    assert one(archive.index, "SELECT count(*) FROM files WHERE state = 'present'") == 3
    assert archive.index.forget(name)["video_id"].to_pylist() == [3]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["nowhere"], 1, "nowhere: no such file or folder"),
        (["a.mp4", "nowhere"], 1, "nowhere: no such file or folder"),
        (["a.mp4", "--profile", "civr7"], 2, "Did you mean 'civr07'"),
        (["a.mp4", "--collection", " "], 2, "needs a name"),
        (["a.mp4", "--master-shots", "none"], 1, "is not a folder"),
        (["a.mp4", "--index", "."], 1, "is not a vidx index"),
        (["a.mp4", "--index", "a.mp4"], 1, "is not a vidx index"),
        (["a.mp4", "--watch", "--settle", "nan"], 2, "must be above 0"),
        (["--watch", "--relearn"], 2, "folder to watch"),
        (["--relearn"], 1, "there is no index here"),
        ([], 2, "Name at least one"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(cli, tmp_path, arguments, status, message):
    put(tmp_path / "a.mp4", 1)
    assert message in cli("ingest", *arguments, status=status).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.mp4"]
