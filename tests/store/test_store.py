import gc
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vidx
from tests.ingest.archive import TABLES, one, rows
from vidx.errors import FileError
from vidx.store import writer as writer_module
from vidx.store.catalog import Part
from vidx.store.catalog_file import DamagedFile, read_catalog
from vidx.store.merging import FAN_IN, next_merge
from vidx.store.snapshot import Snapshot
from vidx.store.tables import TABLES as STORED
from vidx.store.writer import clear_leftovers, create_index, open_writer

SCORES = "SELECT concept, video_id FROM stored.fused_scores ORDER BY ALL"


def new_index(folder):
    create_index(folder)
    return vidx.open(folder)


@pytest.fixture
def index(tmp_path):
    return new_index(tmp_path / "index")


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr(writer_module, "GRACE_S", -1)


def scores(concept, numbers):
    numbers = np.array(numbers, np.int32)
    columns = {"concept": pa.repeat(concept, len(numbers)), "shot_id": pa.array(numbers).cast(pa.string())}
    return pa.table(columns | {"video_id": numbers, "score": numbers / 1e6})


def append(index, *batches):
    with open_writer(index.folder) as writer, writer.commit() as commit:
        commit.append("fused_scores", *batches)


def data_files(index):
    return {path.name for path in (index.folder / "data").iterdir()}


def test_an_empty_index_answers_with_empty_tables(index):
    for source in [*TABLES, "fusion_weights", "top_shots('boat', 5)", "fuse('boat', NULL)", "likeness('shot1_1')"]:
        assert rows(index, f"FROM {source}") == []


def test_a_commit_that_raises_changes_nothing(index):
    append(index, scores("a", [1]))
    with open_writer(index.folder) as writer, pytest.raises(ZeroDivisionError), writer.commit() as commit:  # noqa: PT012
        commit.append("fused_scores", scores("a", [2]))
        commit.delete("fused_scores", "video_id = 1")
        assert commit.rows(SCORES) == [("a", 2)]
        raise ZeroDivisionError
    assert rows(index, SCORES) == [("a", 1)]
    assert len(data_files(index)) == 1
    assert not any((index.folder / "staging").iterdir())


def test_a_commit_without_edits_is_no_commit(index):
    with open_writer(index.folder) as writer, writer.commit() as commit:
        commit.delete("fused_scores", "true")
    assert read_catalog(index.folder).generation == 0


@settings(max_examples=5)
@given(
    st.lists(
        st.tuples(st.sampled_from(["add", "add", "add", "drop"]), st.sampled_from("ab"), st.integers(0, 4)),
        min_size=12,
        max_size=20,
    )
)
def test_any_edits_leave_the_rows_of_a_plain_list(tmp_path_factory, edits):
    index, expected = new_index(tmp_path_factory.mktemp("edits")), []
    with open_writer(index.folder) as writer:
        for action, concept, number in edits:
            with writer.commit() as commit:
                if action == "add":
                    commit.append("fused_scores", scores(concept, range(number)))
                    expected += [(concept, each) for each in range(number)]
                else:
                    commit.delete("fused_scores", "concept = ? AND video_id >= ?", concept, number)
                    expected = [row for row in expected if row[0] != concept or row[1] < number]
    assert rows(index, SCORES) == sorted(expected)


def test_writers_at_once_lose_nothing_through_merges(index, no_grace):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda number: append(index, scores("a", [number])), range(30)))
    assert rows(index, SCORES) == [("a", number) for number in range(30)]
    assert len(Snapshot(index.folder).parts("fused_scores")) < 2 * FAN_IN


def test_a_running_query_outlives_merges_and_clean_up(index, no_grace):
    append(index, scores("a", [1]))
    [first] = data_files(index)
    relation = index.sql(SCORES)  # not run yet
    for number in range(FAN_IN):
        append(index, scores("b", [number]))
    clear_leftovers(index.folder)
    assert first not in read_catalog(index.folder).live_files()
    assert data_files(index) == {first, *read_catalog(index.folder).live_files()}
    assert relation.fetchall() == [("a", 1)]
    del relation
    gc.collect()
    append(index, scores("c", [1]))
    assert first not in data_files(index)


