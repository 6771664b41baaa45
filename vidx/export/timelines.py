"""Hits end to end, as a timeline that an editor conforms to the source files: OpenTimelineIO or a CMX 3600 EDL."""

import logging
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from urllib.parse import quote

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

from vidx.errors import VidxError
from vidx.export.probing import probe, stored_length_s
from vidx.export.sources import ROUNDING_S, TIE_S, Hit
from vidx.media.container import Container
from vidx.media.sequences import is_sequence, split_pattern
from vidx.media.timecode import Timebase
from vidx.rows import printable
from vidx.text import path_text

log = logging.getLogger(__name__)

_STILL_S = 3.0
_EDL_EVENTS = 999
_RECORD_START = "01:00:00:00"


@dataclass(frozen=True)
class _Media:
    file: Path
    has_sound: bool
    first_frame: int | None = None  # the lowest number in an image sequence
    rate: Fraction | None = None  # An image sequence is numbered at this rate, though frames may be missing.
    next_part: Path | None = None  # In a split recording, this file holds the video's last pictures.
    stored_s: float | None = None  # how much of the video is in this file, if not all is


@dataclass(frozen=True)
class _Event:
    hit: Hit
    media: _Media
    timebase: Timebase
    origin: int  # The source starts here. This and `start` count frames since midnight.
    start: int
    length: int

    @property
    def available(self) -> int:
        """How many frames the source has."""
        if self.media.stored_s is not None:
            return self.timebase.frames(self.media.stored_s)
        return max(self.timebase.frames(self.hit.duration_s), self.start + self.length - self.origin)

    @property
    def note(self) -> str | None:
        """A warning if frames lie in the next part. That cannot decode them by itself, so the event is not split."""
        beyond = min(self.length, self.start + self.length - self.origin - self.available)
        if beyond <= 0 or not self.media.next_part:
            return None
        name = printable(path_text(self.media.next_part.name))
        return f"Its last {beyond} frames are in {name}. Import the parts as one spanned clip, or join them."


def write_otio(hits: Sequence[Hit], to: Path, title: str) -> None:
    events = _events(hits)
    first = events[0].timebase
    timeline = otio.schema.Timeline(title, global_start_time=RationalTime(first.parse(_RECORD_START), first.rate))
    timeline.tracks.append(otio.schema.Track("V1", [_clip(event) for event in events]))
    if any(event.media.has_sound for event in events):
        sounds = [
            _clip(event) if event.media.has_sound else otio.schema.Gap(source_range=_range(event, 0, event.length))
            for event in events
        ]
        timeline.tracks.append(otio.schema.Track("A1", sounds, kind=otio.schema.TrackKind.Audio))
    # Editors built on OpenTimelineIO before 0.15 read only the first version of a clip.
    to.write_text(otio.core.serialize_json_to_string(timeline, {"Clip": 1}, indent=2), encoding="utf-8")


def write_edl(hits: Sequence[Hit], to: Path, title: str) -> None:
    # otio-cmx3600-adapter 1.0 cannot write this. It turns non-drop timecode at 29.97 fps into drop-frame (02:00:00:10
    # becomes 02:00:07;16), has no FCM lines, leaves out the sound, and starts every record at 00:00:00:00.
    if len(hits) > _EDL_EVENTS:
        raise VidxError(f"An EDL holds {_EDL_EVENTS} shots, and the result has {len(hits)}. Export it as .otio.")
    events = _events(hits)
    if len(rates := {event.timebase.rate for event in events}) > 1:
        listed = ", ".join(f"{float(rate):.5g}" for rate in sorted(rates))
        raise VidxError(f"An EDL has one frame rate, and these shots have several ({listed}). Export them as .otio.")
    record = mode = events[0].timebase
    lines, position = [f"TITLE: {printable(title)[:70]}", _frame_count_mode(record), ""], record.parse(_RECORD_START)
    for number, event in enumerate(events, 1):
        if event.timebase != mode:
            mode = event.timebase
            lines.append(_frame_count_mode(mode))
        times = [mode.label(event.start), mode.label(event.start + event.length)]
        times += [record.label(position), record.label(position + event.length)]
        lines += [
            f"{number:03}  AX       {'AA/V' if event.media.has_sound else 'V':<5} C        {' '.join(times)}",
            f"* FROM CLIP NAME: {printable(event.hit.name)}",
            f"* SOURCE FILE: {printable(event.hit.path)}",
            *([f"* COMMENT: {event.note}"] if event.note else []),
            "",
        ]
        position += event.length
    to.write_text("\n".join(lines), encoding="utf-8", newline="\r\n")


