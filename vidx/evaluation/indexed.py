"""An index's rankings, under the shot ids that judgments and runs use."""

from collections.abc import Sequence

import pyarrow as pa

from vidx.database import Connection, batches
from vidx.errors import UsageError, VidxError, suggest
from vidx.evaluation import log
from vidx.evaluation.matching import some
from vidx.filters import Filter
from vidx.formats.runs import SCHEMA, Run
from vidx.quoting import literal
from vidx.store.readers import read_keyframes, trained_concepts


class IndexedShots:
    """The shots being ranked. They are the connection's table `named`: shot_id, and the `id` that files use.

    The pieces of a master shot have one id, and it has the score of the best.
    """

    def __init__(self, connection: Connection, *, master: bool, collection: str | None, among: str = "shots") -> None:
        self.connection, self.master = connection, master
        connection.execute(f"""
            CREATE OR REPLACE TABLE named AS
            WITH items AS (SELECT *, if(master_id IS NULL, shot_id, take_id) AS item FROM shots)
            SELECT shot_id, {"master_id" if master else "item"} AS id, item, collection, path
            FROM items JOIN videos USING (video_id)
            WHERE id IS NOT NULL AND {Filter(collection).condition}
              AND item IN (SELECT item FROM items SEMI JOIN {among} AS among USING (shot_id))
        """)
        clash = (
            "SELECT id, min(path), max(path) FROM named GROUP BY id HAVING min(item) != max(item) ORDER BY id LIMIT 1"
        )
        if master and (twice := connection.execute(clash).fetchone()):
            raise VidxError(
                "{} is a master shot of both {} and {}. ".format(*twice)
                + "Ingest videos that share a number into separate collections, and choose one with --collection."
            )

    def rankings(self, concepts: Sequence[str], depth: int) -> pa.Table:
        """topic (a concept), shot_id, score: best first. Ties break by the id that a scorer will see."""
        [(shots, ids)] = self.connection.execute("SELECT count(*), count(DISTINCT id) FROM named").fetchall()
        scores = "fused_scores JOIN named USING (shot_id) WHERE concept IN ({})"
        if ids < shots:
            scores = f"(SELECT concept, id, max(score) AS score FROM {scores} GROUP BY ALL)"
        query = f"""
            SELECT concept AS topic, id AS shot_id, score::DOUBLE AS score FROM {scores}
            QUALIFY row_number() OVER (PARTITION BY concept ORDER BY score DESC, id DESC) <= {depth:d}
            ORDER BY concept, score DESC, id DESC
        """
        listed = (", ".join(map(literal, batch)) for batch in batches(concepts, shots))
        return pa.concat_tables(self.connection.sql(query.format(names)).to_arrow_table() for names in listed)

    def as_run(self, rankings: pa.Table) -> Run:
        return Run("vidx", rankings.combine_chunks().cast(SCHEMA), detected=not self.master)

    def warn_of_training(self, judged: pa.Table) -> None:
        """`judged` has topic (a concept) and shot_id (an `id`)."""
        self.connection.register("judged_pairs", judged)
        overlap = self.connection.execute("""
            SELECT labels.concept, count(DISTINCT named.id)
            FROM labels JOIN named USING (shot_id)
            JOIN concepts ON concepts.concept = labels.concept
                AND coalesce(concepts.collection, named.collection) = named.collection
            SEMI JOIN judged_pairs AS j ON j.topic = labels.concept AND j.shot_id = named.id
            GROUP BY ALL ORDER BY ALL
        """).fetchall()
        if overlap:
            log.warning(
                "%d judged shots also have training labels for their concept (%s), which inflates the scores.",
                sum(count for _, count in overlap),
                some([f"{concept}: {count}" for concept, count in overlap], 5),
            )

    def keyframes(self, ids: Sequence[str]) -> dict[str, bytes]:
        query = "SELECT min(shot_id), id FROM named WHERE id IN (SELECT unnest($1::VARCHAR[])) GROUP BY id"
        named = dict(self.connection.execute(query, [list(ids)]).fetchall())
        return {named[shot_id]: jpeg for shot_id, jpeg in read_keyframes(self.connection, list(named)).items()}


def require_trained(connection: Connection) -> list[str]:
    if not (concepts := trained_concepts(connection)):
        raise VidxError("The index has no trained concept. Run `vidx label`, then `vidx train`.")
    return concepts


def collections(connection: Connection, only: str | None) -> dict[str, tuple[int, int]]:
    """How many master shots and detected shots each collection has."""
    rows = connection.execute("""
        SELECT collection, count(master_id), count(*) - count(master_id)
        FROM shots JOIN videos USING (video_id) GROUP BY collection ORDER BY collection
    """).fetchall()
    found = {name: (masters, detected) for name, masters, detected in rows}
    if only is not None and only not in found:
        raise VidxError(f"The index has no shots in a collection {only!r}. {suggest(only, found)}")
    return found if only is None else {only: found[only]}


def master_shots(connection: Connection, collection: str, detected: int) -> IndexedShots:
    if detected:
        log.warning("Leaving out %d shots of collection %r that are not master shots.", detected, collection)
    return IndexedShots(connection, master=True, collection=collection)


def judged_master_shots(connection: Connection, qrels: pa.Table, collection: str | None) -> IndexedShots:
    """The master shots of the one collection that NIST's judgments are about."""
    counts = collections(connection, collection)
    if not any(masters for masters, _ in counts.values()):
        where = "The index" if collection is None else f"Collection {collection!r}"
        raise VidxError(
            f"{where} has no master shots, and the ids of detected shots only look like NIST's. "
            "Ingest with --master-shots, or judge with a labels file."
        )
    connection.register("qrels", qrels)
    query = """
        SELECT DISTINCT collection FROM shots JOIN videos USING (video_id)
        WHERE master_id IN (SELECT shot_id FROM qrels) ORDER BY collection
    """
    candidates = [name for (name,) in connection.execute(query).fetchall() if name in counts]
    if not candidates:
        raise VidxError(
            f"The judgments have no shot in common with the master shots of {some(list(map(repr, counts)))}. "
            f"Their ids look like {qrels['shot_id'][0]}. Check that they are this collection's."
        )
    if len(candidates) > 1:
        names = " and ".join(map(repr, candidates))
        raise UsageError(f"Collections {names} reuse shot ids. Say which one is judged with --collection.")
    if collection is None:
        log.info("Using the master shots of collection %r.", candidates[0])
    return master_shots(connection, candidates[0], counts[candidates[0]][1])
