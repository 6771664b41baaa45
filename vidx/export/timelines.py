"""Shots end to end, as a timeline that an editor conforms to the source files: OpenTimelineIO or a CMX 3600 EDL."""

import json
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vidx.errors import VidxError
from vidx.export.probing import probe, stored_length_s
from vidx.export.sources import SourceShot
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
    rate: Fraction | None = None  # of an image sequence's numbers, of which some may be missing
    next_part: Path | None = None  # of a split recording, if the video's last pictures are in it
    stored_s: float | None = None  # how much of the video is in this file, if not all is


@dataclass(frozen=True)
class _Event:
    shot: SourceShot
    media: _Media
    timebase: Timebase
    origin: int  # the source's first frame; like `start`, in frames since midnight
    start: int
    length: int

    @property
    def available(self) -> int:
        """How many frames the source has."""
        if self.media.stored_s is not None:
            return self.timebase.frames(self.media.stored_s)
        return max(self.timebase.frames(self.shot.duration_s), self.start + self.length - self.origin)

    @property
    def note(self) -> str | None:
        """Splitting the event would not help, as the next part cannot decode these frames by itself."""
        beyond = min(self.length, self.start + self.length - self.origin - self.available)
        if beyond <= 0 or not self.media.next_part:
            return None
        name = printable(path_text(self.media.next_part.name))
        return f"Its last {beyond} frames are in {name}. Import the parts as one spanned clip, or join them."


def write_otio(shots: Sequence[SourceShot], to: Path, title: str) -> None:
    events = _events(shots)
    tracks = [_node("Track.1", "V1", kind="Video", children=[_clip(event) for event in events])]
    if any(event.media.has_sound for event in events):
        sounds = [
            _clip(event) if event.media.has_sound else _node("Gap.1", "", source_range=_range(event, 0, event.length))
            for event in events
        ]
        tracks.append(_node("Track.1", "A1", kind="Audio", children=sounds))
    first = events[0].timebase
    start = _time(first, first.parse(_RECORD_START))
    timeline = _node("Timeline.1", title, global_start_time=start, tracks=_node("Stack.1", "tracks", children=tracks))
    to.write_text(json.dumps(timeline, indent=2), encoding="utf-8")


def write_edl(shots: Sequence[SourceShot], to: Path, title: str) -> None:
    if len(shots) > _EDL_EVENTS:
        raise VidxError(f"An EDL holds {_EDL_EVENTS} shots, and the result has {len(shots)}. Export it as .otio.")
    events = _events(shots)
    if len(rates := {event.timebase.rate for event in events}) > 1:
        listed = ", ".join(f"{float(rate):.5g}" for rate in sorted(rates))
        raise VidxError(f"An EDL has one frame rate, and these shots have several ({listed}). Export them as .otio.")
    record = mode = events[0].timebase
    lines, position = [f"TITLE: {printable(title)[:70]}", _mode(record), ""], record.parse(_RECORD_START)
    for number, event in enumerate(events, 1):
        if event.timebase != mode:
            mode = event.timebase
            lines.append(_mode(mode))
        times = [mode.label(event.start), mode.label(event.start + event.length)]
        times += [record.label(position), record.label(position + event.length)]
        lines += [
            f"{number:03}  AX       {'AA/V' if event.media.has_sound else 'V':<5} C        {' '.join(times)}",
            f"* FROM CLIP NAME: {printable(event.shot.name)}",
            f"* SOURCE FILE: {printable(event.shot.path)}",
            *([f"* COMMENT: {event.note}"] if event.note else []),
            "",
        ]
        position += event.length
    to.write_text("\n".join(lines), encoding="utf-8", newline="\r\n")


def _events(shots: Sequence[SourceShot]) -> list[_Event]:
    # A still takes the timebase of the first video.
    usual = next((Timebase.of(shot.frame_rate, shot.start_timecode) for shot in shots if shot.frame_rate), None)
    sources = {video: _source(shot) for video, shot in {shot.video_id: shot for shot in shots}.items()}
    events = []
    for shot in shots:
        media = sources[shot.video_id]
        rate = float(media.rate) if media.rate else shot.frame_rate
        timebase = Timebase.of(rate, shot.start_timecode) if rate else usual or Timebase.of(25)
        origin, start = timebase.parse(shot.start_timecode), timebase.frames(shot.start_s)
        length = max(1, timebase.frames(_STILL_S if shot.is_still else shot.end_s) - start)
        events.append(_Event(shot, media, timebase, origin, origin + start, length))
        if note := events[-1].note:
            log.warning("%s runs past the end of %s. %s", shot.shot_id, printable(shot.name), note)
    return events


def _source(shot: SourceShot) -> _Media:
    """What to link to. A video that is offline is taken to have sound."""
    try:
        file = shot.file()
        if shot.is_still:
            return _Media(file, False)
        with Container(file) as container:
            if sequence := container.sequence:
                return _Media(file, False, min(sequence.frames), sequence.rate)
            has_sound = bool(container.stream.container.streams.audio)
            if not container.join:
                return _Media(file, has_sound)
        source = probe(shot)
        stored_s = stored_length_s(file, source.first_picture_s)
        return _Media(file, has_sound, next_part=source.parts[1], stored_s=stored_s and min(stored_s, shot.duration_s))
    except VidxError:
        file = next(iter(shot.files), Path(shot.path))
        return _Media(file, not shot.is_still and not is_sequence(file))


def _mode(timebase: Timebase) -> str:
    return f"FCM: {'DROP' if timebase.drop_frame else 'NON-DROP'} FRAME"


def _clip(event: _Event) -> dict[str, Any]:
    shot = event.shot
    media = _reference(event) | {"available_range": _range(event, event.origin, event.available)}
    clip = _node("Clip.1", shot.name, source_range=_range(event, event.start, event.length), media_reference=media)
    return clip | {"metadata": {"vidx": {"shot_id": shot.shot_id} | ({"note": event.note} if event.note else {})}}


def _reference(event: _Event) -> dict[str, Any]:
    file = event.media.file
    if event.media.first_frame is None:
        return _node("ExternalReference.1", event.shot.name, target_url=file.as_uri())
    (before, after), width = split_pattern(file.name)
    return _node(
        "ImageSequenceReference.1",
        event.shot.name,
        target_url_base=f"{file.parent.as_uri()}/",
        # OpenTimelineIO joins these to the base as they are, to make each frame's URL.
        name_prefix=quote(os.fsencode(before)),
        name_suffix=quote(os.fsencode(after)),
        start_frame=event.media.first_frame,
        frame_step=1,
        rate=float(event.timebase.rate),
        frame_zero_padding=width,
        missing_frame_policy="hold",
    )


def _node(schema: str, name: str, **fields: Any) -> dict[str, Any]:
    return {"OTIO_SCHEMA": schema, "name": name, "metadata": {}, **fields}


def _range(event: _Event, start: int, length: int) -> dict[str, Any]:
    start_time, duration = _time(event.timebase, start), _time(event.timebase, length)
    return {"OTIO_SCHEMA": "TimeRange.1", "start_time": start_time, "duration": duration}


def _time(timebase: Timebase, frames: int) -> dict[str, Any]:
    return {"OTIO_SCHEMA": "RationalTime.1", "rate": float(timebase.rate), "value": float(frames)}
