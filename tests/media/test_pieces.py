from itertools import groupby, pairwise

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.media.clips import SIZE, edit, scene, visit, write_video
from vidx.media import classifying
from vidx.media.analysis import analyse, keyframes_at
from vidx.media.footage import MasterShot, MediaError
from vidx.media.shots import detect_shots

WIDTH, HEIGHT = SIZE
LOOKS = {
    "plain": lambda frame: frame,
    "dark": lambda frame: frame * 0.15,
    "faded": lambda frame: frame * 0.2 + 100,
    "letterbox": lambda frame: np.pad(frame, ((50, 50), (0, 0), (0, 0))),
}


def travel(count, frames_each, axis=1, size=SIZE):
    """A camera passes along `count` pictures, and has picture n centred at frame `n * frames_each`."""
    wall, side = np.concatenate([scene(n, size) for n in range(count)], axis), size[1 - axis]
    offsets = (round(n * side / frames_each) for n in range((count - 1) * frames_each + 1))
    return [wall.take(range(offset, offset + side), axis) for offset in offsets]


def wait(count):
    return [scene(0)] * count


def noise(random, count):
    return [scene(0) + random.normal(0, 25, (HEIGHT, WIDTH, 1)) for _ in range(count)]


def static(random, count):
    return [random.uniform(0, 255, (HEIGHT, WIDTH, 1)).repeat(3, axis=2) for _ in range(count)]


