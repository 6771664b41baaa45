"""Ranked shots, with the columns of `top_shots`."""

from duckdb import DuckDBPyRelation

from vidx.database import Connection, literal
from vidx.errors import UsageError, VidxError, suggest
from vidx.search.examples import Example, example_scores
from vidx.store.snapshot import MACROS, Snapshot
from vidx.text import spelling

_WITHOUT_LABELS = (
    "Run `vidx label`, then `vidx train`; or teach it by clicking, in `vidx serve`. "
    "--like and --text search without labels."
)

_LONGEST_TAKE = """
    SELECT 1 + coalesce(max(pieces), 0)
    FROM (SELECT count(*) AS pieces FROM shots WHERE transition = 'split' GROUP BY take_id)
"""


def search(
    snapshot: Snapshot,
    concept: str | None,
    text: str | None,
    like: Example | None,
    *,
    top: int,
    collection: str | None,
    all_shots: bool,
) -> DuckDBPyRelation:
    if sum(given is not None for given in (concept, text, like)) != 1:
        raise UsageError("Give one of: a concept, --text WORDS, or --like IMAGE|SHOT_ID.")
    connection = snapshot.connection_with(*MACROS)
    if like is not None:
        scores = example_scores(snapshot, connection, like)
    elif text is not None:
        from vidx.search.words import text_scores

        scores = text_scores(snapshot, text)
    else:
        scores = _concept_scores(snapshot, concept or "")
    return rank(connection, scores, top=top, collection=collection, all_shots=all_shots)


def rank(connection: Connection, scores: str, *, top: int, collection: str | None, all_shots: bool) -> DuckDBPyRelation:
    """`scores` is a query for (shot_id, score)."""
    if top < 1:
        raise UsageError(f"Ask for at least one shot, not {top}.")
    inside = "FROM scored" if collection is None else f"FROM in_collection('scored', {literal(collection)})"
    # Enough of the best shots to hold `top` takes, however they fall; grouping every shot would take far longer.
    [(longest,)] = connection.execute(_LONGEST_TAKE).fetchall()
    enough = f"FROM inside ORDER BY score DESC, shot_id DESC LIMIT {min(top * longest, 2**60):d}"
    shown = "FROM inside" if all_shots else "FROM best_of_takes('enough')"
    steps = f"WITH scored AS ({scores}), inside AS ({inside}), enough AS ({enough}), shown AS ({shown})"
    return connection.sql(f"{steps} FROM rank_shots('shown', {min(top, 2**60):d})")


def _concept_scores(snapshot: Snapshot, concept: str) -> str:
    """A query for every shot's score for a trained concept."""
    trained = list(snapshot.catalog["detectors"])
    if name := spelling(concept, trained):
        return f"FROM concept_scores({literal(name)})"
    labelled = [name for (name,) in snapshot.rows("SELECT DISTINCT concept FROM stored.labels")]
    if spelling(concept, labelled):
        raise VidxError(f"The concept {concept!r} has labels but is not trained. Run `vidx train`.")
    hint = suggest(concept, trained or labelled) if trained or labelled else _WITHOUT_LABELS
    raise VidxError(f"No concept {concept!r} is trained. {hint}")
