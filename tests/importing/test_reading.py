"""Files of vectors as people save them, and the ones that are refused."""

import datetime
import math

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.importing.vectors import SHOTS, axes, by_shot, held
from tests.ingest.archive import rows
from vidx.errors import VidxError

MATRIX = np.array([[3, 4, 0, 0], [0, 0, 5, 12], [0, 1, 0, 0], [2, 0, 0, 0]])
UNIT = MATRIX / np.linalg.norm(MATRIX, axis=1, keepdims=True)


def fixed(dtype):
    return pa.FixedSizeListArray.from_arrays(MATRIX.astype(dtype).ravel(), 4)


def write_arrow(table, path, new=pa.ipc.new_file, **options):
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, 3)


@pytest.mark.parametrize(
    ("columns", "write"),
    [
        ({"vector": fixed("f2")}, pq.write_table),
        ({"Embedding": pa.array(MATRIX.tolist(), pa.large_list(pa.float64()))}, pq.write_table),
        ({"fc7": fixed("u1")}, lambda table, path: write_arrow(table, path, compression="lz4")),
        (
            {"feats": pa.FixedShapeTensorArray.from_numpy_ndarray(MATRIX.astype("f4"))},
            lambda table, path: write_arrow(table, path, pa.ipc.new_stream),
        ),
        ({f"f{8 + at}": MATRIX[:, at] for at in (2, 3, 0, 1)}, pq.write_table),
    ],
)
def test_vectors_of_every_type_and_file_arrive(archive, tmp_path, columns, write):
    write(pa.table({"Shot ID": pa.array(SHOTS).dictionary_encode(), **columns}), path := tmp_path / "vectors.bin")
    report = archive.index.import_features("mine", path).to_pylist()
    assert report == [{"channel": "mine", "dimensions": 4, "rows": 4, "shots": 4, "replaced": 0, "lacking": 0}]
    found = rows(archive.index, "SELECT vector FROM features WHERE channel = 'mine' ORDER BY shot_id")
    np.testing.assert_allclose([vector for (vector,) in found], UNIT, atol=1e-6)


@pytest.mark.parametrize(
    "place",
    [
        {"path": ["a.mp4", "footage/b.mp4"], "time_s": pa.array([0.6, 0.1], pa.float32())},
        {"video_id": [1, 2], "start": [0.6, 0], "end": [1.2, 0.6004]},
        {"video_id": pa.array(["a", "b"], pa.string_view()), "timestamp": ["0:00.9", "0.2"]},
        {"video_id": [1.0, 2.0], "t": [datetime.timedelta(seconds=1), datetime.timedelta(0)]},
        {"shot_id": ["SHOT1_2", None], "filename": [None, "b.mp4"], "time": [None, 0.3]},
    ],
)
def test_rows_find_their_shots(archive, place):
    archive.index.import_features("mine", pa.table({**place, "vector": axes(0, 1)}))
    assert held(archive.index) == {"shot1_2": [0], "shot2_1": [1]}


def test_rows_are_pooled_across_sources_and_a_whole_video_needs_no_time(archive):
    frames = pa.table({"path": ["a.mp4"] * 2, "time_s": [0.1, 0.2], "vector": [[1, 0, 0, 0], [2, 0, 0, 0]]})
    more = duckdb.sql("SELECT 'shot1_1' AS shot_id, [0, 4, 0, 0] AS vector")
    whole = pa.table({"path": ["b.mp4"], "vector": axes(3), "__index_level_0__": [7]})
    archive.index.import_features("mine", frames, more, whole.to_reader())
    assert held(archive.index) == {"shot1_1": [0, 1], "shot2_1": [3], "shot2_2": [3]}
    [(vector,)] = rows(archive.index, "SELECT vector FROM features WHERE channel = 'mine' AND shot_id = 'shot1_1'")
    assert vector == pytest.approx([0.6, 0.8, 0, 0])


def test_every_bad_row_is_named_and_nothing_changes(trained, tmp_path):
    table = pa.table(
        {
            "shot_id": ["shot1_1", "shot1_2", "shot9_1", "shot2_1", "shot2_2", "shot2_2", None, "shot1_1"],
            "vector": [[1], [1, 2], [1, 2], [1, math.nan], None, [1e300, 1], [1, 2], [None, 1]],
        }
    )
    pq.write_table(table, path := tmp_path / "bad.parquet")
    before = {file: file.read_bytes() for file in trained.index.folder.rglob("*") if file.is_file()}
    with pytest.raises(VidxError) as error:
        trained.index.import_features("mine", by_shot(shot1_1=[1, 2]), path)
    for problem in (
        "1: the vector has 1 values, and the channel's have 2",
        "3: there is no shot shot9_1",
        "4: value 2 of the vector is NaN",
        "5: the vector is empty",
        "6: value 1 of the vector is infinite",
        "7: the row names no shot",
        "8: value 1 of the vector is NaN or missing",
    ):
        assert f"bad.parquet, row {problem}" in str(error.value)
    assert "row 2:" not in str(error.value)
    assert {file: file.read_bytes() for file in trained.index.folder.rglob("*") if file.is_file()} == before


