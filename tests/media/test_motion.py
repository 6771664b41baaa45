"""What ingest measures of a shot: its camera, its speeds, its signature of motion, and its keyframe's quality."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.motion.basis import mirrored
from tests.media.clips import scene, write_picture, write_video
from tests.media.filming import MOVES, action, film, simulated_move
from vidx.media.analysis import analyse
from vidx.media.footage import MasterShot
from vidx.media.motion import frames
from vidx.media.motion.blocks import moving_blocks
from vidx.media.motion.camera_moves import camera_move
from vidx.media.motion.flow import Flow
from vidx.media.videos import movements_in

NOTHING_MOVES = {255}


@pytest.fixture
def movement(tmp_path):
    def measure(pictures, rate=25, **options):
        [shot] = analyse(write_video(tmp_path / "clip.mp4", pictures, rate, **options)).shots
        return shot.measures.movement

    return measure


def likeness(one, other):
    bits = [np.unpackbits(np.frombuffer(each.signature, np.uint8)) for each in (one, other)]
    return 1 - 2 * np.mean(bits[0] != bits[1])


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("seed", range(3))
def test_the_cameras_move_is_named_despite_a_moving_subject(tmp_path, move, seed):
    pictures = simulated_move(move, [scene(seed, (400, 300)), scene(9)], np.random.default_rng(seed), (160, 120))
    shots = analyse(write_video(tmp_path / "clip.mp4", pictures)).shots
    assert {shot.measures.movement.camera for shot in shots} == {move}


@pytest.mark.parametrize(("size", "rate"), [((160, 120), 25), ((640, 360), 60), ((120, 214), 12)])
@pytest.mark.parametrize("camera", ["pan", "tilt"])
def test_speed_is_in_picture_widths_a_second(movement, size, rate, camera):
    path = np.outer(np.arange(2 * rate) / rate, [0.1, 0, 0] if camera == "pan" else [0, 0.1 * size[0] / size[1], 0])
    found = movement(film(scene(1, (640, 640)), path - path.mean(axis=0), size), rate)
    assert (found.camera, found.motion) == (camera, pytest.approx(0.1, rel=0.1))
    assert found.subject_motion < 0.2 * found.motion
    assert set(found.signature) == NOTHING_MOVES


@pytest.mark.parametrize(("size", "pixels", "camera"), [((320, 180), (30, 20), "pan"), ((180, 320), (20, 30), "tilt")])
def test_a_diagonal_move_is_named_by_its_true_angle(movement, size, pixels, camera):
    path = np.outer(np.arange(50) / 25 - 1, [*np.divide(pixels, size), 0])
    assert movement(film(scene(1, (640, 640)), path, size)).camera == camera


def test_a_roll_is_the_cameras_even_in_a_wide_frame(movement):
    turns = (cv2.getRotationMatrix2D((200, 200), 0.4 * number, 1) for number in range(50))
    found = movement(cv2.warpAffine(scene(1, (400, 400)), turn, (400, 400))[110:290, 40:360] for turn in turns)
    assert found.camera == "handheld"
    assert found.subject_motion < 0.25 * found.motion


def test_a_pan_that_turns_back_is_still_a_pan():
    assert camera_move(np.repeat([[0.01, 0, 0, 0], [-0.01, 0, 0, 0]], 30, axis=0)) == "pan"


def test_a_shot_in_which_nothing_moves_says_so(movement):
    found = movement(action("rest", 1))
    assert (found.camera, set(found.signature)) == ("still", NOTHING_MOVES)
    assert found.motion < 0.002


@pytest.mark.parametrize("change", ["size and rate", "pan", "mirror", "bars", "rotation", "uneven times"])
def test_a_signature_tells_actions_apart_however_they_were_recorded(movement, change):
    pictures, options = action("bounce", 1), {}
    if change == "size and rate":  # at which the decoder skips frames
        pictures, options = action("bounce", 1, size=(1280, 720), rate=60), {"rate": 60, "options": {"bf": "3"}}
    elif change == "pan":
        pictures = action("bounce", 1, pan=0.06)
    elif change == "mirror":
        pictures = [picture[:, ::-1] for picture in pictures]
    elif change == "bars":
        pictures = [np.pad(picture, ((0, 0), (28, 28), (0, 0))) for picture in pictures]
    elif change == "rotation":
        pictures = [np.rot90(picture, -1) for picture in pictures]
        options = {"prepare": lambda _, stream: stream.set_display_rotation(90)}
    else:
        kept = [number for number in range(len(pictures)) if number % 7 not in (2, 3)]
        pictures, options = [pictures[number] for number in kept], {"times": [number / 25 for number in kept]}
    changed = movement(pictures, **options)
    same, other = (likeness(changed, movement(action(kind, 1))) for kind in ("bounce", "sway"))
    assert same > max(0.4, other + 0.15)


@given(st.integers(0, 99), st.integers(1, 12))
def test_mirrored_flow_gives_the_mirrored_descriptors(seed, steps):
    random = np.random.default_rng(seed)
    pictures, flows = random.integers(0, 255, (steps, 12, 12), np.uint8), random.normal(size=(steps, 12, 12, 2))
    plain, flipped = (
        moving_blocks(Flow(p.copy(), np.zeros((steps, 4)), f.astype(np.float32), np.zeros((steps, 2))))
        for p, f in [(pictures, flows), (pictures[..., ::-1], flows[:, :, ::-1] * [-1, 1])]
    )
    assert mirrored(plain.descriptors) == pytest.approx(flipped.descriptors, abs=2e-3)
    assert (plain.descriptors[..., :3, :] ** 2).sum(axis=(1, 2, 3, 5)) == pytest.approx(1, abs=1e-4)


def test_measures_depend_on_neither_threads_nor_memory_nor_when_they_are_taken(tmp_path, monkeypatch):
    path = write_video(tmp_path / "clip.mp4", action("bounce", 1, seconds=14) + action("sway", 5, seconds=1))
    shots = analyse(path, max_shot_s=20).shots
    monkeypatch.setattr(frames, "_IN_MEMORY", 1000)
    assert analyse(path, max_shot_s=20, threads=3).shots == shots
    spans = [(shot.start_frame, shot.end_frame) for shot in shots]
    assert movements_in(path, spans[::-1], None) == [shot.measures.movement for shot in shots[::-1]]


def test_a_cut_inside_a_master_shot_is_no_movement(tmp_path):
    path = write_video(tmp_path / "clip.mp4", action("rest", 1) + action("rest", 5))
    masters = [MasterShot("a", 0, 100), MasterShot("empty", 100, 100)]
    whole, empty = (shot.measures.movement for shot in analyse(path, master_shots=masters).shots)
    assert (whole.camera, set(whole.signature), empty) == ("still", NOTHING_MOVES, None)


def test_a_short_shot_borrows_motion_only_where_the_picture_carries_on(tmp_path):
    own, spans = action("bounce", 1, seconds=3), [(0, 25), (25, 75)]
    alone = movements_in(write_video(tmp_path / "alone.mp4", own[:25]), spans[:1], None)[0]
    whole, _ = movements_in(write_video(tmp_path / "whole.mp4", own), [(0, 75), (75, 75)], None)
    piece, _ = movements_in(tmp_path / "whole.mp4", spans, None)
    cut, _ = movements_in(write_video(tmp_path / "cut.mp4", own[:25] + action("sway", 5)), spans, None)
    assert likeness(piece, whole) > likeness(alone, whole) + 0.1
    assert likeness(cut, alone) > likeness(piece, alone) + 0.1


def test_sharpness_and_brightness_compare_across_sizes_and_bars(tmp_path):
    def measured(pixels):
        return analyse(write_picture(tmp_path / "still.png", pixels)).shots[0].measures

    large = scene(1, (1600, 1200))
    plain = measured(large)
    assert (plain.movement, plain.brightness) == (
        None,
        pytest.approx((large @ [0.299, 0.587, 0.114]).mean() / 255, abs=0.01),
    )
    for same in (cv2.resize(large, (400, 300), interpolation=cv2.INTER_AREA), np.pad(large, ((200,), (0,), (0,)))):
        assert measured(same).sharpness == pytest.approx(plain.sharpness, abs=0.04)
        assert measured(same).brightness == pytest.approx(plain.brightness, abs=0.01)
    assert measured(large // 2).sharpness == pytest.approx(plain.sharpness, abs=0.06)
    assert measured(cv2.GaussianBlur(large, (0, 0), 8)).sharpness < plain.sharpness - 0.2
    assert measured(np.full((1, 1, 3), 51, np.uint8)).sharpness < 1e-6
