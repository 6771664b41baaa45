"""Keyframes that come from the first pass are the very pictures that a second pass gives."""

from itertools import cycle, islice

import av
import pytest

from tests.media.clips import edit, write_video
from vidx.media.analysis import analyse, keyframes_at
from vidx.media.scan import scan


def held(scanned):
    return [scanned.held.keyframe(packet) is not None for packet in scanned.frames["packet"][::50].tolist()]


@pytest.mark.parametrize("name", ["shots/bikes.mp4", "footage/cityCC0.mpg", "footage/cockatoo.mp4"])
def test_repair_gives_the_same_keyframes_of_real_footage(shared, name):
    path = shared / "data" / name
    footage = analyse(path, max_shot_s=2)
    assert analyse(path, max_shot_s=2, threads=2) == footage
    stored = {shot.keyframe_s: shot.jpeg for shot in footage.shots}
    assert keyframes_at(path, stored) == stored


def test_a_short_clip_is_held_whole_but_only_for_ingest(two_shots):
    assert all(held(scan(two_shots, sample=True)))
    assert not any(held(scan(two_shots)))


def test_only_the_start_of_a_long_video_is_held(tmp_path):
    loop = [av.VideoFrame.from_ndarray(each, format="rgb24").reformat(720, 576, "yuv420p") for each in edit([20] * 2)]
    path = write_video(tmp_path / "v.avi", islice(cycle(loop), 280), codec="mpeg4")
    # A frame takes 0.6 MB, so about 150 fit.
    flags = held(scan(path, sample=True))
    assert (flags[:3], flags[4:]) == ([True] * 3, [False] * 2)
    stored = {shot.keyframe_s: shot.jpeg for shot in analyse(path).shots}
    assert keyframes_at(path, stored) == stored
