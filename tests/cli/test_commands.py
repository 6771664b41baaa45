"""What all commands share: interruption, and text that the locale cannot hold."""

import os
import signal
import subprocess
import sys
import time

import pytest
from PIL import Image

import vidx
from tests.media.clips import scene
from tests.stills import write_profile
from vidx.experiments.grid import load_grids
from vidx.profiles import load_profile

LATIN_1 = os.fsdecode(b"caf\xe9.png")


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    Image.fromarray(scene(1)).save(folder / LATIN_1)
    index = vidx.open(folder / "home/index")
    index.ingest(folder / LATIN_1, profile=write_profile(folder), jobs=1)
    return index


@pytest.fixture
def sql(cli, index):
    return lambda *arguments, status=0: cli("sql", *arguments, "--index", index.folder, status=status)


def started(index, *arguments, **environment):
    command = [sys.executable, "-m", "vidx", "sql", "--index", index.folder, *arguments]
    return subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job would ignore it
    )


def test_ctrl_c_during_a_query_leaves_no_traceback(index, tmp_path):
    # Several, so that background threads have some too.
    endless = " UNION ALL ".join(f"SELECT max(hash(i + {n})) FROM range(10000000000000 + {n}) t(i)" for n in range(3))
    query = f"COPY (SELECT 1) TO '{tmp_path}/begun.csv'; {endless}"
    with started(index, query) as process:
        while not (tmp_path / "begun.csv").exists() and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        try:
            assert process.communicate(timeout=20) == (b"", b"\nAborted!\n")
        finally:
            process.kill()
    assert process.returncode == 1


@pytest.mark.parametrize(("style", "last"), [("csv", "影".encode()), ("table", rb"\u5f71")])
def test_rows_are_printed_in_any_locale(index, tmp_path, style, last):
    (tmp_path / "query.sql").write_text("SELECT '影' AS a", encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with started(index, "-f", tmp_path / "query.sql", "--format", style, **ascii_only) as process:
        assert process.communicate()[0].splitlines()[-1] == last


def test_a_name_that_is_not_utf_8_is_spelt_one_way(sql, cli):
    query = f"SELECT video_id FROM videos WHERE ends_with(path, '{LATIN_1}') AND ends_with(path, getvariable('name'))"
    assert sql(query, "--set", f"name={LATIN_1}", "--format", "csv").stdout == "video_id\n1\n"
    assert r"\x1b[2Jcaf\xe9.png: cannot be read" in cli("shots", f"\x1b[2J{LATIN_1}", status=1).stderr


def test_a_picture_may_be_named_from_the_home_folder(index, monkeypatch):
    monkeypatch.setenv("HOME", str(index.folder.parents[1]))
    assert index.search(like=f"~/{LATIN_1}").fetchall()[0][1] == "shot1_1"


def test_a_date_that_python_cannot_hold_gets_a_message(sql):
    assert "Cast its column to VARCHAR" in sql("SELECT 'infinity'::TIMESTAMP", status=1).stderr


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("'{index}/catalog.json'", "inside the index"),
        ("$${index}/catalog.json$$", "inside the index"),
        ("('{parent}/' || 'index/catalog.json')", "plain quoted text"),
        ("'{parent}' (PARTITION_BY video_id, OVERWRITE)", "OVERWRITE would delete"),
    ],
)
def test_sql_cannot_write_over_the_index(sql, index, target, message):
    query = f"COPY shots TO {target.format(index=index.folder, parent=index.folder.parent)}"
    assert message in sql(query, status=1).stderr
    assert index.sql("SELECT shot_id FROM shots").fetchall() == [("shot1_1",)]


def test_sql_writes_beside_the_index(sql, index):
    sql(f"COPY (SELECT shot_id FROM shots) TO '{index.folder.parent}/ids.csv'")
    assert (index.folder.parent / "ids.csv").read_text() == "shot_id\nshot1_1\n"


def test_a_script_prints_its_last_result(sql):
    script = "SELECT 1; CREATE TEMP TABLE t AS SELECT 2 AS a; FROM range(9999); FROM t; -- the end"
    assert sql(script, "--format", "csv").stdout == "a\n2\n"


def test_a_plan_is_printed_a_line_at_a_time(sql):
    lines = sql("EXPLAIN FROM shots").stdout.splitlines()
    assert len(lines) > 4
    assert not any("\\n" in line for line in lines)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["FROM top_shots('boat', 5)"], "No concept 'boat' is trained. Run `vidx label`"),
        (["FROM fuse('boat', NULL)"], "No concept 'boat' is trained"),
        (["SELECT count(*) FROM concept_scores('boat')"], "No concept 'boat' is trained"),
        (["FROM concept_scores('boat') WHERE score > 0.5 AND shot_id = 'shot1_1'"], "No concept 'boat' is trained"),
        (["FROM likeness('nope') WHERE score > 0.5"], "no features of a shot 'nope'"),
        (["-f", "screen_time"], "is trained"),
        (["-f", "both_concepts"], "is trained"),
        (["FROM similar_shots('shot9_9', 5)"], "no features of a shot 'shot9_9'"),
        (["-f", "similar_by_words"], "no visual words"),
    ],
)
def test_asking_for_what_the_index_lacks_is_an_error_and_not_an_empty_result(sql, arguments, message):
    assert message in sql(*arguments, status=1).stderr


def test_every_path_may_start_at_home(demo, demo_index, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "topics.txt").write_text("7 boat\n")
    (tmp_path / "grid.toml").write_text("[channels.colour]\n")
    demo_index.export_run("~/run.txt", "boat", topics="~/topics.txt")
    assert (tmp_path / "run.txt").read_text().startswith("1007 ")
    demo_index.eval(demo / "test.csv", topics="~/topics.txt", report="~/report.html")
    assert (tmp_path / "report.html").is_file()
    assert len(load_grids("~/grid.toml")) == 1
    assert list(load_profile("~/grid.toml").channels) == ["colour"]


def test_every_command_matches_a_concept_whatever_its_case_spacing_and_accents(demo_index, cli, tmp_path):
    (tmp_path / "labels.csv").write_text("shot_id,concept\nshot1_1,Café door\n", encoding="utf-8")
    typed = "CAFE\u0301  door"
    cli("label", "labels.csv")
    cli("train", typed)
    cli("search", typed)
    cli("export", typed, "--as", "labels", "--to", "out.csv")
    cli("export", typed, "--as", "run", "--to", "run.txt")
    assert "Café door" in cli("forget", "--concept", typed, "--yes").stdout
