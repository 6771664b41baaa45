import os
import shutil
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from tests.export.marked import ffmpeg, frame_numbers, heard_s, named, numbered, quick_index, sound_of, sweep
from tests.media.clips import distance, pixels_of, scene, write_video
from vidx import VidxError
from vidx.export import cutting, frames

SECONDS, RATE = 12, 25
COPY = ["-c", "copy"]
# How each is made from the master: ffmpeg's arguments before and after the input.
VARIANTS = {
    "plain.mp4": ([], [*COPY]),
    "late.ts": ([], [*COPY, "-output_ts_offset", 30]),
    "late.mp4": ([], [*COPY, "-output_ts_offset", 7]),
    "late.mkv": ([], [*COPY, "-output_ts_offset", 5]),
    "edit-list.mp4": (["-ss", 0.52], [*COPY]),
    "program.mpg": ([], ["-c:v", "mpeg1video", "-q:v", 2, "-bf", 2, "-ar", 32000]),
    "packed.avi": ([], ["-c:v", "mpeg4", "-q:v", 2, "-bf", 2, "-c:a", "pcm_s16le"]),
    "h264.avi": ([], ["-c:v", "libx264", "-preset", "veryfast", "-c:a", "pcm_s16le"]),
    "ten-tracks.mkv": ([], ["-c:v", "copy", "-af", "pan=10C|c0=c0|c1=c0", "-c:a", "pcm_s16le"]),
    "flash.flv": ([], ["-c:v", "flv", "-q:v", 2, "-c:a", "copy"]),
    "vp8.webm": ([], ["-c:v", "libvpx", "-deadline", "realtime", "-b:v", "300k", "-c:a", "libopus"]),
}
ODD_NAMES = ["take:1.mp4", "-y.mp4", "what? #1 100% it's <b>.mp4", "影像 été.MP4", os.fsdecode(b"caf\xe9.mp4")]


@pytest.fixture(scope="module")
def footage(tmp_path_factory, ffmpeg_program):
    work = tmp_path_factory.mktemp("clips")
    folder = work / "footage"
    folder.mkdir()

    def master(seed, name="master.mp4", numbers=range(SECONDS * RATE), **settings):
        # Videos with the same pictures would be one video in the index.
        pictures = (np.concatenate([numbered(n)[:56], scene(seed, (96, 8))]) for n in numbers)
        settings.setdefault("options", {"g": "100", "sc_threshold": "0"})
        silent = write_video(work / "silent.mp4", pictures, **settings)
        ffmpeg("-i", silent, *sweep(SECONDS), "-c:v", "copy", work / name)
        return work / name

    for seed, (name, (before, after)) in enumerate(VARIANTS.items()):
        ffmpeg(*before, "-i", master(seed), *after, folder / name)
    ffmpeg("-i", master(20), *COPY, "-metadata:s:v", "rotate=90", folder / "rotated.mp4")
    kept = [n for n in range(SECONDS * RATE) if n % 5 == 0 and not 110 < n < 160]
    master(21, "footage/variable.mp4", kept, times=[n / RATE for n in kept])
    ffmpeg("-i", master(22), "-itsoffset", 7, *sweep(2), "-map", "0:v", "-map", 1, "-c:v", "copy", folder / "hush.mkv")
    ffmpeg("-i", master(23), "-t", 4, "-preset", "veryfast", work / "a.ts")
    ffmpeg("-ss", 4, "-i", work / "master.mp4", "-s", "192x128", "-preset", "veryfast", work / "b.ts")
    (folder / "joined.ts").write_bytes((work / "a.ts").read_bytes() + (work / "b.ts").read_bytes())
    for seed, name in enumerate(ODD_NAMES):
        write_video(work / "odd.mp4", [scene(seed)] * 5).rename(folder / name)
    Image.fromarray(scene(30)).save(folder / "still.png")
    ffmpeg("-i", folder / "still.png", "-s", "161x121", "-pix_fmt", "yuv444p", folder / "uneven.mp4")
    to_hdr = "zscale=tin=709:min=709:pin=709:t=smpte2084:m=2020_ncl:p=2020:npl=203,format=yuv420p10le"
    ffmpeg("-i", write_video(work / "sdr.mp4", [scene(31)] * 3), "-vf", to_hdr, folder / "hdr.mp4")
    return quick_index(work, folder)


