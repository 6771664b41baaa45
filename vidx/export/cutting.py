"""Cutting one hit out of a video, to the frame and with its sound, with the ffmpeg program."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import ffmpeg

from vidx.errors import VidxError
from vidx.export.holding import held_pictures
from vidx.export.probing import Source, probe
from vidx.export.sources import Hit
from vidx.media.container import Container
from vidx.media.footage import MediaError
from vidx.media.sequences import is_sequence

# A seek aims this far early: in MPEG streams it lands only near its target, and pictures resume at the next key frame.
_LEADS_S = (1.0, 15.0)
_NUDGE_S = 0.0005  # This is less than any frame, and more than any rounding of its time.
_SOUND_TOLERANCE_S = 0.015
_AAC_CHANNELS = 8
_PREVIEW_PIXELS = 960  # along the longer side
_INPUT, _OUTPUT = "INPUT", "OUTPUT"  # These stand in for paths, as ffmpeg-python fails on names that are not UTF-8.
_ENCODING = {
    "vcodec": "libx264",
    "pix_fmt": "yuv420p",
    "bf": 0,  # Without B-frames the last packet is the last picture, and can be given its length.
    "acodec": "aac",
    "movflags": "+faststart",
    "fps_mode": "passthrough",  # Each frame is written once, at its own time.
    "enc_time_base:v": "1/120000",
    "map_metadata": -1,  # The source's timecode and chapters would be wrong here.
    "map_chapters": -1,
    "f": "mp4",
}
_CLIP = {"crf": 17, "preset": "veryfast"}
_PREVIEW = {"crf": 24, "preset": "ultrafast", "ac": 2}
_ERROR = re.compile(r"\[(?:error|fatal)\] (.*)")
_FIRST_PICTURE = re.compile(rb" n: +0 pts: *(-?\d+) ")  # The showinfo filter logs this, here in microseconds.

_Streams = tuple[Any, Any]  # the picture, and the sound or None


def require_ffmpeg() -> None:
    if not shutil.which("ffmpeg"):
        raise VidxError(
            "Clips and previews need the ffmpeg program (5.1 or newer) on PATH. "
            "Install it, as with `apt install ffmpeg`."
        )


def cut(hit: Hit, to: Path, *, preview: bool = False) -> None:
    """Write a hit as H.264 in MP4. A `preview` is small and quick, and in AVI may be a frame or two off."""
    source, frames = probe(hit), hit.end_frame - hit.start_frame
    require_ffmpeg()
    if frames < 1:
        raise MediaError(source.path, "the shot has no frames. Check its master shot list.")
    problem, quality = "", _PREVIEW if preview else _CLIP
    if is_sequence(source.path):
        _cut_sequence(source, hit, to, preview)
        return
    for picture, sound in _attempts(source, hit, preview):
        done = _run(_command(_displayed(picture, source, hit, preview), sound, hit, quality), source, to)
        if done.returncode:
            problem = _errors(done.stderr)
            continue
        # At each join of two clocks, ffmpeg's time can part from the index's. The sound must follow the picture.
        first = None if source.one_clock or sound is None else _FIRST_PICTURE.search(done.stderr)
        start = int(first[1]) / 1e6 + hit.held_s if first else None
        if start is not None and abs(start - _counted_start_s(source, hit)) > _SOUND_TOLERANCE_S:
            picture, sound = _by_count(source, hit, start)
            if _run(_command(_displayed(picture, source, hit, preview), sound, hit, quality), source, to).returncode:
                continue
        written = _count_frames(to)
        if written == frames or (preview and written and abs(written - frames) <= 2):
            return
        problem = f"it gave {written} frames of {frames}"
    raise MediaError(source.path, f"ffmpeg could not cut it ({problem}). Check that it plays.")


def _cut_sequence(source: Source, hit: Hit, to: Path, preview: bool) -> None:
    """vidx hands ffmpeg the pictures, so that they have the keyframes' tones, and a missing frame is held."""
    with Container(source.path) as container, tempfile.TemporaryFile() as messages:
        pictures, rate = held_pictures(container, hit, source.first_picture_s), 1 / container.tick_s
        first = next(pictures)
        raw = ffmpeg.input("pipe:", f="rawvideo", pix_fmt="rgb24", s=f"{first.width}x{first.height}", framerate=rate)
        picture = _displayed(raw, replace(source, transparent=False, hdr_transfer=None), hit, preview)
        picture = picture.filter("scale", out_color_matrix="bt709")
        settings = _ENCODING | (_PREVIEW if preview else _CLIP) | {"colorspace": "bt709"}
        command = picture.output(_OUTPUT, **settings).global_args("-v", "level+error").compile(overwrite_output=True)
        command = [f"file:{to}" if word == _OUTPUT else word for word in command]
        with suppress(BrokenPipeError), subprocess.Popen(command, stdin=subprocess.PIPE, stderr=messages) as encoder:
            assert encoder.stdin
            for each in chain([first], pictures):
                encoder.stdin.write(each.resize(first.size).tobytes())
        if encoder.wait():
            messages.seek(0)
            raise MediaError(source.path, f"ffmpeg could not cut it ({_errors(messages.read())}). Check its frames.")


