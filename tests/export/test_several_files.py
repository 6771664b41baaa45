"""Clips and timelines of image sequences, of split recordings and of video with transparency."""

from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import opentimelineio as otio
import pytest

from tests.export.marked import ffmpeg, frame_numbers, heard_s, numbered, sound_of, sweep
from tests.media.clips import distance, edit, pan, read_video, see_through, split, write_frames, write_video
from vidx.export.cutting import cut
from vidx.export.frames import on_frames, read_frame_times
from vidx.export.sources import Hit
from vidx.export.timelines import write_edl, write_otio
from vidx.media.analysis import analyse
from vidx.store.readers import SourceFile

pytestmark = pytest.mark.usefixtures("ffmpeg_program")

RECORDINGS = {
    "v.MTS": ["-preset", "veryfast", "-x264-params", "keyint=40:scenecut=0:b-adapt=0:open-gop=1", "-c:a", "ac3"],
    "v.VOB": ["-c:v", "mpeg2video", "-q:v", 2, "-bf", 2, "-g", 18, "-c:a", "ac3", "-ar", 48000, "-f", "dvd"],
}


def shots_of(path, max_shot_s=10, video_id=1):
    footage = analyse(path, max_shot_s=max_shot_s)
    video = (footage.duration_s, footage.frame_rate, SourceFile(path, None, None))
    return [
        Hit(f"shot{video_id}_{number}", video_id, shot.start_s, shot.end_s, shot.start_frame, shot.end_frame, *video)
        for number, shot in enumerate(footage.shots, 1)
    ]


def recording(folder, name):
    silent = write_video(folder / "silent.mp4", map(numbered, range(200)))
    ffmpeg("-i", silent, *sweep(8), *RECORDINGS[name], folder / name)
    (inside := folder / "it's a|b").mkdir()
    return split(folder / name, inside, [(folder / name).stat().st_size * 9 // 20])


@pytest.mark.parametrize("name", RECORDINGS)
def test_clips_have_every_frame_and_the_sound_across_a_join(tmp_path, name):
    shown = []
    for part in recording(tmp_path, name):
        for shot in shots_of(part, max_shot_s=3):
            cut(shot, tmp_path / "clip.mp4")
            numbers, sound = frame_numbers(tmp_path / "clip.mp4"), sound_of(tmp_path / "clip.mp4")
            for at_s in (0.15, shot.end_s - shot.start_s - 0.15):
                assert heard_s(sound, at_s) == pytest.approx(numbers[0] / 25 + at_s, abs=0.04)
            shown += numbers
    assert shown == list(range(200))


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_timeline_says_which_shot_runs_into_the_next_part(tmp_path, caplog, name):
    first, second = recording(tmp_path, name)
    shots = shots_of(first, max_shot_s=2) + shots_of(second, video_id=2)
    write_otio(shots, tmp_path / "t.otio", "t")
    *before, last, after = otio.adapters.read_from_file(str(tmp_path / "t.otio")).video_tracks()[0]
    beyond = last.source_range.end_time_exclusive() - last.available_range().end_time_exclusive()
    assert f"Its last {beyond.to_frames()} frames are in {second.name}" in last.metadata["vidx"]["note"]
    assert not any("note" in clip.metadata["vidx"] for clip in [*before, after])
    assert f"runs past the end of {first.name}" in caplog.text
    write_edl(shots, tmp_path / "t.edl", "t")
    assert (tmp_path / "t.edl").read_text().count("* COMMENT: Its last") == 1


@pytest.mark.parametrize("name", ["50%% [a]_%04d.png", "f.%04d.exr", "%d.dpx"])
def test_clips_of_a_sequence_hold_the_frame_before_a_missing_one(tmp_path, name):
    pattern = write_frames(tmp_path / name, map(numbered, range(40)), first=1001)
    pattern.with_name(name % 1031).unlink()
    shown = []
    for shot in shots_of(pattern, max_shot_s=0.8):
        cut(shot, tmp_path / "clip.mp4", preview=bool(shown))
        assert distance(read_video(tmp_path / "clip.mp4")[0], numbered(len(shown))) < 4
        shown += frame_numbers(tmp_path / "clip.mp4")
    assert shown == [*range(30), 29, *range(31, 40)]


def part_of(path, start_s, end_s):
    (shot,) = shots_of(path)
    boundaries = ((0, 0.0), (shot.end_frame, shot.end_s))
    times = read_frame_times(path, boundaries, shot.duration_s, end_s)
    return on_frames(replace(shot, start_s=start_s, end_s=end_s, boundaries=boundaries), times)


@pytest.mark.parametrize(("frames", "shown"), [((30, 33), [29, 31, 32]), ((12.5, 12.5), [12])])
def test_a_clip_of_a_sequence_has_a_hits_own_frames(tmp_path, frames, shown):
    pattern = write_frames(tmp_path / "f.%04d.png", map(numbered, range(40)), first=1001)
    (tmp_path / "f.1031.png").unlink()
    cut(part_of(pattern, frames[0] / 25, frames[1] / 25), tmp_path / "clip.mp4")
    assert frame_numbers(tmp_path / "clip.mp4") == shown


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_hits_own_times_count_from_the_first_picture_of_each_part(tmp_path, name):
    before = 0
    for part in recording(tmp_path, name):
        count = shots_of(part)[-1].end_frame
        cut(part_of(part, 1.0, (count - 1) / 25), tmp_path / "clip.mp4")
        assert frame_numbers(tmp_path / "clip.mp4") == list(range(before + 25, before + count - 1))
        before += count


def test_a_timeline_refers_to_the_frames_of_a_sequence(tmp_path):
    pattern = write_frames(tmp_path / "a 5%%.%04d.png", edit([15, 15]), first=999)
    write_otio(shots_of(pattern), tmp_path / "t.otio", "t")
    (track,) = otio.adapters.read_from_file(str(tmp_path / "t.otio")).tracks
    frames, start = track[1].media_reference, track[1].source_range.start_time
    assert (frames.frame_for_time(start), frames.end_frame()) == (1014, 1028)
    assert unquote(frames.target_url_for_image_number(0)) == f"file://{tmp_path}/a 5%.0999.png"


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [("v.mov", "prores_ks", "yuva444p10le"), ("v.mov", "qtrle", "argb"), ("v.webm", "libvpx-vp9", "yuva420p")],
)
def test_a_clip_of_transparent_video_lies_on_white(tmp_path, name, codec, pix_fmt):
    frames, flat = see_through(pan(1, 10), hidden=pan(2, 10))
    (shot,) = shots_of(write_video(tmp_path / name, frames, codec=codec, pix_fmt=pix_fmt))
    cut(shot, tmp_path / "clip.mp4")
    assert max(map(distance, read_video(tmp_path / "clip.mp4"), flat)) < 4
    assert distance(read_video(tmp_path / "clip.mp4")[0][:, 124:], np.asarray(flat[0])[:, 124:]) < 6