def test_superseded_files_stay_a_while_for_other_programs(index):
    for number in range(FAN_IN):
        append(index, scores("a", [number]))
    assert len(read_catalog(index.folder).live_files()) == 1
    assert len(data_files(index)) == FAN_IN + 1


def test_a_writer_that_runs_for_long_still_clears_up(index, no_grace):
    with open_writer(index.folder) as writer:
        for number in range(FAN_IN + 1):
            with writer.commit() as commit:
                commit.append("fused_scores", scores("a", [number]))
        assert data_files(index) == read_catalog(index.folder).live_files().keys()


def test_clean_up_tells_a_live_writer_from_a_dead_one(index):
    script = """
import os, sys, pathlib
from vidx.store.writer import open_writer
with open_writer(pathlib.Path(sys.argv[1])) as writer:
    writer.stage_file("model", ".npz", bytes(1000))
    os._exit(0)
"""
    with open_writer(index.folder) as writer:
        mine = writer.stage_file("model", ".npz", b"mine")
        subprocess.run([sys.executable, "-c", script, index.folder], check=True)
        assert clear_leftovers(index.folder) == 1000
        assert list((index.folder / "staging").iterdir()) == [writer.stage]
        assert writer.path(mine).read_bytes() == b"mine"


def test_many_rows_of_a_concept_get_files_that_go_whole(index):
    append(index, scores("a", range(50_000)), scores("few", [1]), scores("b", range(50_000)), scores("also", [2]))
    parts = {part.key: part for part in Snapshot(index.folder).parts("fused_scores")}
    assert {key: part.rows for key, part in parts.items()} == {"a": 50_000, "b": 50_000, None: 2}
    with open_writer(index.folder) as writer, writer.commit() as commit:
        commit.delete("fused_scores", "concept = 'a'")
    assert Snapshot(index.folder).parts("fused_scores") == [parts["b"], parts[None]]


@settings(max_examples=15)
@given(st.lists(st.integers(2_000, 40_000_000), min_size=1, max_size=5))
def test_merging_keeps_files_few_and_rewrites_little(sizes):
    parts, added, rewritten = [], 0, 0
    for number in range(600):
        size = sizes[number % len(sizes)]
        parts.append(Part(name=str(number), bytes=size, checksum="", table="keyframes", rows=1, key=None))
        added += size
        while old := next_merge(parts):
            merged = replace(old[0], name=old[0].name + "+", bytes=sum(part.bytes for part in old))
            parts, rewritten = [*(part for part in parts if part not in old), merged], rewritten + merged.bytes
    assert sum(part.bytes < STORED["keyframes"].file_bytes / 2 for part in parts) < 5 * FAN_IN
    assert rewritten < 7 * added


def test_a_merge_never_vouches_for_a_damaged_file_nor_fails_its_commit(index, caplog):
    append(index, scores("a", [1]))
    [name] = data_files(index)
    path = index.folder / "data" / name
    path.write_bytes(path.read_bytes().replace(b"Arrow", b"arrow").replace(b"parquet-cpp", b"parquet-xxx"))
    for number in range(FAN_IN):
        append(index, scores("b", [number]))
    assert name in caplog.text
    assert name in read_catalog(index.folder).live_files()
    assert len(Snapshot(index.folder).parts("fused_scores")) == 2


def test_an_unreadable_table_fails_only_the_queries_that_need_it(index):
    append(index, scores("a", [1]))
    (index.folder / "data" / data_files(index).pop()).write_bytes(b"rubbish")
    assert rows(index, "FROM shots") == []
    for query in ("FROM fused_scores", "SELECT count(*) FROM fused_scores", "FROM fused_scores WHERE concept = 'a'"):
        with pytest.raises(duckdb.Error, match=r"fused_scores cannot be read\. Run `vidx check`"):
            rows(index, query)


