"""The manual's examples run, and it names every command, option, table and setting."""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest

import vidx
from vidx.cli import main
from vidx.concepts.channel import Learning
from vidx.experiments.grid import load_grids
from vidx.profiles import KINDS, Profile, derive_profile

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)
    assert found
    return found


def test_every_command_shown_is_one_that_vidx_takes():
    lines = [line for text in PAGES.values() for line in re.findall(r"^\$ vidx (.*)", text, re.MULTILINE)]
    assert len(lines) > 30
    for line in lines:
        name, *arguments = shlex.split(line.partition(" > ")[0].partition(" | ")[0], comments=True)
        main.commands[name].make_context(name, arguments)


def test_the_readme_shows_the_test_command_that_ci_runs():
    [command] = [line for line in PAGES["README.md"].splitlines() if "pytest" in line]
    assert command.removeprefix("$ ") in (ROOT / ".ci/run").read_text().splitlines()


def test_the_readmes_main_job_runs(demo, cli, tmp_path):
    shutil.copytree(demo / "footage", tmp_path / "footage")
    for name in ("train.csv", "test.csv"):
        shutil.copy(demo / name, tmp_path)
    [job] = [block for block in blocks("README.md", "console") if "vidx label" in block]
    outputs = [cli(*shlex.split(line, comments=True)[2:]).stdout for line in job.splitlines()]
    assert float(outputs[-1].split()[-1]) > 0.9


@pytest.mark.parametrize("name", main.commands)
def test_every_option_is_listed(name):
    [row] = re.findall(rf"^\| `vidx {name}[ `].*", PAGES["commands.md"], re.MULTILINE)
    shared = {"--index", "--format"} | {
        max(parameter.opts, key=len) for parameter in main.commands["search"].params if name == "export"
    }
    options = {
        max(parameter.opts, key=len) for parameter in main.commands[name].params if isinstance(parameter, click.Option)
    }
    assert set(re.findall(r"--[\w-]+", row)) == options - shared


def test_every_verb_and_setting_is_listed():
    verbs = [name for name, _ in inspect.getmembers(vidx.Index, inspect.isfunction) if not name.startswith("_")]
    assert [verb for verb in verbs if f"`{verb}(" not in PAGES["python.md"]] == []
    settings = {*KINDS, *(name for model in [Profile, Learning, *KINDS.values()] for name in model.model_fields)} - {
        "name",
        "channels",
        "vocabulary_hash",
    }
    assert [name for name in settings if f"`{name}`" not in PAGES["profiles.md"]] == []
    assert [path.stem for path in (ROOT / "queries").glob("*.sql") if f"`{path.stem}`" not in PAGES["sql.md"]] == []


def test_every_table_has_the_columns_listed(demo_index):
    connection = demo_index.connect()
    views = connection.sql(
        "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
    ).fetchall()
    listed = dict(re.findall(r"^\| `(\w+)` \| `(\w+, [\w, ]+)`", PAGES["sql.md"], re.MULTILINE))
    assert listed == {name: ", ".join(connection.sql(f"FROM {name}").columns) for (name,) in views}


def test_the_sql_examples_run(demo_index):
    assert [
        len(demo_index.sql(query).fetchall()) for query in blocks("sql.md", "sql") + blocks("experiments.md", "sql")
    ] == [20, 10, 0]


def test_the_python_example_runs_as_a_plain_script(demo, tmp_path):
    folder = shutil.copytree(demo, tmp_path / "demo")
    (folder / "example.py").write_text(blocks("python.md", "python")[0])
    done = subprocess.run([sys.executable, "example.py"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "'topic': 'all'" in done.stdout
    assert len((folder / "boats.csv").read_text().splitlines()) == 21


def test_the_example_files_are_valid(demo_index, tmp_path):
    profile = derive_profile({"name": "example", **tomllib.loads(blocks("profiles.md", "toml")[0])}, tmp_path)
    assert list(profile.channels) == ["words", "colour", "corners"]
    (tmp_path / "grid.toml").write_text(blocks("experiments.md", "toml")[0])
    assert len(load_grids(str(tmp_path / "grid.toml"))[0].cells) == 4
    (tmp_path / "labels.csv").write_text(blocks("labels.md", "csv")[0])
    assert demo_index.label(tmp_path / "labels.csv")["negatives"].to_pylist() == [8]


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            path = (ROOT if page == "README.md" else ROOT / "docs") / (target or page)
            assert path.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", PAGES[path.name], re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                    page,
                    anchor,
                )
