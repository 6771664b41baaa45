"""The cache of prepared models."""

import os
import subprocess
import sys

import pytest
from huggingface_hub import constants

from vidx.features.neural.prepared import prepared

SCRIPT = """
import os, sys, time
from pathlib import Path
from vidx.features.neural.prepared import prepared

def make():
    print("made")
    time.sleep(0.5)
    return os._exit(9) if sys.argv[2] == "die" else b"graph"

assert prepared(Path(sys.argv[1]), "recipe", make) == b"graph"
"""


@pytest.fixture
def weights(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    (path := tmp_path / "weights").write_text("first")
    return path


def test_of_several_processes_one_makes_it_even_after_one_was_killed(weights, tmp_path):
    def start(fate):
        environment = os.environ | {"HF_ASSETS_CACHE": str(tmp_path / "assets")}
        return subprocess.Popen([sys.executable, "-c", SCRIPT, weights, fate], stdout=subprocess.PIPE, env=environment)

    with start("die") as killed:
        assert killed.wait() == 9
    running = [start("live") for _ in range(3)]
    assert sorted(each.communicate()[0].strip() for each in running) == [b"", b"", b"made"]
    assert [each.returncode for each in running] == [0, 0, 0]


@pytest.mark.parametrize("spoil", [lambda kept: kept[:3], lambda kept: b"", lambda kept: b"X" + kept[1:]])
def test_a_half_written_or_damaged_file_is_made_again(weights, tmp_path, spoil):
    prepared(weights, "recipe", lambda: b"the graph")
    assert prepared(weights, "recipe", lambda: b"not needed") == b"the graph"
    [kept] = [path for path in (tmp_path / "assets/vidx").iterdir() if not path.suffix]
    kept.write_bytes(spoil(kept.read_bytes()))
    assert prepared(weights, "recipe", lambda: b"made again") == b"made again"


def test_other_weights_or_another_recipe_get_their_own(weights):
    prepared(weights, "recipe", lambda: b"old")
    assert prepared(weights, "other", lambda: b"other") == b"other"
    weights.write_text("fine-tuned")
    assert prepared(weights, "recipe", lambda: b"new") == b"new"


def test_it_works_without_a_place_to_keep_it(weights, tmp_path):
    (tmp_path / "assets").write_text("a file")
    assert prepared(weights, "recipe", lambda: b"graph") == b"graph"
