"""SMPTE timecodes as times in one file, counted from its own start timecode at its own frame rate."""

from bisect import bisect_left

from vidx.database import Connection
from vidx.labels import times
from vidx.labels.locating import Video
from vidx.media.timecode import Timebase

_ROUNDING_S = 0.0011  # Some containers round times to milliseconds.
_INSTEAD = "write seconds from the start of the file"


class Timecodes:
    """The timecodes of one video. ValueError is raised wherever a timecode could mean several frames, or none."""

    def __init__(self, connection: Connection, video: Video) -> None:
        self._video = video
        query = """
            SELECT frame_rate, start_frame, end_frame, start_s, end_s, keyframe_s
            FROM stored.shots JOIN stored.videos USING (video_id) WHERE video_id = ?
        """
        shots = connection.execute(query, [video.video_id]).fetchall()
        if not (shots and shots[0][0] and video.duration_s):
            raise ValueError(f"{video.path} is a still, which has no timecode. Leave its times empty.")
        if video.timecode_doubt:
            raise ValueError(f"the timecode of {video.path} is not clear: {video.timecode_doubt}, or {_INSTEAD}.")
        frame_rate = shots[0][0]
        self._timebase = timebase = Timebase.of(frame_rate, video.start_timecode)
        edges = [edge for _, first, last, start_s, end_s, _ in shots for edge in [(first, start_s), (last, end_s)]]
        if not timebase.is_standard or any(timebase.frames(time_s) != frame for frame, time_s in edges):
            problem = f"{video.path} has a variable or unusual frame rate ({frame_rate:.5g} a second)"
            raise ValueError(f"{problem}, so editors count its timecodes differently. Instead, {_INSTEAD}.")
        if video.duration_s > 24 * 3600:
            raise ValueError(f"{video.path} is longer than a day, so its timecodes repeat. Instead, {_INSTEAD}.")
        self._frames = timebase.frames(video.duration_s)
        self._indexed_times_s = sorted({time_s for shot in shots for time_s in shot[3:]})

    def span(self, moment: str, start: str, end: str) -> times.Span:
        """As in an edit decision list, `end` is the first frame that is left out. An empty cell gives no time."""
        at = self._frame(moment) if moment else None
        first = self._frame(start) if start else None
        after = self._frame(end, is_end=True) if end else None
        rate = float(self._timebase.rate)
        start_s, end_s = times.span(*(None if frame is None else frame / rate for frame in (at, first, after)))
        if start_s == end_s:
            return start_s + 0.5 / rate, start_s + 0.5 / rate
        return self._frame_start_s(start_s), self._frame_start_s(end_s)

    def _frame(self, timecode: str, *, is_end: bool = False) -> int:
        timebase, video = self._timebase, self._video
        origin = timebase.parse(video.start_timecode)
        try:
            frame = timebase.elapsed(timecode, video.start_timecode)
            if frame >= self._frames + is_end:
                raise ValueError(f"{timecode} is outside the file.")
        except ValueError as error:
            runs = f"{video.path} runs from {timebase.label(origin)} to {timebase.label(origin + self._frames)}"
            raise ValueError(f"{error} {runs}. Give the file's own timecodes, or {_INSTEAD}.") from None
        return frame

    def _frame_start_s(self, time_s: float) -> float:
        """When a frame starts: as the index has it, or else just early enough that no rounding crosses it."""
        at = bisect_left(self._indexed_times_s, time_s - _ROUNDING_S)
        if at < len(self._indexed_times_s) and self._indexed_times_s[at] <= time_s + _ROUNDING_S:
            return float(self._indexed_times_s[at])
        return max(0.0, time_s - _ROUNDING_S)
