"""Shots end to end, as a timeline that an editor conforms to the source files: OpenTimelineIO or a CMX 3600 EDL."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vidx.errors import VidxError
from vidx.export.sources import SourceShot
from vidx.media.container import Container
from vidx.media.timecode import Timebase
from vidx.rows import printable

_STILL_S = 3.0
_EDL_EVENTS = 999
_RECORD_START = "01:00:00:00"


@dataclass(frozen=True)
class _Event:
    shot: SourceShot
    file: Path
    has_sound: bool
    timebase: Timebase
    origin: int  # the source's first frame; like `start`, in frames since midnight
    start: int
    length: int


def write_otio(shots: Sequence[SourceShot], to: Path, title: str) -> None:
    events = _events(shots)
    tracks = [_node("Track.1", "V1", kind="Video", children=[_clip(event) for event in events])]
    if any(event.has_sound for event in events):
        sounds = [
            _clip(event) if event.has_sound else _node("Gap.1", "", source_range=_range(event, 0, event.length))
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
            f"{number:03}  AX       {'AA/V' if event.has_sound else 'V':<5} C        {' '.join(times)}",
            f"* FROM CLIP NAME: {printable(event.shot.name)}",
            f"* SOURCE FILE: {printable(event.shot.path)}",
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
        timebase = Timebase.of(shot.frame_rate, shot.start_timecode) if shot.frame_rate else usual or Timebase.of(25)
        origin, start = timebase.parse(shot.start_timecode), timebase.frames(shot.start_s)
        length = max(1, timebase.frames(_STILL_S if shot.is_still else shot.end_s) - start)
        events.append(_Event(shot, *sources[shot.video_id], timebase, origin, origin + start, length))
    return events


def _source(shot: SourceShot) -> tuple[Path, bool]:
    """The file to link to, and whether it has sound. A video that is offline is taken to have some."""
    try:
        file = shot.file()
        if shot.is_still:
            return file, False
        with Container(file) as container:
            return file, bool(container.stream.container.streams.audio)
    except VidxError:
        return next(iter(shot.files), Path(shot.path)), not shot.is_still


def _mode(timebase: Timebase) -> str:
    return f"FCM: {'DROP' if timebase.drop_frame else 'NON-DROP'} FRAME"


def _clip(event: _Event) -> dict[str, Any]:
    shot = event.shot
    frames = max(event.timebase.frames(shot.duration_s), event.start + event.length - event.origin)
    available = _range(event, event.origin, frames)
    media = _node("ExternalReference.1", shot.name, target_url=event.file.as_uri(), available_range=available)
    clip = _node("Clip.1", shot.name, source_range=_range(event, event.start, event.length), media_reference=media)
    return clip | {"metadata": {"vidx": {"shot_id": shot.shot_id}}}


def _node(schema: str, name: str, **fields: Any) -> dict[str, Any]:
    return {"OTIO_SCHEMA": schema, "name": name, "metadata": {}, **fields}


def _range(event: _Event, start: int, length: int) -> dict[str, Any]:
    start_time, duration = _time(event.timebase, start), _time(event.timebase, length)
    return {"OTIO_SCHEMA": "TimeRange.1", "start_time": start_time, "duration": duration}


def _time(timebase: Timebase, frames: int) -> dict[str, Any]:
    return {"OTIO_SCHEMA": "RationalTime.1", "rate": float(timebase.rate), "value": float(frames)}
