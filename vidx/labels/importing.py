"""Adding labels to an index, all of them or none."""

import logging
from datetime import UTC, datetime

import pyarrow as pa

from vidx.database import Connection
from vidx.labels.passing import pass_to_successors
from vidx.labels.reading import respell
from vidx.store.writer import Commit, Writer

log = logging.getLogger(__name__)

_CONFLICTS_NAMED = 5
_WITHIN_SHOTS = """
    SELECT added.* REPLACE (if(added.end_s <= shot.end_s, [shot.start_s, shot.end_s], NULL) AS within_s)
    FROM added ASOF LEFT JOIN (
        SELECT fingerprint, start_s, end_s FROM shots JOIN videos USING (video_id) SEMI JOIN added USING (fingerprint)
    ) AS shot USING (fingerprint, start_s)
    ORDER BY sequence
"""


def store_labels(writer: Writer, labels: pa.Table) -> pa.Table:
    """For each concept: how many of the shots reached are now positive and negative, and how many were disputed."""
    with writer.commit() as commit:
        import_id = append_labels(commit, labels)
    report = _report(writer.read().connection_with("labels"), import_id)
    log.info("This is import %d. `vidx imports --undo %d` takes it back.", import_id, import_id)
    return report


def append_labels(commit: Commit, labels: pa.Table) -> int:
    """Store labels as one import, after all that came before, and return its number."""
    import_id, sequences = commit.catalog.new_import(len(labels))
    labels = respell(commit.connection, labels)
    for name, column in {
        "sequence": pa.arange(sequences.start, sequences.stop),
        "import_id": pa.repeat(import_id, len(labels)),
        "labelled_at": pa.repeat(datetime.now(UTC).replace(microsecond=0, tzinfo=None), len(labels)),
    }.items():
        labels = labels.set_column(labels.column_names.index(name), name, column)
    commit.connection.register("added", labels)
    commit.append("labels", commit.table(_WITHIN_SHOTS))
    pass_to_successors(commit, sequences.start)
    return import_id


def _report(connection: Connection, import_id: int) -> pa.Table:
    connection.execute(
        f"""
        CREATE TEMP TABLE added AS FROM stored.labels WHERE import_id = {import_id:d};
        CREATE TEMP TABLE rivals AS FROM stored.labels SEMI JOIN added USING (fingerprint, concept);
        CREATE TEMP TABLE reached AS
        SELECT shot_id, concept, label, disputed
        FROM resolve_labels('rivals') JOIN (
            SELECT shot_id, concept, min(label) != max(label) AS disputed FROM label_hits('rivals')
            GROUP BY ALL HAVING bool_or(import_id = {import_id:d})
        ) USING (shot_id, concept)
        """
    )
    disputed = connection.execute("SELECT shot_id, concept, label FROM reached WHERE disputed ORDER BY ALL").fetchall()
    if disputed:
        named = "; ".join(f"{shot} {concept} = {label}" for shot, concept, label in disputed[:_CONFLICTS_NAMED])
        more = "; ..." if len(disputed) > _CONFLICTS_NAMED else "."
        rule = "The latest import wins, and within one the narrower label"
        log.warning("Conflicts: %d. %s: %s%s", len(disputed), rule, named, more)
    return connection.sql(
        """
        SELECT concept, count(*) FILTER (label = 1) AS positives, count(*) FILTER (label = 0) AS negatives,
               count(*) FILTER (disputed) AS conflicts
        FROM reached GROUP BY concept ORDER BY concept
        """
    ).to_arrow_table()
