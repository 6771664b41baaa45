"""From the rows of a result to hits: which video each one means, and from when to when."""

import logging
from bisect import bisect_right
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from vidx.errors import UsageError, VidxError
from vidx.export.sources import Boundaries, Hit, Result, find_shots
from vidx.rows import printable
from vidx.sql.statements import sql_errors
from vidx.store.snapshot import Snapshot

log = logging.getLogger(__name__)

_SAME_TIME_S = 0.00051  # A time that was rounded to milliseconds still names the same frame.
_SHOTS = """
    SELECT video_id, start_s, end_s, start_frame, end_frame, shot_id FROM shots
    WHERE video_id IN (SELECT unnest(?::BIGINT[])) ORDER BY ALL
"""


class _Row(NamedTuple):
    number: int
    shot_id: str | None
    video_id: int | None
    start_s: float | None
    end_s: float | None
    score: float | None


class _Shots:
    """The shots of some videos, in order of time."""

    def __init__(self, snapshot: Snapshot, video_ids: set[int]) -> None:
        self._starts: dict[int, list[tuple[float, str]]] = defaultdict(list)
        by_frame: dict[int, dict[int, float]] = defaultdict(dict)
        for video_id, start_s, end_s, start_frame, end_frame, shot_id in snapshot.rows(_SHOTS, list(video_ids)):
            self._starts[video_id].append((start_s, shot_id))
            by_frame[video_id] |= {start_frame: start_s, end_frame: end_s}
        self.boundaries = {video_id: tuple(sorted(own.items())) for video_id, own in by_frame.items()}

    def at_start_of(self, row: _Row) -> str:
        if row.video_id is None or row.start_s is None or row.end_s is None:
            raise _refusal(row, "has no shot_id and only one of its times. Give both start_s and end_s.")
        if not (starts := self._starts[row.video_id]):
            raise _refusal(row, f"names video {row.video_id}, of which the index has no shots. Give one from `videos`.")
        return starts[max(0, bisect_right(starts, row.start_s + _SAME_TIME_S, key=lambda shot: shot[0]) - 1)][1]


def result_hits(snapshot: Snapshot, result: Result) -> list[Hit]:
    """Each hit of a result, once, in its order. A time that is NULL or has no column is that of the row's shot."""
    with sql_errors():
        table = result if isinstance(result, pa.Table) else result.to_arrow_table()
    rows = _rows(table)
    shots = _Shots(snapshot, {row.video_id for row in rows if row.shot_id is None and row.video_id is not None})
    shot_ids = [shots.at_start_of(row) if row.shot_id is None else row.shot_id for row in rows]
    wholes = find_shots(snapshot, shot_ids)
    timed = {whole.video_id for row, whole in zip(rows, wholes, strict=True) if not _is_whole(row, whole)}
    boundaries = _Shots(snapshot, timed).boundaries if timed else {}
    lacking = {"start_s", "end_s"} - {name.lower() for name in table.column_names}
    hits: dict[tuple[str, float, float], Hit] = {}
    for row, hit in zip(rows, wholes, strict=True):
        if not _is_whole(row, hit):
            if lacking:
                raise _refusal(row, f"has a time that is not its shot's, and no {min(lacking)}. Select both or none.")
            hit = _with_times(row, hit, boundaries[hit.video_id])
        hits.setdefault((hit.shot_id, hit.start_s, hit.end_s), replace(hit, score=row.score))
    return list(hits.values())


def _rows(table: pa.Table) -> list[_Row]:
    names = [name.lower() for name in table.column_names]
    if "shot_id" not in names and not {"video_id", "start_s", "end_s"} <= set(names):
        needed = "a shot_id column, or video_id, start_s and end_s"
        raise UsageError(f"The result needs {needed}, and has only: {', '.join(table.column_names)}.")
    # Where a join repeats a name, the first column counts.
    columns = [
        table[names.index(name)].to_pylist() if name in names else [None] * len(table) for name in _Row._fields[1:]
    ]
    rows = []
    for number, (shot_id, video_id, start, end, score) in enumerate(zip(*columns, strict=True), 1):
        start_s, end_s = _seconds(number, "start_s", start), _seconds(number, "end_s", end)
        if shot_id is None and start_s is None and end_s is None:
            continue  # An outer join leaves such rows.
        shot_id, score = None if shot_id is None else str(shot_id), score if isinstance(score, float) else None
        row = _Row(number, shot_id, int(video_id) if str(video_id).isdecimal() else None, start_s, end_s, score)
        if shot_id is None and row.video_id is None:
            raise _refusal(row, "has times, but neither a shot_id nor a video_id that is a whole number. Give one.")
        rows.append(row)
    if not rows:
        raise VidxError("The result holds no shots, so there is nothing to export. Widen the search.")
    if len(rows) < len(table):
        log.warning("Rows with neither a shot_id nor times, left out: %d.", len(table) - len(rows))
    return rows


def _seconds(number: int, column: str, value: Any) -> float | None:
    try:
        return None if value is None else float(value)
    except (TypeError, ValueError):
        raise VidxError(f"Row {number} of the result has {value} as its {column}. Give seconds, as a number.") from None


def _is_whole(row: _Row, shot: Hit) -> bool:
    pairs = (row.start_s, shot.start_s), (row.end_s, shot.end_s)
    return all(given is None or abs(given - own) <= _SAME_TIME_S for given, own in pairs)


def _with_times(row: _Row, shot: Hit, boundaries: Boundaries) -> Hit:
    start_s = shot.start_s if row.start_s is None else row.start_s
    end_s = shot.end_s if row.end_s is None else row.end_s
    times, video = f"runs from {start_s:g} to {end_s:g} s", f"{shot.name}, which lasts {shot.duration_s:g} s"
    if row.video_id not in (None, shot.video_id):
        raise _refusal(row, f"has times for video {row.video_id}, but {shot.shot_id} is of another. Select only one.")
    if not start_s <= end_s:  # This also catches NaN.
        raise _refusal(row, f"{times}. Give an end_s that is not before its start_s.")
    if shot.is_still and start_s <= 0 <= end_s:
        return shot
    if start_s >= shot.duration_s or (start_s < 0 and end_s <= 0):
        raise _refusal(row, f"{times}, outside {video}. Give seconds from the video's start.")
    if start_s < -_SAME_TIME_S or end_s > shot.duration_s + _SAME_TIME_S:
        log.warning("Row %d of the result %s, and is shortened to fit %s.", row.number, times, printable(video))
    return replace(shot, start_s=max(start_s, 0.0), end_s=min(end_s, shot.duration_s), boundaries=boundaries)


def _refusal(row: _Row, problem: str) -> VidxError:
    return VidxError(f"Row {row.number} of the result {problem}")