def _errors(messages: bytes) -> str:
    return " ".join(_ERROR.findall(messages.decode(errors="replace"))[-2:])


def _attempts(source: Source, hit: Hit, preview: bool) -> Iterator[_Streams]:
    """Seeking is tried first. Counting frames from the start is slower, but sure."""
    if source.one_clock and (source.has_timestamps or preview):
        for lead_s in _LEADS_S:
            yield _by_time(source, hit, lead_s)
            if hit.start_s - hit.held_s <= lead_s:
                break
    yield _by_count(source, hit, _counted_start_s(source, hit))


def _by_time(source: Source, hit: Hit, lead_s: float) -> _Streams:
    start, end = source.first_picture_s + hit.start_s, source.first_picture_s + hit.end_s
    first = start - hit.held_s
    seek = {"ss": f"{first - lead_s:.6f}", "seek_timestamp": 1, "noaccurate_seek": None}
    file = ffmpeg.input(
        _INPUT, copyts=None, **_decoder_option(source), **(seek if first - source.first_picture_s > lead_s else {})
    )
    picture = file[str(source.stream)].filter("trim", start=f"{first - _NUDGE_S:.6f}", end=f"{end - _NUDGE_S:.6f}")
    return picture, _sound(file, source, start, end)


def _by_count(source: Source, hit: Hit, start: float) -> _Streams:
    """`start` is where the sound begins, on the clock that ffmpeg makes."""
    # If the picture changes size, fresh filters would start counting again.
    file = ffmpeg.input(_INPUT, **_decoder_option(source), **{"reinit_filter:v": 0})
    picture = file[str(source.stream)].filter("trim", start_frame=hit.start_frame, end_frame=hit.end_frame)
    picture = picture.filter("settb", "AVTB").filter("showinfo", checksum=0)
    return picture, _sound(file, source, start, start + hit.end_s - hit.start_s)


def _decoder_option(source: Source) -> dict[str, str]:
    return {"vcodec": source.decoder} if source.decoder and _ffmpeg_has("decoders", source.decoder) else {}


def _counted_start_s(source: Source, hit: Hit) -> float:
    return source.first_picture_s - source.start_s + hit.start_s


