"""Which files are one video, whose tags count, and where labels go when a file changes."""

import shutil
from datetime import datetime
from pathlib import Path

import opentimelineio as otio
import pytest
from PIL import Image

from tests.ingest.archive import assert_whole, label, labelled, live, one, profile, put, results, rows
from tests.media.clips import edit, pixels_of, remux, scene, write_video
from tests.media.muxing import mux, tone_of
from vidx.sql.statements import ready_made

MOMENT = "path,time_s,concept,label"
FINER = "max_shot_s = 0.5\n[channels.colour]"


def copies(index):
    return [[Path(path).name for path in paths] for _, paths, _ in rows(index, ready_made()["copies"].read_text())]


def keyframes_on_disk(index):
    return one(index, "SELECT count(*) FROM stored.keyframes")


def test_a_renamed_file_that_is_overwritten_is_replaced_and_then_forgotten(archive):
    index, renamed = archive.index, (archive.footage / "a.mp4").rename(archive.footage / "c.mp4")
    index.ingest(archive.footage)
    index.ingest(put(renamed, 9))
    assert rows(index, "SELECT video_id, replaced FROM videos ORDER BY 1") == [(1, True), (2, False), (3, False)]
    assert index.forget(renamed)["video_id"].to_pylist() == [1, 3]
    assert keyframes_on_disk(index) == 2
    assert index.check().to_pylist() == []


def test_so_is_one_whose_folder_was_moved_twice(archive, tmp_path):
    folder = archive.footage
    for name in ("first", "second"):
        archive.index.ingest(folder := folder.rename(tmp_path / name))
    archive.index.ingest(put(folder / "a.mp4", 9))
    assert rows(archive.index, "SELECT video_id FROM videos WHERE replaced") == [(1,)]


def test_a_copy_on_an_unplugged_drive_keeps_its_video_in_the_rankings(archive, tmp_path):
    archive.index.ingest(put(tmp_path / "backup" / "a.mp4", 1))
    shutil.rmtree(tmp_path / "backup")
    (archive.footage / "a.mp4").rename(archive.footage / "c.mp4")
    archive.index.ingest(archive.footage)
    archive.index.ingest(put(archive.footage / "c.mp4", 9))
    assert rows(archive.index, "SELECT path, replaced FROM videos WHERE video_id = 1") == [
        (str(tmp_path / "backup" / "a.mp4"), False)
    ]


@pytest.mark.parametrize("scan_between", [True, False])
def test_a_renamed_file_that_is_divided_again_ranks_once(archive, tmp_path, scan_between):
    index = archive.index
    index.ingest(archive.footage, collection="devel")
    label(index, "shot1_2,boat,1")
    (archive.footage / "a.mp4").rename(archive.footage / "c.mp4")
    if scan_between:
        index.ingest(archive.footage)
    index.ingest(archive.footage, profile=profile(tmp_path, FINER))
    assert live(index) == ["b.mp4", "c.mp4"]
    assert rows(index, "SELECT DISTINCT collection FROM videos") == [("devel",)]
    assert [row[::2] for row in labelled(index)] == [("c.mp4", 1)] * 2
    index.ingest((archive.footage / "c.mp4").rename(archive.footage / "d.mp4"))
    index.forget(archive.footage / "d.mp4")
    assert rows(index, "SELECT DISTINCT parse_filename(path) FROM videos") == [("b.mp4",)]
    assert one(index, "SELECT count(*) FROM labels") == 0


def test_dividing_one_copy_again_leaves_no_second_ranking_of_the_other(archive, tmp_path):
    index = archive.index
    index.ingest(copy := put(tmp_path / "backup" / "copy.mp4", 1))
    for text, shots in ((FINER, 4), ("[channels.colour]", 2)):
        index.ingest(archive.footage / "a.mp4", profile=profile(tmp_path, text))
        assert one(index, "SELECT count(*) FROM shots WHERE video_id != 2") == shots
        assert results(index.ingest(copy)) == {"copy.mp4": "unchanged"}
    assert index.check().to_pylist() == []


@pytest.mark.parametrize("name", ["v.ts", "v.mkv", "v.mp4"])
@pytest.mark.parametrize("final_name", ["v", "finished"])
def test_labels_stay_on_the_pictures_of_a_recording_that_has_grown(place, six, tmp_path, name, final_name, cli):
    index, path, whole = place.index, place.footage / name, mux(tmp_path / name, six).read_bytes()
    for share in (0.5, 0.7):
        if path.suffix == ".mp4":
            mux(path, six, packets=round(150 * share))
        else:
            path.write_bytes(whole[: int(len(whole) * share)])
        index.ingest(place.footage)
        if share == 0.5:
            label(index, f"{path},1.5,dog,1", f"{path},,dog,0", header=MOMENT)
            before, recorded_s = [row[1:] for row in labelled(index)], one(index, "SELECT max(end_s) FROM shots")
    path.rename(path := path.with_stem(final_name)).write_bytes(whole)
    said = cli("ingest", place.footage, "--index", index.folder).stderr
    assert "Labels affected: 0" in said
    assert "video 3 has its pictures now" in said
    assert before[:3] == [(0, 0), (1, 1), (2, 0)]
    # The shot that was cut short keeps its label if its keyframe is still among the pictures that were labelled.
    before = before[: one(index, f"SELECT count(*) FROM shots WHERE keyframe_s < {recorded_s}")]
    assert [row[1:] for row in labelled(index)] == before
    assert live(index) == [path.name]
    assert one(index, "SELECT count(*) FROM labels") == len(before)
    index.undo_import(1)
    assert labelled(index) == []
    index.forget(path)
    assert keyframes_on_disk(index) == 0


