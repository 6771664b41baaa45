"""`train`: which concepts are meant, and what to do about those with too few labels."""

import logging
from collections.abc import Mapping, Sequence

import pyarrow as pa

from vidx.errors import UsageError
from vidx.labels.values import concept_name
from vidx.store.writer import Writer
from vidx.text import spelling, spellings
from vidx.training.selection import TooFewLabels
from vidx.training.staging import Training
from vidx.training.texts import clean_text, require_text_channel

log = logging.getLogger(__name__)

REPORT = pa.schema(
    {
        "concept": pa.string(),
        "channel": pa.string(),
        "positives": pa.int32(),
        "negatives": pa.int32(),
        "cv_ap": pa.float64(),
    }
)
_TRAINABLE = """
    SELECT concept FROM stored.labels SEMI JOIN stored.videos USING (fingerprint)
    UNION SELECT concept FROM concepts WHERE text != '' ORDER BY 1
"""


def train(
    writer: Writer,
    concepts: Sequence[str],
    collection: str | None,
    jobs: int | None,
    texts: Mapping[str, str] | None = None,
) -> pa.Table:
    """Train these concepts and those given texts, or else all. A named one with too few labels stops the whole call."""
    with writer.changing_models():
        snapshot = writer.read()
        known, described = [name for (name,) in snapshot.rows(_TRAINABLE)], {}
        for given, text in (texts or {}).items():
            if (name := spelling(given, known)) is None:
                known.append(name := _name(given))
            described[name] = text and clean_text(text)
        if any(described.values()):
            require_text_channel(snapshot.catalog["channels"])
        if not known:
            raise TooFewLabels(
                f"Too few labels to train: {snapshot.folder} has none. Import some with `vidx label FILE`."
            )
        named = spellings([*map(_name, concepts), *described], known, "No shot is labelled {}.")
        training = Training(writer, snapshot.catalog["channels"], jobs, described)
        selection, choices = training.choose(named or known, collection)
        if training.failures and (named or not choices):
            raise next(iter(training.failures.values()))
        training.fit(selection, choices, collection)
        training.catch_up()
        with writer.commit() as commit:
            training.commit(commit)
    for error in training.failures.values():
        log.warning("%s", error)
    return pa.Table.from_pylist([*training.report, *({"concept": name} for name in training.failures)], REPORT)


def _name(text: str) -> str:
    try:
        return concept_name(text)
    except ValueError as error:
        raise UsageError(str(error).capitalize()) from None
