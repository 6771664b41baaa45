"""When each frame is shown, from timestamps that may start late, restart, repeat or be missing."""

from array import array
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from vidx.media.container import Container
from vidx.media.decoder import Numbered
from vidx.media.footage import Progress

# Formats that are joined by concatenation. As in the ffmpeg program, a leap of 10 s in them is a new clock.
_JOINABLE = ("mpeg", "mpegts", "ogg")
_LEAP_S = 10.0


class Timeline:
    """The timing of a stream's packets, noted as they pass. Each array has one item per packet."""

    def __init__(self, container: Container) -> None:
        self._container = container
        self._tick_s, self._frame_s = float(container.tick_s), container.frame_s
        self.stamps = array("d")
        """Presentation times in the stream's ticks; NaN where there is none."""
        self.keys = array("b")
        self._lengths = array("f")
        self._clocks = array("i")
        self._latest_s, self._elapsed_s = np.nan, -self._frame_s

    def packets(self, progress: Progress | None = None) -> Iterator[Numbered]:
        leap = _LEAP_S / self._tick_s if self._container.format in _JOINABLE else np.inf
        clock, previous = 0, None
        for number, packet in enumerate(self._container.packets(progress)):
            if (decoded_at := packet.dts) is not None:
                # A small step back is a muxer's slip, unless a new stream can start here.
                slip = 0 if packet.is_keyframe else 1 / self._tick_s
                clock += previous is not None and not -slip <= decoded_at - previous <= leap
                previous = decoded_at
            stamp = decoded_at if packet.pts is None else packet.pts
            self.stamps.append(np.nan if stamp is None else stamp)
            self.keys.append(packet.is_keyframe)
            self._lengths.append(packet.duration or 0)
            self._clocks.append(clock)
            yield number, packet

    def rough_time_s(self, packet: int) -> float:
        """About when a packet's frame is shown, before `times` can be known. Call it for each frame in turn."""
        stamp_s = self.stamps[packet] * self._tick_s
        step_s = stamp_s - self._latest_s
        # A small step back is a frame stamped in decoding order. A larger one, or no stamp, starts a new clock.
        if not -1 < step_s <= 0:
            self._elapsed_s += step_s if step_s > 0 else self._frame_s
            self._latest_s = stamp_s
        else:
            self._elapsed_s += self._frame_s / 100
        return self._elapsed_s

    def times(self, shown: NDArray[np.int32]) -> NDArray[np.float64]:
        """The start of each frame in seconds, and then the end of the last, given the packet that each came from."""
        stamps, lengths = np.asarray(self.stamps)[shown], np.asarray(self._lengths, float)[shown] * self._tick_s
        restarts = np.flatnonzero(np.diff(np.maximum.accumulate(np.asarray(self._clocks)[shown]))) + 1
        pieces, now = [], 0.0
        for run, last_s in zip(np.split(stamps, restarts), lengths[[*(restarts - 1), -1]], strict=True):
            starts = increasing((run - run[np.isfinite(run)][:1].sum()) * self._tick_s, self._frame_s)
            pieces.append(now + starts)
            usual_s = float(np.median(np.diff(starts[-16:]))) if len(starts) > 1 else self._frame_s
            # A container that gives no length leaves nothing here, or a single tick.
            now += starts[-1] + (last_s if last_s > usual_s / 4 else usual_s)
        return np.round(np.concatenate([*pieces, [now]]), 9)


def increasing(stamps_s: NDArray[np.float64], frame_s: float) -> NDArray[np.float64]:
    """Times that start at 0 and strictly increase, from the timestamps of one clock in the order shown."""
    known = np.flatnonzero(np.isfinite(stamps_s))
    frames = np.arange(len(stamps_s))
    if not len(known):
        return frames.astype(np.float64) * frame_s
    # AVI stamps packets in decoding order, so the frames come out with the right times in the wrong order.
    values, firsts = np.unique(np.sort(stamps_s[known]), return_index=True)
    known = known[firsts]
    # Frames without a time of their own are spread between their neighbours, or follow on at the usual rate.
    times = np.interp(frames, known, values) + (frames - np.clip(frames, known[0], known[-1])) * frame_s
    return np.asarray(times - times[0])
