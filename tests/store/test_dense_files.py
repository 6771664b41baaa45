"""Single rows of dense features, their codes, and the search through those."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st

from vidx.search.nearest import Nearest
from vidx.store.catalog import ChannelState
from vidx.store.dense_files import DenseFile, read_shots
from vidx.store.parts import write_parts
from vidx.store.vectors import feature_rows

STATE = ChannelState("channel", "version", {}, None, 1, True)


def stored(folder, vectors):
    video_ids = np.arange(len(vectors)) // 7
    shots = pa.table({"shot_id": [f"shot{video}_{at}" for at, video in enumerate(video_ids)], "video_id": video_ids})
    table, rows = feature_rows(shots, STATE, vectors)
    parts = write_parts(folder, table, [rows])
    return shots["shot_id"].combine_chunks(), [DenseFile(folder / part.name, part) for part in parts]


@given(st.integers(1, 5000), st.integers(1, 70), st.sampled_from([np.float16, np.float32, np.uint8]), st.randoms())
@settings(max_examples=20)
def test_any_rows_are_read_as_they_were_written(tmp_path_factory, count, width, kind, source):
    random = np.random.default_rng(source.getrandbits(32))
    vectors = random.uniform(0, 255, (count, width)).astype(kind).astype(np.uint8 if kind == np.uint8 else np.float32)
    shot_ids, files = stored(tmp_path_factory.mktemp("rows"), vectors)
    rows = np.unique([0, count - 1, *random.integers(count, size=20)])
    found, values = read_shots(files, shot_ids.take(rows))
    assert found == shot_ids.take(rows)
    np.testing.assert_array_equal(values, vectors[rows])


def test_half_precision_is_used_only_while_it_loses_nothing(tmp_path):
    vectors = np.ones((5000, 3), np.float32)
    vectors[3000] = 0.1, 1e20, 1e-20
    _, files = stored(tmp_path, vectors)
    assert [(file.rows, file.has_codes) for file in files] == [(2048, True), (2952, False)]
    assert pq.read_table(files[1].path)["vector"][3000 - 2048].as_py() == vectors[3000].tolist()


@given(st.integers(1, 6000), st.sampled_from([5, 64, 768, 1153]), st.integers(1, 50), st.booleans(), st.randoms())
@settings(max_examples=15)
def test_the_nearest_are_those_of_an_exact_search(tmp_path_factory, count, width, best, has_copies, source):
    random = np.random.default_rng(source.getrandbits(32))
    vectors = random.normal(size=width) + random.normal(size=(count, width)) * random.lognormal(0, 0.5, width)
    vectors = vectors[np.arange(count) // (500 if has_copies else 1)].astype(np.float16).astype(np.float32)
    shot_ids, files = stored(tmp_path_factory.mktemp("nearest"), vectors)
    direction, videos = random.normal(size=width), np.flatnonzero(random.random(count // 7 + 1) < 0.3)
    products = (vectors @ direction)[allowed := ~np.isin(np.arange(count) // 7, videos)]
    found = np.isin(shot_ids, Nearest(files, direction, videos).best(best))
    assert found.sum() == found[allowed].sum() == min(best, len(products))
    if len(products):
        last = np.sort(products)[::-1][found.sum() - 1]
        assert np.sum(products[found[allowed]] < last - 1e-3) <= best // 25
