from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.media.clips import scene, write_video
from vidx.media import classifying
from vidx.media.analysis import analyse
from vidx.media.footage import MasterShot
from vidx.media.shots import detect_shots

SIZE = (640, 480)
LIGHT, DARK = ("white", "#222222"), ("#10182c", "#dddddd")


def words(random, count):
    return " ".join("".join(random.choice(list("aabdeeghiklmnoprstuw"), random.integers(4, 9))) for _ in range(count))


def slide(seed, size=SIZE, colours=LIGHT, lines=4, title=None, ground=None):
    """A title and some lines of thin text, on a template that every slide shares."""
    random, (width, height) = np.random.default_rng(seed), size
    picture = Image.new("RGB", size, colours[0]) if ground is None else Image.fromarray(ground)
    pen, heading = ImageDraw.Draw(picture), words(random, 2)
    pen.rectangle((0, 0, width, height / 20), "navy")
    pen.text((width / 18, height / 8), title or heading, colours[1], font_size=height / 16)
    for line in range(lines):
        text = words(random, random.integers(3, 6))
        pen.text((width / 13, height * (0.3 + line / 9)), text, colours[1], font_size=height / 27)
    return np.asarray(picture)


def talk(slides, lengths):
    return [picture for picture, length in zip(slides, lengths, strict=True) for _ in range(length)]


def drawn_on(frames, draw):
    for number, frame in enumerate(frames):
        picture = Image.fromarray(frame)
        draw(ImageDraw.Draw(picture), number)
        yield np.asarray(picture)


def presenter(pen, number):
    x = 560 + 12 * np.sin(number / 4)
    pen.rectangle((480, 40, 636, 160), "teal")
    pen.ellipse((x - 30, 60, x + 30, 140), "tan")


def subtitle(pen, number):
    text = "\n".join(words(np.random.default_rng([number // 30, line]), 6) for line in range(2))
    pen.text((60, 390), text, "black", font_size=26)


def ticker(pen, number):
    pen.text((640 - 5 * number, 30), words(np.random.default_rng(0), 30), "black", font_size=22)


def clock(pen, number):
    pen.text((500, 40), f"10:{59 + number // 25:02}:{(58 + 11 * (number // 25)) % 60:02}", "black", font_size=28)


def pointer(pen, number):
    x, y = np.random.default_rng(number // 30).uniform((50, 50), (600, 300))
    pen.polygon([(x, y), (x + 16, y + 16), (x, y + 24)], "black")


def flash(pen, number):
    if number in (40, 41):
        pen.rectangle((0, 0, *SIZE), "white")


@pytest.fixture
def found(tmp_path):
    def detect(frames, threads=1, **settings):
        path = write_video(tmp_path / "v.mp4", frames, **settings)
        return [(shot.start_frame, shot.transition) for shot in detect_shots(path, threads=threads)[1:]]

    return detect


@pytest.mark.parametrize(
    "style",
    [
        pytest.param({}, id="light"),
        pytest.param({"colours": DARK}, id="dark"),
        pytest.param({"title": "Results"}, id="one title"),
        pytest.param({"ground": scene(0, SIZE) // 2, "colours": DARK}, id="on a picture"),
    ],
)
def test_a_slide_change_is_a_cut(found, style):
    assert found(talk([slide(n, **style) for n in range(3)], [31, 38, 30])) == [(31, "cut"), (69, "cut")]


def test_a_master_shot_is_split_at_its_slides_but_not_beside_its_own_edges(tmp_path):
    path = write_video(tmp_path / "talk.mp4", talk([slide(n) for n in range(4)], [40] * 4))
    masters = [MasterShot("a", 0, 122), MasterShot("b", 122, 160)]
    shots = analyse(path, master_shots=masters, split_masters=True).shots
    assert [(shot.take, shot.start_frame) for shot in shots] == [(1, 0), (1, 40), (1, 80), (2, 122)]


def test_slide_changes_are_exact_in_skimmed_video(found):
    frames = talk([slide(n, (1280, 720)) for n in range(3)], [34, 29, 27])
    assert found(frames, threads=2) == [(34, "cut"), (63, "cut")]


@pytest.mark.parametrize("rate", [2, 60])
def test_slide_changes_are_found_at_any_frame_rate(found, rate):
    frames = talk([slide(n, (320, 240)) for n in range(3)], [2 * rate] * 3)
    assert found(frames, rate=rate) == [(2 * rate, "cut"), (4 * rate, "cut")]


def test_a_screen_recording_may_have_one_frame_for_each_slide(found):
    slides = [slide(n) for n in (0, 1, 2, 2)]
    assert found(slides, times=[0, 5, 12, 20]) == [(1, "cut"), (2, "cut")]


def test_a_slide_change_is_found_beside_a_presenter_and_in_noise(found):
    grain = np.random.default_rng(0).integers(0, 12, (5, 480, 640, 1), np.uint8)
    frames = drawn_on(talk([slide(n, colours=DARK) for n in range(3)], [30] * 3), presenter)
    noisy = (np.minimum(frame, 240) + grain[number % 5] for number, frame in enumerate(frames))
    assert found(noisy, options={"crf": "33"}) == [(30, "cut"), (60, "cut")]


def test_a_quick_dissolve_between_slides_is_one_boundary(found):
    old, new = slide(0), slide(1)
    ((frame, _),) = found([*[old] * 30, *(old + (new - 1.0 * old) * n / 8 for n in range(8)), *[new] * 30])
    assert 32 <= frame <= 36


@pytest.mark.parametrize("draw", [presenter, subtitle, ticker, clock, pointer, flash])
def test_what_changes_on_one_slide_is_no_boundary(found, draw):
    assert found(drawn_on([slide(0)] * 95, draw)) == []


def test_a_new_bullet_point_is_no_boundary(found):
    assert found(talk([slide(0, lines=lines) for lines in (1, 2, 4)], [30] * 3)) == []


def test_slide_changes_do_not_depend_on_blocks(found, monkeypatch):
    monkeypatch.setattr(classifying, "_BLOCK", 37)
    edges = [0, 40, 111, 150, 186, 224, 258, 300]
    frames = talk([slide(n, (320, 240)) for n in range(7)], [b - a for a, b in pairwise(edges)])
    assert found(frames) == [(edge, "cut") for edge in edges[1:-1]]