def _events(hits: Sequence[Hit]) -> list[_Event]:
    # A still takes the timebase of the first video.
    usual = next((Timebase.of(hit.frame_rate, hit.source.start_timecode) for hit in hits if hit.frame_rate), None)
    sources = {video: _media(hit) for video, hit in {hit.video_id: hit for hit in hits}.items()}
    events = []
    for hit in hits:
        media = sources[hit.video_id]
        rate = float(media.rate) if media.rate else hit.frame_rate
        timebase = Timebase.of(rate, hit.source.start_timecode) if rate else usual or Timebase.of(25)
        origin, (start, length) = timebase.parse(hit.source.start_timecode), _frames(hit, timebase)
        events.append(_Event(hit, media, timebase, origin, origin + start, length))
        if note := events[-1].note:
            log.warning("%s runs past the end of %s. %s", hit.shot_id, printable(hit.name), note)
    return events


def _frames(hit: Hit, timebase: Timebase) -> tuple[int, int]:
    """The first frame and the number of frames. A hit's own times are rounded as they are for its clip."""
    tie_s = TIE_S if hit.boundaries else 0
    start, end = (timebase.frames(time_s - tie_s) for time_s in (hit.start_s, _STILL_S if hit.is_still else hit.end_s))
    if hit.boundaries and start == end:
        middle = math.floor(((hit.start_s + hit.end_s) / 2 + ROUNDING_S) * timebase.rate)
        start = max(0, min(middle, timebase.frames(hit.duration_s) - 1))
        return start, 1
    return start, max(1, end - start)


def _media(hit: Hit) -> _Media:
    """What to link to. A video that is offline is taken to have sound."""
    try:
        file = hit.file()
        if hit.is_still:
            return _Media(file, False)
        with Container(file) as container:
            if sequence := container.sequence:
                return _Media(file, False, min(sequence.frames), sequence.rate)
            has_sound = bool(container.stream.container.streams.audio)
            if not container.join:
                return _Media(file, has_sound)
        source = probe(hit)
        stored_s = stored_length_s(file, source.first_picture_s)
        return _Media(file, has_sound, next_part=source.parts[1], stored_s=stored_s and min(stored_s, hit.duration_s))
    except VidxError:
        file = hit.source.path
        return _Media(file, not hit.is_still and not is_sequence(file))


def _frame_count_mode(timebase: Timebase) -> str:
    return f"FCM: {'DROP' if timebase.drop_frame else 'NON-DROP'} FRAME"


def _clip(event: _Event) -> otio.schema.Clip:
    about = {"shot_id": event.hit.shot_id} | ({"note": event.note} if event.note else {})
    reference = _reference(event)
    reference.name, reference.available_range = event.hit.name, _range(event, event.origin, event.available)
    return otio.schema.Clip(event.hit.name, reference, _range(event, event.start, event.length), {"vidx": about})


def _reference(event: _Event) -> otio.core.MediaReference:
    file = event.media.file
    if event.media.first_frame is None:
        return otio.schema.ExternalReference(file.as_uri())
    (before, after), width = split_pattern(file.name)
    return otio.schema.ImageSequenceReference(
        target_url_base=f"{file.parent.as_uri()}/",
        # OpenTimelineIO joins these to the base as they are, to make each frame's URL.
        name_prefix=quote(os.fsencode(before)),
        name_suffix=quote(os.fsencode(after)),
        start_frame=event.media.first_frame,
        rate=event.timebase.rate,
        frame_zero_padding=width,
        missing_frame_policy=otio.schema.ImageSequenceReference.MissingFramePolicy.hold,
    )


def _range(event: _Event, start: int, length: int) -> TimeRange:
    return TimeRange(RationalTime(start, event.timebase.rate), RationalTime(length, event.timebase.rate))
