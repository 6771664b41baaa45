"""The scale benchmark at a small size. It compares vidx's rankings with bare DuckDB's, row for row."""

import time

from benchmarks.service import generate
from benchmarks.service.scale import queries


def test_rankings_of_trained_and_grown_layouts_match_a_bare_query(tmp_path, monkeypatch):
    monkeypatch.setattr(generate, "BATCH_SHOTS", 400)  # enough commits for a merge
    timed = list(queries(tmp_path, 4000, 1, time.perf_counter))
    assert [row[1] for row in timed if row[2] == "top_shots"] == ["trained", "grown"]
