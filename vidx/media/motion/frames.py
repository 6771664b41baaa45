"""Ten small grey frames for each second of a video, kept until its shots are known."""

import tempfile
import threading
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import pairwise

import cv2
import numpy as np

from vidx.media.bars import inside_bars
from vidx.media.motion.flow import STEP_S
from vidx.media.scan import Scan
from vidx.media.shrinking import HEIGHT
from vidx.media.thumbnails import Thumbnail
from vidx.media.transitions import in_blend

Run = tuple[np.ndarray, np.ndarray, float]  # frames, their times, and the picture's width over its height

_SIZE = 64, 48
_BYTES = _SIZE[0] * _SIZE[1]
_IN_MEMORY = 2**22  # two minutes; a longer video goes to a temporary file
_RUN = 128
_BAR_LEVEL = 30  # black is 16


class GreyFrames(AbstractContextManager["GreyFrames"]):
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._numbers, self._lock = array("i"), threading.Lock()

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def watch(self, thumbnails: Iterable[Thumbnail]) -> Iterator[Thumbnail]:
        """Takes frames from thumbnails as they pass. A scan that starts again replaces what it gave before."""
        latest, self._numbers = -1, array("i")
        self._file.seek(0)
        for number, thumbnail in enumerate(thumbnails):
            if thumbnail.pixels is not None and (step := int(thumbnail.time_s / STEP_S + 0.01)) > latest:
                latest = step
                self._numbers.append(number)
                self._file.write(cv2.resize(thumbnail.pixels[:HEIGHT], _SIZE, interpolation=cv2.INTER_AREA).data)
            yield thumbnail

    def runs(self, scanned: Scan, start: int, end: int) -> Iterator[Run]:
        """The frames from `start` up to `end`, upright and without bars, a few seconds at a time.

        No run crosses a cut, damage or a blend of two shots, since the flow there is not movement.
        """
        first, last = bisect_left(self._numbers, start), bisect_left(self._numbers, end)
        numbers, records = np.array(self._numbers[first:last], int), scanned.frames[start:end]
        unsound = records["damaged"] | records["blank"] | in_blend(records["chances"])
        breaks = (unsound | np.append(False, unsound[:-1]) | (records["chances"][:, 1] > 0.5)).cumsum()[numbers - start]
        for a, b in pairwise([0, *(np.flatnonzero(np.diff(breaks)) + 1), len(numbers)]):
            edges = np.linspace(a, b - 1, max(0, -(-(b - a - 1) // _RUN)) + 1).astype(int)
            for begin, finish in pairwise(edges.tolist()):
                frames, aspect = _as_seen(self._read(first + begin, finish - begin + 1), scanned)
                yield frames, scanned.times[numbers[begin : finish + 1]], aspect

    def _read(self, first: int, count: int) -> np.ndarray:
        with self._lock:
            self._file.seek(first * _BYTES)
            return np.frombuffer(self._file.read(count * _BYTES), np.uint8).reshape(count, *_SIZE[::-1])


def _as_seen(frames: np.ndarray, scanned: Scan) -> tuple[np.ndarray, float]:
    """Every picture gets one of two shapes, so that an action is the same in a frame that was padded or stretched."""
    stack = scanned.orientation.apply(frames.transpose(1, 2, 0))
    # The line beside a bar is partly black, and its edge would never move.
    inside = [slice(s.start + 1, s.stop - 1) if s.start else s for s in inside_bars(stack.max(axis=2) > _BAR_LEVEL)]
    cropped = stack[inside[0], inside[1]]
    aspect = scanned.width / scanned.height * (cropped.shape[1] / stack.shape[1]) / (len(cropped) / len(stack))
    size = _SIZE if aspect >= 1 else _SIZE[::-1]
    frames = np.ascontiguousarray(cropped.transpose(2, 0, 1))
    if frames.shape[:0:-1] != size:
        frames = np.array([cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC) for frame in frames])
    return frames, aspect
