"""All that is measured of a shot's movement."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import starmap

import numpy as np

from vidx.media.footage import Movement, Progress
from vidx.media.motion.blocks import moving_blocks
from vidx.media.motion.camera_moves import camera_move
from vidx.media.motion.flow import follow
from vidx.media.motion.frames import GreyFrames, Run
from vidx.media.motion.signature import basis, moments, signature
from vidx.media.scan import Scan


def measure_movements(
    scanned: Scan, greys: GreyFrames, spans: Sequence[tuple[int, int]], threads: int, progress: Progress | None
) -> list[Movement | None]:
    """For shots with these start and end frames. One that has no two frames to compare gets None."""

    def runs(start: int, end: int) -> Iterator[Run]:
        for run in greys.runs(scanned, start, end):
            yield run
            if progress:
                progress(start / len(scanned.frames))

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(_movement, starmap(runs, spans)))


def _movement(runs: Iterable[Run]) -> Movement | None:
    camera, speeds, sums = [], [], []
    for flow in (follow(*run) for run in runs):
        camera.append(flow.camera / [*flow.pictures.shape[:0:-1], 1])
        speeds.append(flow.speeds)
        if blocks := moving_blocks(flow):
            sums.append(moments(blocks, basis()))
    if not camera:
        return None
    motion, subject_motion = np.concatenate(speeds).mean(axis=0).tolist()
    return Movement(motion, subject_motion, camera_move(np.concatenate(camera)), signature(sums))
