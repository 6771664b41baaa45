import csv
import io
import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from tests.export.marked import named, quick_index
from tests.media.clips import distance, edit, pixels_of, scene, write_video

LABELS = "SELECT parse_filename(path), start_s, concept, label FROM labels JOIN shots USING (shot_id) JOIN videos USING (video_id) ORDER BY ALL"  # noqa: E501


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    work = tmp_path_factory.mktemp("tables")
    Image.fromarray(scene(9)).save(work / "still.png")
    index = quick_index(work, write_video(work / "été.mp4", edit([20] * 6)), work / "still.png")
    (work / "labels.csv").write_text(
        "path,start_s,end_s,concept,label\nété.mp4,0,1.6,=boat,1\nété.mp4,4,4.8,=boat,0\nstill.png,,,sky,1\n"
    )
    index.label(work / "labels.csv")
    index.train(jobs=1)
    return index


@pytest.fixture
def export(cli, index):
    return lambda *arguments, status=0: cli("export", *arguments, "--index", index.folder, status=status)


def test_the_three_tables_hold_the_search(export, index, tmp_path):
    expected = index.search("=boat", top=3).to_arrow_table().to_pylist()
    for name in ("a.csv", "a.json", "a.parquet"):
        export("=boat", "--top", 3, "--to", name)
    assert (
        json.loads((tmp_path / "a.json").read_text()) == pq.read_table(tmp_path / "a.parquet").to_pylist() == expected
    )
    rows = list(csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text("utf-8-sig"))))
    assert rows == [{name: str(value) for name, value in row.items()} for row in expected]


def test_any_query_exports_and_text_stays_text(export, tmp_path):
    query = "SELECT '=1+1' AS a, -2 AS a, '@x' AS a_1"
    for name in ("q.csv", "q.json", "q.parquet"):
        export("--sql", query, "--to", name)
    assert (tmp_path / "q.csv").read_text("utf-8-sig") == "a,a,a_1\n'=1+1,-2,'@x\n"
    rows = [{"a": "=1+1", "a_2": -2, "a_1": "@x"}]
    assert json.loads((tmp_path / "q.json").read_text()) == pq.read_table(tmp_path / "q.parquet").to_pylist() == rows


def test_exported_labels_fit_another_index_of_the_footage(export, index, tmp_path):
    export("--as", "labels", "--to", "mine.csv")
    other = quick_index(tmp_path, index.folder.parent / "été.mp4")
    other.ingest(index.folder.parent / "still.png", jobs=1)
    other.label(tmp_path / "mine.csv")
    assert other.sql(LABELS).fetchall() == index.sql(LABELS).fetchall()
    assert len(other.sql(LABELS)) == 4


def test_a_contact_sheet_shows_the_keyframes_in_order(index, tmp_path):
    order = ["shot2_4", "shot1_1", "shot2_1", "shot2_2", "shot2_3", "shot2_6"]
    index.export(named(*order), tmp_path / "sheet.png")
    sheet, jpegs = np.asarray(Image.open(tmp_path / "sheet.png")), dict(index.sql("FROM keyframes").fetchall())
    for number, shot_id in enumerate(order):
        left, top = 12 + number % 5 * 332, 12 + number // 5 * 232
        assert distance(pixels_of(jpegs[shot_id]), sheet[top : top + 180, left + 40 : left + 280]) < 3
        assert sheet[top + 182 : top + 220, left : left + 320].min() < 100  # the caption


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.parquet", "a.jpg", "a.otio", "a.edl"])
def test_a_file_is_replaced_only_when_asked(export, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert "--overwrite" in export("=boat", "--to", name, status=1).output
    assert (tmp_path / name).read_text() == "mine"
    export("=boat", "--to", name, "--overwrite")
    assert (tmp_path / name).stat().st_size > 100


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--to", "a.csv"], 2, "Give one of"),
        (["=boat", "--to", "a.mp4"], 2, "writes no .mp4 files"),
        (["=boat", "--sql", "FROM shots", "--to", "a.csv"], 2, "no use with --sql"),
        (["--as", "labels", "--top", "3", "--to", "a.csv"], 2, "no use with --as labels"),
        (["--as", "labels", "--to", "a.xlsx"], 2, "ending in .csv, .json or .parquet"),
        (["=boat", "--as", "sheet", "--to", "a.pdf"], 2, "ending in .jpg or .png"),
        (["--as", "labels", "skyy", "--to", "a.csv"], 1, "Did you mean 'sky'"),
        (["--sql", "FROM videos", "--to", "a.edl"], 2, "needs a shot_id column"),
        (["--sql", "FROM shots LIMIT 0", "--to", "a.jpg"], 1, "holds no shots"),
        (["--sql", "SELECT 'x' AS shot_id", "--to", "a.otio"], 1, "no shot 'x'"),
        (["--sql", "SELECT error('late') FROM shots", "--to", "a.parquet"], 1, "late"),
        (["--sql", "SELECT if(i < 900000, i, error('late')) FROM range(999999) t(i)", "--to", "a.parquet"], 1, "late"),
    ],
)
def test_bad_requests_write_nothing(export, tmp_path, arguments, status, message):
    assert message in export(*arguments, status=status).output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("what", [["=boat"], ["--as", "vocabulary"]])
def test_nothing_is_exported_into_the_index(export, index, what):
    assert "inside the index" in export(*what, "--to", index.folder / "catalog.json", "--overwrite", status=1).output


def test_types_that_arrow_garbles_are_written_as_text(export, tmp_path):
    query = """SELECT to_seconds(83 * i) AS "a""b", '101'::BIT AS b, i AS b FROM range(1, 3) t(i) ORDER BY i DESC"""
    for name in ("q.json", "q.parquet"):
        export("--sql", query, "--to", name)
    rows = [{'a"b': "00:02:46", "b": "101", "b_1": 2}, {'a"b': "00:01:23", "b": "101", "b_1": 1}]
    assert json.loads((tmp_path / "q.json").read_text()) == pq.read_table(tmp_path / "q.parquet").to_pylist() == rows