def shots_of(index, name):
    query = "SELECT * FROM shots JOIN videos USING (video_id) WHERE parse_filename(path) = ? ORDER BY start_s"
    return index.connect().sql(query, params=[name]).to_arrow_table().to_pylist()


def clip_of(index, shot, folder):
    (row,) = index.export(named(shot["shot_id"]), folder / shot["shot_id"]).to_pylist()
    assert row["problem"] is None
    return row["clip"]


def lengths_s(path):
    with av.open(path) as file:
        return [float(stream.duration * stream.time_base) for stream in file.streams]


@pytest.mark.parametrize("name", [*VARIANTS, "rotated.mp4", "joined.ts"])
def test_a_clip_has_the_shots_frames_and_its_sound(footage, name, tmp_path, monkeypatch):
    if not name.endswith((".avi", "joined.ts")):  # the others must be reached by seeking
        monkeypatch.delattr(cutting, "_by_count")
    shots = shots_of(footage, name)
    shown = frame_numbers(shots[0]["path"])
    assert (shown[0], shown[-1]) == (13 if name == "edit-list.mp4" else 0, SECONDS * RATE - 1)
    assert shots[-1]["start_s"] > 3
    for shot in (shots[0], shots[-1]):
        clip = clip_of(footage, shot, tmp_path)
        expected = shown[shot["start_frame"] : shot["end_frame"]]
        assert frame_numbers(clip, turns=int(name == "rotated.mp4")) == expected
        # AVI cannot say that reordering delays its pictures, so players differ by two frames too.
        slack_s = 0.09 if name.endswith(".avi") else 1 / RATE
        assert heard_s(sound_of(clip), 1.0) == pytest.approx(expected[0] / RATE + 1.0, abs=slack_s)
        assert lengths_s(clip) == pytest.approx([shot["end_s"] - shot["start_s"]] * 2, abs=0.01)


def test_a_variable_rate_keeps_each_frames_time_and_a_held_last_frame(footage, tmp_path):
    shots = shots_of(footage, "variable.mp4")
    assert any(shot["end_s"] == pytest.approx(160 / RATE) for shot in shots)
    for shot in shots:
        clip = clip_of(footage, shot, tmp_path)
        with av.open(clip) as file:
            times = [shot["start_s"] + frame.time for frame in file.decode(video=0)]
        assert times == pytest.approx([number / RATE for number in frame_numbers(clip)], abs=0.001)
        assert lengths_s(clip)[0] == pytest.approx(shot["end_s"] - shot["start_s"], abs=0.002)


def clips_between(index, name, folder, *times):
    video_id = shots_of(index, name)[0]["video_id"]
    hits = pa.Table.from_pylist([{"video_id": video_id, "start_s": a, "end_s": b} for a, b in times])
    clips = index.export(hits, folder).to_pylist()
    assert [clip["problem"] for clip in clips] == [None] * len(times)
    return [clip["clip"] for clip in clips]


@pytest.mark.parametrize("name", [*VARIANTS, "joined.ts"])
def test_a_clip_has_the_frames_and_the_sound_of_a_hits_own_times(footage, name, tmp_path, monkeypatch):
    if not name.endswith((".avi", "joined.ts")):  # The others must need neither counting nor decoding.
        monkeypatch.delattr(cutting, "_by_count")
        monkeypatch.delattr(frames, "Decoder")
    shown = frame_numbers(shots_of(footage, name)[0]["path"])
    times = [(3.0, 7.0), (9.2, 11.0)]
    for (start_s, end_s), clip in zip(times, clips_between(footage, name, tmp_path, *times), strict=True):
        expected = shown[round(start_s * RATE) : round(end_s * RATE)]
        assert frame_numbers(clip) == expected
        for at_s in (0.3, end_s - start_s - 0.3):
            slack_s = 0.09 if name.endswith(".avi") else 1 / RATE
            assert heard_s(sound_of(clip), at_s) == pytest.approx(expected[0] / RATE + at_s, abs=slack_s)
        assert lengths_s(clip) == pytest.approx([end_s - start_s] * 2, abs=0.01)