def test_films_that_begin_with_the_same_bytes_share_no_labels(place, six, tmp_path):
    index, title = place.index, mux(place.footage / "title.ts", six, packets=50)
    index.ingest(title, mux(place.footage / "film.ts", six))
    label(index, f"{title},0.5,dog,1", f"{place.footage}/film.ts,5.5,dog,1", header=MOMENT)
    other = mux(tmp_path / "other.ts", write_video(tmp_path / "other.mp4", edit([100], seed=5)))
    (place.footage / "sequel.ts").write_bytes(title.read_bytes() + other.read_bytes())
    index.ingest(place.footage)
    assert labelled(index) == [("film.ts", 5, 1), ("title.ts", 0, 1)]


@pytest.mark.parametrize("names", [("v.mp4", "v.ts"), ("v.ts", "v.mp4"), ("v.ts", "v.mkv")])
def test_a_lossless_remux_is_the_same_video(place, six, tmp_path, names):
    index, old = place.index, mux(place.footage / names[0], mux(tmp_path / "source.mp4", six, tones=[440]))
    index.ingest(old)
    label(index, "shot1_3,dog,1")
    mux(place.footage / names[1], old)
    old.unlink()
    assert results(index.ingest(place.footage)) == {names[1]: "known"}
    assert labelled(index) == [(names[1], 2, 1)]


@pytest.mark.parametrize(
    ("rewrite", "start_s"),
    [
        (lambda old, new: mux(new.with_suffix(".ts"), old, tones=[440]), 2),
        (lambda old, new: remux(old, new, prepare=lambda _, stream: stream.set_display_rotation(90)), 2),
        (lambda old, new: remux(old, new, shift_s=-0.6), 1.4),
        (lambda old, new: mux(new, old, slower=2), 4),
    ],
    ids=["sound", "rotation", "edit list", "frame rate"],
)
def test_labels_follow_the_same_pictures_to_their_new_times(place, six, rewrite, start_s):
    index = place.index
    index.ingest(old := shutil.copy(six, place.footage / "old.mp4"))
    label(index, f"{old},2.1,dog,1", header=MOMENT)
    index.ingest(new := rewrite(old, place.footage / "new.mp4"))
    assert labelled(index) == [(new.name, start_s, 1), ("old.mp4", 2, 1)]


def test_a_second_card_at_the_same_path_is_reported_with_the_labels_affected(archive, cli, monkeypatch):
    monkeypatch.setenv("VIDX_INDEX", str(archive.index.folder))
    label(archive.index, "shot1_1,boat,1", "shot1_2,boat,0", "shot2_1,boat,1")
    clip = put(archive.footage / "a.mp4", 9)
    said = cli("ingest", archive.footage).stderr
    assert "Videos replaced, and so out of the rankings: 1. Labels affected: 2." in said
    assert f"Replaced: {clip} (video 1): its file now holds something else. Its labels (2)" in said
    assert "eplaced" not in cli("ingest", archive.footage).stderr
    status = cli("status", "--format", "csv").stdout
    assert f"replaced,1,Labels affected: 2.\nreplaced_file,,{clip}: labels affected: 2" in status
    assert len(archive.index.labels()) == 3


def test_a_file_that_became_unreadable_is_reported_too(archive, caplog):
    label(archive.index, "shot1_1,boat,1")
    (archive.footage / "a.mp4").write_bytes(b"no video")
    archive.index.ingest(archive.footage)
    assert "out of the rankings: 1. Labels affected: 1." in caplog.text


def test_dubs_are_no_copies_and_share_labels(place, six, tmp_path, ffmpeg_program):
    index, tones = place.index, {"english.mp4": [440], "french.mp4": [880], "both.mp4": [440, 880], "mute.mp4": []}
    for name, hertz in tones.items():
        mux(place.footage / name, six, tones=hertz)
    mux(place.footage / "spare.mkv", place.footage / "french.mp4")
    index.ingest(place.footage)
    assert copies(index) == [["french.mp4", "spare.mkv"]]
    label(index, f"{place.footage}/mute.mp4,1.5,dog,1", header=MOMENT)
    assert labelled(index) == [(name, 1, 1) for name in sorted(tones)]
    assert len(index.labels()) == 1
    query = "SELECT shot_id FROM labels JOIN shots USING (shot_id) JOIN videos USING (video_id) ORDER BY path"
    clips = index.export(index.sql(query), tmp_path / "clips")["clip"].to_pylist()
    assert list(map(tone_of, clips)) == [440, 440, 880, None]
    assert_whole(index)


