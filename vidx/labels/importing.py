"""Adding labels to an index, all of them or none."""

import logging

import pyarrow as pa

from vidx.database import Connection
from vidx.labels.reading import respell
from vidx.store.writer import Commit, Writer

log = logging.getLogger(__name__)

_CONFLICTS_NAMED = 5


def store_labels(writer: Writer, labels: pa.Table) -> pa.Table:
    """For each concept: how many of the shots reached are now positive and negative, and how many were disputed."""
    with writer.commit() as commit:
        labels = append_labels(commit, labels)
    return _report(writer.read().connection_with("labels"), labels)


def append_labels(commit: Commit, labels: pa.Table) -> pa.Table:
    """Store labels after all that came before, and return them as stored."""
    first = commit.catalog["next_label"]
    commit.catalog["next_label"] += len(labels)
    sequence = pa.arange(first, first + len(labels))
    labels = respell(commit.connection, labels).set_column(labels.column_names.index("sequence"), "sequence", sequence)
    commit.append("labels", labels)
    return labels


def _report(connection: Connection, labels: pa.Table) -> pa.Table:
    connection.register("added", labels)
    connection.execute(
        """
        CREATE TEMP TABLE rivals AS FROM stored.labels SEMI JOIN added USING (fingerprint, concept);
        CREATE TEMP TABLE reached AS
        SELECT shot_id, concept, label, disputed
        FROM resolve_labels('rivals') JOIN (
            SELECT shot_id, concept, min(label) != max(label) AS disputed FROM label_hits('rivals')
            GROUP BY ALL HAVING max(sequence) >= (SELECT min(sequence) FROM added)
        ) USING (shot_id, concept)
        """
    )
    disputed = connection.execute("SELECT shot_id, concept, label FROM reached WHERE disputed ORDER BY ALL").fetchall()
    if disputed:
        named = "; ".join(f"{shot} {concept} = {label}" for shot, concept, label in disputed[:_CONFLICTS_NAMED])
        more = "; ..." if len(disputed) > _CONFLICTS_NAMED else "."
        log.warning("Conflicts: %d. The narrower label wins, then the later: %s%s", len(disputed), named, more)
    return connection.sql(
        """
        SELECT concept, count(*) FILTER (label = 1) AS positives, count(*) FILTER (label = 0) AS negatives,
               count(*) FILTER (disputed) AS conflicts
        FROM reached GROUP BY concept ORDER BY concept
        """
    ).to_arrow_table()
