"""Giving a concept another name, in its labels and in all that was trained from them."""

from dataclasses import replace
from pathlib import Path

from vidx.errors import UsageError, VidxError
from vidx.labels.values import concept_name
from vidx.store.readers import known_concepts
from vidx.store.snapshot import Snapshot
from vidx.store.tables import TABLES, made_by
from vidx.store.writer import Commit, Writer, open_writer
from vidx.text import spelling, spellings


def rename_concept(folder: Path, old: str, new: str, *, merge: bool) -> None:
    _names(Snapshot(folder), old, new, merge)
    with open_writer(folder) as writer, writer.changing_models(), writer.commit() as commit:
        old, new = _names(commit, old, new, merge)
        if old == new:
            return
        is_merged, is_trained = new in known_concepts(commit.connection), old in commit.catalog.detectors
        _rename_rows(writer, commit, "labels", old, new)
        if is_trained and is_merged:
            commit.drop_concepts([old])
        elif is_trained:
            _rename_trained(writer, commit, old, new)
        commit.catalog.outdate([new] if is_merged else [])


def _names(snapshot: Snapshot, old: str, new: str, merge: bool) -> tuple[str, str]:
    """Both as the index is to spell them."""
    known = known_concepts(snapshot.connection)
    (old,) = spellings([old], known, "The index has no concept {}.")
    try:
        new = concept_name(new)
    except ValueError as error:
        raise UsageError(f"Choose another name: {error}") from None
    taken = spelling(new, (name for name in known if name != old))
    if taken and not merge:
        raise VidxError(f"The index has a concept {taken!r} already. To make the two one for good, add --merge.")
    if taken and (texts := snapshot.rows("SELECT text FROM concepts WHERE concept = ? AND text != ''", old)):
        advice = f"Train it with --text '' first, or give {taken!r} that text and forget this concept."
        raise VidxError(f"{old!r} has the text {texts[0][0]!r}, which a merge would lose. {advice}")
    return old, taken or new


def _rename_rows(writer: Writer, commit: Commit, table: str, old: str, new: str) -> None:
    layout = TABLES[table]
    query = f"SELECT * REPLACE (?::VARCHAR AS concept) FROM stored.{table} WHERE concept = ? ORDER BY {layout.order}"
    rows = commit.connection.sql(query, params=[new, old]).to_arrow_reader(layout.group_rows)
    renamed = writer.stage_rows(table, rows)
    commit.delete(table, "concept = ?", old)
    commit.add(renamed)


def _rename_trained(writer: Writer, commit: Commit, old: str, new: str) -> None:
    from vidx.concepts.detectors import Detectors

    for table in made_by("training"):
        _rename_rows(writer, commit, table, old, new)
    # A file holds the detectors of several concepts, and may still name one that has been forgotten.
    renamed = {}
    for file in commit.catalog.detectors[old].values():
        detectors = Detectors.read(commit.path(file))
        names = [{old: new, new: ""}.get(name, name) for name in detectors.concepts]
        renamed[file] = writer.stage_file("detectors", ".npz", replace(detectors, concepts=names).to_bytes())
    commit.catalog.rename_detectors(old, new, renamed)
