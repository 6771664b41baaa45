"""A labels file as judgments."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow as pa

from vidx import database
from vidx.database import Connection
from vidx.errors import FileError, VidxError
from vidx.evaluation import log
from vidx.evaluation.indexed import IndexedShots, collections
from vidx.evaluation.matching import refuse_detected, some
from vidx.filters import Filter
from vidx.formats.annotations import Annotation, is_annotations, read_annotations
from vidx.formats.columns import CODED, TEXT, WHOLE
from vidx.formats.lines import without_extension
from vidx.formats.runs import Run
from vidx.labels.headers import Headers
from vidx.labels.reading import read_ranked_labels
from vidx.labels.table import LabelRow, read_tables

_SCHEMA = pa.schema({"topic": CODED, "shot_id": TEXT, "judgment": WHOLE})


def read_judgments(
    path: Path, runs: Sequence[Run], index: Callable[[], Connection] | None, collection: str | None
) -> tuple[pa.Table, IndexedShots | None]:
    """The labels as topic, shot_id and judgment; and the index's shots, if the labels were found in it."""
    connection = None
    try:
        if index is None:
            raise FileError(path, "names files, not shots, so it needs an index. Use vidx.open(folder).eval().")
        connection = index()
        labels, shots = _through_index(path, runs, connection, collection)
    except VidxError as error:
        # Run files need no index, and may be of shots that this one lacks.
        if not runs or collection is not None or (by_id := _by_id(path, runs)) is None:
            raise
        if connection is not None:
            log.warning("Matching shot ids as they are written, because the labels do not fit the index: %s", error)
        labels, shots = by_id, None
    if shots and shots.master:
        refuse_detected(runs)
    return _complete(path, labels), shots


def _through_index(
    path: Path, runs: Sequence[Run], connection: Connection, collection: str | None
) -> tuple[pa.Table, IndexedShots]:
    collections(connection, collection)
    connection.register("given", read_ranked_labels(connection, path, collection))
    connection.execute("CREATE TABLE judged AS FROM resolve_labels('given')")
    query = f"""
        SELECT count(DISTINCT if(master_id IS NULL, shot_id, take_id)), count(master_id), count(DISTINCT master_id)
        FROM shots
        WHERE shot_id IN (SELECT shot_id FROM judged) AND {Filter(collection).condition}
    """
    ((count, masters, unique),) = connection.execute(query).fetchall()
    # Master shots go by NIST's ids, as in an exported run, so that ties fall the same way in both.
    master = masters > 0 if runs else unique == count
    shots = IndexedShots(connection, master=master, collection=collection, among="judged")
    query = "SELECT concept, id, max(label) AS label FROM judged JOIN named USING (shot_id) GROUP BY ALL"
    return connection.sql(query).to_arrow_table(), shots


def _by_id(path: Path, runs: Sequence[Run]) -> pa.Table | None:
    """The labels, if every one names its shot. A later label beats an earlier, as in an import."""
    given: Sequence[Annotation | LabelRow]
    given = list(read_annotations([path])) if is_annotations(path) else read_tables([path], Headers())
    rows = [(row.concept, getattr(row, "shot_id", None) or row.master_id, row.label) for row in given]
    if not all(shot_id for _, shot_id, _ in rows):
        return None
    if any(row.master_id for row in given):
        refuse_detected(runs)
    videos: dict[str | None, str] = {}
    for row in given:
        video = without_extension(row.video) if isinstance(row, Annotation) else ""
        if videos.setdefault(row.master_id, video) != video:
            problem = f"has {row.master_id} in both {videos[row.master_id]} and {video}. Give one collection's labels."
            raise FileError(row.source, problem, row.line)
    spellings: dict[str, str] = {}
    latest = {(spellings.setdefault(name.lower(), name), shot_id): label for name, shot_id, label in rows}
    columns = {"concept": [name for name, _ in latest], "id": [shot_id for _, shot_id in latest]}
    return pa.table(columns | {"label": list(latest.values())})


def _complete(path: Path, labels: pa.Table) -> pa.Table:
    """A concept with only positives is judged on every shot that the file covers: the others are its negatives."""
    if not len(labels):
        raise FileError(path, "holds no labels. Check the path.", 1)
    with database.connect() as connection:
        connection.register("given", labels)
        connection.execute("CREATE TABLE one_sided AS SELECT concept FROM given GROUP BY concept HAVING min(label) = 1")
        connection.execute("""
            CREATE TABLE completed AS
            SELECT concept AS topic, id AS shot_id, label AS judgment FROM given
            UNION ALL
            SELECT concept, id, 0 FROM one_sided CROSS JOIN (SELECT DISTINCT id FROM given)
            ANTI JOIN given USING (concept, id)
        """)
        query = "SELECT topic FROM completed GROUP BY topic HAVING min(judgment) = 1 ORDER BY topic"
        if trivial := [name for (name,) in connection.execute(query).fetchall()]:
            problem = f"covers no shot without {some(trivial)}, so any ranking would score 1. Add negative labels."
            raise FileError(path, problem)
        if one_sided := [name for (name,) in connection.execute("FROM one_sided ORDER BY concept").fetchall()]:
            log.info("%s has only positives for %s, so its other shots count as negatives.", path, some(one_sided))
        return connection.table("completed").to_arrow_table().combine_chunks().cast(_SCHEMA)
