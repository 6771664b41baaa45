"""Clauses together, the filter, and occurrences in a long take."""

import json
from contextlib import closing

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidx import VidxError, database
from vidx.store.writer import open_writer
from vidx.web.server import create_app
from vidx.web.site import Site


def scores(index, *concept, **clauses):
    return {row[1]: row[5] for row in index.search(*concept, top=999, all_shots=True, **clauses).fetchall()}


def test_every_clause_must_hold_and_examples_are_pooled(demo_index, cli):
    boat, city = scores(demo_index, "boat"), scores(demo_index, "city")
    first, second = (scores(demo_index, like=shot_id) for shot_id in ("shot1_1", "shot2_2"))
    assert scores(demo_index, ["boat", "city"]) == pytest.approx({key: boat[key] * city[key] for key in boat})
    printed = cli("search", "boat", "--like", "shot1_1", "--like", "shot2_2", "--top", 999, "--format", "json").stdout
    assert {row["shot_id"]: row["score"] for row in json.loads(printed)} == pytest.approx(
        {key: boat[key] * max(0, first[key] + second[key]) / 2 for key in boat}
    )


def test_several_concepts_mean_the_same_in_every_interface(demo_index, cli):
    expected = [row[1] for row in demo_index.search(["boat", "city"], top=9).fetchall()]
    assert expected != [row[1] for row in demo_index.search("boat", top=9).fetchall()]
    printed = json.loads(cli("search", "boat", "city", "--top", 9, "--format", "json").stdout)
    assert [row["shot_id"] for row in printed] == expected
    with closing(Site(demo_index)) as site:
        client = create_app(site).test_client()
        found = client.get("/api/search?concept=boat&concept=city&top=9").json["shots"]
        assert [row["shot_id"] for row in found] == expected
        assert client.get("/api/search?concept=boat&top=9&top=3").json["error"].startswith("top: ")
        assert "picture, cluster" in client.get("/api/search").json["error"]


def test_a_clause_that_does_not_exist_is_refused(demo_index):
    with pytest.raises(VidxError, match=r"no search by 'txet'\. Did you mean 'text'"):
        demo_index.search(txet="a boat")


def test_a_search_says_which_videos_it_cannot_see(demo_index, caplog):
    with open_writer(demo_index.folder) as writer, writer.commit() as commit:
        commit.delete("fused_scores", "video_id = 2 AND concept = 'boat'")
    demo_index.search("city")
    assert not caplog.text
    demo_index.search("boat")
    assert "The concept boat does not cover every video yet (1 are left)" in caplog.text


@pytest.fixture(scope="module")
def peaks():
    connection = database.connect("occurrences")

    def of(values):
        pieces = [{"shot_id": f"{at:03}", "take_id": 1, "position": at, "score": v} for at, v in enumerate(values)]
        connection.register("pieces", pa.Table.from_pylist(pieces))
        return sorted(position for _, position, _ in connection.sql("FROM best_pieces('pieces')").fetchall())

    return of


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.90, 0.93, 0.88, 0.92, 0.89], [1]),
        ([0.1, 0.9, 0.8, 0.1, 0.1, 0.6, 0.1], [1, 5]),
        ([0.2, 0.4, 0.6, 0.9, 0.6, 0.3], [3]),
        ([0.5, 0.5, 0.5], [2]),
        ([0.0004, 0.0, 0.0009, -0.2], [2]),
    ],
)
def test_only_neighbours_that_score_alike_are_one_occurrence(peaks, values, expected):
    assert peaks(values) == expected


@pytest.mark.parametrize(
    ("cosines", "expected"),
    [([0.92, 0.985, 0.92, 0.984], [1, 3]), ([0.96, 0.78, 0.95], [0, 2]), ([0.98, 0.985, 0.98, 0.984], [1])],
)
def test_likeness_near_1_dips_by_its_distance(peaks, cosines, expected):
    query = "SELECT spread_likeness(unnest(?::DOUBLE[]))"
    assert peaks([row[0] for row in database.connect("occurrences").execute(query, [cosines]).fetchall()]) == expected


@given(st.lists(st.floats(0.01, 1), min_size=1, max_size=12, unique=True))
def test_a_deep_dip_always_parts_two_peaks_and_a_shallow_one_never_does(peaks, values):
    found = peaks(values)
    for at, value in enumerate(values):
        between = (values[min(at, other) : max(at, other) + 1] for other, own in enumerate(values) if own > value)
        shallowest = max(map(min, between), default=0)
        if shallowest <= 0.75 * value:
            assert at in found
        if shallowest >= 0.875 * value:
            assert at not in found
