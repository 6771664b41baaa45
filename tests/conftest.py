import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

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
