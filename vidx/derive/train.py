"""`train`: which concepts are meant, and what to do about those with too few labels."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import pyarrow as pa

from vidx.concepts.selection import TooFewLabels
from vidx.derive.channels import update_channels
from vidx.derive.detectors import Training
from vidx.derive.texts import clean_text, require_text_channel
from vidx.errors import UsageError
from vidx.filters import Filter
from vidx.labels.values import concept_name
from vidx.store.writer import Writer, open_writer
from vidx.text import spelling, spellings
from vidx.workers import Threads, Workers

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
    folder: Path,
    concepts: Sequence[str],
    within: Filter,
    jobs: int | None,
    texts: Mapping[str, str] | None = None,
) -> pa.Table:
    """Train these concepts and those given texts, or else all. A named one with too few labels stops the whole call."""
    with open_writer(folder) as writer, Threads(jobs) as threads, _ready(writer, jobs):
        snapshot = writer.read()
        known, described = [name for (name,) in snapshot.rows(_TRAINABLE)], {}
        for given, text in (texts or {}).items():
            if (name := spelling(given, known)) is None:
                known.append(name := _name(given))
            described[name] = text and clean_text(text)
        if any(described.values()):
            require_text_channel(snapshot.catalog.channels)
        if not known:
            raise TooFewLabels(
                f"Too few labels to train: {snapshot.folder} has none. Import some with `vidx label FILE`."
            )
        named = spellings([*map(_name, concepts), *described], known, "No shot is labelled {}.")
        training = Training(writer, snapshot.catalog.channels, threads, described)
        selection, choices = training.choose(named or known, within)
        if not (named and training.failures):
            training.fit(selection, choices)
        if training.failures and (named or not training.report):
            raise next(iter(training.failures.values()))
        training.catch_up()
        with writer.commit() as commit:
            training.commit(commit)
    for error in training.failures.values():
        log.warning("%s", error)
    return pa.Table.from_pylist([*training.report, *({"concept": name} for name in training.failures)], REPORT)


def _ready(writer: Writer, jobs: int | None) -> AbstractContextManager[None]:
    """A first ingest builds the channels last. Build them now, if it is still running or was interrupted."""
    if not (catalog := writer.read().catalog).channels or catalog.unbuilt_imports():
        with Workers(jobs) as workers:
            update_channels(writer, workers)
    return writer.changing_models()


def _name(text: str) -> str:
    try:
        return concept_name(text)
    except ValueError as error:
        raise UsageError(str(error).capitalize()) from None
