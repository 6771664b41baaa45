"""A query's best hits, with the columns of `top_shots`."""

from duckdb import DuckDBPyRelation

from vidx.search.query import Query
from vidx.search.shortlist import narrow
from vidx.store.searching import SearchSnapshot
from vidx.store.snapshot import Snapshot

_LONGEST_TAKE = """
    SELECT 1 + coalesce(max(pieces), 0)
    FROM (SELECT count(*) AS pieces FROM {} WHERE transition = 'split' GROUP BY take_id)
"""
_MOST = 2**60  # rows that LIMIT takes


def search(snapshot: Snapshot, query: Query) -> DuckDBPyRelation:
    snapshot, steps = SearchSnapshot(snapshot), list[str]()
    query.within.check(snapshot.connection)
    for number, clause in enumerate(query.clauses):
        hits = clause.hits(snapshot, query.within)
        if number:
            hits = f"WITH own AS ({hits}) FROM both_hits('hits_{number - 1}', 'own')"
        steps.append(f"hits_{number} AS {'NOT MATERIALIZED' if clause.is_stored and not number else ''} ({hits})")
    shown, top = f"hits_{len(steps) - 1}", int(min(query.top, _MOST))
    sources = narrow(snapshot, query)
    steps[:0] = (f"{name} AS NOT MATERIALIZED (FROM {source})" for name, source in sources.items())
    if not query.all_shots and (longest := snapshot.rows(_LONGEST_TAKE.format(sources["shots"]))[0][0]) > 1:
        # Enough of the best hits to hold `top` takes, however they fall; looking at every take would cost far more.
        enough = f"FROM {shown} ORDER BY score DESC, shot_id DESC, start_s LIMIT {min(top * longest, _MOST):d}"
        is_likeness = all(clause.is_likeness for clause in query.clauses)
        separate = f"FROM separate_hits('{shown}', 'enough', {top}, {is_likeness})"
        steps += [f"enough AS MATERIALIZED ({enough})", f"separate AS ({separate})"]
        shown = "separate"
    return snapshot.connection.sql(f"WITH {', '.join(steps)} FROM rank_hits('{shown}', {top})")
