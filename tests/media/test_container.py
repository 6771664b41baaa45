import os
import shutil
import time
from pathlib import Path

import av
import numpy as np
import pytest

from tests.media.clips import distance, edit, pixels_of, read_video, remux, scene, starts, write_silence, write_video
from vidx.media.analysis import analyse
from vidx.media.footage import MediaError, NoVideo
from vidx.media.hashing import identify
from vidx.media.names import has_still_name, is_media_name
from vidx.media.shots import detect_shots

READERS = pytest.mark.parametrize("read", [analyse, identify, detect_shots])


@pytest.mark.parametrize(
    ("codec", "extension", "pix_fmt", "options"),
    [
        ("mpeg1video", "mpg", "yuv420p", {"bf": "2", "g": "9"}),
        ("mpeg2video", "vob", "yuv420p", {"bf": "2", "g": "9"}),
        ("mpeg2video", "ts", "yuv420p", {"bf": "2", "g": "9"}),
        ("mpeg2video", "mxf", "yuv422p", {}),
        ("mpeg4", "avi", "yuv420p", {"bf": "2", "g": "9"}),
        ("libx264", "avi", "yuv420p", {"g": "9"}),
        ("libx264", "h264", "yuv420p", {"g": "9"}),
        ("libx264", "mkv", "yuv444p10le", {"x264-params": "keyint=9:open-gop=1:scenecut=0"}),
        ("libx264", "mp4", "yuv420p", {"x264-params": "keyint=9:intra-refresh=1:scenecut=0"}),
        ("libx265", "mp4", "yuv420p10le", {"g": "9"}),
        ("libvpx", "webm", "yuv420p", {"g": "9"}),
        ("libvpx-vp9", "webm", "yuv420p", {"g": "9"}),
        ("libsvtav1", "mp4", "yuv420p", {"g": "9"}),
        ("prores", "mov", "yuv422p10le", {}),
        ("dvvideo", "dv", "yuv420p", {}),
        ("mjpeg", "avi", "yuvj422p", {}),
        ("wmv2", "wmv", "yuv420p", {}),
        ("ffv1", "mkv", "gray", {}),
        ("qtrle", "mov", "argb", {}),
        ("gif", "gif", "rgb8", {}),
    ],
)
def test_each_codec_gives_the_cut_and_the_true_picture_at_keyframe_s(tmp_path, codec, extension, pix_fmt, options):
    frames = edit([22, 18], (720, 576) if codec == "dvvideo" else (160, 120))
    path = write_video(tmp_path / f"v.{extension}", frames, codec=codec, pix_fmt=pix_fmt, options=options)
    footage = analyse(path)
    assert starts(footage.shots) == [(0, 0, "start"), (22, 0.88, "cut")]
    assert (footage.shots[-1].end_frame, footage.duration_s, footage.problem) == (40, 1.6, None)
    assert analyse(path, threads=2) == footage
    shown = read_video(path)
    for shot in footage.shots:
        distances = [distance(pixels_of(shot.jpeg), frame) for frame in shown]
        assert np.argmin(distances) == round(shot.keyframe_s * 25)


