"""Cutting one shot out of a video, to the frame and with its sound, with the ffmpeg program."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ffmpeg

from vidx.errors import VidxError
from vidx.media.container import Container
from vidx.media.decoder import Decoder
from vidx.media.footage import MediaError, Span
from vidx.media.timeline import Timeline

_LEAD_S = 3.0  # seeking lands only near its target in some formats
_NUDGE_S = 0.0005  # less than any frame, more than any rounding of its time
_ENCODING = {
    "vcodec": "libx264",
    "crf": 18,
    "preset": "fast",
    "pix_fmt": "yuv420p",
    "acodec": "aac",
    "movflags": "+faststart",
    "fps_mode": "passthrough",  # each frame once, at its own time
    "enc_time_base:v": "1/120000",
    "map_metadata": -1,  # the source's timecode and chapters would be wrong here
    "map_chapters": -1,
    "f": "mp4",
}


@dataclass(frozen=True)
class _Source:
    path: Path
    stream: int
    has_sound: bool
    first_picture_s: float  # on the file's own clock
    start_s: float  # of the file, which its sound may set
    one_clock: bool


def require_ffmpeg() -> None:
    if not shutil.which("ffmpeg"):
        raise VidxError(
            "Clips need the ffmpeg program (5.1 or newer) on PATH. Install it, as with `apt install ffmpeg`."
        )


def cut(path: Path, duration_s: float, shot: Span, to: Path) -> None:
    """Write a shot as H.264 in MP4. Seeking is tried first; counting frames from the start is slower but sure."""
    source, frames = _probe(path, duration_s), shot.end_frame - shot.start_frame
    if frames < 1:
        raise MediaError(path, "the shot has no frames.")
    problem = ""
    for way in [_by_time, _by_count] if source.one_clock else [_by_count]:
        try:
            _encode(*way(source, shot), to)
            if (written := _count_frames(to)) == frames:
                return
            problem = f"it gave {written} frames of {frames}"
        except ffmpeg.Error as error:
            problem = " ".join(error.stderr.decode(errors="replace").splitlines()[-2:])
    raise MediaError(path, f"ffmpeg could not cut it ({problem}). Check that it plays.")


def _probe(path: Path, duration_s: float) -> _Source:
    with Container(path) as container:
        timeline, file = Timeline(container), container.stream.container
        number, _ = next(Decoder(container).decode_all(timeline.packets()), (0, None))
        first_s, start_s = float(timeline.stamps[number] * container.tick_s), (file.start_time or 0) / 1e6  # type: ignore[attr-defined]
        # A clock that restarts makes the header's duration wrong. AVI has no clock, only an order.
        agrees = abs((file.duration or 0) / 1e6 - duration_s) < 1  # type: ignore[attr-defined]
        one_clock = container.format in ("mov", "matroska") or (agrees and container.format != "avi")
        known = first_s == first_s and container.format != "avi"
        return _Source(
            path,
            container.stream.index,
            bool(file.streams.audio),
            first_s if known else start_s,
            start_s,
            one_clock and known,
        )


def _by_time(source: _Source, shot: Span) -> tuple[Any, Any]:
    start, end = source.first_picture_s + shot.start_s, source.first_picture_s + shot.end_s
    seek = (
        {"ss": f"{start - _LEAD_S:.6f}", "seek_timestamp": 1, "noaccurate_seek": None} if shot.start_s > _LEAD_S else {}
    )
    file = ffmpeg.input(f"file:{source.path}", copyts=None, **seek)
    picture = file[str(source.stream)].filter("trim", start=f"{start - _NUDGE_S:.6f}", end=f"{end - _NUDGE_S:.6f}")
    return picture, _sound(file, start, end) if source.has_sound else None


def _by_count(source: _Source, shot: Span) -> tuple[Any, Any]:
    # If the picture changes size, fresh filters would start counting again.
    file = ffmpeg.input(f"file:{source.path}", **{"reinit_filter:v": 0})
    picture = file[str(source.stream)].filter("trim", start_frame=shot.start_frame, end_frame=shot.end_frame)
    lead = source.first_picture_s - source.start_s
    return picture, _sound(file, lead + shot.start_s, lead + shot.end_s) if source.has_sound else None


def _sound(file: Any, start: float, end: float) -> Any:
    """Sound that starts late, or has gaps, is filled with silence, so that it keeps its place."""
    sound = (
        file["a:0"].filter("atrim", start=f"{start:.6f}", end=f"{end:.6f}").filter("asetpts", f"PTS-({start:.6f})/TB")
    )
    return sound.filter("aresample", **{"async": 1, "first_pts": 0})


def _encode(picture: Any, sound: Any, to: Path) -> None:
    picture = picture.filter("setpts", "PTS-STARTPTS").filter("scale", "ceil(iw/2)*2", "ceil(ih/2)*2")
    picture = picture.filter("yadif", deint="interlaced")
    output = ffmpeg.output(*filter(None, [picture, sound]), f"file:{to}", **_ENCODING)
    output.global_args("-nostdin", "-v", "error").run(capture_stdout=True, capture_stderr=True, overwrite_output=True)


def _count_frames(path: Path) -> int:
    try:
        with Container(path) as container:
            return sum(1 for _ in container.packets())
    except MediaError:
        return 0
