"""A video's shots as an index stores them: long takes split, or taken from a master list, each with a keyframe."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import astuple
from itertools import pairwise
from pathlib import Path

import numpy as np

from vidx.media.footage import Footage, MasterShot, MediaError, Progress, Shot, Span
from vidx.media.keyframes import choose_keyframe, read_keyframes
from vidx.media.scan import Scan, scan
from vidx.media.shots import span, takes

_SCAN_SHARE = 0.75
_REPORT_EVERY_S = 0.1


def analyse_video(
    path: Path, max_shot_s: float, master_shots: Sequence[MasterShot] | None, threads: int, progress: Progress | None
) -> Footage:
    scanned = scan(path, threads=threads, progress=_stage(progress, 0, _SCAN_SHARE))
    problems = [scanned.problem]
    if master_shots is None:
        spans = [(n, piece) for n, take in enumerate(takes(scanned), 1) for piece in _split(scanned, take, max_shot_s)]
    else:
        spans = [(n, _master_span(path, scanned, master)) for n, master in enumerate(master_shots, 1)]
        problems.append(_past_the_end(scanned, master_shots))
    last = len(scanned.frames) - 1
    chosen = [
        choose_keyframe(scanned, min(each.start_frame, last), max(each.end_frame, each.start_frame + 1))
        for _, each in spans
    ]
    keyframes = scanned.frames[chosen]
    jpegs = read_keyframes(
        path, keyframes, threads=1 if scanned.problem else threads, progress=_stage(progress, _SCAN_SHARE, 1)
    )
    shots = [
        Shot(*astuple(each), take, float(scanned.times[at]), jpegs[frame["packet"]], bool(frame["blank"]))  # type: ignore[call-arg]
        for (take, each), at, frame in zip(spans, chosen, keyframes, strict=True)
    ]
    return Footage(
        shots,
        float(scanned.times[-1]),
        scanned.width,
        scanned.height,
        scanned.frame_rate,
        " It ".join(filter(None, problems)) or None,
    )


def _split(scanned: Scan, take: Span, max_shot_s: float) -> list[Span]:
    length_s = take.end_s - take.start_s
    count = min(math.ceil(length_s / max_shot_s - 1e-6), take.end_frame - take.start_frame)
    inner = (_frame_at(scanned, take.start_s + length_s * n / count) for n in range(1, count))
    edges = sorted({take.start_frame, *inner, take.end_frame})
    return [span(scanned, a, b, take.transition if a == take.start_frame else "split") for a, b in pairwise(edges)]


def _frame_at(scanned: Scan, time_s: float) -> int:
    """The frame that starts nearest to a time. Lists give times rounded, so the one showing may be a frame early."""
    after = int(np.clip(np.searchsorted(scanned.times, time_s), 1, len(scanned.frames)))
    return after - bool(time_s - scanned.times[after - 1] < scanned.times[after] - time_s)


def _master_span(path: Path, scanned: Scan, master: MasterShot) -> Span:
    if master.start_s is not None and master.end_s is not None:
        start, end = _frame_at(scanned, master.start_s), _frame_at(scanned, master.end_s)
    elif master.start_frame is not None and master.end_frame is not None:
        start, end = np.clip([master.start_frame, master.end_frame], 0, len(scanned.frames)).tolist()
    else:
        raise MediaError(path, f"has a master shot, {master.master_id}, without a start and an end. Correct the list.")
    return span(scanned, start, max(start, end), "master")


def _past_the_end(scanned: Scan, masters: Sequence[MasterShot]) -> str | None:
    def is_late(master: MasterShot) -> bool:
        if master.start_s is not None and master.end_s is not None:
            return bool(master.end_s > master.start_s >= scanned.times[-1] or master.end_s > scanned.times[-1] + 0.5)
        start, end, frames = master.start_frame or 0, master.end_frame or 0, len(scanned.frames)
        return end > start >= frames or end > frames + scanned.frame_rate / 2

    if not (late := [master.master_id for master in masters if is_late(master)]):
        return None
    return (
        f"ends at {scanned.times[-1]:.2f} s, before the end of {len(late)} of its {len(masters)} master shots "
        f"(first {late[0]}). Check that the list belongs to this video."
    )


def _stage(progress: Progress | None, start: float, end: float) -> Progress | None:
    """Reports one stage's progress as part of the whole: ten times a second, one call at a time, never falling."""
    if progress is None:
        return None
    done, reported_at, lock = 0.0, -math.inf, threading.Lock()

    def report(fraction: float) -> None:
        nonlocal done, reported_at
        with lock:
            done = max(done, fraction)
            if time.monotonic() - reported_at >= _REPORT_EVERY_S:
                reported_at = time.monotonic()
                progress(start + (end - start) * done)

    return report
