"""What cutting and playing need to know of a file, and the index does not store."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from av.video.reformatter import ColorTrc

from vidx.export.sources import Hit
from vidx.media.container import Container
from vidx.media.decoder import Decoder, alpha_decoder, nothing_decodes
from vidx.media.flattening import has_alpha, is_padded
from vidx.media.joins import SPLITTABLE
from vidx.media.names import check_file
from vidx.media.timeline import Timeline

# What every current browser plays, by container: its media type, and its codecs for picture and sound.
_BROWSER_FORMATS = {
    "mov": ("video/mp4", {"h264", "vp9", "av1"}, {"aac", "mp3", "opus", "flac"}),
    "matroska": ("video/webm", {"vp8", "vp9", "av1"}, {"opus", "vorbis"}),
}
_LONGEST_GROUP_S = 20  # No key frame has pictures that depend on it for longer than this.
_HDR_TRANSFERS: dict[int, str] = {ColorTrc.SMPTE2084: "smpte2084", ColorTrc.ARIB_STD_B67: "arib-std-b67"}


@dataclass(frozen=True)
class Source:
    path: Path
    stream: int
    sound_channels: int  # These are the first track's, or 0 if no track can be decoded.
    first_picture_s: float  # This is on the file's own clock.
    start_s: float  # The file starts here, which is earlier if its sound comes first.
    has_timestamps: bool  # Its timestamps say when each picture is shown.
    one_clock: bool  # Its timestamps never restart, as they do where streams were joined.
    hdr_transfer: str | None  # FFmpeg's name for its HDR transfer curve
    media_type: str | None  # It has one only if browsers play it as it is, at the right times.
    transparent: bool  # Its pixel format has alpha.
    decoder: str | None  # One is named only if FFmpeg's usual decoder would drop the alpha.
    parts: tuple[Path, ...]  # the file, and any following ones that its last pictures run into


def probe(hit: Hit) -> Source:
    path = hit.file()
    with Container(path) as container:
        timeline, codec = Timeline(container), container.stream.codec_context
        file: Any = container.stream.container
        number, frame = next(Decoder(container).decode_all(timeline.packets()), (0, None))
        if frame is None:
            raise nothing_decodes(container)
        first_s, start_s = timeline.stamps[number] * float(container.tick_s), (file.start_time or 0) / 1e6
        # AVI has no clock, only an order.
        has_timestamps = math.isfinite(first_s) and container.format != "avi"
        # A clock that restarts makes the header's duration wrong.
        duration_agrees = abs((file.duration or 0) / 1e6 - hit.duration_s) < 1
        if container.format in SPLITTABLE and has_timestamps:
            # A part of a recording may start before its first picture, and end before its last.
            borrowed_s = hit.duration_s - (stored_length_s(path, first_s) or 0)
            duration_agrees = (duration_agrees and not container.join) or -1 < borrowed_s < (
                _LONGEST_GROUP_S if container.join else 1
            )
        sounds = [
            sound.codec_context.codec.canonical_name if sound.codec_context else "" for sound in file.streams.audio
        ]
        media_type, pictures, known_sounds = _BROWSER_FORMATS.get(container.format, (None, set(), set()))
        plays = (
            codec.codec.canonical_name in pictures
            and frame.format.name in ("yuv420p", "yuvj420p")
            and not frame.interlaced_frame
            and set(sounds[:1]) <= known_sounds
            and container.stream.index == file.streams.video[0].index
            # Browsers differ over where a late start puts the clock, and cannot seek in a file of unknown length.
            and 0 <= first_s < 0.1
            and bool(file.duration)
        )
        return Source(
            path=path,
            stream=container.stream.index,
            sound_channels=file.streams.audio[0].codec_context.layout.nb_channels if any(sounds[:1]) else 0,
            first_picture_s=first_s if has_timestamps else start_s,
            start_s=start_s,
            has_timestamps=has_timestamps,
            one_clock=duration_agrees or container.format in ("mov", "matroska", "avi"),
            hdr_transfer=_HDR_TRANSFERS.get(frame.color_trc),
            media_type=media_type if plays else None,
            # A GIF's first picture says nothing of the later ones.
            transparent=has_alpha(frame.format.name) and (codec.name == "gif" or not is_padded(frame)),
            decoder=alpha_decoder(container.stream),
            parts=tuple(container.join.files) if container.join else (path,),
        )


def stored_length_s(path: Path, first_picture_s: float) -> float | None:
    """The time from the first picture to the end of the video in this one file, by its timestamps."""
    with Container(path, size=check_file(path)) as container:
        stream = container.stream
        if stream.start_time is None or stream.duration is None:
            return None
        return float((stream.start_time + stream.duration) * container.tick_s) - first_picture_s
