from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.media.clips import edit, pan, pixels_of, remux, starts, write_video
from vidx.media.analysis import analyse
from vidx.media.timeline import increasing

CUT_AT_TWO = [(0, 0, "start"), (50, 2, "cut")]


def test_a_variable_rate_is_timed_by_its_timestamps(tmp_path):
    times = [n / 5 for n in range(10)] + [2 + n / 25 for n in range(50)]
    footage = analyse(write_video(tmp_path / "v.mkv", edit([10, 50]), times=times))
    assert starts(footage.shots) == [(0, 0, "start"), (10, 2, "cut")]
    assert (footage.duration_s, footage.frame_rate) == pytest.approx((4, 15), abs=0.01)


def test_a_long_pause_in_a_screen_recording_is_kept(tmp_path):
    times = [n / 25 + 60 * (n >= 20) for n in range(40)]
    footage = analyse(write_video(tmp_path / "v.mp4", edit([20, 20]), times=times), max_shot_s=100)
    assert starts(footage.shots) == [(0, 0, "start"), (20, 60.8, "cut")]


@pytest.mark.parametrize("extension", ["ts", "mp4", "mkv", "flv"])
def test_time_counts_from_the_first_picture(two_shots, tmp_path, extension):
    footage = analyse(remux(two_shots, tmp_path / f"late.{extension}", shift_s=11.4))
    assert (starts(footage.shots), footage.duration_s, footage.problem) == (CUT_AT_TWO, 4, None)


def test_a_transport_stream_clock_may_wrap_round(two_shots, tmp_path):
    footage = analyse(remux(two_shots, tmp_path / "wrap.ts", shift_s=2**33 / 90_000 - 1))
    assert (starts(footage.shots), footage.duration_s) == (CUT_AT_TWO, 4)


def test_frames_hidden_by_an_edit_list_are_not_counted(two_shots, tmp_path):
    footage = analyse(remux(two_shots, tmp_path / "trimmed.mp4", shift_s=-0.52))
    assert starts(footage.shots) == [(0, 0, "start"), (37, 1.48, "cut")]
    assert (footage.duration_s, footage.problem) == (3.48, None)


def test_a_recording_that_starts_between_key_frames_is_whole(two_shots, tmp_path):
    whole = remux(two_shots, tmp_path / "whole.ts").read_bytes()
    (tmp_path / "joined-late.ts").write_bytes(whole[len(whole) // 188 // 7 * 188 :])
    footage = analyse(tmp_path / "joined-late.ts")
    assert [shot.end_frame - shot.start_frame for shot in footage.shots] in ([40, 50], [30, 50])
    assert footage.problem is None


@pytest.mark.parametrize(
    ("name", "codec", "container_options"),
    [("v.webm", "libvpx", {"live": "1"}), ("v.mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"})],
)
def test_the_duration_needs_no_header(tmp_path, name, codec, container_options):
    footage = analyse(write_video(tmp_path / name, edit([50, 50]), codec=codec, container_options=container_options))
    assert (starts(footage.shots), footage.duration_s, footage.problem) == (CUT_AT_TWO, 4, None)


@pytest.mark.parametrize("second_clock_s", [0, 1, 500])
def test_joined_recordings_follow_on_whatever_their_clocks_and_sizes(tmp_path, second_clock_s):
    first = remux(write_video(tmp_path / "a.mp4", pan(1, 50)), tmp_path / "a.ts")
    second = remux(write_video(tmp_path / "b.mp4", pan(2, 50, (96, 72))), tmp_path / "b.ts", shift_s=second_clock_s)
    (tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    footage = analyse(tmp_path / "joined.ts")
    assert (starts(footage.shots), footage.duration_s, footage.problem) == (CUT_AT_TWO, 4, None)
    assert [pixels_of(shot.jpeg).shape for shot in footage.shots] == [(120, 160, 3), (72, 96, 3)]


@pytest.mark.parametrize(
    ("rate", "extension"), [(Fraction(30000, 1001), "mp4"), (Fraction(30000, 1001), "mkv"), (60, "mov"), (30, "h264")]
)
def test_the_frame_rate_is_exact(tmp_path, rate, extension):
    footage = analyse(write_video(tmp_path / f"v.{extension}", edit([30, 30]), rate))
    assert footage.frame_rate == pytest.approx(float(rate))
    assert footage.shots[1].start_s == pytest.approx(30 / rate, abs=0.001)


@given(st.lists(st.none() | st.integers(-50, 50), min_size=1, max_size=30))
def test_times_start_at_zero_and_increase_whatever_the_timestamps(stamps):
    times = increasing(np.array(stamps, float) / 25, 0.04)
    assert (len(times), times[0]) == (len(stamps), 0)
    assert (np.diff(times) > 0).all()


@given(st.sets(st.integers(0, 1000), min_size=1), st.randoms())
def test_distinct_timestamps_are_kept_in_any_order(stamps, random):
    shuffled = random.sample(sorted(stamps), len(stamps))
    assert increasing(np.array(shuffled, float), 0.04).tolist() == [stamp - min(stamps) for stamp in sorted(stamps)]
