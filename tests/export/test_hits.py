"""A result's own times, as clips and timelines, checked by the numbers that the frames show."""

from decimal import Decimal
from fractions import Fraction

import opentimelineio as otio
import pyarrow as pa
import pytest
from PIL import Image

from tests.export.marked import frame_numbers, numbered, quick_index
from tests.media.clips import scene, write_video
from vidx import VidxError, bundled

NTSC = Fraction(30000, 1001)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """Video 1 has two shots of 6 s at 25 fps, video 2 is NTSC, and video 3 is a still."""
    work = tmp_path_factory.mktemp("hits")
    paths = [
        write_video(work / "a.mp4", map(numbered, range(300))),
        write_video(work / "b.mkv", map(numbered, range(90)), NTSC),
        work / "c.png",
    ]
    Image.fromarray(scene(9)).save(paths[-1])
    return quick_index(work, *paths)


def result(*rows, columns=("shot_id", "start_s", "end_s")):
    return pa.table(dict(zip(columns, zip(*rows, strict=True), strict=True)))


def timeline(index, rows, folder):
    index.export(rows, folder / "t.otio", overwrite=True)
    clips = otio.adapters.read_from_file(str(folder / "t.otio")).video_tracks()[0]
    return [
        (clip.metadata["vidx"]["shot_id"], clip.source_range.start_time.value, clip.duration().value) for clip in clips
    ]


@pytest.mark.parametrize(
    ("row", "first", "count"),
    [
        (("shot1_1", 1, 2), 25, 25),
        (("shot1_1", Decimal("1.2"), Decimal("1.6")), 30, 10),
        (("shot1_1", "1.2", "1.6"), 30, 10),
        (("shot1_1", 0.5, 1.5), 12, 25),
        (("shot1_1", 1.03, 1.09), 26, 1),
        (("shot1_1", 5.0, 7.0), 125, 50),
        (("shot1_2", None, 7.0), 150, 25),
        (("shot1_2", 11.0, None), 275, 25),
        (("shot1_1", 1.03, 1.03), 25, 1),
        (("shot1_2", 11.99, 12.0), 299, 1),
        (("shot1_1", -2.0, 1.0), 0, 25),
        (("shot1_2", 11.0, float("inf")), 275, 25),
        (("shot2_1", 1.0, 2.0), 30, 30),
        (("shot2_1", float(41 / NTSC), float(41 / NTSC)), 41, 1),
    ],
)
def test_a_clip_and_a_timeline_have_the_same_frames(index, tmp_path, ffmpeg_program, row, first, count):
    assert timeline(index, result(row), tmp_path) == [(row[0], first, count)]
    (clip,) = index.export(result(row), tmp_path / "clips").to_pylist()
    assert frame_numbers(clip["clip"]) == list(range(first, first + count))


def test_a_shot_is_exported_once_for_each_of_its_times(index, tmp_path):
    rows = result(("shot1_1", 1, 2), ("shot1_1", 3, 4), ("shot1_1", 1, 2), ("shot1_1", None, None), ("shot1_1", 0, 6))
    assert timeline(index, rows, tmp_path) == [("shot1_1", 25, 25), ("shot1_1", 75, 25), ("shot1_1", 0, 150)]
    index.export(rows, tmp_path / "t.edl")
    clips = otio.adapters.read_from_file(str(tmp_path / "t.edl"), rate=25).video_tracks()[0]
    assert [clip.source_range.start_time.value for clip in clips] == [25, 75, 0]


def test_a_row_without_a_shot_gets_the_one_at_its_start(index, tmp_path):
    rows = index.sql("FROM (VALUES (1, 6, 7.2), (1, 5, 7), (3, 0, 0)) AS _(video_id, start_s, end_s)")
    assert timeline(index, rows, tmp_path) == [("shot1_2", 150, 30), ("shot1_1", 125, 50), ("shot3_1", 0, 75)]


