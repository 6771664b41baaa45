"""The macros, on tables in memory, against pytrec_eval, plain implementations and worked examples."""

import math
import random

import duckdb
import numpy as np
import pyarrow as pa
import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

from vidx import database

SEEDS = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def sql():
    with database.connect("measures", "measures_inferred") as connection:

        def query(text, run, qrels):
            connection.register("run", pa.Table.from_pylist(run))
            connection.register("qrels", pa.Table.from_pylist(qrels))
            return connection.sql(text).to_arrow_table().to_pylist()

        yield query


def ranked(*grades):
    """One topic whose run has these judgments in this order. None is a shot outside the pool."""
    run = [{"topic": "t", "shot_id": f"s{k}", "score": -float(k)} for k in range(len(grades))]
    return run, [{"topic": "t", "shot_id": f"s{k}", "judgment": g} for k, g in enumerate(grades) if g is not None]


def pool(seed):
    """Random runs and judgments, with ties, grades, strata, unjudged shots and shots outside the pool."""
    draw = random.Random(seed)
    shots = [f"shot{video}_{n}" for video in (1, 2, 10) for n in range(1, 15)]
    run, qrels = [], []
    for topic in ("1001", "1002", "1003"):
        levels = draw.choice([1, 4, 1000])
        for shot in draw.sample(shots, draw.randint(1, 40)):
            run.append({"topic": topic, "shot_id": shot, "score": draw.randrange(levels) / 8})
        for shot in draw.sample(shots, draw.randint(1, 40)):
            grade = draw.choice([-1, -1, 0, 0, 1, 2])
            qrels.append({"topic": topic, "shot_id": shot, "judgment": grade, "stratum": draw.choice("abc")})
    return run, qrels


def nested(rows, column):
    found = {}
    for row in rows:
        found.setdefault(row["topic"], {})[row["shot_id"]] = row[column]
    return found


@given(SEEDS)
def test_measures_equal_pytrec_evals(sql, seed):
    run, qrels = pool(seed)
    names = ["map", "infAP", "Rprec", "recip_rank", "P_5", "num_ret", "num_rel", "num_rel_ret"]
    theirs = pytrec_eval.RelevanceEvaluator(nested(qrels, "judgment"), names).evaluate(nested(run, "score"))
    ours = sql("SELECT *, precision_at(grades, 5) AS P_5 FROM run_measures('run', 'qrels', 1000)", run, qrels)
    assert len(ours) == len(theirs) == 3
    for row in ours:
        assert {name: row[name] for name in names} == pytest.approx(theirs[row["topic"]], abs=1e-12)


@given(SEEDS)
@settings(max_examples=10)
def test_row_order_changes_no_digit(sql, seed):
    run, qrels = pool(seed)
    shuffled = [random.Random(seed).sample(rows, len(rows)) for rows in (run, qrels)]
    for macro in ("run_measures", "inferred_measures"):
        query = f"FROM {macro}('run', 'qrels', 20) ORDER BY topic"
        assert sql(query, *shuffled) == sql(query, run, qrels)


def plain_xinfap(scores, grades, strata, depth):
    def estimate(shots):
        total = 0
        for stratum in set(strata.values()):
            own = [grades[shot] for shot in shots if strata.get(shot) == stratum]
            total += len(own) * (sum(g > 0 for g in own) + 1e-5) / (sum(g >= 0 for g in own) + 3e-5)
        return total

    def weight(shot):
        peers = [grades[other] for other in grades if strata[other] == strata[shot]]
        return len(peers) / sum(grade >= 0 for grade in peers)

    order = sorted(scores, key=lambda shot: (scores[shot], shot), reverse=True)[:depth]
    hits = [(k, shot) for k, shot in enumerate(order, 1) if grades.get(shot, 0) > 0]
    relevant = sum(weight(shot) for shot in grades if grades[shot] > 0)
    total = sum(weight(shot) * (1 + estimate(order[: k - 1])) / k for k, shot in hits)
    return total / min(relevant, depth) if relevant else 0, relevant, estimate(order)


