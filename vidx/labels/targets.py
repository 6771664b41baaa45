"""The footage and the times that each row of a labels file means in this index."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import pyarrow as pa

from vidx.database import Connection
from vidx.filters import Filter
from vidx.labels.fingerprints import Fingerprints
from vidx.labels.frames import Frames
from vidx.labels.locating import Video, Videos
from vidx.labels.table import LabelRow
from vidx.labels.timecodes import Timecodes
from vidx.labels.times import SLACK_S, WHOLE, Span

_STILLS = "SELECT fingerprint FROM videos WHERE frame_rate IS NULL"


class Target(NamedTuple):
    """These are columns of `layout.labels`."""

    fingerprint: str | None
    start_s: float
    end_s: float
    shot_id: str | None = None
    path: str | None = None  # as written, if the footage is not in the index
    pictures: int | None = None


class Targets:
    """Lookups raise ValueError, which says why a row fits no shot."""

    def __init__(self, connection: Connection, collection: str | None, rows: Sequence[LabelRow]) -> None:
        self._connection, self._where = connection, Filter(collection)
        self._videos = functools.cache(lambda: Videos(connection, collection))
        self._video = functools.cache(self._locate)
        self._video_if_any = functools.cache(lambda written, source: self._videos().get(written, source.parent))
        self._sequence = functools.cache(lambda written, source: self._videos().sequence_of(written, source.parent))
        self._numbered = functools.cache(lambda video_id: self._videos().numbered(video_id))
        self._frames = functools.cache(Frames)
        self._timecodes = functools.cache(lambda video: Timecodes(connection, video))
        self.fingerprints = Fingerprints(connection, collection, rows, self._video_if_any)
        self._stills = functools.cache(lambda: set(connection.execute(_STILLS).fetchall()))
        self.expect(rows)

    def expect(self, rows: Iterable[LabelRow]) -> None:
        """Look up the shots that these rows name, in place of those of any earlier rows."""
        connection = self._connection
        ids = {row.shot_id or row.master_id for row in rows} - {""}
        connection.register("named_shots", pa.table({"id": pa.array(ids, pa.string())}))
        query = f"""
            SELECT shot_id, master_id, video_id, fingerprint, start_s, end_s
            FROM shots JOIN videos USING (video_id)
            WHERE (shot_id IN (FROM named_shots) OR master_id IN (FROM named_shots))
              AND {self._where.condition}
        """
        self._shots: dict[str, Target] = {}
        self._masters: dict[str, dict[int, Target]] = defaultdict(dict)
        found: Iterable[Any] = connection.execute(query).fetchall() if ids else ()
        for shot_id, master_id, video_id, fingerprint, start_s, end_s in found:
            whole = self._shots[shot_id] = Target(fingerprint, start_s, end_s, shot_id)
            if piece := self._masters[master_id].get(video_id):  # a master shot that was split is all of its pieces
                whole = Target(fingerprint, min(start_s, piece.start_s), max(end_s, piece.end_s))
            self._masters[master_id][video_id] = whole

    def find(self, row: LabelRow, *, by_name: bool) -> Target:
        if row.shot_id:
            return self._confirmed(row, self._shot(row.shot_id))
        if row.fingerprint and not row.master_id:
            return self._by_fingerprint(row)
        if row.path and not (row.master_id or by_name) and (sequence := self._sequence(row.path, row.source)):
            return self._frame(row, sequence)
        video = self._video(row.path, None if by_name else row.source) if row.path else None
        if row.video_id is not None:
            if video and video.video_id != row.video_id:
                raise _not_video(row.path, row.video_id)
            video = video or self._numbered(row.video_id)
        if row.master_id:
            return self._master(row.master_id, video)
        assert video
        span = self._timecodes(video).span(*row.timecodes) if row.timecodes else row.span
        return _within(row, span, video.fingerprint, video.duration_s or 0.0)

    def is_still(self, target: Target) -> bool:
        return (target.fingerprint,) in self._stills()

    def _frame(self, row: LabelRow, sequence: Video) -> Target:
        if row.timecodes or row.span not in (WHOLE, (0, 0)):
            raise ValueError(f"{row.path} is one frame. Leave its times empty, or give them for {sequence.path}.")
        moment_s = self._frames(sequence).middle_s(PureWindowsPath(row.path).name)
        return Target(sequence.fingerprint, moment_s, moment_s)

    def _by_fingerprint(self, row: LabelRow) -> Target:
        footage, span = self.fingerprints.find(row), row.span
        if row.timecodes:
            video = self._video_if_any(row.path, row.source) if row.path else None
            if not (video and footage and video.fingerprint == footage.fingerprint):
                raise ValueError("a timecode belongs to a file, and `path` names none of this footage. Write seconds.")
            span = self._timecodes(video).span(*row.timecodes)
        if footage is None:
            if row.path and (sequence := self._sequence(row.path, row.source)):  # it was a still when exported
                return self._frame(row, sequence)
            fingerprint, _, pictures = row.fingerprint.partition("-")
            return Target(fingerprint, *span, path=row.path, pictures=int(pictures, 16) if pictures else None)
        return _within(row, span, footage.fingerprint, footage.duration_s)

    def _confirmed(self, row: LabelRow, shot: Target) -> Target:
        """Every index numbers its own shots, so an id from another would label the wrong footage."""
        if row.video_id is not None and not row.shot_id.startswith(f"shot{row.video_id}_"):
            raise _not_video(row.shot_id, row.video_id)
        if row.fingerprint:
            footage = self.fingerprints.find(row)
            agrees = footage is not None and footage.fingerprint == shot.fingerprint
        else:
            # A path that matches nothing has moved since the file was written, which leaves the id good.
            video = self._video_if_any(row.path, row.source) if row.path else None
            agrees = video is None or video.fingerprint == shot.fingerprint
        if not agrees:
            where = f"the footage {row.fingerprint}" if row.fingerprint else row.path
            raise ValueError(
                f"{row.shot_id} is not in {where}. If the ids come from another index, remove that column."
            )
        return shot

    def _locate(self, written: str, source: Path | None) -> Video:
        return self._videos().named(written) if source is None else self._videos().at(written, source.parent)

    def _shot(self, shot_id: str) -> Target:
        if shot_id in self._shots:
            return self._shots[shot_id]
        hint = "It is one of NIST's ids: name the column `master_id`." if shot_id in self._masters else None
        listing = 'List the ids with `vidx sql "SELECT * FROM shots"`.'
        raise ValueError(f"there is no shot {shot_id} in {self._where}. {hint or listing}")

    def _master(self, master_id: str, video: Video | None) -> Target:
        found = [shot for owner, shot in self._masters[master_id].items() if video is None or owner == video.video_id]
        if len(found) > 1:
            raise ValueError(f"several collections have a master shot {master_id}. Choose one with --collection.")
        if not found:
            where = video.path if video else self._where
            raise ValueError(f"there is no master shot {master_id} in {where}. Ingest with --master-shots first.")
        return found[0]


def _not_video(named: str, video_id: int) -> ValueError:
    return ValueError(
        f"{named} is not video {video_id} here. If the numbers are your own, pass --ignore-column video_id."
    )


def _within(row: LabelRow, span: Span, fingerprint: str | None, duration_s: float) -> Target:
    start_s, end_s = span
    if start_s > duration_s + SLACK_S:
        whole_minutes = start_s % 60 == 0 and start_s / 60 <= duration_s
        hint = "A spreadsheet turns 01:23 into 01:23:00; write 0:01:23." if whole_minutes else "Check the time."
        raise ValueError(f"{start_s:g} s is past the end of {row.path or 'its video'}, at {duration_s:g} s. {hint}")
    return Target(fingerprint, min(start_s, duration_s), end_s)