def test_files_that_differ_past_their_first_picture_or_stream_are_no_copies(place, six, tmp_path, caplog):
    cover = Image.fromarray(scene(1))
    for number in (2, 3):
        for suffix in ("tif", "png", "webp"):
            pages = [Image.fromarray(scene(number))]
            cover.save(place.footage / f"{suffix}{number}.{suffix}", save_all=True, append_images=pages, lossless=True)
        second = write_video(tmp_path / f"{number}.mp4", edit([25], (64, 48), seed=number))
        mux(place.footage / f"angle{number}.mkv", six, second)
    cover.save(place.footage / "cover.tif")
    shutil.copy(place.footage / "tif2.tif", place.footage / "twin.tif")
    (place.footage / "link.tif").symlink_to("tif3.tif")
    place.index.ingest(place.footage)
    assert copies(place.index) == [["tif2.tif", "twin.tif"]]
    assert "only one page or video stream is indexed: 8." in caplog.text


def test_each_copy_has_its_own_tags(place, six, tmp_path):
    index = place.index
    for name, timecode in {"b.mov": "02:00:00:00", "a.mov": "01:00:00:00"}.items():
        index.ingest(mux(place.footage / name, six, tags={"timecode": timecode}))
    tags = "SELECT parse_filename(path), start_timecode FROM {} ORDER BY 1"
    assert rows(index, tags.format("files")) == [("a.mov", "01:00:00:00"), ("b.mov", "02:00:00:00")]
    assert rows(index, tags.format("videos")) == [("a.mov", "01:00:00:00")]
    (place.footage / "a.mov").unlink()
    index.export(index.sql("FROM shots WHERE start_s = 1"), tmp_path / "cut.edl")
    [clip] = otio.adapters.read_from_file(str(tmp_path / "cut.edl"), rate=25).find_clips()
    assert (clip.name, clip.source_range.start_time.to_timecode()) == ("b.mov", "02:00:01:00")
    index.ingest(place.footage)
    assert rows(index, tags.format("videos")) == [("b.mov", "02:00:00:00")]


def test_corrected_tags_are_read_again(place, six):
    index, path = place.index, place.footage / "v.mov"
    index.ingest(mux(path, six, tags={"timecode": "01:00:00:00", "creation_time": "2001-01-01T00:00:00Z"}))
    label(index, "shot1_2,dog,1")
    tags = {"timecode": "10:00:00:00", "creation_time": "2021-03-04T05:06:07Z"}
    assert results(index.ingest(mux(path, six, tags=tags))) == {"v.mov": "known"}
    query = "SELECT start_timecode, created_at, width, height FROM videos WHERE NOT replaced"
    assert rows(index, query) == [("10:00:00:00", datetime(2021, 3, 4, 5, 6, 7), 160, 120)]
    index.ingest(mux(path, six, aspect="3/2"))
    assert rows(index, query) == [(None, None, 240, 120)]
    assert pixels_of(one(index, "SELECT jpeg FROM keyframes LIMIT 1")).shape == (120, 240, 3)
    assert labelled(index) == [("v.mov", 1, 1)]


def test_a_phones_video_has_its_local_time(place, six):
    tags, options = {"com.apple.quicktime.creationdate": "2021-03-04T21:01:30+11:00"}, {"movflags": "use_metadata_tags"}
    place.index.ingest(remux(six, place.footage / "v.mov", tags=tags, container_options=options))
    assert rows(place.index, "SELECT created_at::VARCHAR, local_time::VARCHAR FROM videos") == [
        ("2021-03-04 10:01:30", "2021-03-04 21:01:30")
    ]


def test_labels_are_counted_once_whichever_division_is_replaced(archive, tmp_path, caplog):
    index = archive.index
    label(index, "shot1_1,boat,1")
    for text in (FINER, "[channels.colour]"):
        index.ingest(archive.footage, profile=profile(tmp_path, text))
    index.ingest(put(archive.footage / "a.mp4", 9))
    assert "out of the rankings: 1. Labels affected: 1." in caplog.text
    assert sum(index.forget(archive.footage / "a.mp4")["labels"].to_pylist()) == 1


@pytest.mark.parametrize("name", ["0.mp4", "c.mp4"])
def test_a_name_that_was_reused_no_longer_leads_to_the_video_that_moved_on(archive, name):
    index, renamed = archive.index, (archive.footage / "a.mp4").rename(archive.footage / name)
    put(archive.footage / "a.mp4", 8)
    index.ingest(archive.footage)
    index.ingest(put(renamed, 9))
    assert rows(index, "SELECT path FROM videos WHERE replaced") == [(str(renamed),)]
    assert index.forget(archive.footage / "a.mp4")["video_id"].to_pylist() == [3]