def test_a_sheet_captions_the_hits_times(index, tmp_path):
    sheets = []
    for number, times in enumerate([(None, None), (0, 6), (1, 2)]):
        index.export(result(("shot1_1", *times)), tmp_path / f"{number}.png")
        with Image.open(tmp_path / f"{number}.png") as sheet:
            sheets.append(sheet.tobytes())
    assert sheets[0] == sheets[1] != sheets[2]


def test_what_is_shortened_or_left_out_is_reported(index, tmp_path, caplog):
    assert timeline(index, result(("shot1_2", 11, 14), (None, None, None)), tmp_path) == [("shot1_2", 275, 25)]
    assert "Row 1 of the result runs from 11 to 14 s, and is shortened to fit a.mp4" in caplog.text
    assert "left out: 1." in caplog.text


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ("'shot1_1' AS shot_id, 2 AS start_s, 1 AS end_s", "from 2 to 1 s. Give an end_s that is not before"),
        ("'shot1_1' AS shot_id, 7 AS start_s, NULL AS end_s", "from 7 to 6 s"),
        ("'shot1_1' AS shot_id, 'nan'::DOUBLE AS start_s, 1 AS end_s", "from nan to 1 s"),
        ("'shot1_1' AS shot_id, 12 AS start_s, 13 AS end_s", "outside a.mp4, which lasts 12 s"),
        ("'shot1_1' AS shot_id, -2 AS start_s, 0 AS end_s", "outside a.mp4"),
        ("'shot3_1' AS shot_id, 1 AS start_s, 2 AS end_s", "outside c.png"),
        ("'shot1_1' AS shot_id, 1 AS start_s", "no end_s. Select both or none"),
        ("'shot1_1' AS shot_id, 1 AS end_s", "no start_s"),
        ("'shot1_1' AS shot_id, '0:01' AS start_s, 2 AS end_s", "0:01 as its start_s"),
        ("'shot1_1' AS shot_id, 2 AS video_id, 1 AS start_s, 2 AS end_s", "shot1_1 is of another"),
        ("1 AS video_id, 1 AS start_s, NULL AS end_s", "only one of its times"),
        ("9 AS video_id, 1 AS start_s, 2 AS end_s", "names video 9"),
        ("'a.mp4' AS video_id, 1 AS start_s, 2 AS end_s", "neither a shot_id nor a video_id"),
        ("1 AS video_id, 1 AS start_s", "needs a shot_id column, or video_id, start_s and end_s"),
    ],
)
def test_impossible_times_are_refused_before_anything_is_written(index, tmp_path, columns, problem):
    with pytest.raises(VidxError, match=problem):
        index.export(index.sql(f"SELECT {columns}"), tmp_path / "clips")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", sorted(path.stem for path in (bundled.ROOT / "queries").glob("*.sql")))
def test_a_ready_made_query_with_shots_exports_its_times(demo_index, tmp_path, name):
    (catalogue := tmp_path / "catalogue.csv").write_text("file,start_s\nnone.mp4,1\n")
    query = (bundled.ROOT / "queries" / f"{name}.sql").read_text().replace("'catalogue.csv'", f"'{catalogue}'")
    if name == "near_duplicates":
        demo_index.ingest(*(write_video(tmp_path / f"{count}.mp4", [scene(1)] * count) for count in (8, 9)), jobs=1)
    rows = demo_index.sql(query).to_arrow_table()
    if "shot_id" not in rows.column_names:
        with pytest.raises(VidxError, match="needs a shot_id column"):
            timeline(demo_index, rows, tmp_path)
        return
    frames = {row[0]: row[1:] for row in demo_index.sql("SELECT shot_id, start_frame, end_frame FROM shots").fetchall()}
    firsts = rows["shot_id"].to_pylist()
    lasts = rows["next_shot_id"].to_pylist() if name == "followed_by" else firsts
    expected = [(a, frames[a][0], frames[b][1] - frames[a][0]) for a, b in zip(firsts, lasts, strict=True)]
    assert timeline(demo_index, rows, tmp_path) == list(dict.fromkeys(expected))