@given(SEEDS, st.sampled_from([5, 1000]))
@settings(max_examples=20)
def test_xinfap_equals_its_definition(sql, seed, depth):
    run, qrels = pool(seed)
    tables = nested(run, "score"), nested(qrels, "judgment"), nested(qrels, "stratum")
    rows = sql(f"FROM inferred_measures('run', 'qrels', {depth})", run, qrels)
    assert len(rows) == 3
    for row in rows:
        expected = plain_xinfap(*(table[row["topic"]] for table in tables), depth)
        assert (row["xinfAP"], row["inum_rel"], row["inum_rel_ret"]) == pytest.approx(expected, abs=1e-10)


@given(st.lists(st.integers(0, 1), min_size=2, max_size=30).filter(lambda labels: len(set(labels)) == 2))
@settings(max_examples=20)
def test_eer_is_where_the_roc_curve_has_equal_errors(sql, labels):
    false_rate, true_rate, _ = roc_curve(labels, -np.arange(len(labels)))
    (row,) = sql("SELECT EER FROM run_measures('run', 'qrels', 100)", *ranked(*labels))
    assert row["EER"] == pytest.approx(np.interp(1, true_rate + false_rate, true_rate))


def test_eer_ignores_shots_without_a_judgment(sql):
    assert sql("SELECT EER FROM run_measures('run', 'qrels', 9)", *ranked(None, -1, 1, 0)) == [{"EER": 1}]


def test_unjudged_shots_count_a_half_in_infap_and_a_third_in_xinfap(sql):
    query = "SELECT infAP, xinfAP, inum_rel FROM run_measures('run', 'qrels', 9), inferred_measures('run', 'qrels', 9)"
    assert sql(query, *ranked(-1, -1, 1)) == [pytest.approx({"infAP": 2 / 3, "xinfAP": 5 / 9, "inum_rel": 3})]


def test_ap_divides_by_the_depth_where_map_divides_by_all_relevant(sql):
    assert sql("SELECT AP, map FROM run_measures('run', 'qrels', 2)", *ranked(1, 1, 1, 1)) == [{"AP": 1, "map": 0.5}]


def test_infndcg_on_complete_judgments_is_ndcg(sql):
    (row,) = sql("SELECT infNDCG FROM inferred_measures('run', 'qrels', 9)", *ranked(1, 0, 2))
    assert row["infNDCG"] == pytest.approx((1 + 2 / math.log2(4)) / (2 + 1 / math.log2(3)))


def test_ties_break_by_id_descending_as_bytes(sql):
    order = ["shot1_9", "shot1_2", "shot1_10", "shot1_1", "shot10_1", "Shot2_1"]
    run = [{"topic": "t", "shot_id": shot, "score": (0.0, -0.0)[at % 2]} for at, shot in enumerate(sorted(order))]
    assert sql("SELECT shots FROM judged_rankings('run', 'qrels', 9)", run, ranked(1)[1]) == [{"shots": order}]


def test_several_runs_each_get_every_judged_topic(sql):
    run, qrels = ranked(0, 1)
    runs = [row | {"run": "a"} for row in run] + [run[1] | {"run": "b", "topic": "other"}]
    rows = sql("SELECT run, topic, AP FROM run_measures('run', 'qrels', 9) ORDER BY run", runs, qrels)
    assert rows == [{"run": "a", "topic": "t", "AP": 0.5}, {"run": "b", "topic": "t", "AP": 0}]


def test_curves(sql):
    points = sql("SELECT recall, precision FROM precision_recall('run', 'qrels', 9) ORDER BY rank", *ranked(0, 1, 1))
    assert points == [{"recall": 0.5, "precision": 0.5}, {"recall": 1, "precision": 2 / 3}]
    query = "SELECT recall, precision FROM inferred_precision_recall('run', 'qrels', 9) WHERE rank > 1 ORDER BY rank"
    assert sql(query, *ranked(0, 1, 1)) == [pytest.approx(point, abs=1e-4) for point in points]


@pytest.mark.parametrize("score", [math.nan, None])
def test_a_score_that_is_no_number_is_an_error(sql, score):
    run, qrels = ranked(1, 0)
    run[1]["score"] = score
    with pytest.raises(duckdb.Error, match="topic t is NaN or NULL"):
        sql("FROM run_measures('run', 'qrels', 9)", run, qrels)
