import shutil
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidx
from tests.labels.six_shots import ingest, labelled, write_six_shots
from tests.media.clips import edit, remux, write_video
from tests.stills import draw_stills, write_labels
from tests.store.make_format_1 import ARCHIVE
from vidx.errors import FileError
from vidx.media.timecode import Timebase

NTSC = Fraction(30_000, 1001)
FILES = {
    "plain.mp4": (25, None),
    "ten.mov": (25, "10:00:00:00"),
    "night.mov": (25, "23:59:58:00"),
    "drop.mov": (NTSC, "01:00:58;00"),
    "ntsc.mkv": (NTSC, "01:00:58:00"),
    "film.mkv": (Fraction(24_000, 1001), None),
    "slow.mp4": (15, None),
}
RANGE = ("path", "TC In", "TC Out", "concept")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timecodes")
    for seed, (name, (rate, start)) in enumerate(FILES.items()):
        write_six_shots(folder / name, seed, rate, tags=start and {"timecode": start})
    write_video(folder / "variable.mp4", edit([25] * 2, seed=20), times=[n * (0.03 + n / 5000) for n in range(50)])
    draw_stills(folder, 1)
    ingest(folder)
    return folder


@pytest.fixture
def label(folder, tmp_path):
    index = vidx.open(shutil.copytree(folder / "index", tmp_path / "index"))

    def given(name, *timecodes):
        header = RANGE if len(timecodes) == 2 else ("path", "timecode", "concept")
        index.label(write_labels(folder / "labels.csv", [(name, *timecodes, "dog")], header))
        return sorted(shot for _, shot in labelled(index))

    return given


@pytest.mark.parametrize(
    ("row", "shots"),
    [
        (("plain.mp4", "00:00:01:00", "00:00:02:00"), [2]),
        (("plain.mp4", "0:00:04:00", "0:00:06:00"), [5, 6]),
        (("plain.mp4", "00:00:01:00", "00:00:01:00"), [2]),
        (("ten.mov", "10:00:01:00", "10:00:02:00"), [2]),
        (("ten.mov", "10:00:01:24"), [2]),
        (("night.mov", "23:59:59:00", "00:00:01:00"), [2, 3]),
        (("drop.mov", "01:01:00;02"), [3]),
        (("drop.mov", "01:01:01;01"), [3]),
        (("drop.mov", "01:01:01;02", "01:01:02;02"), [4]),
        (("drop.mov", "01:00:59:00"), [2]),
        (("ntsc.mkv", "01:01:01:00", "01:01:02:00"), [4]),
    ],
)
def test_a_timecode_counts_from_the_files_own(label, row, shots):
    assert label(*row) == shots


@pytest.mark.parametrize("name", ["drop.mov", "ntsc.mkv", "film.mkv"])
def test_rounding_never_labels_a_neighbouring_shot(folder, tmp_path, name):
    rate, start = FILES[name]
    timebase, length = Timebase.of(float(rate), start), round(rate)
    rows = [
        (
            name,
            *(timebase.label(timebase.parse(start) + shot * length + frame) for frame in edges),
            f"{shot + 1} {edges}",
        )
        for shot in range(6)
        for edges in [(0, length), (0, 1), (length - 1, length), (0, 0), (length - 1, length - 1)]
    ]
    index = vidx.open(shutil.copytree(folder / "index", tmp_path / "index"))
    index.label(write_labels(folder / "labels.csv", rows, RANGE))
    found = index.sql("SELECT concept, split_part(shot_id, '_', 2) FROM labels").fetchall()
    assert sorted(found) == sorted((concept, concept[0]) for *_, concept in rows)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("plain.mp4", "00:00:01:25"), "no frame has the timecode 00:00:01:25 at 25 frames"),
        (("plain.mp4", "00:00:01:020"), "no frame has"),
        (("plain.mp4", "00:00:61:00"), "no frame has"),
        (("plain.mp4", "01:00:01:00"), "outside the file.*from 00:00:00:00 to 00:00:06:00"),
        (("plain.mp4", "00:00:06:00"), "outside the file"),
        (("plain.mp4", "00:00:05:00", "00:00:06:01"), "outside the file"),
        (("plain.mp4", "00:00:02:00", "00:00:01:00"), "before it starts"),
        (("plain.mp4", "00:00:02:00", ""), "needs both"),
        (("ten.mov", "00:00:01:00", "00:00:02:00"), "outside the file.*from 10:00:00:00"),
        (("drop.mov", "01:01:00;00"), "no frame has the drop-frame timecode"),
        (("drop.mov", "01:01:01:00"), "is non-drop timecode, and the file's is drop-frame"),
        (("ntsc.mkv", "01:01:01;00"), "is drop-frame timecode, and the file's is non-drop"),
        (("slow.mp4", "00:00:01:00"), "unusual frame rate"),
        (("variable.mp4", "00:00:01:00"), "variable or unusual"),
        (("000.jpg", "00:00:00:00"), "is a still"),
    ],
)
def test_a_timecode_that_is_ambiguous_or_impossible_is_refused(label, row, message):
    with pytest.raises(FileError, match=f"line 2: .*{message}"):
        label(*row)


def test_each_copy_has_its_own_timecode(tmp_path):
    first = write_six_shots(tmp_path / "a/v.mov", tags={"timecode": "10:00:00:00"})
    (tmp_path / "b").mkdir()
    remux(first, tmp_path / "b/v.mov", tags={"timecode": "10:00:02:00"})
    index = ingest(tmp_path)
    header = ("path", "timecode", "concept")
    index.label(write_labels(tmp_path / "l.csv", [(f"{each}/v.mov", "10:00:03:00", "dog") for each in "ab"], header))
    assert labelled(index) == {("v.mov", 2): 1, ("v.mov", 4): 1}
    with pytest.raises(FileError, match="Give its folder too"):
        index.label(write_labels(tmp_path / "l.csv", [("v.mov", "10:00:03:00", "dog")], header))


@given(
    st.sampled_from([Timebase(Fraction(25)), Timebase(NTSC), Timebase(NTSC, True), Timebase(2 * NTSC, True)]),
    st.integers(0, 5_000_000),
    st.integers(0, 2_000_000),
)
def test_the_frames_between_two_timecodes_are_counted(timebase, origin, frames):
    assert timebase.elapsed(timebase.label(origin + frames), timebase.label(origin)) == frames


def test_an_index_of_format_1_knows_the_timecode_only_of_a_video_with_one_file(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    index, header = vidx.open(tmp_path / "index"), ("path", "timecode", "concept")
    shared = index.sql("SELECT any_value(path) FROM files GROUP BY video_id HAVING count(*) > 1").fetchall()[0][0]
    with pytest.raises(FileError, match="Run `vidx ingest` on them again"):
        index.label(write_labels(tmp_path / "l.csv", [(shared, "00:00:00:05", "dog")], header))
    report = index.label(write_labels(tmp_path / "l.csv", [("missing.mp4", "00:00:00:05", "dog")], header))
    assert report["positives"].to_pylist() == [1]
