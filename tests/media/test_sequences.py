import struct
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from tests.media.clips import distance, edit, pan, pixels_of, see_through, starts, write_frames, write_picture
from vidx.ingest.grouping import numbered_runs
from vidx.media.analysis import analyse
from vidx.media.footage import MediaError
from vidx.media.hashing import identify
from vidx.media.names import has_still_name
from vidx.media.sequences import frame_rate, frame_time_s, frames_of, patterns_of
from vidx.media.shots import detect_shots
from vidx.media.stamps import exists, stamp
from vidx.media.stills import is_still

FRAMES = edit([15, 15])
CUT = [(0, 0.0, "start"), (15, 0.6, "cut")]


@pytest.mark.parametrize(
    ("name", "first"),
    [
        *((f"f_%04d.{extension}", 1) for extension in ("png", "JPG", "tif", "tga", "bmp", "webp", "dpx")),
        ("name.%04d.exr", 1001),
        ("%d.png", 0),
        ("100%% [a] {b} %%d*_%02d_left.png", 90),
    ],
)
def test_a_sequence_is_one_video(tmp_path, name, first):
    pattern = write_frames(tmp_path / "50%d" / name, FRAMES, first)
    footage = analyse(pattern, threads=2)
    assert (starts(footage.shots), footage.duration_s, footage.frame_rate, footage.problem) == (CUT, 1.2, 25, None)
    for shot in footage.shots:
        assert distance(pixels_of(shot.jpeg), FRAMES[round(shot.keyframe_s * 25)]) < 5
    assert starts(detect_shots(pattern)) == CUT
    assert set(numbered_runs(frames_of(pattern))) == {pattern}
    assert not is_still(pattern)
    assert not has_still_name(pattern)


def test_a_hundred_frames_with_a_cut_at_two_seconds(tmp_path):
    footage = analyse(write_frames(tmp_path / "f_%04d.png", edit([50, 50])))
    assert (starts(footage.shots), footage.duration_s) == ([(0, 0.0, "start"), (50, 2.0, "cut")], 4.0)


def test_the_frame_before_a_missing_one_is_held(tmp_path):
    pattern = write_frames(tmp_path / "f_%04d.png", FRAMES)
    for number in (4, 5):
        (tmp_path / f"f_{number:04}.png").unlink()
    footage = analyse(pattern)
    assert (starts(footage.shots)[1], footage.frame_rate, footage.problem) == ((13, 0.6, "cut"), 25, None)
    assert frame_time_s(pattern, tmp_path / "f_0016.png") == pytest.approx(0.62)
    assert frame_time_s(pattern, tmp_path / "f_0004.png") is None


@pytest.mark.parametrize(("content", "said"), [(b"", "f_0008.png is empty"), (b"junk", "damaged in 1 of its frames")])
def test_a_bad_frame_is_reported(tmp_path, content, said):
    pattern = write_frames(tmp_path / "f_%04d.png", FRAMES)
    (tmp_path / "f_0008.png").write_bytes(content)
    footage = analyse(pattern)
    assert said in footage.problem
    assert footage.duration_s == 1.2


@pytest.mark.parametrize("extension", ["png", "tga", "exr"])
def test_transparent_frames_lie_on_white(tmp_path, extension):
    frames, flat = see_through(pan(1, 30), hidden=FRAMES)
    (shot,) = analyse(write_frames(tmp_path / f"f_%d.{extension}", [each.to_ndarray() for each in frames])).shots
    assert distance(pixels_of(shot.jpeg), flat[round(shot.keyframe_s * 25)]) < 4


def test_the_rate_in_a_header_is_used(tmp_path):
    pattern = write_frames(tmp_path / "f_%04d.dpx", FRAMES)
    for frame in frames_of(pattern):
        short = frame.read_bytes()
        header = bytearray(short[:1664].ljust(2048, b"\xff"))
        header[4:8], header[1724:1728] = struct.pack(">I", 2048), struct.pack(">f", 23.976)
        frame.write_bytes(header + short[1664:])
    assert analyse(pattern).duration_s == pytest.approx(30 * 1001 / 24000)
    (tmp_path / "a.exr").write_bytes(b"v/1\x01framesPerSecond\0rational\0" + struct.pack("<iiI", 8, 48, 1))
    assert frame_rate(tmp_path / "a.exr") == Fraction(48)


def test_a_stamp_follows_every_frame(tmp_path):
    pattern = write_frames(tmp_path / "f_%04d.png", FRAMES[:5])
    seen, identity = {stamp(pattern)}, identify(pattern)
    assert stamp(pattern).size == sum(frame.stat().st_size for frame in tmp_path.iterdir())
    write_picture(tmp_path / "g_0001.png", FRAMES[0])
    assert stamp(pattern) in seen
    (tmp_path / "f_0005.png").rename(tmp_path / "f_0006.png")
    assert stamp(pattern) not in seen
    assert identify(pattern).fingerprint != identity.fingerprint
    assert exists(pattern)


def test_a_pattern_without_frames_is_missing(tmp_path):
    write_frames(tmp_path / "f_%04d.png", FRAMES[:2])
    assert not exists(tmp_path / "f_%03d.png")
    with pytest.raises(FileNotFoundError):
        stamp(tmp_path / "f_%03d.png")
    with pytest.raises(MediaError, match="matches no file"):
        detect_shots(tmp_path / "f_%03d.png")


def test_a_real_file_named_like_a_pattern_is_a_still(tmp_path):
    pattern = write_frames(tmp_path / "f_%04d.png", FRAMES[:3])
    write_picture(pattern, np.zeros((10, 20, 3), np.uint8))
    assert has_still_name(pattern)
    assert (analyse(pattern).width, stamp(pattern).others) == (20, 0)


def test_patterns_from_a_name_alone():
    assert list(numbered_runs([Path("/gone/f_0012.png")])) == [Path("/gone/f_%04d.png")]
    assert [each.name for each in patterns_of(Path("/gone/f_12.png"))] == ["f_%02d.png", "f_%d.png"]
    assert numbered_runs([Path("/gone/f.png"), Path("/gone/1.mp4")]) == {}
