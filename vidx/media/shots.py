"""Shot detection."""

import logging
from pathlib import Path

from vidx.media.footage import Span
from vidx.media.names import has_still_name
from vidx.media.scan import Scan, scan
from vidx.media.transitions import find_transitions
from vidx.workers import cores

log = logging.getLogger(__name__)


def detect_shots(path: Path | str, *, threads: int | None = None) -> list[Span]:
    """The shots of one file, with long takes unsplit. `threads` defaults to every core."""
    path = Path(path)
    if has_still_name(path) or path.suffix.lower() == ".apng":
        from vidx.media.stills import is_still, open_still

        if is_still(path):
            with open_still(path):
                return [Span(0, 1, 0.0, 0.0, "start")]
    scanned = scan(path, threads=cores(threads))
    if scanned.problem:
        log.warning("%s: %s", path, scanned.problem)
    return takes(scanned)


def takes(scanned: Scan) -> list[Span]:
    """The spans between transitions. They cover every frame, and meet in the middle of a gradual transition."""
    transitions = find_transitions(scanned.frames, scanned.times)
    edges = [0, *(transition.frame for transition in transitions), len(scanned.frames)]
    kinds = ["start", *(transition.kind for transition in transitions)]
    return [span(scanned, *each) for each in zip(edges[:-1], edges[1:], kinds, strict=True)]


def span(scanned: Scan, start: int, end: int, transition: str) -> Span:
    return Span(start, end, float(scanned.times[start]), float(scanned.times[end]), transition)