def _sound(file: Any, source: Source, start: float, end: float) -> Any:
    """Sound that starts late, ends early or has gaps is filled with silence, so that it keeps its place."""
    if not source.sound_channels:
        return None
    sound = file["a:0"].filter("atrim", start=f"{start:.6f}", end=f"{end:.6f}")
    if source.sound_channels > _AAC_CHANNELS:  # These are a field recorder's tracks, and the first two are the mix.
        sound = sound.filter("channelmap", map="0|1", channel_layout="stereo")
    sound = sound.filter("asetpts", f"PTS-({start:.6f})/TB")
    sound = sound.filter("aresample", min_hard_comp=0.01, first_pts=0, **{"async": 1})
    return sound.filter("apad", whole_dur=f"{end - start:.6f}")


def _displayed(picture: Any, source: Source, hit: Hit, preview: bool) -> Any:
    """The picture deinterlaced, on white, in ordinary tones, and with the even sides that H.264 needs."""
    if hit.held_s:  # The first frame loses the time for which it was showing before the hit.
        picture = picture.filter("settb", "AVTB").filter("setpts", f"max(PTS,STARTPTS+{hit.held_s:.6f}/TB)")
    # The first `scale` keeps one size through a change in mid-stream, which the other filters cannot follow.
    picture = picture.filter("setpts", "PTS-STARTPTS").filter("scale", "iw", "ih").filter("yadif", deint="interlaced")
    if source.transparent:
        # Multiplying by alpha lays a picture on black, so doing that to its negative lays it on white.
        picture = picture.filter("format", "yuva444p|gbrap").filter("negate").filter("premultiply", inplace=1)
        picture = picture.filter("negate")
    shrink = f"min(1,{_PREVIEW_PIXELS}/max(iw,ih))" if preview else "1"
    picture = picture.filter("scale", f"ceil(iw*{shrink}/2)*2", f"ceil(ih*{shrink}/2)*2")
    if source.hdr_transfer and _ffmpeg_has("filters", "zscale"):  # Without zscale, clips stay HDR and are tagged so.
        picture = picture.filter("zscale", tin=source.hdr_transfer, min="2020_ncl", pin="2020", t="linear", npl=203)
        picture = picture.filter("format", "gbrpf32le").filter("zscale", p="709").filter("tonemap", "mobius", desat=0)
        picture = picture.filter("zscale", t="709", m="709", r="limited")
    return picture


def _command(picture: Any, sound: Any, hit: Hit, quality: dict[str, Any]) -> list[str]:
    # At a variable rate the last picture may be held for seconds, which only its length can say.
    last, length_s = hit.end_frame - hit.start_frame - 1, hit.end_s - hit.start_s
    hold = rf"setts=pts=PTS:dts=DTS:duration=if(eq(N\,{last})\,max(1\,{length_s:.6f}/TB-PTS)\,DURATION)"
    output = ffmpeg.output(*filter(None, [picture, sound]), _OUTPUT, **_ENCODING, **quality, **{"bsf:v": hold})
    return list(output.global_args("-nostdin", "-nostats", "-v", "level+info").compile(overwrite_output=True))


def _run(command: list[str], source: Source, to: Path) -> "subprocess.CompletedProcess[bytes]":
    paths = {_INPUT: f"file:{source.path}", _OUTPUT: f"file:{to}"}
    with ExitStack() as stack:
        if len(source.parts) > 1:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            # Unlike the `concat` protocol, a list can quote any name.
            quoted = (b"'file:%b'" % os.fsencode(part).replace(b"'", rb"'\''") for part in source.parts)
            (listed := Path(folder, "parts")).write_bytes(b"\n".join(quoted))
            paths[_INPUT] = f"concatf:{listed}"
        return subprocess.run([paths.get(word, word) for word in command], capture_output=True, check=False)


@functools.cache
def _ffmpeg_has(kind: str, name: str) -> bool:
    """Whether this build of ffmpeg has one of the optional "filters" or "decoders"."""
    return f" {name} ".encode() in subprocess.run(["ffmpeg", f"-{kind}"], capture_output=True, check=False).stdout


def _count_frames(path: Path) -> int:
    try:
        with Container(path) as container:
            return sum(1 for _ in container.packets())
    except MediaError:
        return 0
