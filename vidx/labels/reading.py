"""From labels files of any kind to rows that the index can store, or judge rankings by."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from vidx.database import Connection
from vidx.errors import FileError
from vidx.formats.annotations import is_annotations, read_annotations
from vidx.labels.locating import Video, Videos
from vidx.labels.table import LabelRow, is_table, read_table
from vidx.store.parts import schemas

_SLACK_S = 0.001  # times are often rounded when they are written down

_Target = tuple[str | None, float, float, str | None]  # fingerprint, start_s, end_s, shot_id


def is_labels_file(path: Path) -> bool:
    return is_annotations(path) or (not path.is_dir() and is_table(path))


def read_labels(connection: Connection, paths: Sequence[Path], *, collection: str | None = None) -> pa.Table:
    """The files' labels, in order, with the columns of `layout.labels`. Any that fits no shot is an error."""
    annotations = [path for path in paths if is_annotations(path)]
    rows = [
        LabelRow(found.source, found.line, found.concept, found.label, path=found.video, master_id=found.master_id)
        for found in read_annotations(annotations)
    ]
    named = len(rows)
    rows += [row for path in paths if path not in annotations for row in read_table(path)]
    finder = _Finder(connection, collection, rows)
    targets = []
    for number, row in enumerate(rows):
        try:
            targets.append(finder.find(row, by_name=number < named))
        except ValueError as error:
            raise FileError(row.source, str(error).strip(), row.line) from None
    columns = dict(zip(("fingerprint", "start_s", "end_s", "shot_id"), zip(*targets, strict=True), strict=False))
    columns |= {"concept": tuple(row.concept for row in rows), "label": tuple(row.label for row in rows)}
    columns["sequence"] = tuple(range(len(rows)))
    schema = schemas()["labels"]
    return respell(connection, pa.table({name: columns.get(name, [None] * len(rows)) for name in schema.names}, schema))


def known_concepts(connection: Connection) -> list[str]:
    query = "SELECT DISTINCT concept FROM stored.labels UNION SELECT concept FROM concepts"
    return [name for (name,) in connection.execute(query).fetchall()]


def respell(connection: Connection, labels: pa.Table) -> pa.Table:
    """Names that differ only in case are one concept, spelt as the index has it or else as it first comes."""
    spellings = {name.lower(): name for name in known_concepts(connection)}
    given = labels["concept"].combine_chunks().dictionary_encode()
    names = pa.array([spellings.setdefault(name.lower(), name) for name in given.dictionary.to_pylist()], pa.string())
    return labels.set_column(labels.schema.get_field_index("concept"), "concept", names.take(given.indices))


class _Finder:
    def __init__(self, connection: Connection, collection: str | None, rows: Sequence[LabelRow]) -> None:
        self._where = "the index" if collection is None else f"collection {collection!r}"
        self._videos = functools.cache(lambda: Videos(connection, collection))
        self._video = functools.cache(self._locate)
        ids = {row.shot_id or row.master_id for row in rows} - {None}
        connection.register("named_shots", pa.table({"id": pa.array(ids, pa.string())}))
        query = """
            SELECT shot_id, master_id, video_id, fingerprint, start_s, end_s
            FROM shots JOIN videos USING (video_id)
            WHERE (shot_id IN (FROM named_shots) OR master_id IN (FROM named_shots))
              AND ($1::VARCHAR IS NULL OR collection = $1)
        """
        self._shots: dict[str, _Target] = {}
        self._masters: dict[str, dict[int, _Target]] = defaultdict(dict)
        found: Iterable[Any] = connection.execute(query, [collection]).fetchall() if ids else ()
        for shot_id, master_id, video_id, fingerprint, start_s, end_s in found:
            self._shots[shot_id] = self._masters[master_id][video_id] = fingerprint, start_s, end_s, shot_id

    def find(self, row: LabelRow, *, by_name: bool) -> _Target:
        if row.shot_id:
            shot = self._shot(row.shot_id)
            self._confirm(row, shot[0])
            return shot
        video = self._video(row.path, None if by_name else row.source) if row.path else None
        if row.master_id:
            return self._master(row.master_id, video)
        assert video
        duration_s = video.duration_s or 0.0
        if row.start_s > duration_s + _SLACK_S:
            whole_minutes = row.start_s % 60 == 0 and row.start_s / 60 <= duration_s
            hint = " A spreadsheet turns 01:23 into 01:23:00; write 0:01:23." if whole_minutes else " Check the time."
            raise ValueError(f"{row.start_s:g} s is past the end of {row.path}, at {duration_s:g} s.{hint}")
        return video.fingerprint, min(row.start_s, duration_s), row.end_s, None

    def _confirm(self, row: LabelRow, fingerprint: str | None) -> None:
        """Every index numbers its own shots, so an id from another would label the wrong footage."""
        try:
            video = self._video(row.path, row.source) if row.path else None
        except ValueError:  # moved since the file was written, which leaves the id good
            return
        if video and video.fingerprint != fingerprint:
            raise ValueError(
                f"{row.shot_id} is not in {row.path}. If the ids come from another index, remove that column."
            )

    def _locate(self, written: str, source: Path | None) -> Video:
        return self._videos().named(written) if source is None else self._videos().at(written, source.parent)

    def _shot(self, shot_id: str) -> _Target:
        if shot_id in self._shots:
            return self._shots[shot_id]
        hint = "It is one of NIST's ids: name the column `master_id`." if shot_id in self._masters else None
        listing = 'List the ids with `vidx sql "SELECT * FROM shots"`.'
        raise ValueError(f"there is no shot {shot_id} in {self._where}. {hint or listing}")

    def _master(self, master_id: str, video: Video | None) -> _Target:
        found = [shot for owner, shot in self._masters[master_id].items() if video is None or owner == video.video_id]
        if len(found) > 1:
            raise ValueError(f"several collections have a master shot {master_id}. Choose one with --collection.")
        if not found:
            where = video.path if video else self._where
            raise ValueError(f"there is no master shot {master_id} in {where}. Ingest with --master-shots first.")
        return found[0]
