"""A video's shots as an index stores them: takes or master shots, split into pieces, each with a keyframe."""

import math
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vidx.media.footage import Footage, MasterShot, MediaError, Movement, Progress, Shot, Span
from vidx.media.keyframes import choose_keyframe, read_keyframes
from vidx.media.motion.frames import GreyFrames
from vidx.media.motion.movement import measure_movements
from vidx.media.pieces import Piece, split_takes
from vidx.media.quality import measure_keyframe
from vidx.media.scan import Scan, scan
from vidx.media.shots import span, takes

_SCANNED, _MEASURED = 0.65, 0.85  # shares of the whole work
_REPORT_EVERY_S = 0.1


def analyse_video(
    path: Path,
    max_shot_s: float,
    master_shots: Sequence[MasterShot] | None,
    split_masters: bool,
    threads: int,
    progress: Progress | None,
) -> Footage:
    split = master_shots is None or split_masters
    with GreyFrames() as greys:
        scanned = scan(path, threads=threads, progress=_stage(progress, 0, _SCANNED), sample=split, watch=greys.watch)
        problems = [scanned.problem]
        spans = takes(scanned) if split else []
        cuts = [take.start_frame for take in spans[1:]]
        if master_shots is not None:
            spans = [_master_span(path, scanned, master) for master in master_shots]
            problems.append(_past_the_end(scanned, master_shots))
        divided = split_takes(scanned, spans, cuts, max_shot_s) if split else ([Piece(each)] for each in spans)
        pieces = [(take, piece) for take, own in enumerate(divided, 1) for piece in own]
        frames = [(piece.span.start_frame, piece.span.end_frame) for _, piece in pieces]
        movements = measure_movements(scanned, greys, frames, threads, _stage(progress, _SCANNED, _MEASURED))
    chosen = [_keyframe_of(scanned, piece) for _, piece in pieces]
    keyframes = scanned.frames[chosen]
    jpegs = read_keyframes(path, scanned, keyframes, threads=threads, progress=_stage(progress, _MEASURED, 1))
    shots = [
        Shot(
            **vars(piece.span),
            take=take,
            keyframe_s=float(scanned.times[at]),
            jpeg=jpegs[frame["packet"]],
            blank=bool(frame["blank"]),
            measures=measure_keyframe(jpegs[frame["packet"]], movement),
            view_frame=piece.view_frame,
        )
        for (take, piece), at, frame, movement in zip(pieces, chosen, keyframes, movements, strict=True)
    ]
    return Footage(
        shots,
        float(scanned.times[-1]),
        scanned.width,
        scanned.height,
        scanned.frame_rate,
        " It ".join(filter(None, problems)) or None,
    )


def video_keyframes_at(path: Path, times_s: Sequence[float], progress: Progress | None) -> dict[float, bytes]:
    scanned = scan(path, progress=_stage(progress, 0, _SCANNED))
    if late := [time_s for time_s in times_s if not 0 <= time_s <= scanned.times[-1]]:
        raise MediaError(
            path, f"ends at {scanned.times[-1]:.2f} s, and has no frame at {late[0]:.2f} s. Ingest it again."
        )
    frames = scanned.frames[[min(scanned.frame_at(time_s), len(scanned.frames) - 1) for time_s in times_s]]
    jpegs = read_keyframes(path, scanned, frames, progress=_stage(progress, _SCANNED, 1))
    return {time_s: jpegs[packet] for time_s, packet in zip(times_s, frames["packet"].tolist(), strict=True)}


def movements_in(path: Path, spans: Sequence[tuple[int, int]], progress: Progress | None) -> list[Movement | None]:
    """What `analyse_video` gives shots with these start and end frames."""
    with GreyFrames() as greys:
        scanned = scan(path, progress=_stage(progress, 0, _SCANNED), watch=greys.watch)
        return measure_movements(scanned, greys, spans, 1, _stage(progress, _SCANNED, 1))


def _keyframe_of(scanned: Scan, piece: Piece) -> int:
    """A master shot may be empty, or lie past the end, and then gets the nearest frame."""
    start = min(piece.span.start_frame, len(scanned.frames) - 1)
    return choose_keyframe(scanned, start, max(piece.span.end_frame, start + 1), piece.typical)


def _master_span(path: Path, scanned: Scan, master: MasterShot) -> Span:
    if master.start_s is not None and master.end_s is not None:
        start, end = scanned.frame_at(master.start_s), scanned.frame_at(master.end_s)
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
