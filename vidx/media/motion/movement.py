"""All that is measured of a shot's movement."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice, tee

import numpy as np

from vidx.media.footage import Movement, Progress
from vidx.media.motion.blocks import moving_blocks
from vidx.media.motion.camera_moves import camera_move
from vidx.media.motion.flow import STEP_S, follow
from vidx.media.motion.frames import GreyFrames, Run
from vidx.media.motion.signature import basis, moments, signature
from vidx.media.scan import Scan
from vidx.workers import in_order

# An action takes a few seconds to show. So a shorter shot borrows from those beside it, if the picture carries on.
_ENOUGH_STEPS = 4 / STEP_S
_CARRIES_ON = 0.6  # the correlation between the frames on either side of a split or a jump cut


@dataclass(frozen=True)
class _Followed:
    camera: np.ndarray
    speeds: np.ndarray
    moments: np.ndarray | None
    first: np.ndarray
    last: np.ndarray


def measure_movements(
    scanned: Scan, greys: GreyFrames, spans: Sequence[tuple[int, int]], threads: int, progress: Progress | None
) -> list[Movement | None]:
    """For the shots with these start and end frames, in any order. One with no two frames to compare gets None."""

    def runs(start: int, end: int) -> Iterator[Run]:
        for run in greys.runs(scanned, start, end):
            yield run
            if progress:
                progress(start / len(scanned.frames))

    ordered = sorted(spans)
    with ThreadPoolExecutor(threads) as pool:
        followed = in_order(pool, _follow, ((runs(*span),) for span in ordered), 4 * threads)
        threes = (islice(each, lag, None) for lag, each in enumerate(tee(chain([None], followed, [None]), 3)))
        found = dict(zip(ordered, map(_movement, *threes), strict=True))
    return [found[span] for span in spans]


def _follow(runs: Iterable[Run]) -> _Followed | None:
    camera, speeds, sums, first = [], [], None, None
    for run in runs:
        flow, first = follow(*run), run[0][0] if first is None else first
        camera.append(flow.camera)
        speeds.append(flow.speeds)
        if blocks := moving_blocks(flow):
            sums = moments(blocks, basis()) + (0 if sums is None else sums)
    return None if first is None else _Followed(np.concatenate(camera), np.concatenate(speeds), sums, first, run[0][-1])


def _movement(before: _Followed | None, own: _Followed | None, after: _Followed | None) -> Movement | None:
    if not own:
        return None
    sums = own.moments
    if sums is not None and (missing := _ENOUGH_STEPS - len(own.camera)) > 0:
        joined = [
            before if before and _carries_on(before, own) else None,
            after if after and _carries_on(own, after) else None,
        ]
        steps = sum(len(each.camera) for each in joined if each)
        sums = sum(
            (min(1, missing / steps) * each.moments for each in joined if each and each.moments is not None), sums
        )
    motion, subject_motion = own.speeds.mean(axis=0).tolist()
    return Movement(motion, subject_motion, camera_move(own.camera), signature(sums))


def _carries_on(earlier: _Followed, later: _Followed) -> bool:
    if earlier.last.shape != later.first.shape:
        return False
    one, other = ((frame - frame.mean()).ravel() for frame in (earlier.last, later.first))
    return bool(one @ other > _CARRIES_ON * np.linalg.norm(one) * np.linalg.norm(other))
