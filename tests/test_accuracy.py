"""The main job on real photographs, as a small version of benchmarks/concepts."""

import pytest

from benchmarks.concepts.video import render, score


@pytest.mark.parametrize(("profile", "least"), [("civr07", 0.65), ("default", 0.8)])
def test_photographs_in_videos_are_ranked_from_labels_by_time(shared, tmp_path, profile, least):
    shots = render(shared / "data/scenes", tmp_path / "videos", limit=100)
    found, mean_ap = score(tmp_path / "videos", profile)
    assert abs(found - shots) <= 2
    assert mean_ap > least
