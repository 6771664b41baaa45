"""The examples of docs/architecture.md, each added to a copy of vidx as that page says."""

import json
import os
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from tests.ingest.archive import put
from tests.media.muxing import mux
from tests.test_docs import PAGES, ROOT, blocks
from vidx import VidxError
from vidx.cues.track import Cue, Track
from vidx.derive.cues import read_cues
from vidx.store.vectors import feature_rows

PROFILE = "[channels.brightness]\nbins = 8\n[tracks.titles]\nshown_s = {}\n"


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    for name in ("vidx", "sql", "ingest", "queries"):
        shutil.copytree(ROOT / name, folder / name)
    steps = re.findall(r'Add `("(\w+)": (\w+))` to `(\w+)` in `([\w/.]+)`', PAGES["architecture.md"])
    for code, (entry, name, kind, table, file) in zip(blocks("architecture.md", "python"), steps, strict=True):
        (folder / "vidx" / f"{name}.py").write_text(code)
        text, count = re.subn(
            rf"(?m)^{table}: .* = {{", rf"from vidx.{name} import {kind}\n\g<0>{entry},", (folder / file).read_text()
        )
        assert count == 1
        (folder / file).write_text(text)
    return folder


@pytest.fixture
def run(extended, tmp_path):
    def vidx(*arguments):
        command = [sys.executable, "-m", "vidx", *arguments, "--format", "json"]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(extended)}, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return [tuple(row.values()) for row in json.loads(done.stdout)]

    return vidx


def test_a_channel_a_track_and_a_clause_each_take_one_file_and_one_entry(run, tmp_path):
    footage, cues = tmp_path / "footage", "SELECT video_id, track, end_s, text FROM cues ORDER BY 1"
    for seed, title in enumerate(["Harbour at dawn", "Mountains", ""]):
        mux(footage / f"{seed}.mp4", put(tmp_path / "clip.mp4", seed), tags={"title": title})
    (tmp_path / "own.toml").write_text(PROFILE.format(0.4))
    run("ingest", "footage", "--profile", "own.toml", "--jobs", "1")
    assert run("sql", "SELECT DISTINCT channel, len(vector) FROM features") == [("brightness", 8)]
    assert run("sql", cues) == [(1, "titles", 0.4, "Harbour at dawn"), (2, "titles", 0.4, "Mountains")]

    (tmp_path / "labels.csv").write_text("shot_id,concept\nshot1_1,boat\n")
    run("label", "labels.csv")
    run("train", "--jobs", "1")
    [(_, best, _, _, _, score)] = run("search", "boat", "--top", "1")
    assert best == "shot1_1"
    assert run("search", "boat", "--titled", "HARBOUR") == [(1, best, str(footage / "0.mp4"), 0, 0.4, score)]

    # With one file away, its cues stay as they were and wait, while the others are read again.
    (footage / "0.mp4").rename(tmp_path / "away.mp4")
    (tmp_path / "own.toml").write_text(PROFILE.format(0.2))
    run("ingest", "--profile", "own.toml", "--jobs", "1")
    assert [row[2] for row in run("sql", cues)] == [0.4, 0.2]
    assert [detail[:49] for item, _, detail in run("status") if item == "stale"] == [
        "Videos that track titles does not cover yet: 1. I"
    ]
    (tmp_path / "away.mp4").rename(footage / "0.mp4")
    run("ingest", "footage", "--jobs", "1")
    assert [row[2] for row in run("sql", cues)] == [0.2, 0.2]
    run("forget", "footage/0.mp4", "--yes")
    assert run("sql", "SELECT DISTINCT video_id FROM stored.cues ORDER BY 1") == [(2,), (3,)]


@pytest.mark.parametrize("cue", [(0, 1, "a\udcff"), ("0:01", 2, "a"), (0, 1, None), (0, float("nan"), "a"), "a"])
def test_a_cue_that_cannot_be_stored_fails_where_its_file_is_read(cue):
    class Odd(Track):
        def read(self, path):
            yield from [(0, 1, "good"), *path]

    assert read_cues(Odd(), []) == [Cue(0, 1, "good", None)]
    with pytest.raises(ValueError, match="validation error"):
        read_cues(Odd(), [cue])


@pytest.mark.parametrize("kind", [np.asarray, csr_array])
def test_a_channel_that_gives_no_number_is_named(kind):
    shots, state = pa.table({"shot_id": ["shot1_1"], "video_id": [1]}), SimpleNamespace(name="own", version="1")
    with pytest.raises(VidxError, match="Channel own gave a value that is not a finite"):
        feature_rows(shots, state, kind(np.array([[1, np.nan]])))