@pytest.mark.parametrize(
    "name",
    ["take:1.mp4", "pipe:0", "what? #1 100%d it's <b>.mp4", "-y.mp4", "影像 été.MP4", os.fsdecode(b"caf\xe9.mp4")],
)
def test_a_name_is_only_a_name(two_shots, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    shutil.copy(two_shots, name)
    assert analyse(Path(name)) == analyse(two_shots)
    assert identify(Path(name)) == identify(two_shots)


@READERS
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile other.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nother.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_does_not_open_the_files_it_names(two_shots, tmp_path, read, name, text):
    remux(two_shots, tmp_path / "other.ts")
    (tmp_path / name).write_text(text)
    with pytest.raises(MediaError, match="is not a video"):
        read(tmp_path / name)


def test_tags_that_are_not_utf8_do_no_harm(tmp_path):
    path = write_video(tmp_path / "v.avi", edit([20, 20]), codec="mpeg4", tags={"title": "cafe"})
    expected = analyse(path)
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert analyse(path) == expected


@pytest.mark.parametrize("extension", ["mp4", "mkv"])
def test_sound_may_come_first_and_last_longer(two_shots, tmp_path, extension):
    footage = analyse(remux(two_shots, tmp_path / f"v.{extension}", sound_s=7))
    assert (footage.shots, footage.problem) == (analyse(two_shots).shots, None)


@READERS
@pytest.mark.parametrize("cover", [False, True])
def test_sound_alone_is_not_a_video(tmp_path, read, cover):
    with av.open(tmp_path / "song.mp3", "w") as file:
        sound = file.add_stream("libmp3lame", rate=8000, layout="mono")
        if cover:
            art = file.add_stream("png", width=160, height=120, pix_fmt="rgb24")
            file.mux(art.encode(av.VideoFrame.from_ndarray(scene(0), format="rgb24")) + art.encode())
        write_silence(file, sound, 1)
    with pytest.raises(NoVideo, match=r"song\.mp3: holds only sound"):
        read(tmp_path / "song.mp3")


@READERS
@pytest.mark.parametrize("extension", ["mp4", "jpg"])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (Path.touch, "is empty"),
        (Path.mkdir, "not an ordinary file"),
        (os.mkfifo, "not an ordinary file"),
        (lambda path: path.symlink_to(path), "symbolic links"),
        (lambda path: path.write_text("<html>Not found</html>"), "is not a (video|picture)"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_cause(tmp_path, read, extension, make, cause):
    make(tmp_path / f"bad.{extension}")
    with pytest.raises(MediaError, match=rf"bad\.{extension}: .*{cause}"):
        read(tmp_path / f"bad.{extension}")


@READERS
def test_a_huge_frame_is_refused_quickly(tmp_path, read):
    path = write_video(tmp_path / "huge.avi", edit([3]), codec="mjpeg", pix_fmt="yuvj420p")
    content = path.read_bytes().replace(bytes([8, 0, 120, 0, 160]), bytes([8, 62, 128, 62, 128]))
    path.write_bytes(content)
    started = time.process_time()
    with pytest.raises(MediaError, match="limit of 140 megapixels"):
        read(path)
    assert time.process_time() - started < 1


def test_a_folder_walk_passes_over_hidden_files_and_sidecars(tmp_path):
    assert all(map(is_media_name, ["a.mp4", "B.MOV", "00001.MTS", "a.b.JPeG", "song.mp3"]))
    assert not any(map(is_media_name, [".a.mp4", "._a.mp4", "a.mp4.xmp", "a.srt", "a.THM", "a.mp4.part", "mp4"]))
    assert [has_still_name(tmp_path / name) for name in ("a.PNG", "a.mp4", "a.mp3")] == [True, False, False]


@pytest.mark.parametrize(
    ("name", "size", "duration_s"),
    [
        ("exo_bbb_2500ms.ts", (1920, 1080), 2.5),
        ("exo_bear-vp9-odd-dimensions.webm", (161, 121), 1.0),
        ("exo_dolbyVision-hdr.MOV", (720, 1280), 0.13),
        ("exo_portrait_4k60.mp4", (2160, 3840), 0.3),
        ("exo_sample.flv", (1080, 720), 1.0),
        ("exo_sample_av1.mp4", (1080, 720), 1.0),
        ("exo_sample_fragmented.mp4", (1080, 720), 1.0),
        ("exo_sample_h262_mpeg_audio.ps", (640, 426), 0.12),
        ("tc_h265_10bits.mp4", (200, 200), 1.0),
        ("tc_nasa_13013_rotated.mp4", (270, 480), 0.57),
        ("tc_test_non_zero_start.mp4", (199, 112), 0.4),
    ],
)
def test_files_from_real_devices(shared, name, size, duration_s):
    path = shared / "data/containers" / name
    footage = analyse(path)
    assert ((footage.width, footage.height), footage.problem) == (size, None)
    assert footage.duration_s == pytest.approx(duration_s, abs=0.01)
    with av.open(path) as file:
        assert [shot.end_frame for shot in footage.shots] == [sum(1 for _ in file.decode(video=0))]
    height, width, _ = pixels_of(footage.shots[0].jpeg).shape
    assert width / height == pytest.approx(size[0] / size[1], rel=0.01)
