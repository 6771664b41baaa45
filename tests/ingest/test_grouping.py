"""Frames become one video, and every other numbered picture stays a still."""

import logging

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont

from tests.media.clips import edit, pan, scene, split, write_frames, write_video
from tests.stills import draw_stills, write_profile
from vidx import open as open_index
from vidx.ingest.grouping import MIN_FRAMES, group_files
from vidx.ingest.passes import Request, ingest_files
from vidx.ingest.walk import list_files
from vidx.media.stamps import stamp
from vidx.store.writer import open_writer
from vidx.workers import Workers

NOISE = np.random.default_rng(0)
WORDS = "the quick brown fox jumps over a lazy dog while five boxing wizards vex them".split()  # noqa: SIM905


def slide(lines):
    picture = Image.fromarray(scene(1, (480, 270)) // 3 + 160)
    for number, line in enumerate(lines):
        ImageDraw.Draw(picture).text((30, 40 + 22 * number), line, "black", ImageFont.load_default(16))
    return np.asarray(picture)


def line(seed):
    return " ".join(np.random.default_rng(seed).choice(WORDS, 6))


def square(left):
    picture = np.zeros((120, 160, 3), np.uint8)
    picture[40:70, left : left + 30] = 255, 80, 0
    return picture


@pytest.fixture
def footage(tmp_path):
    (tmp_path / "footage").mkdir()
    return tmp_path / "footage"


@pytest.fixture
def writer(tmp_path, footage):
    open_index(tmp_path / "index").ingest(footage, profile=write_profile(tmp_path), jobs=1)
    with open_writer(tmp_path / "index") as writer:
        yield writer


def grouped(writer, *paths, excludes=()):
    listing = list_files(paths, excludes)
    group_files(listing, writer.read())
    assert listing.files == {path: stamp(path) for path in listing.files}
    return listing


def ingest(writer, listing):
    with Workers(1) as workers:
        return list(ingest_files(writer, workers, listing.files, listing, Request(None, None, retry=False)))


@pytest.mark.parametrize(
    ("name", "frames"),
    [
        ("f_%04d.png", pan(1, 100)),
        ("img_%05d.jpg", edit([7, 12, 9, 8])),
        ("%d.tga", [square(4 * number) for number in range(24)]),
        ("static.%04d.tif", [(scene(1) + NOISE.normal(0, 3, (120, 160, 3))).clip(0, 255).astype("u1") for _ in WORDS]),
        ("on twos 5%% [%03d].png", [frame for frame in pan(1, 12, step=3) for _ in range(2)]),
        ("f_%04d.dpx", pan(1, MIN_FRAMES)),
        ("f.%04d.exr", pan(1, MIN_FRAMES)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_frames_become_one_video(writer, footage, caplog, name, frames):
    pattern = write_frames(footage / name, frames)
    others = [write_video(footage / name, pan(1, 2)) for name in ("!.mp4", "z.mp4")]
    with caplog.at_level(logging.INFO, "vidx"):
        assert list(grouped(writer, footage).files) == [others[0], pattern, others[1]]
    assert f"Took {len(frames)} numbered pictures as the frames of 1 video" in caplog.text


@pytest.mark.parametrize(
    ("name", "pictures"),
    [
        *((name, pan(1, 20)) for name in ("IMG_%04d.JPG", "DSC_%04d.JPG", "P100%04d.JPG", "img_%04d.jpg")),
        ("few_%04d.png", pan(1, MIN_FRAMES - 1)),
        ("unrelated_%04d.png", [scene(seed) for seed in range(30)]),
        ("sizes_%04d.png", [frame[: 120 - number % 2] for number, frame in enumerate(pan(1, 20))]),
        ("talk-%02d.png", [slide(line(10 * number + n) for n in range(4)) for number in range(20)]),
        ("counted-%02d.png", [slide([f"Slide {number}"]) for number in range(20)]),
        ("builds-%02d.png", [slide(line(number // 7 * 7 + n) for n in range(number % 7 + 1)) for number in range(21)]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_numbered_pictures_stay_stills(writer, footage, name, pictures):
    write_frames(footage / name, pictures)
    assert len(grouped(writer, footage).files) == len(pictures)


def test_drawn_stills_and_a_renamed_time_lapse_stay_stills(writer, footage):
    draw_stills(footage, 24)
    exif = Image.Exif()
    exif[ExifTags.Base.Model] = "A camera"
    for number, frame in enumerate(pan(1, 12)):
        Image.fromarray(frame).save(footage / f"holiday-{number:02}.jpg", exif=exif)
    assert len(grouped(writer, footage).files) == 36


def test_a_few_frames_may_be_missing(writer, footage):
    pattern = write_frames(footage / "f_%04d.png", pan(1, 20))
    for number in (3, 17):
        (footage / f"f_{number:04}.png").unlink()
    assert list(grouped(writer, footage).files) == [pattern]


def test_pictures_that_are_named_or_excluded_are_not_grouped(writer, footage):
    write_frames(footage / "f_%04d.png", pan(1, 30))
    film = write_frames(footage / "film" / "f_%04d.dpx", pan(1, 12))
    assert len(grouped(writer, *footage.glob("*.png")).files) == 30
    assert list(grouped(writer, *film.parent.iterdir()).files) == [film]
    assert len(grouped(writer, footage, excludes=["f_00[12]?.png", "film"]).files) == 10


def test_what_the_index_has_settled_is_not_opened_again(writer, footage):
    stills = write_frames(footage / "a_%04d.png", pan(1, MIN_FRAMES))
    ingest(writer, list_files([footage]))
    pattern = write_frames(footage / "b_%04d.png", pan(2, 12))
    ingest(writer, grouped(writer, footage))
    write_frames(stills, pan(1, 15))
    write_frames(pattern, [scene(seed) for seed in range(12)])
    assert list(grouped(writer, footage).files) == [*sorted(footage.glob("a_*")), pattern]


def test_the_parts_of_a_recording_are_listed_with_their_stamps(writer, tmp_path, footage):
    whole = write_video(tmp_path / "whole.ts", pan(1, 50), options={"g": "10"})
    size = whole.stat().st_size
    split(whole, footage, [size // 2, size - 200])
    listing = grouped(writer, footage)
    assert [bool(each.others) for each in listing.files.values()] == [True, True, False]
    assert [outcome.result for outcome in ingest(writer, listing)] == ["added", "added", "skipped"]
    assert writer.read().rows("SELECT sum(duration_s) FROM videos") == [(pytest.approx(2.0),)]
    assert {outcome.result for outcome in ingest(writer, grouped(writer, footage))} == {"unchanged"}
