import json
import math
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vidx
from tests.labels.six_shots import ingest, labelled, write_six_shots
from tests.stills import write_labels
from vidx.errors import FileError
from vidx.labels.reading import read_labels, read_ranked_labels

HEADER = ("path", "start_s", "end_s", "concept", "label", "fingerprint", "exact_s")
ABSENT = "a" * 32


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """a.mp4 is in collection `one`. b.mp4, in `two`, has replaced another video at its path."""
    folder = tmp_path_factory.mktemp("fingerprints")
    for seed, (name, collection) in enumerate([("a.mp4", "one"), ("b.mp4", "two"), ("b.mp4", "two")]):
        ingest(folder, write_six_shots(folder / name, seed), collection=collection)
    return folder


@pytest.fixture
def index(folder, tmp_path):
    return vidx.open(shutil.copytree(folder / "index", tmp_path / "index"))


@pytest.fixture(scope="module")
def prints(folder):
    found = vidx.open(folder / "index").sql("SELECT fingerprint FROM videos ORDER BY video_id").fetchall()
    return dict(zip(["a", "old b", "b"], (each for (each,) in found), strict=True))


@pytest.fixture
def read(index, folder):
    def given(*rows, **options):
        file = write_labels(folder / "labels.csv", rows, HEADER)
        labels = read_labels(index.connect(), [file], **options)
        assert set(labels["source"].to_pylist()) == {str(file)}
        return [(row["fingerprint"], row["start_s"], row["end_s"], row["path"]) for row in labels.to_pylist()]

    return given


@pytest.mark.parametrize("path", ["a.mp4", "/moved/since.mp4", ""])
def test_the_fingerprint_says_which_footage_is_meant(read, prints, path, caplog):
    assert read((path, 1, 2, "dog", 1, prints["a"], "")) == [(prints["a"], 1, 2, None)]
    assert "Labels that" not in caplog.text


def test_two_cards_at_one_path_keep_their_own_labels(read, prints, folder, caplog):
    rows = [(folder / "b.mp4", 1, 2, "dog", 1, each, "") for each in (prints["old b"], prints["b"], "")]
    assert [row[0] for row in read(*rows)] == [prints["old b"], prints["b"], prints["b"]]
    assert "Labels that" not in caplog.text


def test_files_that_swapped_names_keep_their_labels(index, folder, prints, caplog):
    rows = [("b.mp4", 1, 2, "dog", 1, prints["a"], ""), ("a.mp4", 2, 3, "dog", 0, prints["b"], "")]
    index.label(write_labels(folder / "labels.csv", rows, HEADER))
    assert labelled(index) == {("a.mp4", 2): 1, ("b.mp4", 3): 0}
    assert "follow their fingerprint, though their path may name other footage: 2" in caplog.text


def test_a_copied_row_with_another_path_is_refused(read, prints):
    with pytest.raises(FileError, match=r"line 3: the path names .*b\.mp4, and the fingerprint .*a\.mp4"):
        read(*((path, 1, 2, "dog", 1, prints["a"], "") for path in ("a.mp4", "b.mp4")))


def test_footage_is_also_found_by_its_pictures(read, index, prints):
    [(pictures,)] = index.connect().sql("SELECT pictures FROM stored.videos WHERE video_id = 1").fetchall()
    assert read(("", 1, 2, "dog", 1, f"{ABSENT}-{pictures:016x}", "")) == [(prints["a"], 1, 2, None)]


def test_labels_of_absent_footage_wait_for_it(read, prints, caplog):
    rows = [("a.mp4", 1, 2, "dog", 1, f"{ABSENT}-{0:016x}", ""), ("", "", "", "dog", 1, "b" * 32, "")]
    found = read(*rows, ("a.mp4", 3, 4, "dog", 1, "", ""))
    assert found == [(ABSENT, 1, 2, "a.mp4"), ("b" * 32, 0, math.inf, ""), (prints["a"], 3, 4, None)]
    assert "until their footage is ingested: 2. One is for a.mp4" in caplog.text
    with pytest.raises(FileError, match=r"labels no footage that is in the index.*--ignore-column fingerprint"):
        read(*rows)
    assert read(rows[0], ignore_columns=["fingerprint"]) == [(prints["a"], 1, 2, None)]


def test_judging_says_how_many_labels_it_leaves_out(index, folder, prints, caplog):
    rows = [("", 1, 2, "dog", 1, each, "") for each in (prints["a"], prints["old b"], ABSENT)]
    assert len(read_ranked_labels(index.connect(), write_labels(folder / "labels.csv", rows, HEADER), None)) == 1
    assert "2 of its 3 labels on footage that is replaced or absent" in caplog.text


def test_exact_times_stand_in_for_the_rows_range(read, prints):
    found = read(("a.mp4", 1, 2, "dog", 1, prints["a"], "[1.5, 1.5] [1.0, 1.25]"))
    assert [row[1:3] for row in found] == [(1.5, 1.5), (1, 1.25)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"exact_s": "[3.5, 3.5]"}, "outside the row's times.*clear that cell"),
        ({"exact_s": "1.5"}, "not times such as"),
        ({"fingerprint": "1.2E+31"}, "not one of vidx's fingerprints"),
        ({"label": ""}, "an empty label"),
        ({"start_s": 8, "end_s": 9}, "past the end"),
    ],
)
def test_an_edit_that_leaves_a_row_unclear_is_refused(read, prints, change, message):
    row = dict(zip(HEADER, ("a.mp4", 1, 2, "dog", 0, prints["a"], ""), strict=True)) | change
    with pytest.raises(FileError, match=f"line 2: .*{message}"):
        read(row.values())


def test_footage_outside_the_collection_is_an_error(read, prints):
    with pytest.raises(FileError, match=r"a\.mp4, is not in collection 'two'"):
        read(("b.mp4", 1, 2, "dog", 1, prints["a"], ""), collection="two")


def test_json_and_parquet_exports_are_read_back(index, prints, tmp_path):
    def rows(start_s):
        return [dict(zip(HEADER, (None, start_s, start_s + 1, "dog", 1, prints["a"], None), strict=True))]

    (tmp_path / "l.json").write_text(json.dumps(rows(1.0)))
    pq.write_table(pa.Table.from_pylist(rows(3.0)), tmp_path / "l.parquet")
    index.label(tmp_path / "l.json", tmp_path / "l.parquet")
    assert labelled(index) == {("a.mp4", 2): 1, ("a.mp4", 4): 1}
    (tmp_path / "l.json").write_text('{"labels": 1}')
    with pytest.raises(FileError, match="is not a list of labels"):
        index.label(tmp_path / "l.json")
