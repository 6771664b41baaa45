"""From each frame's chances to a list of transitions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Transition:
    """Frames from `start` up to `end` belong to neither shot. A cut has none."""

    kind: str
    start: int
    end: int

    @property
    def boundary(self) -> int:
        """The first frame of the new shot."""
        return (self.start + self.end) // 2


def find_transitions(frames: NDArray[np.void], times: NDArray[np.float64]) -> list[Transition]:
    return [Transition("cut", at, at) for at in np.flatnonzero(frames["chances"][:, 1] > 0.5).tolist() if at]
