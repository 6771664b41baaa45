import shutil

import pytest

import vidx
from tests.media.clips import edit, write_video
from tests.stills import write_labels, write_profile

RANGE = ("path", "start_s", "end_s", "concept", "label")


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    """Three shots of 2 s in `day 1/a.mp4`, and one in each of two files named b.mp4."""
    folder = tmp_path_factory.mktemp("labels")
    for seed, (name, lengths) in enumerate({"day 1/a.mp4": [50] * 3, "day 1/b.mp4": [20], "day 2/b.mp4": [20]}.items()):
        (folder / name).parent.mkdir(exist_ok=True)
        write_video(folder / name, edit(lengths, seed=seed))
    (folder / "day 2/broken.mp4").write_bytes(b"no video")
    vidx.open(folder / "index").ingest(folder, profile=write_profile(folder), jobs=1)
    (folder / "b.mp4").write_bytes(b"not ingested")
    return folder


@pytest.fixture
def index(ingested, tmp_path):
    return vidx.open(shutil.copytree(ingested / "index", tmp_path / "vidx-index"))


@pytest.fixture
def labels(index, ingested):
    def given(rows, header=RANGE):
        index.label(write_labels(ingested / "labels.csv", rows, header))
        return dict(index.sql("SELECT shot_id, label FROM labels").fetchall())

    return given


def keyframe_s(index, shot_id):
    return index.sql(f"SELECT keyframe_s FROM shots WHERE shot_id = '{shot_id}'").fetchall()[0][0]


@pytest.mark.parametrize(("moment", "shot"), [(0, 1), (1.99, 1), (2, 2), (5.9, 3), (6, 3)])
def test_a_moment_labels_its_shot(labels, moment, shot):
    assert labels([("day 1/a.mp4", moment, "boat")], ("path", "time_s", "concept")) == {f"shot1_{shot}": 1}


def test_a_range_labels_the_shots_whose_keyframes_it_covers(labels, index):
    start, end = keyframe_s(index, "shot1_1"), keyframe_s(index, "shot1_3")
    assert labels([("day 1/a.mp4", start, end, "boat", 1)]) == {"shot1_1": 1, "shot1_2": 1}


def test_a_range_without_a_keyframe_labels_the_shot_it_overlaps_most(labels):
    assert labels([("day 1/a.mp4", 1.97, 2.01, "boat", 1)]) == {"shot1_1": 1}


def test_a_shot_id_corrects_a_moment(labels):
    labels([("day 1/a.mp4", 3, "boat")], ("path", "time_s", "concept"))
    assert labels([("shot1_2", "boat", "no")], ("shot_id", "concept", "label")) == {"shot1_2": 0}


@pytest.mark.parametrize("path", ["day 1\\a.mp4", "./day 2/../day 1/a.mp4", "DAY 1/A.MP4", "a.mp4"])
def test_paths_as_people_write_them(labels, path):
    assert labels([(path, 0, 2, "boat", 1)]) == {"shot1_1": 1}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("shot9_9", "", "", "boat"), "there is no shot shot9_9"),
        (("", "day 1/aa.mp4", "", "boat"), "no file day 1/aa.mp4.*Did you mean 'a.mp4'"),
        (("", "b.mp4", "", "boat"), "b.mp4 is not in the index. Add it with `vidx ingest`"),
        (("", "B.MP4", "", "boat"), "could be .*day 1/b.mp4 or .*day 2/b.mp4"),
        (("", "day 2/broken.mp4", "", "boat"), "its ingest failed"),
        (("", "day 1/a.mp4", "7", "boat"), "7 s is past the end"),
        (("", "day 1/a.mp4", "00:03:00", "boat"), "A spreadsheet turns"),
    ],
)
def test_a_label_that_fits_no_shot_changes_nothing(index, ingested, row, message):
    rows = [("shot1_1", "", "", "boat"), row]
    with pytest.raises(vidx.VidxError, match=f"labels.csv, line 3: .*{message}"):
        index.label(write_labels(ingested / "labels.csv", rows, ("shot_id", "path", "time_s", "concept")))
    assert index.sql("FROM labels").fetchall() == []


def test_the_command_reports_counts(index, ingested, cli):
    file = write_labels(ingested / "labels.csv", [("day 1/a.mp4", "=boat", 1), ("day 1/b.mp4", "=boat", 0)])
    assert cli("label", file, "--format", "csv").stdout == "concept,positives,negatives,conflicts\n'=boat,3,1,0\n"


def test_a_shot_id_must_agree_with_the_path_beside_it(labels):
    header = ("shot_id", "path", "concept")
    with pytest.raises(vidx.VidxError, match=r"line 2: shot1_1 is not in day 2/b\.mp4.*another index"):
        labels([("shot1_1", "day 2/b.mp4", "boat")], header)
    agreeing, moved = ("shot1_1", "day 1/a.mp4", "boat"), ("shot2_1", "moved/c.mp4", "boat")
    assert labels([agreeing, moved], header) == {"shot1_1": 1, "shot2_1": 1}


@pytest.mark.parametrize(
    ("name", "typed"),
    [("vélo rouge", " Ve\u0301lo  rouge"), ("İzmir", "İZMIR"), ("مي\u200cرود", "مي\u200cرود")],
)
def test_a_concept_is_found_however_it_is_typed(labels, index, name, typed):
    labels([("shot2_1", name)], ("shot_id", "concept"))
    index.train(jobs=1)
    assert index.search(typed).fetchall()[0][1] == "shot2_1"
    assert [row[3:5] for row in index.labels(typed).fetchall()] == [(name, 1)]
