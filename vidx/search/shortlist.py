"""Narrowing a search of a large index to the takes that can be among its best. Ranking then goes on as ever."""

from typing import TYPE_CHECKING

from vidx.filters import Filter
from vidx.quoting import video_of
from vidx.search.clause import Lead
from vidx.search.query import Query
from vidx.store.snapshot import Snapshot
from vidx.store.tables import made_by, schemas

if TYPE_CHECKING:
    import pyarrow as pa

FEWEST_SHOTS = 50_000  # below this, reading every vector takes less time than starting the compiled code
# More than this share of the index is not worth reading row by row, and more shots than this not worth holding.
_LARGEST_SHARE, _MOST_SHOTS = 0.1, 50_000

# The join on the video's number lets the scan skip the other videos' ids.
_SHOTS_NEAR = """
    WITH near AS MATERIALIZED (
        SELECT shot_id, video_id, take_id, start_s, end_s, start_frame, transition, blank
        FROM stored.shots SEMI JOIN (SELECT video_id FROM nearest) USING (video_id)
    )
    FROM near WHERE {unit} IN (SELECT {unit} FROM near SEMI JOIN nearest USING (shot_id) WHERE {counts})
"""


def narrow(snapshot: Snapshot, query: Query) -> dict[str, str]:
    """For `shots` and each table of features, the table that the search is to read: the whole, or a shortlist."""
    whole = {"shots": "main.shots"} | {f"searched_{table}": f"stored.{table}" for table in made_by("features")}
    is_worth_it = len(query.clauses) == 1 and snapshot.count("shots") >= FEWEST_SHOTS
    if not is_worth_it or not (lead := query.clauses[0].lead(snapshot)):
        return whole
    shots = _best_shots(snapshot, lead, query)
    if shots is None or len(shots) > _MOST_SHOTS or not (features := _features(snapshot, shots, lead)):
        return whole
    for name, rows in (features | {"shots": shots}).items():
        snapshot.connection.register(f"shortlist_{name}", rows)
    return {name: f"shortlist_{name}" for name in whole}


def _best_shots(snapshot: Snapshot, lead: Lead, query: Query) -> "pa.Table | None":
    """The rows of `shots` that are best by a lead, in whole takes if occurrences count. None if too many are."""
    import numpy as np
    import pyarrow as pa

    from vidx.store.dense_files import dense_files

    files, most = dense_files(snapshot, lead.channel), min(_LARGEST_SHARE * snapshot.count("shots"), _MOST_SHOTS)
    wanted, unit, within = query.top + lead.spare, "shot_id" if query.all_shots else "take_id", query.within
    if not files or not all(file.has_codes for file in files) or wanted > most:
        return None
    from vidx.search.nearest import Nearest

    left_out = np.array(snapshot.catalog.replaced, np.int32)
    if within != Filter():
        others = snapshot.table(f"SELECT video_id FROM videos WHERE ({within.condition}) IS NOT TRUE")
        left_out = np.union1d(left_out, others[0])
    nearest, count = Nearest(files, lead.direction, left_out), wanted + wanted // 4
    while count <= most:
        shot_ids = nearest.best(count).to_pylist()
        videos = pa.array([video_of(shot_id) for shot_id in shot_ids], pa.int32())
        snapshot.connection.register(
            "nearest", pa.table({"shot_id": pa.array(shot_ids, pa.string()), "video_id": videos})
        )
        shots = snapshot.table(_SHOTS_NEAR.format(unit=unit, counts="true" if lead.finds_blank else "NOT blank"))
        if len(shots[unit].unique()) >= wanted:
            return shots
        if count >= nearest.count:  # the filter leaves no more
            return snapshot.table(_SHOTS_NEAR.format(unit=unit, counts="true"))
        count *= 4
    return None


def _features(snapshot: Snapshot, shots: "pa.Table", lead: Lead) -> "dict[str, pa.Table] | None":
    import pyarrow as pa
    import pyarrow.compute as pc

    from vidx.store.dense_files import dense_files, read_shots
    from vidx.store.vectors import feature_rows

    shot_ids = shots["shot_id"].combine_chunks()
    found = {table: [schemas()[table].empty_table()] for table in made_by("features")}
    for state in [lead.channel, *lead.others]:
        if not (files := dense_files(snapshot, state)):
            return None
        names, values = read_shots(files, shot_ids)
        table, rows = feature_rows(shots.take(pc.index_in(names, shot_ids)), state, values)
        found[table].append(rows)
    return {f"searched_{name}": pa.concat_tables(rows, promote_options="permissive") for name, rows in found.items()}
