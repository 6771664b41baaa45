"""Reading the table `imported`. SQL finds the rows by their times alone, and the vectors are then read by position.

So no query holds or sorts vectors, however many there are and in whatever order they were given.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from vidx.quoting import literal
from vidx.store.snapshot import Snapshot

if TYPE_CHECKING:  # `status` counts shots here, and should not wait for these
    import numpy as np
    import pyarrow as pa

_SLACK_S = 0.001  # a time that was rounded, or kept in 32 bits, may fall just short of the cut that it means


def spans(snapshot: Snapshot, channel: str | None = None) -> str:
    """A query for the stored rows, of one channel or of all, without their vectors.

    `file` counts along the snapshot's parts of the table, and `position` along that file.
    """
    parts = snapshot.parts("imported")
    place = "file_index::INTEGER AS file, file_row_number AS position" if parts else "0 AS file, 0 AS position"
    return f"""
        SELECT fingerprint, channel, start_s, end_s, {place}
        FROM {snapshot.scan(parts) if parts else "layout.imported"}
        WHERE {"true" if channel is None else f"channel = {literal(channel)}"}
    """


def reached(rows: str, videos: str = "is_live(video_id)") -> str:
    """A query for each shot that each row of a query like `spans` reaches, in the videos that meet a condition.

    A row reaches the shots whose keyframe it covers, or else the one that it overlaps most, as a label does.
    `label_hits` tries every shot of a video for each label, which is too slow for a row a frame.
    """
    return f"""
        WITH numbered AS MATERIALIZED (
            SELECT shot_id, video_id, start_s, end_s, keyframe_s,
                   row_number() OVER (PARTITION BY video_id ORDER BY start_s, start_frame) AS number
            FROM stored.shots WHERE {videos}
        ), placed AS (
            SELECT file, position, video_id, start_s, end_s,
                   start_s + {_SLACK_S} AS from_s, greatest(from_s, end_s - {_SLACK_S}) AS until_s
            FROM ({rows}) JOIN (SELECT fingerprint, video_id FROM stored.videos SEMI JOIN numbered USING (video_id))
                USING (fingerprint)
        ), candidates AS (
            SELECT own.* EXCLUDE (from_s, until_s), coalesce(first.number, 1) AS first, coalesce(last.number, 1) AS last
            FROM placed AS own
            ASOF LEFT JOIN numbered AS first ON first.video_id = own.video_id AND own.from_s >= first.start_s
            ASOF LEFT JOIN numbered AS last ON last.video_id = own.video_id AND own.until_s >= last.start_s
        ), pairs AS MATERIALIZED (
            SELECT file, position, shot_id, video_id, number, first = last AS is_alone,
                   greatest(own.start_s, shot.start_s) AS start_s, least(own.end_s, shot.end_s) AS end_s,
                   keyframe_s + {_SLACK_S} >= own.start_s AND keyframe_s + {_SLACK_S} < own.end_s AS covers
            FROM (SELECT *, unnest(range(first, last + 1)) AS number FROM candidates) AS own
            JOIN numbered AS shot USING (video_id, number)
        )
        SELECT file, position, shot_id, start_s, end_s FROM (
            FROM pairs WHERE is_alone
            UNION ALL
            FROM pairs WHERE NOT is_alone QUALIFY covers OR 1 = row_number() OVER (
                PARTITION BY file, position, video_id ORDER BY covers DESC, end_s - start_s DESC, number DESC
            )
        )
    """


def shots_with_vectors(snapshot: Snapshot, channel: str) -> int:
    return int(snapshot.rows(f"SELECT count(DISTINCT shot_id) FROM ({reached(spans(snapshot, channel))})")[0][0])


def with_vectors(snapshot: Snapshot, query: str) -> "Iterator[pa.Table]":
    """The rows of a query that has `file` and `position`, a few at a time, each with the vector there as `given`."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    from vidx.store.catalog_file import DamagedFile
    from vidx.store.parts import damage

    parts, rows = snapshot.parts("imported"), snapshot.table(f"FROM ({query}) ORDER BY file, position")
    for run in rows["file"].value_counts().to_pylist():
        own, rows = rows[: run["counts"]], rows[run["counts"] :]
        path = snapshot.path(part := parts[run["values"]])
        if problem := damage(path, part):  # whatever is made from it would vouch for damaged values
            raise DamagedFile(path, f"{problem}. Run `vidx check`.")
        with path.open("rb") as opened, pq.ParquetFile(opened) as file:
            starts = np.cumsum([0, *(file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))])
            bounds = np.searchsorted(own["position"].to_numpy(), starts)
            for group in np.flatnonzero(np.diff(bounds)):
                given = file.read_row_group(group, ["given"], use_threads=False)["given"]
                # One row may reach thousands of shots, so a group's rows are not all repeated at once.
                for batch in own[bounds[group] : bounds[group + 1]].combine_chunks().to_batches(len(given) + 2048):
                    yield pa.table(batch).append_column(
                        "given", given.take(batch["position"].to_numpy() - starts[group])
                    )


def as_matrix(given: "pa.ChunkedArray") -> "np.ndarray":
    import pyarrow.compute as pc

    matrix: np.ndarray = pc.list_flatten(given).to_numpy().reshape(len(given), -1)
    return matrix
