"""The footage and the times that each row of vectors is for. They are found just as a label's are."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from vidx.errors import FileError
from vidx.importing.columns import PLACES, Columns, listed, plain_type
from vidx.importing.problems import Problems
from vidx.importing.sources import Source
from vidx.labels import times
from vidx.labels.headers import TIMES
from vidx.labels.table import LabelRow
from vidx.labels.targets import Target, Targets

SPANS = pa.schema({"fingerprint": pa.string(), "start_s": pa.float64(), "end_s": pa.float64()})

_ROWS_A_LOOKUP = 2**16
_NOT_ALONE = (
    "the row has no time, so it would stand for the whole video, but other rows name that video too. Give each a time "
    "in a column `time_s` (in pandas, not in the index), or pool them first."
)
_NOWHERE = Target(None, 0, 0)


def find_places(source: Source, columns: Columns, targets: Targets, problems: Problems) -> pa.Table:
    """A row of `SPANS` for each row of the source."""
    found, named, whole = [SPANS.empty_table()], Counter[tuple[str, int | None]](), []
    for before, cells in _lookups(source, columns):
        rows: dict[int, LabelRow] = {}
        wrong: dict[int, str] = {}
        places = [_NOWHERE] * len(cells)
        for number, row_cells in enumerate(cells, before):
            try:
                rows[number] = _parse(source, *row_cells)
            except ValueError as error:
                wrong[number] = str(error)
        targets.expect(rows.values())
        for number, row in rows.items():
            try:
                place = places[number - before] = targets.find(row, by_name=False)
            except ValueError as error:
                wrong[number] = str(error)
                continue
            named[row.path, row.video_id] += not (row.shot_id or row.master_id)
            if place.end_s == math.inf and not targets.is_still(place):
                if columns.doubtful:
                    raise _may_have_a_time(source, columns, number)
                whole.append((number, (row.path, row.video_id)))
        problems.add(source.name, sorted(wrong), wrong.__getitem__)
        found.append(pa.table([[place[at] for place in places] for at in range(len(SPANS))], schema=SPANS))
    problems.add(source.name, [number for number, video in whole if named[video] > 1], lambda _: _NOT_ALONE)
    return pa.concat_tables(found)


def _lookups(source: Source, columns: Columns) -> Iterator[tuple[int, list[tuple[Any, ...]]]]:
    """The cells of many rows at once, however small the file's batches are, since each lookup reads all shots."""
    first, cells = 0, list[tuple[Any, ...]]()
    for _, batch in source.batches(list(columns.named.values()), _ROWS_A_LOOKUP):
        own = {name: _values(batch[title]) for name, title in columns.named.items()}
        cells += zip(*(own.get(name, [None] * len(batch)) for name in (*PLACES, *TIMES)), strict=True)
        if len(cells) >= _ROWS_A_LOOKUP:
            yield first, cells
            first, cells = first + len(cells), []
    yield first, cells


def _values(column: pa.Array) -> list[Any]:
    kind = plain_type(column.type)
    if pa.types.is_duration(kind):
        column = pc.divide(column.cast(pa.duration("ns")).cast(pa.int64()).cast(pa.float64(), safe=False), 1e9)
    elif pa.types.is_decimal(kind):
        column = column.cast(pa.float64())
    return list(column.to_pylist())


def _parse(source: Source, shot_id: Any, master_id: Any, path: Any, video_id: Any, *when: Any) -> LabelRow:
    if isinstance(video_id, float) and video_id.is_integer():  # pandas makes floats of a column with an empty cell
        video_id = int(video_id)
    elif video_id is not None and not isinstance(video_id, int):  # a data set's own id, which names the file
        path, video_id = path or video_id, None
    shot_id, master_id, path = _text(shot_id).lower(), _text(master_id).lower(), _text(path)
    if not (shot_id or master_id or path or video_id is not None):
        raise ValueError("the row names no shot and no file. Fill that in, or remove the row.")
    span, timecodes = times.WHOLE, None
    if not (shot_id or master_id):
        if times.are_timecodes(*(cell for cell in when if isinstance(cell, str))):
            timecodes = _text(when[0]), _text(when[1]), _text(when[2])
        else:
            span = times.span(*map(_seconds, when))
    return LabelRow(source.path, source.name, 0, "", 1, path, shot_id, master_id, "", span, timecodes, False, video_id)


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _seconds(cell: Any) -> float | None:
    if not isinstance(cell, int | float):
        return None if cell is None else times.seconds(_text(cell))
    if not cell >= -times.SLACK_S:
        raise ValueError(f"{cell:g} is not a time. Give seconds from the start of the video.")
    return max(float(cell), 0.0)


def _may_have_a_time(source: Source, columns: Columns, row: int) -> FileError:
    """Pooling a video's frames into one vector for all of its shots would look like success."""
    title = columns.doubtful[0]
    return FileError(
        f"{source.name}, row {row + 1}",
        f"has no time, so it would stand for a whole video, and vidx does not know {listed(columns.doubtful)}. "
        f'If that holds seconds, pass --column time_s="{title}"; convert frames or milliseconds first. '
        f'If it does not matter, pass --ignore-column "{title}".',
    )
