import shlex
import subprocess
import sys

import pytest

import vidx


def test_the_demo_runs_the_whole_job_and_says_that_it_is_rendered(demo_run):
    folder, result = demo_run
    commands = [line.split()[2] for line in result.stderr.splitlines() if line.startswith("$ vidx")]
    assert commands == ["ingest", "label", "train", "search", "sql", "eval"]
    assert "rendered" in result.stderr.splitlines()[0]
    index = vidx.open(folder / "index")
    assert index.sql("SELECT count(*) FROM shots").fetchall()[0] == (72,)
    assert (
        index.sql(
            "FROM labels JOIN shots USING (shot_id) JOIN videos USING (video_id) WHERE path LIKE '%/test-_.mp4'"
        ).fetchall()
        == []
    )
    assert index.eval(folder / "test.csv")["value"][0].as_py() > 0.9


def test_its_suggested_query_runs(demo_run, cli):
    suggested = next(line for line in demo_run[1].stderr.splitlines() if line.startswith("  vidx sql"))
    assert "shot_id" in cli(*shlex.split(suggested)[1:]).stdout


def test_it_keeps_out_of_other_peoples_folders(cli, tmp_path):
    (tmp_path / "train.csv").write_text("mine")
    assert "holds other files" in cli("demo", tmp_path, status=1).stderr
    assert (tmp_path / "train.csv").read_text() == "mine"


@pytest.mark.parametrize(
    "arguments", [["--help"], ["sql", "FROM top_shots('boat', 3)"], ["search", "boat"], ["search", "--like", "shot1_1"]]
)
def test_queries_wait_for_no_heavy_import(demo_index, tmp_path, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "vidx", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"sklearn", "cv2", "numba", "av", "torch", "scipy"}