def test_rows_are_numbered_across_batches(archive):
    matrix = np.ones((1200, 4096), np.float32)
    matrix[1100:, 7] = np.inf
    vectors = pa.FixedSizeListArray.from_arrays(matrix.ravel(), 4096)
    with pytest.raises(VidxError, match=r"(?s)^table 1, row 1101: value 8 .* 90 more"):
        archive.index.import_features("mine", pa.table({"shot_id": SHOTS * 300, "vector": vectors}))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"path": ["a.mp4"], "time_s": [9.0]}, "row 1: 9 s is past the end"),
        ({"path": ["a.mp4"], "time_s": [math.nan]}, "row 1: nan is not a time"),
        ({"path": ["a.mp4"], "start_s": [0.1]}, "row 1: a range needs both"),
        ({"path": ["c.mp4"]}, "row 1: no file c.mp4"),
        ({"video_id": [3]}, "row 1: there is no video 3"),
        ({"video_id": [2], "path": ["a.mp4"]}, "row 1: a.mp4 is not video 2"),
        ({"video_id": [2], "shot_id": ["shot1_1"]}, "row 1: shot1_1 is not video 2"),
        ({"master_id": ["shot1_1"]}, "row 1: there is no master shot"),
        ({"path": ["a.mp4"], "frame": [20]}, "row 1: has no time.*'frame'"),
        ({"path": ["a.mp4"], "time_ms": [20]}, "row 1: has no time.*'time_ms'"),
        ({"clip": ["a.mp4"]}, "does not say which footage"),
        ({"shot_id": ["shot1_1"], "features": [[1.0]]}, "several columns that could be `vector`"),
        ({"shot_id": ["shot1_1"], "embedding": [[[1.0]]]}, "one flat list"),
        ({"shot_id": ["shot1_1"], "embedding": ["[1, 2]"]}, "no column of vectors"),
    ],
)
def test_what_is_wrong_or_unclear_is_refused(archive, columns, message):
    generation = archive.index.generation()
    with pytest.raises(VidxError, match=message):
        archive.index.import_features("mine", pa.table({"embedding": axes(0), **columns}))
    assert archive.index.generation() == generation


def test_bad_names_and_files_are_refused(archive, tmp_path):
    good = by_shot(shot1_1=axes(0)[0])
    for name, message in [("Colour", "vidx's own"), ("motion", "vidx's own"), ("fused", "letters"), ("a b", "letters")]:
        with pytest.raises(VidxError, match=message):
            archive.index.import_features(name, good)
    pq.write_table(good, cut := tmp_path / "cut.parquet")
    cut.write_bytes(cut.read_bytes()[:-20])
    for source, message in [
        (cut, "cannot be read"),
        (tmp_path / "absent.parquet", "cannot be read"),
        (archive.footage / "a.mp4", "not Parquet or Arrow"),
        (archive.footage, "is a folder"),
        (good[:0], "has no vectors"),
        (np.eye(4), "not as ndarray"),
    ]:
        with pytest.raises(VidxError, match=message):
            archive.index.import_features("mine", source)
    assert archive.index.status()["imported"] == {}


def test_the_command_says_what_it_used_and_left(archive, cli, tmp_path):
    columns = {"clip": ["a.mp4"] * 2, "at": [0.1, 0.7], "rgb": [[1, 2, 3, 4], [0] * 4], "flow": [[1], [2]]}
    pq.write_table(pa.table(columns | {"split": ["val"] * 2}), tmp_path / "v.parquet")
    options = ["--column", "path=clip", "--column", "time_s=at", "--ignore-column", "flow", "--index", "index"]
    said = cli("import-features", "mine", "v.parquet", *options).stderr
    assert "used 'clip' as path, 'at' as time_s, 'rgb' as vector" in said
    assert "not imported: 'split'." in said
    assert "count as no vector: 1. The first is v.parquet, row 2." in said
    assert "mine: 4 dimensions, for 1 of 4 shots" in cli("status", "--index", "index").stdout
    assert "Forgot channels: 1." in cli("forget", "--channel", "mine", "--yes", "--index", "index").stderr


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"video_id": [1, 1], "t": [0.5, None]}, "row 2: the row has no time"),
        ({"video_id": [1, 1]}, "row 1: the row has no time"),
        ({"video_id": [1, 2], "__index_level_0__": [0.5, 1.5]}, "does not know '__index_level_0__'"),
    ],
)
def test_rows_of_frames_are_never_taken_for_whole_videos(archive, columns, message):
    with pytest.raises(VidxError, match=message):
        archive.index.import_features("mine", pa.table(columns | {"vector": axes(0, 1)}))


def test_rows_of_zeros_replace_nothing(archive):
    archive.index.import_features("mine", by_shot(shot1_1=[1, 0, 0, 0]))
    [counts] = archive.index.import_features("mine", by_shot(shot1_1=[0] * 4, shot1_2=[0, 1, 0, 0])).to_pylist()
    assert (counts["rows"], counts["shots"], counts["replaced"]) == (2, 1, 0)
    with pytest.raises(VidxError, match="Every vector is all zeros"):
        archive.index.import_features("mine", by_shot(shot1_1=[0] * 4), replace=True)
    assert held(archive.index) == {"shot1_1": [0], "shot1_2": [1]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"bbox": [[0, 0, 9, 9]]}, "several columns .* 'f0 to f7'"), ({"f3": ["n/a"]}, "string in 'f3'")],
)
def test_numbered_columns_are_taken_whole_or_not_at_all(archive, changes, message):
    with pytest.raises(VidxError, match=message):
        archive.index.import_features(
            "mine", pa.table({"shot_id": ["shot1_1"]} | {f"f{at}": [1.0] for at in range(8)} | changes)
        )