@pytest.mark.parametrize("name", ["d[1]", "d*", "d?", "Smith, J/x", "it's", "year=2020/x", "café 映像", "{a,b}"])
def test_an_index_at_an_odd_path_reads_its_own_files(tmp_path, monkeypatch, name):
    odd, other = new_index(tmp_path / name), new_index(tmp_path / "d1")
    append(odd, scores("own", [1]))
    append(other, scores("other", [2]))
    [mine], [theirs] = data_files(odd), data_files(other)
    (other.folder / "data" / mine).write_bytes((other.folder / "data" / theirs).read_bytes())
    monkeypatch.chdir(other.folder)
    assert rows(odd, "FROM stored.fused_scores") == [("own", "1", 1, 1e-6)]
    with open_writer(odd.folder) as writer, writer.commit() as commit:
        commit.delete("fused_scores", "true")
    assert rows(odd, SCORES) == []


def test_a_handle_sees_the_next_commit_and_a_connection_keeps_its_own(index):
    connection = index.connect()
    append(index, scores("a", [1]))
    assert rows(index, SCORES) == [("a", 1)]
    assert connection.sql(SCORES).fetchall() == []


def test_reading_writes_nothing(index):
    append(index, scores("a", [1]))

    def state():
        return {path: path.stat().st_mtime_ns for path in [index.folder, *index.folder.rglob("*")]}

    before = state()
    assert one(index, "SELECT count(*) FROM fused_scores") == 1
    assert index.status()["shots"] == 0
    assert state() == before


def test_the_documented_recipe_reads_an_index_in_plain_duckdb(index, monkeypatch):
    append(index, scores("a", [1]))
    page = (Path(__file__).parents[2] / "docs" / "store.md").read_text()
    monkeypatch.chdir(index.folder)
    assert duckdb.connect().execute(re.search(r"```sql\n(.*?)```", page, re.S)[1]).fetchall() == [("a", "1", 1, 1e-6)]


def test_a_folder_of_other_files_is_never_taken_over(tmp_path):
    for name in ("notes.txt", "catalog.json", "history/notes.txt"):
        folder = tmp_path / name.replace("/", "-")
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text('{"mine": 1}')
        before = set(folder.rglob("*"))
        with pytest.raises(FileError, match="is not a vidx index"):
            create_index(folder)
        assert set(folder.rglob("*")) == before


def test_a_crash_while_creating_leaves_a_folder_that_can_be_used(index):
    (index.folder / "catalog.json").rename(index.folder / "catalog.json.new")
    (index.folder / ".DS_Store").touch()
    create_index(index.folder)
    assert rows(index, "FROM shots") == []


def test_a_flipped_name_in_the_catalog_deletes_nothing(index):
    append(index, scores("a", [1]))
    [name], path = data_files(index), index.folder / "catalog.json"
    path.write_text(path.read_text().replace(".parquet", ".parquat"))
    clear_leftovers(index.folder)
    assert data_files(index) == {name}


def test_a_newer_format_is_refused_for_reading_and_writing(index):
    path = index.folder / "catalog.json"
    path.write_text(text := json.dumps({"vidx_format": 99, "something": "else"}))
    for attempt in (lambda: index.sql("FROM shots"), lambda: create_index(index.folder), index.check):
        with pytest.raises(FileError, match=r"format 99.*Upgrade vidx"):
            attempt()
    assert path.read_text() == text


@pytest.mark.parametrize("content", [b"", b'{"vidx_format": 1, "gener', b'{"vidx_format": 1}', b"\xff\xfe", None])
def test_a_damaged_catalog_is_named_and_restored(index, content):
    append(index, scores("a", [1]))
    path = index.folder / "catalog.json"
    path.unlink() if content is None else path.write_bytes(content)
    for attempt in (lambda: index.sql(SCORES), lambda: create_index(index.folder)):
        with pytest.raises(DamagedFile, match="vidx check"):
            attempt()
    assert index.check()["action"].to_pylist() == ["Restored from its copy."]
    assert rows(index, SCORES) == [("a", 1)]