def rain(random, count):
    for number in range(count):
        picture = Image.fromarray(scene(0) // 2)
        for x, y in random.uniform(0, WIDTH, (int(60 + 50 * np.sin(number / 30)), 2)):
            ImageDraw.Draw(picture).line((x, y - 14, x + 3, y), "white")
        yield np.asarray(picture)


def talking_head(random, count):
    """A speaker who sways for a while and then keeps still, with a caption now and then."""
    phases = np.cumsum(np.arange(count) % 80 > 45) / 9
    for number, x in enumerate(80 + 7 * np.sin(phases) + 3 * np.sin(2.7 * phases + random.uniform(0, 6))):
        picture = Image.fromarray(scene(0))
        pen = ImageDraw.Draw(picture)
        pen.ellipse((x - 45, 75, x + 45, 170), "navy")
        pen.ellipse((x - 20, 20, x + 20, 76), "tan")
        pen.ellipse((x - 7, 58, x + 7, 60 + number % 5), "maroon")
        if 100 < number < 170:
            pen.rectangle((8, 96, 150, 114), "yellow")
        yield np.asarray(picture)


@pytest.fixture
def clip(tmp_path):
    return lambda frames, **settings: write_video(tmp_path / "v.mp4", (np.clip(f, 0, 255) for f in frames), **settings)


def keyframe_times(path, **settings):
    return np.array([shot.keyframe_s for shot in analyse(path, **settings).shots])


@pytest.mark.parametrize(
    ("look", "axis", "rate", "seconds"),
    [*((look, 1, 25, 2) for look in LOOKS), ("plain", 0, 25, 2), ("plain", 1, 60, 2), ("plain", 1, 10, 5)],
)
def test_each_picture_that_a_camera_passes_has_a_keyframe(clip, look, axis, rate, seconds):
    shots = analyse(clip(map(LOOKS[look], travel(5, rate * seconds, axis)), rate=rate)).shots
    places = np.array([shot.keyframe_s for shot in shots]) / seconds
    assert all(np.abs(places - picture).min() < 0.4 for picture in (1, 2, 3))
    assert len(shots) <= 9
    assert [(shot.take, shot.transition) for shot in shots[1:]] == [(1, "split")] * (len(shots) - 1)


def test_a_keyframe_is_where_the_camera_rests(clip):
    frames = travel(3, 40)
    times = keyframe_times(clip([*frames[:40], *[frames[40]] * 30, *frames[40:]]))
    assert ((times >= 1.6) & (times <= 2.8)).any()


def test_a_zoom_has_a_keyframe_near_each_end(clip):
    picture = Image.fromarray(scene(1, (640, 480)))
    halves = 320 / 4 ** np.clip(np.arange(-25, 100) / 75, 0, 1)
    frames = [picture.resize(SIZE, box=(320 - h, 240 - 0.75 * h, 320 + h, 240 + 0.75 * h)) for h in halves]
    times = keyframe_times(clip(frames))
    assert times[0] < 2 < 3.5 < times[-1]


@pytest.mark.parametrize(
    ("look", "share", "moving", "resting"),
    [*((look, 0.5, 10, 25) for look in LOOKS), ("plain", 0.35, 10, 25), ("plain", 0.8, 15, 30), ("plain", 0.6, 4, 17)],
)
def test_a_passing_thing_has_a_keyframe_where_it_rests(clip, look, share, moving, resting):
    times = keyframe_times(clip(map(LOOKS[look], wait(60) + visit(share, moving, resting) + wait(110))))
    assert len(times) == 3
    assert 60 + moving - 1 <= times[1] * 25 <= 60 + moving + resting


def test_a_thing_that_never_rests_has_a_keyframe_in_full_view(clip):
    times = keyframe_times(clip(wait(60) + visit(0.5, 15, 0) + wait(110)))
    assert (np.abs(times * 25 - 75) <= 6).any()


def test_a_thing_that_comes_and_stays_has_a_keyframe(clip):
    times = keyframe_times(clip(wait(150) + visit(0.6, 15, 40)[:55]))
    assert len(times) == 2
    assert times[1] * 25 >= 164


@pytest.mark.parametrize("make", [noise, static, rain, talking_head])
def test_a_locked_off_take_is_split_only_evenly(clip, make):
    shots = analyse(clip(make(np.random.default_rng(0), 300))).shots
    assert [shot.start_frame for shot in shots] == [0, 150]


def test_a_change_of_exposure_starts_no_piece(clip):
    path = clip(scene(0) * (0.8 + 0.2 * np.sin(number / 15)) for number in range(200))
    assert len(analyse(path, master_shots=[MasterShot("all", 0, 200)], split_masters=True).shots) == 1


@pytest.mark.parametrize("size", [SIZE, (1088, 576)], ids=["small", "skimmed"])
def test_pieces_do_not_depend_on_threads_or_blocks(clip, monkeypatch, size):
    path = clip(travel(5, 45, size=size), options={"g": "25"})
    footage = analyse(path)
    assert len(footage.shots) > 3
    assert analyse(path, threads=3) == footage
    monkeypatch.setattr(classifying, "_BLOCK", 7)
    assert [shot.start_frame for shot in analyse(path).shots] == [shot.start_frame for shot in footage.shots]


@pytest.mark.parametrize("seed", range(6))
def test_pieces_tile_their_takes_and_are_never_too_long(clip, seed):
    random = np.random.default_rng(seed)
    scenes = [travel(3, random.integers(15, 50)), wait(40) + visit(0.5, 6, 20) + wait(30), edit([3, 25]), wait(9)]
    frames = [frame for number in random.permutation(len(scenes)) for frame in scenes[number]]
    times = np.cumsum(random.choice([0.02, 0.04, 0.2], len(frames), p=[0.3, 0.65, 0.05])) if seed % 2 else None
    path, max_shot_s = clip(frames, times=times), random.uniform(0.15, 3)
    shots = analyse(path, max_shot_s=max_shot_s).shots
    assert all((a.end_frame, a.end_s) == (b.start_frame, b.start_s) for a, b in pairwise(shots))
    for shot in shots:
        assert shot.start_s <= shot.keyframe_s < shot.end_s
        assert shot.end_s - shot.start_s <= max_shot_s + (0.2 if seed % 2 else 0.04) + 1e-6
    for take, (_, (*pieces,)) in zip(detect_shots(path), groupby(shots, lambda shot: shot.take), strict=True):
        assert (pieces[0].start_frame, pieces[-1].end_frame) == (take.start_frame, take.end_frame)
        assert [piece.transition for piece in pieces] == [take.transition] + ["split"] * (len(pieces) - 1)


def test_master_shots_are_split_only_when_asked(clip):
    path = clip(wait(60) + visit(0.5, 10, 25) + wait(95))
    masters = [MasterShot("a", 0, 150), MasterShot("empty", 150, 150), MasterShot("b", 150, 200)]
    assert len(analyse(path, master_shots=masters).shots) == 3
    shots = analyse(path, master_shots=masters, split_masters=True).shots
    kinds = [(1, "master"), (1, "split"), (1, "split"), (2, "master"), (3, "master")]
    assert [(shot.take, shot.transition) for shot in shots] == kinds
    assert [shot.end_frame for shot in shots[2:]] == [150, 150, 200]


def test_keyframes_can_be_read_again_by_their_times(clip, tmp_path):
    Image.fromarray(scene(0)).save(still := tmp_path / "still.png")
    for path in (still, clip(travel(3, 30) + edit([20]), rate=30)):
        stored = {shot.keyframe_s: shot.jpeg for shot in analyse(path, max_shot_s=0.5).shots}
        assert keyframes_at(path, stored) == stored
    assert keyframes_at(path, []) == {}
    with pytest.raises(MediaError, match=r"has no frame at 9\.00 s"):
        keyframes_at(path, [9.0])
