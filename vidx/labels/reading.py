"""From labels files of any kind to rows that the index can store, or judge rankings by."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from vidx.database import Connection
from vidx.errors import FileError
from vidx.formats.annotations import is_annotations, read_annotations
from vidx.labels import log
from vidx.labels.headers import Headers
from vidx.labels.table import LabelRow, is_table, read_tables
from vidx.labels.targets import Target, Targets
from vidx.store.readers import known_concepts
from vidx.store.tables import schemas
from vidx.text import path_text


def is_labels_file(path: Path) -> bool:
    return is_annotations(path) or (not path.is_dir() and is_table(path))


def read_labels(
    connection: Connection,
    paths: Sequence[Path],
    *,
    collection: str | None = None,
    columns: Mapping[str, str] = {},
    ignore_columns: Sequence[str] = (),
) -> pa.Table:
    """The files' labels, in order, with the columns of `layout.labels`.

    `columns` maps vidx's name for a column to the files' header. A label that fits no shot is an error, unless a
    fingerprint says which footage it waits for. Only such a label has a `path`.
    """
    labels, absent = _read(connection, paths, collection, Headers(columns, ignore_columns))
    if absent:
        waiting = len(labels) - labels["path"].null_count
        log.warning("Labels that are kept until their footage is ingested: %d. %s", waiting, absent)
    return labels


def read_ranked_labels(connection: Connection, path: Path, collection: str | None) -> pa.Table:
    """A file's labels for the footage that the index ranks, to judge by or to experiment on."""
    labels, _ = _read(connection, [path], collection, Headers())
    live = connection.sql("SELECT fingerprint FROM videos WHERE NOT replaced").to_arrow_table()["fingerprint"]
    ranked = labels.filter(pc.is_in(labels["fingerprint"], live.combine_chunks()))
    if len(ranked) < len(labels):
        problem = f"has {len(labels) - len(ranked)} of its {len(labels)} labels on footage that is replaced or absent"
        if not len(ranked):
            raise FileError(path, f"{problem}. Add the footage with `vidx ingest`.")
        log.warning("%s %s. They are left out until `vidx ingest` adds that footage.", path, problem)
    return ranked


def respell(connection: Connection, labels: pa.Table) -> pa.Table:
    """Names that differ only in case are one concept, spelt as the index has it or else as it first comes."""
    spellings = {name.lower(): name for name in known_concepts(connection)}
    given = labels["concept"].combine_chunks().dictionary_encode()
    names = pa.array([spellings.setdefault(name.lower(), name) for name in given.dictionary.to_pylist()], pa.string())
    return labels.set_column(labels.schema.get_field_index("concept"), "concept", names.take(given.indices))


def _read(
    connection: Connection, paths: Sequence[Path], collection: str | None, headers: Headers
) -> tuple[pa.Table, str | None]:
    """The labels, and a sentence on one whose footage is not in the index."""
    annotations = [path for path in paths if is_annotations(path)]
    rows = [
        LabelRow(source, str(source), line, concept, label, video, master_id=master_id or "")
        for source, line, concept, label, video, master_id in read_annotations(annotations)
    ]
    named = len(rows)
    rows += read_tables([path for path in paths if path not in annotations], headers)
    finder, targets = Targets(connection, collection, rows), []
    for number, row in enumerate(rows):
        try:
            targets.append(finder.find(row, by_name=number < named))
        except ValueError as error:
            raise FileError(row.place, str(error).strip(), row.line) from None
    absent = [row for row, target in zip(rows, targets, strict=True) if target.path is not None]
    example = finder.fingerprints.describe_absent(absent) if absent else None
    if absent and len(absent) == len(rows):
        raise FileError(absent[0].place, f"labels no footage that is in the index. Run `vidx ingest` first. {example}")
    finder.fingerprints.warn_of_other_paths()
    return respell(connection, _as_table(rows, targets)), example


def _as_table(rows: Sequence[LabelRow], targets: Sequence[Target]) -> pa.Table:
    sources = {source: path_text(source.absolute()) for source in {row.source for row in rows}}
    columns: dict[str, Sequence[object]] = dict(zip(Target._fields, zip(*targets, strict=True), strict=False))
    columns |= {"concept": [row.concept for row in rows], "label": [row.label for row in rows]}
    columns |= {"sequence": range(len(rows)), "source": [sources[row.source] for row in rows]}
    columns["width_s"] = [math.inf if row.is_outranked else None for row in rows]
    schema = schemas()["labels"]
    return pa.table({name: columns.get(name, pa.nulls(len(rows))) for name in schema.names}, schema)
