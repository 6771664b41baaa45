"""From each frame's chances to a list of transitions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vidx.media.measures import Floats
from vidx.media.network import CLASSES

# Chosen on spliced footage, where the F1 is flat around them.
_CUT = 0.5
_GRADUAL_PEAK = 0.8
_GRADUAL_EDGE = 0.25
# A blank pause up to this long is part of the fade beside it. A longer one is a shot.
_PAUSE_S = 2.0


@dataclass(frozen=True)
class Transition:
    kind: str
    frame: int
    """The first frame of the new shot."""


@dataclass
class _Change:
    """Frames from `start` up to `end` belong to neither shot. A cut has none."""

    kind: str
    start: int
    end: int


def find_transitions(frames: NDArray[np.void], times: NDArray[np.float64]) -> list[Transition]:
    """The transitions among `FRAME` records, in order. `times` holds each frame's start, and the last's end."""
    chances, blank = frames["chances"].astype(np.float32), frames["blank"]
    changes: list[_Change] = []
    for change in sorted(_cuts(chances) + _graduals(chances), key=lambda each: (each.start, each.end)):
        if changes and (kind := _joint_kind(changes[-1], change, blank, times)):
            changes[-1] = _Change(kind, changes[-1].start, max(changes[-1].end, change.end))
        else:
            changes.append(change)
    return [_place(change, frames) for change in changes if _parts_two_shots(change, blank, times)]


def _cuts(chances: Floats) -> list[_Change]:
    chance = np.pad(chances[:, CLASSES.index("cut")], 1)
    here, before, after = chance[1:-1], chance[:-2], chance[2:]
    # A frame that mixes two shots splits one cut's chance with its neighbour. Two sure cuts are a one-frame shot.
    peak = (here > before) & (here >= after) & (here + np.maximum(before, after) > _CUT)
    return [_Change("cut", at, at) for at in np.flatnonzero(peak | (here > 0.8)).tolist()]


def gradual_runs(chances: Floats) -> list[tuple[int, int, float]]:
    """The start, the end and the highest chance of each run of frames that may be a gradual transition."""
    chance = chances[:, 2:].sum(axis=1, dtype=np.float32)
    runs = np.flatnonzero(np.diff(chance > _GRADUAL_EDGE, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [(start, end, float(chance[start:end].max())) for start, end in runs]


def in_blend(chances: Floats) -> NDArray[np.bool_]:
    """Which frames lie in a dissolve or a fade. Their ends are hard to see, so two more frames count."""
    inside = np.zeros(len(chances), bool)
    for change in _graduals(chances):
        if change.kind != "wipe":
            inside[max(change.start - 2, 0) : change.end + 2] = True
    return inside


def _graduals(chances: Floats) -> list[_Change]:
    return [
        _Change(CLASSES[2 + chances[start:end, 2:].sum(axis=0).argmax()], start, end)
        for start, end, peak in gradual_runs(chances)
        if peak > _GRADUAL_PEAK
    ]


def _joint_kind(first: _Change, second: _Change, blank: NDArray[np.bool_], times: NDArray[np.float64]) -> str | None:
    """The kind of the one transition that two changes make, if they do."""
    if first.kind == second.kind == "cut":
        return None
    if second.start <= first.end + 1:
        return max(first, second, key=lambda each: each.end - each.start).kind
    paused = blank[first.end : second.start].mean() > 0.7 and times[second.start] - times[first.end] <= _PAUSE_S
    return "fade" if paused else None


def _parts_two_shots(change: _Change, blank: NDArray[np.bool_], times: NDArray[np.float64]) -> bool:
    """False for the fade that opens or closes a video, which has no shot on its far side."""
    if change.kind == "cut":
        return change.start > 0
    opening = change.start < 2 or (times[change.start] <= _PAUSE_S and blank[: change.start].mean() > 0.7)
    closing = change.end > len(blank) - 2 or (
        times[-1] - times[change.end] <= _PAUSE_S and blank[change.end :].mean() > 0.7
    )
    return not (opening or closing)


def _place(change: _Change, frames: NDArray[np.void]) -> Transition:
    """The new shot starts in the middle of a gradual transition, or at the emptiest frame of a fade."""
    inside = frames[change.start : change.end]
    if change.kind != "fade":
        return Transition(change.kind, (change.start + change.end) // 2)
    empty = np.flatnonzero(inside["blank"] | (inside["sharpness"] <= inside["sharpness"].min()))
    return Transition("fade", change.start + int(empty[len(empty) // 2]))
