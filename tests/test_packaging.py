"""A wheel, and a git URL, each give a vidx that runs the main job away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import require

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run([sys.executable, *map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_vidx_runs_the_main_job(tmp_path, source):
    if source == "wheel":
        run("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    else:
        require((ROOT / ".git").exists(), "needs a git checkout")
        package = f"git+{ROOT.as_uri()}"
    run("-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", tmp_path / "site", package)
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert run("-c", "from vidx.bundled import ROOT; print(ROOT)", **away).startswith(str(tmp_path))
    tracked = {path.relative_to(ROOT) for path in (ROOT / "vidx").rglob("*.*") if "__pycache__" not in path.parts}
    assert source == "git" or {path for path in tracked if not (tmp_path / "site" / path).exists()} == set()
    script = """
import vidx
from pathlib import Path
from vidx.demo.collection import render_collection
from vidx.experiments.grid import load_grids
render_collection(Path("."))
Path("cheap.toml").write_text('extends = "civr07"\\n[channels]\\nwords = false')
index = vidx.open()
index.ingest("footage", profile="cheap.toml", jobs=1)
index.label("train.csv")
index.train()
print(len(load_grids("lip06")), index.eval("test.csv")["value"][0])
"""
    grids, mean_ap = run("-c", script, **away).split()
    assert (grids, float(mean_ap) > 0.8) == ("2", True)
    assert "screen_time_s" in run("-m", "vidx", "sql", "-f", "screen_time", **away)
