"""Every release must open an index of the first format whole, and go on working with it."""

import json
import shutil
import signal
import subprocess
import sys
from itertools import count

import pyarrow as pa
import pytest

import vidx
from tests.ingest.archive import assert_whole, label, labelled, live, one, profile, put, results, rows
from tests.media.clips import write_video
from tests.media.muxing import mux
from tests.media.test_pieces import visit, wait
from tests.store.make_format_1 import ARCHIVE, summarise
from vidx.sql.statements import ready_made
from vidx.store.catalog import FORMAT
from vidx.store.catalog_file import read_catalog
from vidx.store.migration import new_tables
from vidx.store.writer import open_writer

# The process dies just before its Nth change to the index's folder.
KILLED = """
import os, signal, sys
from pathlib import Path
from vidx.store.writer import open_writer

folder, left = sys.argv[1], int(sys.argv[2])

def count(event, arguments):
    global left
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event in ("os.rename", "os.remove")) and str(arguments[0]).startswith(folder):
        if not (left := left - 1):
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(count)
with open_writer(Path(folder)):
    pass
"""


@pytest.fixture
def index(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    assert json.loads((tmp_path / "index" / "catalog.json").read_text())["vidx_format"] == 1
    return vidx.open(tmp_path / "index")


def assert_as_it_was(index):
    connection = index.connect()
    for source, held in json.loads((index.folder.parent / "tables.json").read_text()).items():
        assert held["rows"]
        assert summarise(connection, source, held["columns"]) == held, source


def migrate(index):
    with open_writer(index.folder):
        catalog = read_catalog(index.folder)
    assert catalog.vidx_format == FORMAT
    return [part for part in catalog.parts if new_tables(part)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def without_new_columns(index):
    """Leave an index knowing no more of its files than format 1 did."""
    old = {"videos": 14, "files": 6, "labels": 7}
    with open_writer(index.folder) as writer, writer.commit() as commit:
        for table, width in old.items():
            found = commit.table(f"FROM stored.{table}")
            columns = [column if at < width else pa.nulls(len(found)) for at, column in enumerate(found.columns)]
            commit.swap(commit.parts(table), writer.stage_rows(table, [pa.table(columns, found.column_names)]))


def test_queries_read_it_as_it_was_and_write_nothing(index):
    before = contents(index.folder)
    assert_as_it_was(index)
    assert index.status()["stale"] == []
    assert len(index.labels()) == index.confined_sql("SELECT count(*) AS n FROM labels")["n"][0].as_py() == 5
    assert [(row["import_id"], row["labels"]) for row in index.imports().to_pylist()] == [(0, 5)]
    assert contents(index.folder) == before
    assert index.check().to_pylist() == []


def test_the_first_writer_migrates_it_whole(index):
    assert migrate(index) == []
    assert_as_it_was(index)
    assert index.check().to_pylist() == []
    assert index.status()["stale"] == []


def test_a_migration_can_be_killed_at_any_step(tmp_path):
    formats = set()
    for step in count(1):
        shutil.unpack_archive(ARCHIVE, tmp_path / str(step))
        index = vidx.open(tmp_path / str(step) / "index")
        status = subprocess.run([sys.executable, "-c", KILLED, index.folder, str(step)], check=False).returncode
        if not status:
            break
        assert status == -signal.SIGKILL
        formats.add(read_catalog(index.folder).vidx_format)
        assert_as_it_was(index)
        assert migrate(index) == []
        assert_as_it_was(index)
    assert formats == {1, FORMAT}


def test_a_damaged_file_is_not_migrated_until_it_is_restored(index):
    part = next(part for part in read_catalog(index.folder).parts if part.table == "labels")
    content = (path := index.folder / "data" / part.name).read_bytes()
    path.write_bytes(content[:-1] + b"?")
    assert index.check()["repaired"].to_pylist() == [False]
    assert migrate(index) == [part]
    path.write_bytes(content)
    assert_as_it_was(index)
    assert migrate(index) == []
    assert_as_it_was(index)


def test_its_video_is_recognised_in_another_container(index, tmp_path, warm):
    assert results(index.ingest(mux(tmp_path / "a.ts", tmp_path / "a.mp4"))) == {"a.ts": "known"}


def test_dubs_that_were_taken_for_copies_part_at_the_next_ingest(place, six):
    index, copies = place.index, ready_made()["copies"].read_text()
    index.ingest(*(mux(place.footage / name, six, tones=[440]) for name in ("a.mp4", "b.mp4", "c.mp4")))
    label(index, "shot1_2,dog,1")
    mux(place.footage / "b.mp4", six, tones=[880])
    without_new_columns(index)
    assert [spare for _, _, spare in rows(index, copies)] == [None]
    assert results(index.ingest(place.footage)) == {"a.mp4": "unchanged", "b.mp4": "added", "c.mp4": "unchanged"}
    assert [(len(paths), spare > 0) for _, paths, spare in rows(index, copies)] == [(2, True)]
    assert labelled(index) == [("a.mp4", 1, 1), ("b.mp4", 1, 1)]


@pytest.mark.parametrize("name", ["v.ts", "v.mp4"])
def test_labels_follow_a_recording_that_has_grown_since_format_1_saw_it(place, six, tmp_path, name):
    index, path, whole = place.index, place.footage / name, mux(tmp_path / name, six).read_bytes()
    mux(path, six, packets=75) if name == "v.mp4" else path.write_bytes(whole[: len(whole) // 2 + 77])
    index.ingest(path)
    label(index, "shot1_2,dog,1")
    without_new_columns(index)
    path.write_bytes(whole)
    index.ingest(path)
    assert (labelled(index), live(index)) == ([(name, 1, 1)], [name])


def test_its_exported_labels_find_the_footage_in_a_new_index_of_a_remux(index, tmp_path, warm):
    index.export(index.labels(), tmp_path / "out.csv")
    (other := vidx.open(tmp_path / "new")).ingest(mux(tmp_path / "a.ts", tmp_path / "a.mp4"), profile=profile(tmp_path))
    other.label(tmp_path / "out.csv")
    assert labelled(other) == [("a.ts", 0, 1), ("a.ts", 0.6, 0)]


def test_a_remux_that_was_another_video_comes_to_share_its_labels(place, six):
    index = place.index
    for name in ("a.ts", "b.mp4"):
        index.ingest(mux(place.footage / name, six))
        with open_writer(index.folder) as writer, writer.commit() as commit:
            # Format 1 knew nothing by which to match the next file.
            videos = commit.table("SELECT * REPLACE (NULL::UBIGINT AS pictures) FROM stored.videos")
            commit.swap(commit.parts("videos"), writer.stage_rows("videos", [videos]))
    without_new_columns(index)
    label(index, "shot1_2,dog,1", "shot2_4,dog,0")
    index.ingest(place.footage)
    assert labelled(index) == [(name, *shot) for name in ("a.ts", "b.mp4") for shot in ((1, 1), (3, 0))]
    assert index.status()["labels"] == 2


def test_a_renamed_and_overwritten_video_that_stayed_in_the_rankings_leaves_them(archive):
    index, renamed = archive.index, (archive.footage / "a.mp4").rename(archive.footage / "c.mp4")
    index.ingest(archive.footage)
    put(renamed, 9)
    with open_writer(index.folder) as writer, writer.commit() as commit:
        files = commit.table("SELECT * REPLACE (if(path LIKE '%c.mp4', 'replaced', state) AS state) FROM stored.files")
        commit.swap(commit.parts("files"), writer.stage_rows("files", [files]))
    without_new_columns(index)
    index.ingest(archive.footage)
    assert rows(index, "SELECT video_id FROM videos WHERE replaced") == [(1,)]


def test_a_click_of_format_1_keeps_winning_after_a_new_division(place, six, tmp_path):
    index = place.index
    index.ingest(shutil.copy(six, place.footage / "v.mp4"))
    label(index, "v.mp4,1.2,dog,1", header="path,time_s,concept,label")
    label(index, "shot1_2,dog,0")
    without_new_columns(index)
    index.ingest(place.footage, profile=profile(tmp_path, "max_shot_s = 0.5\n[channels.colour]"))
    assert [value for _, _, value in labelled(index)] == [0, 0]


def test_a_label_of_format_1_keeps_to_the_part_that_its_keyframe_showed(place, tmp_path):
    index, video = place.index, write_video(place.footage / "7.mp4", wait(15) + visit(0.5, 5, 20) + wait(155))
    (tmp_path / "reference").mkdir()
    (tmp_path / "reference" / "7.msb").write_text("0 199\n")
    index.ingest(video, master_shots=tmp_path / "reference")
    with open_writer(index.folder) as writer, writer.commit() as commit:
        # One even shot, as format 1 made them.
        videos = commit.table("SELECT * REPLACE ('detected 10' AS segmentation) FROM stored.videos")
        commit.delete("videos", "true")
        commit.append("videos", videos)
        # Its keyframe is from while the thing is there.
        shots = commit.table("SELECT * REPLACE (1.2 AS keyframe_s) FROM stored.shots")
        commit.delete("shots", "true")
        commit.append("shots", shots)
    label(index, "shot1_1,dog,1")
    index.ingest(video, redivide=True)
    assert rows(index, "SELECT shot_id, label FROM shots LEFT JOIN labels USING (shot_id) ORDER BY 1") == [
        ("shot2_1", None),
        ("shot2_2", 1),
        ("shot2_3", None),
    ]


def test_its_videos_are_recognised_and_its_models_still_work(index, tmp_path, warm):
    outcomes = index.ingest(tmp_path / "a.mp4", put(tmp_path / "new.mp4", 7))
    assert results(outcomes) == {"a.mp4": "known", "new.mp4": "added"}
    assert_whole(index)
    assert index.search(like="shot1_1").fetchall()[0][1] == "shot1_1"  # over dense, sparse and packed rows of one file
    label(index, "shot1_2,forest,1")
    index.train(jobs=1)
    assert one(index, "SELECT shot_id FROM top_shots('forest', 1)") == "shot1_2"
    assert index.check().to_pylist() == []


def test_its_videos_keep_their_shots_until_they_are_divided_again(index, tmp_path, warm):
    shots = rows(index, "FROM shots ORDER BY ALL")
    assert results(index.ingest(tmp_path / "a.mp4")) == {"a.mp4": "known"}
    assert rows(index, "FROM shots ORDER BY ALL") == shots
    labels = labelled(index)
    for result in ("added", "unchanged"):
        assert results(index.ingest(tmp_path / "a.mp4", redivide=True)) == {"a.mp4": result}
    assert labelled(index) == labels
    assert one(index, "SELECT count(*) FROM shots WHERE video_id = 1") == 0
    assert_whole(index)
