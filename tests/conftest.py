import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import vidx
from vidx.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def require(available, reason):
    """Skip a test that this machine cannot run, except in CI, where everything must be there."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    require((folder / "data").is_dir(), "needs the test data in ../shared")
    return folder


@pytest.fixture(scope="session")
def ffmpeg_program():
    require(shutil.which("ffmpeg"), "needs the ffmpeg program")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a vidx command in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VIDX_INDEX", raising=False)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """The folder that `vidx demo` makes, and what it prints. Tests must not change the folder."""
    folder = tmp_path_factory.mktemp("demo") / "vidx-demo"
    result = CliRunner().invoke(main, ["demo", str(folder)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return folder, result


@pytest.fixture(scope="session")
def demo(demo_run):
    return demo_run[0]


@pytest.fixture
def demo_index(demo, tmp_path):
    """A copy of the demo's trained index, where `cli` finds it."""
    return vidx.open(shutil.copytree(demo / "index", tmp_path / "vidx-index"))