@pytest.mark.parametrize("counted", [False, True])
def test_a_hit_may_start_and_end_while_a_frame_is_held(footage, tmp_path, monkeypatch, counted):
    if counted:
        monkeypatch.setattr(cutting, "_LEADS_S", ())
    # Frame 110 is held from 4.4 s to 6.4 s.
    expected = {(5.0, 7.0): [110, 160, 165, 170], (4.0, 5.5): [100, 105, 110], (5.0, 6.0): [110]}
    clips = clips_between(footage, "variable.mp4", tmp_path, *expected)
    for ((start_s, end_s), numbers), clip in zip(expected.items(), clips, strict=True):
        assert frame_numbers(clip) == numbers
        with av.open(clip) as file:
            times = [frame.time for frame in file.decode(video=0)]
        assert times == pytest.approx([max(0, number / RATE - start_s) for number in numbers], abs=0.001)
        assert heard_s(sound_of(clip), 0.5) == pytest.approx(start_s + 0.5, abs=0.02)
        assert lengths_s(clip) == pytest.approx([end_s - start_s] * 2, abs=0.01)


def test_sound_that_starts_late_keeps_its_place(footage, tmp_path):
    before, during = shots_of(footage, "hush.mkv")
    assert np.abs(sound_of(clip_of(footage, before, tmp_path))).max() < 0.01
    sound = sound_of(clip_of(footage, during, tmp_path))
    assert np.abs(sound[:4000]).max() < 0.01
    assert heard_s(sound, 8 - during["start_s"]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("name", ["hdr.mp4", "uneven.mp4"])
def test_a_clip_looks_like_its_keyframe_in_any_player(footage, name, tmp_path):
    (shot,) = shots_of(footage, name)
    ((jpeg,),) = footage.sql(f"SELECT jpeg FROM keyframes WHERE shot_id = '{shot['shot_id']}'").fetchall()
    with av.open(clip_of(footage, shot, tmp_path)) as file:
        frame = next(file.decode(video=0))
    assert frame.format.name == "yuv420p"
    assert frame.color_trc not in (16, 18)
    assert distance(pixels_of(jpeg), frame.to_ndarray(format="rgb24")) < 10


def test_odd_names_and_stills(footage, tmp_path):
    shots = footage.sql("SELECT shot_id FROM shots JOIN videos USING (video_id) WHERE duration_s IN (0, 0.2)")
    clips = [Path(clip) for clip in footage.export(shots, tmp_path / "-a:b")["clip"].to_pylist()]
    assert sorted(clip.suffix for clip in clips) == [".mp4"] * len(ODD_NAMES) + [".png"]
    assert sorted(clips) == sorted((tmp_path / "-a:b").iterdir()) == clips


def test_a_preview_of_avi_seeks_and_is_close(footage, tmp_path, monkeypatch):
    monkeypatch.delattr(cutting, "_by_count")
    shot = shots_of(footage, "packed.avi")[-1]
    footage.playback(shot["shot_id"]).write_preview(tmp_path / "preview.mp4")
    assert frame_numbers(tmp_path / "preview.mp4")[0] == pytest.approx(shot["start_frame"], abs=2)


def test_browsers_get_only_files_that_they_play_at_the_right_times(footage):
    types = {name: footage.playback(shots_of(footage, name)[0]["shot_id"]).media_type for name in VARIANTS}
    direct = {"plain.mp4": "video/mp4", "edit-list.mp4": "video/mp4", "vp8.webm": "video/webm"}
    assert {name: kind for name, kind in types.items() if kind} == direct


def test_a_missing_or_changed_source_costs_only_its_own_clip(tmp_path, cli, ffmpeg_program):
    paths = [write_video(tmp_path / f"{name}.mp4", [scene(seed)] * 5) for seed, name in enumerate("abc")]
    index = quick_index(tmp_path, *paths)
    paths[0].unlink()
    shutil.copyfile(paths[2], paths[1])
    command = ["export", "--sql", "FROM shots ORDER BY 1", "--to", "out", "--index", index.folder]
    output = cli(*command, status=1).output
    assert "a.mp4: is missing" in output
    assert "b.mp4: has changed" in output
    (clip,) = (tmp_path / "out").iterdir()
    clip.write_text("mine")
    assert "exists already" in cli(*command, status=1).output
    assert clip.read_text() == "mine"
    cli(*command, "--overwrite", status=1)
    assert lengths_s(str(clip)) == pytest.approx([0.2])


def test_without_ffmpeg_nothing_is_written(footage, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(VidxError, match="need the ffmpeg program"):
        footage.export(footage.sql("FROM shots"), tmp_path / "out")
    assert not list(tmp_path.iterdir())
