"""A shot that an import reaches loses its earlier vectors. Every other shot keeps exactly what it had."""

import pyarrow as pa

from vidx.store.imported import reached, spans, with_vectors
from vidx.store.writer import Commit, Writer

_NEW = "SELECT *, 0 AS file, row_number() OVER () AS position FROM (SELECT DISTINCT * FROM new_spans)"


def make_room(writer: Writer, commit: Commit, channel: str, new: pa.Table) -> tuple[int, int]:
    """Returns how many shots the new spans reach, and how many of those had vectors.

    An earlier row that also reaches other shots, as one for a whole video does, is kept as a row for each of those.
    """
    commit.connection.register("new_spans", new)
    nearby = f"FROM ({spans(commit, channel)}) SEMI JOIN new_spans USING (fingerprint)"
    commit.connection.execute(f"""
        CREATE TEMP TABLE renewed AS SELECT DISTINCT shot_id FROM ({reached(_NEW)});
        CREATE TEMP TABLE earlier AS {reached(nearby)};
        CREATE TEMP TABLE outdated AS SELECT DISTINCT file, position FROM earlier SEMI JOIN renewed USING (shot_id)
    """)
    ((shots, replaced),) = commit.rows("""
        SELECT count(*), count(*) FILTER (shot_id IN (SELECT shot_id FROM earlier)) FROM renewed
    """)
    files = [commit.parts("imported")[file] for (file,) in commit.rows("SELECT DISTINCT file FROM outdated")]
    kept = f"""
        FROM ({spans(commit)}) SEMI JOIN outdated USING (file) ANTI JOIN outdated USING (file, position)
        UNION ALL BY NAME
        SELECT DISTINCT fingerprint, channel, piece.start_s, piece.end_s, file, position
        FROM (FROM earlier SEMI JOIN outdated USING (file, position) ANTI JOIN renewed USING (shot_id)) AS piece
        JOIN ({spans(commit, channel)}) USING (file, position)
    """
    if files:
        rewritten = writer.stage_rows("imported", with_vectors(commit, kept))
        commit.swap(files, rewritten)
    return shots, replaced
