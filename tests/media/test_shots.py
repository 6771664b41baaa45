import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.shots.accuracy import by_vidx, figures, match
from benchmarks.shots.real_clips import clip_truth, runs_between
from benchmarks.shots.splice import read_truth, write_set
from tests.media.clips import edit, pan, scene, starts, visit, write_video
from vidx.media.analysis import analyse
from vidx.media.shots import detect_shots

BLACK = np.zeros((120, 160, 3))


@pytest.fixture
def found(tmp_path):
    def detect(frames, **settings):
        path = write_video(tmp_path / "v.mp4", np.clip(frames, 0, 255), options={"sc_threshold": "0"}, **settings)
        return [(shot.start_frame, shot.transition) for shot in detect_shots(path, threads=1)[1:]]

    return detect


def cuts(lengths):
    return [(frame, "cut") for frame in np.cumsum(lengths)[:-1].tolist()]


def through(level):
    return lambda old, new, share: level + abs(2 * share - 1) * ((old if share < 0.5 else new) - level)


JOINS = {
    "dissolve": ("dissolve", lambda old, new, share: old + (new - old) * share),
    "black": ("fade", through(0)),
    "white": ("fade", through(255)),
    "wipe": ("wipe", lambda old, new, share: np.where(np.arange(160)[:, None] < 160 * share, new, old)),
    "push": ("wipe", lambda old, new, share: np.hstack([old, new])[:, int(160 * share) :][:, :160]),
}


@pytest.mark.parametrize("seed", range(4))
def test_cuts_are_exact_even_around_shots_of_a_few_frames(found, seed):
    lengths = np.random.default_rng(seed).permutation([2, 3, 3, 4, 5, 8, 12, 20, 30, 45])
    assert found(edit(lengths, seed=seed)) == cuts(lengths)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda frame: np.dstack([frame.mean(axis=2) * 0.25 + 100] * 3), id="faded grey"),
        pytest.param(lambda frame: frame * 0.15, id="dark"),
        pytest.param(lambda frame: np.pad(frame, ((100, 100), (0, 0), (0, 0))), id="letterbox"),
    ],
)
def test_cuts_are_found_in_poor_pictures(found, change):
    assert found([change(frame) for frame in edit([30, 30, 30])]) == cuts([30, 30, 30])


def test_repeated_frames_are_not_cuts(found):
    assert found(np.repeat(pan(1, 15, step=6) + pan(2, 15, step=6), 3, axis=0)) == cuts([45, 45])


def test_flat_colours_are_shots(found):
    assert found([BLACK + colour for colour in np.repeat(200 * np.eye(3), 25, axis=0)]) == cuts([25, 25, 25])


@pytest.mark.parametrize("length", [9, 25])
@pytest.mark.parametrize("name", JOINS)
def test_a_gradual_transition_is_named_and_holds_no_keyframe(tmp_path, name, length):
    kind, join = JOINS[name]
    old, new = np.array(pan(1, 20 + length), float), np.array(pan(2, 20 + length), float)
    between = [join(old[20 + n], new[n], (n + 1) / (length + 1)) for n in range(length)]
    first, second = analyse(write_video(tmp_path / "v.mp4", [*old[:20], *between, *new[length:]])).shots
    assert second.transition == kind
    assert first.keyframe_s * 25 < 20 <= second.start_frame < 20 + length <= second.keyframe_s * 25


def zoomed(frame, scale):
    x, y = 80 / scale, 60 / scale
    picture = Image.fromarray(frame.astype(np.uint8))
    return np.asarray(picture.resize((160, 120), box=(80 - x, 60 - y, 80 + x, 60 + y)), float)


DRESSES = {
    "plain": lambda frame, swell: frame,
    "blur": lambda frame, swell: Image.fromarray(frame.astype(np.uint8)).filter(ImageFilter.BoxBlur(int(9 * swell))),
    "flash": lambda frame, swell: frame * (1 + swell) + 40 * swell,
    "zoom": lambda frame, swell: zoomed(frame, 1 + swell),
}


@pytest.mark.parametrize(
    ("dress", "length"), [*((dress, 8) for dress in DRESSES), ("plain", 3), ("blur", 3), ("flash", 3)]
)
def test_quick_dissolves_between_short_moving_shots_are_each_found_under_a_ticker(found, dress, length):
    shots, frames = [np.array(pan(seed, 2 * length + 7, step=3), float) for seed in range(5)], pan(9, 20)
    tail, spans = np.array(pan(9, 20 + length)[20:], float), []
    for shot in shots:
        spans.append(range(len(frames), len(frames) + length + 1))
        for old, new, share in zip(tail, shot, np.arange(1, length + 1) / (length + 1), strict=False):
            frames.append(DRESSES[dress](old + (new - old) * share, 4 * share * (1 - share)))
        frames, tail = [*frames, *shot[length:-length]], shot[-length:]
    frames, words = np.array([*frames, *tail], float), scene(20, (640, 12))
    for number, frame in enumerate(frames):
        frame[-12:] = words[:, 2 * number :][:, :160]
    starts_found = [frame for frame, _ in found(frames)]
    assert len(starts_found) == len(spans)
    assert all(frame in span for frame, span in zip(starts_found, spans, strict=True))


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("share", [0.6, 0.8])
def test_a_thing_that_crosses_a_still_scene_is_not_a_wipe(found, share, seed):
    assert found([*[scene(0)] * 40, *visit(share, 15, 30, seed), *[scene(0)] * 40]) == []


