import pickle
import tracemalloc
from itertools import cycle, islice

import av
import numpy as np
import pytest
from PIL import Image, ImageFilter

from tests.media.clips import distance, edit, pan, pixels_of, scene, starts, write_video
from vidx.media.analysis import analyse
from vidx.media.footage import MasterShot

BLACK = np.zeros((120, 160, 3), np.uint8)


def test_a_long_take_is_split_evenly(tmp_path):
    footage = analyse(write_video(tmp_path / "v.mp4", edit([90, 35])), max_shot_s=1.4)
    assert [(shot.start_frame, shot.end_frame, shot.take, shot.transition) for shot in footage.shots] == [
        (0, 30, 1, "start"),
        (30, 60, 1, "split"),
        (60, 90, 1, "split"),
        (90, 125, 2, "cut"),
    ]
    assert all(shot.start_s <= shot.keyframe_s < shot.end_s for shot in footage.shots)
    assert pickle.loads(pickle.dumps(footage)) == footage


def test_no_split_is_shorter_than_a_frame(tmp_path):
    shots = analyse(write_video(tmp_path / "v.mp4", edit([4])), max_shot_s=1e-9).shots
    assert [shot.keyframe_s for shot in shots] == [0, 0.04, 0.08, 0.12]


def test_master_shots_are_kept_as_given(two_shots):
    masters = [
        MasterShot("by frames", 0, 70),
        MasterShot("empty", 70, 70),
        MasterShot("by rounded seconds", 0, 0, 2.799, 3.601),
        MasterShot("overlapping", None, None, 1, 4),
    ]
    footage = analyse(two_shots, master_shots=masters, max_shot_s=1)
    assert [(shot.start_frame, shot.end_frame) for shot in footage.shots] == [(0, 70), (70, 70), (70, 90), (25, 100)]
    assert [(shot.take, shot.transition) for shot in footage.shots] == [(n, "master") for n in (1, 2, 3, 4)]
    assert (footage.shots[1].keyframe_s, footage.problem) == (2.8, None)
    assert analyse(two_shots, master_shots=[]).shots == []


def test_master_shots_past_the_end_are_kept_and_reported(two_shots):
    footage = analyse(two_shots, master_shots=[MasterShot("shot1_1", 0, 100), MasterShot("shot1_2", 100, 150)])
    assert [shot.keyframe_s for shot in footage.shots][1:] == [3.96]
    assert "1 of its 2 master shots (first shot1_2)" in footage.problem


def test_the_keyframe_is_the_sharp_part_of_a_shot(tmp_path):
    picture = Image.fromarray(scene(0))
    frames = [np.asarray(picture.filter(ImageFilter.GaussianBlur(min(abs(n - 12) / 10, 2)))) for n in range(60)]
    (shot,) = analyse(write_video(tmp_path / "v.mp4", frames)).shots
    assert 4 <= shot.keyframe_s * 25 <= 20


def test_only_a_shot_with_nothing_to_see_is_blank(tmp_path):
    titled = BLACK.copy()
    titled[58:62, 70:90] = 255
    path = write_video(tmp_path / "v.mp4", [BLACK] * 75 + pan(0, 20) + [titled] * 20)
    shots = analyse(path).shots
    assert starts(shots) == [(0, 0, "start"), (75, 3, "cut"), (95, 3.8, "cut")]
    assert [shot.blank for shot in shots] == [True, False, False]
    (mostly_black,) = analyse(path, master_shots=[MasterShot("1", 0, 77)]).shots
    assert not mostly_black.blank
    assert distance(pixels_of(mostly_black.jpeg), pan(0, 1)[0]) < 8


def test_a_single_frame_is_a_shot(tmp_path):
    (shot,) = analyse(write_video(tmp_path / "v.mp4", edit([1]))).shots
    assert (shot.end_frame, shot.end_s, shot.keyframe_s) == (1, 0.04, 0)


def test_progress_rises_to_one(two_shots):
    fractions = []
    analyse(two_shots, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[0] < 0.1 < fractions[-1] == 1


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_video_needs_hardly_more_memory_than_a_short_one(tmp_path, threads):
    loop = [
        av.VideoFrame.from_ndarray(frame, format="rgb24").reformat(format="yuv420p")
        for frame in edit([97] * 2, (64, 48))
    ]

    def peak_bytes(count):
        path = write_video(tmp_path / f"{count}.avi", islice(cycle(loop), count), codec="mpeg4")
        tracemalloc.start()
        try:
            shots = analyse(path, threads=threads).shots
            assert [shot.start_frame for shot in shots if shot.transition != "split"] == list(range(0, count, 97))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # Keeping the extra thumbnails would take 70 MB. With threads, the peak varies by up to a block of them.
    assert peak_bytes(10700) - peak_bytes(6600) < (3e6 if threads == 1 else 50e6)
