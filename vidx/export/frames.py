"""Which frames a hit's own times mean. The index has frame numbers only where shots begin and end."""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidx.export.sources import ROUNDING_S, TIE_S, Boundaries, Hit
from vidx.media.container import Container
from vidx.media.decoder import Decoder
from vidx.media.footage import MediaError
from vidx.media.joins import is_hidden
from vidx.media.timeline import Timeline

_REORDERED = 64  # No codec stores a frame this far from its place in time.


class FrameTimes(NamedTuple):
    starts_s: NDArray[np.float64]  # the start of each frame, and then the end of the video
    frame_s: float  # the usual length of a frame


def read_frame_times(path: Path, boundaries: Boundaries, duration_s: float, until_s: float) -> FrameTimes:
    """A video's frame times, at least up to `until_s`.

    Timestamps are quick to read. Where they disagree with the index, a packet is not a frame, so the file is decoded.
    """
    last = next((frame for frame, time_s in boundaries if time_s >= until_s), None)
    checked = [(frame, time_s) for frame, time_s in boundaries if last is None or frame <= last]
    for decode in (False, True):
        with Container(path) as container:
            frame_s, timeline = container.frame_s, Timeline(container)
            if container.sequence:  # A clip of a sequence has a picture for every number, even one that is missing.
                return FrameTimes(np.arange(round(duration_s / frame_s) + 1, dtype=float) * frame_s, frame_s)
            if decode:
                numbers = (number for number, _ in Decoder(container, rough=True).decode_all(timeline.packets()))
            else:
                numbers = (number for number, packet in timeline.packets() if not is_hidden(packet))
            shown = np.fromiter(islice(numbers, None if last is None else last + _REORDERED), np.int32)
        starts_s = np.append(timeline.times(shown)[:-1] if len(shown) else [], duration_s)
        if all(frame < len(starts_s) and abs(starts_s[frame] - time_s) < ROUNDING_S for frame, time_s in checked):
            return FrameTimes(starts_s, frame_s)
    raise MediaError(path, "has frames at other times than the index says. Export whole shots, or use a better copy.")


def on_frames(hit: Hit, times: FrameTimes) -> Hit:
    """The hit with its frame numbers. One that is shorter than a frame becomes the frame at its middle."""
    starts_s = times.starts_s
    (first, start_s), (end, end_s) = _snap(times, hit.start_s), _snap(times, hit.end_s)
    if end_s > starts_s[end]:  # The hit ends during a held frame.
        end += 1
    if end_s <= start_s:
        middle_s = (hit.start_s + hit.end_s) / 2 + ROUNDING_S
        first = min(int(np.searchsorted(starts_s, middle_s, "right")), len(starts_s) - 1) - 1
        end, start_s, end_s = first + 1, float(starts_s[first]), float(starts_s[first + 1])
    held_s = start_s - float(starts_s[first])
    return replace(hit, start_s=start_s, end_s=end_s, start_frame=first, end_frame=end, boundaries=(), held_s=held_s)


def _snap(times: FrameTimes, time_s: float) -> tuple[int, float]:
    """The frame that starts nearest to a time, and its start. A time well inside a held frame stays as it is."""
    nearest = int(np.abs(times.starts_s - (time_s - TIE_S)).argmin())
    start_s = float(times.starts_s[nearest])
    if abs(start_s - time_s) <= times.frame_s / 2 + ROUNDING_S:
        return nearest, start_s
    return nearest - (start_s > time_s), time_s
