import contextlib
from itertools import pairwise

import numpy as np
import pytest

from tests.media.clips import edit, remux, write_video
from vidx.media.analysis import analyse
from vidx.media.footage import MediaError
from vidx.media.hashing import identify


def shorten(path, share):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])
    return path


@pytest.mark.parametrize(("keep", "first"), [(0, 20), (0, 21), (0.5, 20)])
def test_reading_goes_on_past_damaged_frames(two_shots, tmp_path, keep, first):
    def spoil(number, data):
        kept = int(len(data) * keep)
        return data[:kept] + np.random.default_rng(number).bytes(len(data) - kept) if first <= number <= 23 else data

    path = remux(two_shots, tmp_path / "damaged.mp4", alter=spoil)
    footage = analyse(path)
    assert (footage.shots[-1].start_s, footage.duration_s) == (2, 4)
    assert not any(0.8 < shot.keyframe_s < 1.2 for shot in footage.shots)
    assert "is damaged in" in footage.problem
    assert "read 4.00 s" in footage.problem
    assert analyse(path, threads=2) == footage


@pytest.mark.parametrize(
    ("extension", "codec", "options"),
    [("mp4", "libx264", {"movflags": "faststart"}), ("mkv", "libx264", {}), ("avi", "mpeg4", {}), ("flv", "flv", {})],
)
def test_a_truncated_file_is_read_as_far_as_it_goes(tmp_path, extension, codec, options):
    path = tmp_path / f"v.{extension}"
    write_video(path, edit([25, 75]), codec=codec, options={"g": "10"}, container_options=options)
    footage = analyse(shorten(path, 0.6))
    assert footage.shots[1].start_s == 1
    assert 1.5 < footage.duration_s < 3.2
    assert f"is cut short: read {footage.duration_s:.2f} s" in footage.problem
    assert "of 4.00 s" in footage.problem
    assert analyse(path, threads=2) == footage


def test_a_recording_that_was_never_closed_fails_with_the_cause(tmp_path):
    with pytest.raises(MediaError, match="header is missing"):
        analyse(shorten(write_video(tmp_path / "v.mp4", edit([50])), 0.5))


@pytest.mark.parametrize("read", [analyse, identify])
def test_a_sound_header_over_noise_fails_with_the_cause(two_shots, tmp_path, read):
    with pytest.raises(MediaError, match="no picture that can be decoded"):
        read(remux(two_shots, tmp_path / "v.mp4", alter=lambda _, data: b"\xff" * len(data)))


@pytest.mark.parametrize(
    ("extension", "codec"),
    [("mp4", "libx264"), ("ts", "libx264"), ("webm", "libvpx-vp9"), ("avi", "mpeg4"), ("mpg", "mpeg2video")],
)
def test_any_damage_gives_sound_shots_or_a_clear_error(tmp_path, extension, codec):
    path = write_video(tmp_path / f"v.{extension}", edit([15, 15], (64, 48)), codec=codec, options={"g": "8"})
    whole, random, read = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0), 0
    for _ in range(20):
        content = whole.copy()
        for at in random.integers(len(content), size=random.integers(1, 12)):
            content[at : at + random.choice([1, 4, 200])] = random.integers(256)
        path.write_bytes(content.tobytes())
        with contextlib.suppress(MediaError):
            identify(path)
            shots = analyse(path, max_shot_s=1e9).shots
            read += 1
            assert shots[0].start_s == shots[0].start_frame == 0
            assert all(shot.start_s <= shot.keyframe_s < shot.end_s for shot in shots)
            assert all((a.end_frame, a.end_s) == (b.start_frame, b.start_s) for a, b in pairwise(shots))
    assert read >= 5