def test_a_fade_with_a_pause_is_one_transition_and_opening_and_closing_fades_are_none(found):
    levels = np.minimum(np.minimum(np.arange(60), np.arange(60)[::-1]) / 12, 1)[:, None, None, None]
    pause = [BLACK] * 30
    ((frame, kind),) = found([*pause, *levels * pan(1, 60), *pause, *levels * pan(2, 60), *pause])
    assert kind == "fade"
    assert 90 <= frame <= 120


@pytest.mark.parametrize("lit", [[25], [25, 26], [20, 24, 31, 32]])
def test_flashes_are_not_cuts(found, lit):
    assert found([frame + 150.0 * (n in lit) for n, frame in enumerate(pan(1, 50))]) == []


@pytest.mark.parametrize("step", [0, 4, 10])
def test_pans_are_not_transitions(found, step):
    assert found([scene(1, (160, 120))] * 40 if not step else pan(1, 80, step=step)) == []


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_zoom_is_not_a_transition(found, seed):
    picture = Image.fromarray(scene(seed, (640, 480)))
    margins = np.clip(np.arange(70) - 20, 0, 30) * 6
    assert found([picture.resize((160, 120), box=(m, 0.75 * m, 640 - m, 480 - 0.75 * m)) for m in margins]) == []


def test_a_caption_is_not_a_cut(found):
    frames = [Image.fromarray(frame) for frame in pan(1, 60)]
    for frame in frames[20:40]:
        ImageDraw.Draw(frame).rectangle((0, 90, 160, 114), "navy")
        ImageDraw.Draw(frame).text((8, 94), "Breaking news today", font_size=14)
    assert found(frames) == []


def test_the_command_prints_the_boundaries_that_ingest_stores(cli, two_shots):
    assert cli("shots", two_shots, "--format", "csv").stdout.splitlines() == [
        "start_frame,end_frame,start_s,end_s,transition",
        "0,50,0.0,2.0,start",
        "50,100,2.0,4.0,cut",
    ]
    assert starts(detect_shots(two_shots)) == starts(analyse(two_shots).shots)
    assert "missing.mp4: cannot be read" in cli("shots", "missing.mp4", status=1).stderr


def test_the_command_says_when_it_read_only_a_part(cli, two_shots, tmp_path):
    (tmp_path / "short.mp4").write_bytes(two_shots.read_bytes()[: two_shots.stat().st_size * 3 // 4])
    result = cli("shots", "short.mp4")
    assert "short.mp4: is cut short" in result.stderr
    assert "cut" in result.stdout


def test_detection_loads_no_heavy_library(two_shots):
    code = (
        "import sys; from vidx.media.shots import detect_shots; detect_shots(sys.argv[1]);"
        "print({'cv2', 'duckdb', 'numba', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, two_shots], text=True) == "set()\n"


def test_the_scorer_matches_each_start_once():
    truth = [("dissolve", 10, 20), ("cut", 22, 22), ("cut", 50, 50), ("fade", 70, 80)]
    scores = figures(match(truth, [("cut", 22), ("cut", 52), ("wipe", 74), ("fade", 78), ("cut", 99)]))
    assert (scores["precision"], scores["recall"], scores["f1"]) == (0.6, 0.75, 0.667)
    assert (scores["cuts_exact"], scores["gradual_recall"], scores["named_right"]) == (0.5, 0.5, 0.667)


def test_the_scorer_passes_over_unclear_stretches():
    pairs = match([("unclear", 10, 40), ("cut", 42, 42), ("unclear", 60, 60)], [("cut", 12), ("cut", 30), ("cut", 42)])
    assert pairs == [(("cut", 42, 42), ("cut", 42))]


def test_real_takes_stop_short_of_transitions():
    assert runs_between([("cut", 30, 30), ("dissolve", 60, 70)]) == [(0, 30), (30, 54), (76, None)]


def test_no_real_clip_is_both_trained_and_tested_on(shared):
    train, test = (clip_truth(shared / "data", part) for part in ("train", "test"))
    assert len(train) > len(test) > 100
    assert not train.keys() & test.keys()


def test_accuracy_on_spliced_footage(shared, tmp_path):
    write_set(shared / "data", tmp_path, "test", 8)
    scores = figures([pair for path, truth in read_truth(tmp_path).items() for pair in match(truth, by_vidx(path))])
    assert scores["transitions"] > 50
    assert scores["f1"] > 0.9
    assert scores["cuts_exact"] > 0.95
