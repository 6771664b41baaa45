"""OpenTimelineIO's own readers and timecode arithmetic are the reference."""

import json
from fractions import Fraction
from urllib.parse import unquote

import opentimelineio as otio
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from tests.export.marked import named, quick_index
from tests.media.clips import edit, remux, scene, write_video
from vidx import VidxError
from vidx.media.timecode import Timebase

NTSC = Fraction(30000, 1001)
TIMEBASES = [Timebase(NTSC, True), Timebase(2 * NTSC, True), Timebase(NTSC), Timebase(Fraction(25))]


@pytest.mark.parametrize("timebase", [*TIMEBASES, Timebase(Fraction(24000, 1001))])
@given(frames=st.integers(0, 2_000_000))
@example(frames=1799)
@example(frames=1800)
@example(frames=17982)
def test_timecode_agrees_with_opentimelineio(timebase, frames):
    rate = float(timebase.rate)
    label = otio.opentime.to_timecode(otio.opentime.RationalTime(frames, rate), rate, timebase.drop_frame)
    assert timebase.label(frames) == label
    assert timebase.parse(label) == frames


@pytest.mark.parametrize(
    ("measured", "timecode", "expected"),
    [
        (29.9701, "00:00:00;00", Timebase(NTSC, True)),
        (30.0, "00:00:00;00", Timebase(NTSC, True)),
        (29.97, "00:00:00:00", Timebase(NTSC)),
        (25.0, "00:00:00;00", Timebase(Fraction(25))),
        (23.976, "nonsense", Timebase(Fraction(24000, 1001))),
        (14.9, None, Timebase(Fraction(15))),
    ],
)
def test_a_measured_rate_becomes_a_standard_one(measured, timecode, expected):
    assert Timebase.of(measured, timecode) == expected


def test_timecode_wraps_at_midnight():
    assert TIMEBASES[0].label(TIMEBASES[0].parse("23:59:59;29") + 1) == "00:00:00;00"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    work = tmp_path_factory.mktemp("timelines")
    silent = write_video(work / "silent.mp4", edit([40, 30]), NTSC)
    paths = [
        remux(silent, work / "a #1 drop.mov", tags={"timecode": "10:00:59;00"}, sound_s=2),
        write_video(work / "b\n002  AX.mov", edit([20, 25], seed=1), NTSC, tags={"timecode": "02:00:00:10"}),
        write_video(work / "c.mp4", edit([30, 20], seed=2), 25),
        work / "d.png",
    ]
    Image.fromarray(scene(9)).save(paths[-1])
    return quick_index(work, *paths)


def test_an_edl_is_in_each_sources_own_timecode(index, tmp_path):
    index.export(named("shot1_2", "shot2_2", "shot4_1"), tmp_path / "cut.edl")
    lines = (tmp_path / "cut.edl").read_text().splitlines()
    assert [" ".join(line.split()) for line in lines if line and not line.startswith("*")] == [
        "TITLE: cut",
        "FCM: DROP FRAME",
        "001 AX AA/V C 10:01:00;12 10:01:01;12 01:00:00;00 01:00:01;00",
        "FCM: NON-DROP FRAME",
        "002 AX V C 02:00:01:00 02:00:01:25 01:00:01;00 01:00:01;25",
        "FCM: DROP FRAME",
        "003 AX V C 00:00:00;00 00:00:03;00 01:00:01;25 01:00:04;25",
    ]
    clips = list(otio.adapters.read_from_file(str(tmp_path / "cut.edl"), rate=float(NTSC)).video_tracks()[0])
    assert [clip.duration().value for clip in clips] == [30, 25, 90]
    assert clips[0].name == "a #1 drop.mov"


def test_an_edl_refuses_mixed_rates_and_otio_keeps_them(index, tmp_path):
    shots = named("shot3_2", "shot1_2")
    with pytest.raises(VidxError, match=r"several \(25, 29.97\). Export them as .otio"):
        index.export(shots, tmp_path / "cut.edl")
    assert not list(tmp_path.iterdir())
    index.export(shots, tmp_path / "cut.otio")
    picture, sound = otio.adapters.read_from_file(str(tmp_path / "cut.otio")).tracks
    assert [clip.source_range.start_time.to_timecode() for clip in picture] == ["00:00:01:05", "10:01:00;12"]
    assert [clip.duration().value for clip in picture] == [20, 30]
    assert picture[1].available_range().start_time.to_timecode() == "10:00:59;00"
    assert unquote(picture[1].media_reference.target_url) == f"file://{index.folder.parent}/a #1 drop.mov"
    assert [type(item).__name__ for item in sound] == ["Gap", "Clip"]
    assert sound[1].range_in_parent() == picture[1].range_in_parent()


def test_an_otio_file_has_the_clips_that_older_editors_read(index, tmp_path):
    index.export(named("shot1_1"), tmp_path / "cut.otio")
    (clip,) = json.loads((tmp_path / "cut.otio").read_text())["tracks"]["children"][0]["children"]
    assert (clip["OTIO_SCHEMA"], clip["media_reference"]["name"]) == ("Clip.1", "a #1 drop.mov")
    assert clip["source_range"]["duration"] == {"OTIO_SCHEMA": "RationalTime.1", "rate": float(NTSC), "value": 40}
