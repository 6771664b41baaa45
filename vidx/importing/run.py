"""`vidx import-features`: every row is checked and staged first, so that bad input changes nothing."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from vidx.derive.channels import rebuild_channels
from vidx.errors import UsageError, VidxError
from vidx.features.imported import Given, new_revision
from vidx.importing.columns import SPELLINGS, Columns, choose_columns, listed
from vidx.importing.places import find_places
from vidx.importing.problems import Problems
from vidx.importing.replacing import make_room
from vidx.importing.sources import Source, open_source
from vidx.importing.values import read_values, usual_width
from vidx.labels.headers import Headers
from vidx.labels.targets import Targets
from vidx.profiles import KINDS, parse_channel, with_imported
from vidx.store.activity import progress
from vidx.store.catalog import Catalog
from vidx.store.imported import shots_with_vectors
from vidx.store.writer import Writer, open_writer
from vidx.text import spelling
from vidx.workers import Workers

log = logging.getLogger(__name__)

_FEW_DIMENSIONS = 4  # below this, a vector's length is much of what it says


@dataclass
class _Staged:
    """What is learned of the rows while they are written."""

    spans: list[pa.Table] = field(default_factory=list)
    zeros: Problems = field(default_factory=Problems)
    is_signed: bool = False


def import_features(
    folder: Path,
    name: str,
    given: Sequence[Any],
    *,
    collection: str | None,
    columns: Mapping[str, str],
    ignore_columns: Sequence[str],
    replace: bool,
    jobs: int | None,
) -> pa.Table:
    if not given:
        raise UsageError("Name at least one file or table of vectors.")
    headers = Headers(columns, ignore_columns, SPELLINGS)
    with open_writer(folder) as writer, writer.changing_models():
        catalog = writer.read().catalog
        name = _channel_name(name, catalog)
        sources = [open_source(each, number, writer.stage) for number, each in enumerate(given, 1)]
        headers.check_used(title for source in sources for title in source.schema.names)
        inputs = [(source, choose_columns(source, headers)) for source in sources]
        before = None if replace else catalog.imported().get(name)
        width, staged = _width(name, inputs, before), _Staged()
        parts = writer.stage_rows("imported", _rows(writer, name, inputs, width, collection, staged))
        is_signed = staged.is_signed or bool(before and before["is_signed"])
        held = Given(channel=name, dimensions=width, is_signed=is_signed, revision=new_revision())
        with writer.commit() as commit:
            commit.catalog.profile = with_imported(commit.catalog.profile or {}, {name: held.model_dump()})
            if replace:
                commit.delete("imported", "channel = ?", name)
            shots, replaced = make_room(writer, commit, name, pa.concat_tables(staged.spans))
            commit.add(parts)
        _remark(inputs, staged, commit.catalog.profile["channels"][name])
        with Workers(jobs) as workers:
            rebuild_channels(writer, workers, lost_models=())
        lacking = (snapshot := writer.read()).rows("SELECT count(*) FROM shots")[0][0] - shots_with_vectors(
            snapshot, name
        )
    counts = {
        "rows": sum(map(len, staged.spans)) + staged.zeros.count,
        "shots": shots,
        "replaced": replaced,
        "lacking": lacking,
    }
    return pa.Table.from_pylist([{"channel": name, "dimensions": width, **counts}])


def _channel_name(name: str, catalog: Catalog) -> str:
    """As the index spells it, if it has the channel."""
    if not catalog.profile or not any(part.table == "shots" for part in catalog.parts):
        raise VidxError("The index has no shots to give vectors to. Run `vidx ingest` first.")
    tables = catalog.profile["channels"]
    name = spelling(name, tables) or name
    if tables[name]["kind"] != "imported" if name in tables else name.lower() in KINDS:
        raise UsageError(f"{name!r} is the name of one of vidx's own channels. Choose another, such as my-{name}.")
    parse_channel(name, {"kind": "imported"})
    return name


def _width(name: str, inputs: Sequence[tuple[Source, Columns]], before: Mapping[str, Any] | None) -> int:
    widths = [usual_width(*each) for each in inputs]
    if before and before["dimensions"] not in widths:
        log.warning("To change the width of channel %s, import all of its vectors with --replace.", name)
    return int(before["dimensions"]) if before else widths[0]


def _rows(
    writer: Writer,
    name: str,
    inputs: Sequence[tuple[Source, Columns]],
    width: int,
    collection: str | None,
    staged: _Staged,
) -> Iterator[pa.Table]:
    """Rows of the table `imported`. It raises at the end if any row had a problem."""
    problems, targets = Problems(), Targets(writer.read().connection, collection, [])
    places = [find_places(*each, targets, problems) for each in inputs]
    with progress(writer.stage, "Importing vectors", sum(map(len, places))) as advance:
        for (source, columns), spans in zip(inputs, places, strict=True):
            for before, matrix in read_values(source, columns, width, problems):
                advance(len(matrix))
                if problems.count:
                    continue
                has_values = matrix.any(axis=1)
                staged.zeros.add(source.name, before + np.flatnonzero(~has_values), lambda _: "")
                staged.is_signed |= bool(matrix.min() < 0)
                given = pa.FixedSizeListArray.from_arrays(matrix.ravel(), width)
                staged.spans.append(spans.slice(before, len(matrix)).filter(has_values))
                rows = spans.slice(before, len(matrix)).append_column("given", given)
                yield rows.append_column("channel", pa.repeat(name, len(matrix))).filter(has_values)
    problems.refuse()
    if not any(map(len, staged.spans)):
        raise VidxError("Every vector is all zeros, which stands for no vector. Nothing was imported.")


def _remark(inputs: Sequence[tuple[Source, Columns]], staged: _Staged, settings: Mapping[str, Any]) -> None:
    for source, columns in inputs:
        log.info("%s: used %s.", source.name, columns)
        if columns.left:
            log.warning("%s: these columns were not imported: %s.", source.name, listed(columns.left))
    if staged.zeros.count:
        log.warning(
            "Rows of zeros, which count as no vector: %d. The first is %s.", staged.zeros.count, staged.zeros.first
        )
    if settings["given"]["dimensions"] < _FEW_DIMENSIONS and settings["scaling"] == "unit":
        log.warning('Vectors are scaled to unit length. If their size matters, set scaling = "standard" in a profile.')
