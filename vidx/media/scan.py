"""One pass over a video, which leaves a few numbers about each frame and a few tiny samples."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from vidx.media.classifying import classify_window, windows
from vidx.media.container import Container
from vidx.media.decoder import Decoder, Replay, nothing_decodes
from vidx.media.display import Orientation
from vidx.media.footage import Progress
from vidx.media.held import HeldFrames
from vidx.media.samples import Sampler, Samples
from vidx.media.skimming import NeedsCare, can_skim
from vidx.media.thumbnails import Thumbnail, Thumbnails

Watcher = Callable[[Iterator[Thumbnail]], Iterator[Thumbnail]]

_libraries = cache(ThreadpoolController)  # finding them takes as long as decoding several frames


@dataclass(frozen=True)
class Scan:
    frames: NDArray[np.void]
    """One `classifying.FRAME` record for each frame shown."""
    times: NDArray[np.float64]
    """The start of each frame, and then the end of the last."""
    width: int
    height: int
    orientation: Orientation
    frame_rate: float
    held: HeldFrames
    """Empty unless samples were asked for, and every frame was decoded in full."""
    problem: str | None
    samples: Samples
    """Empty unless they were asked for."""

    def frame_at(self, time_s: float) -> int:
        """The frame that starts nearest to a time. Lists round times, so the one showing may be a frame early."""
        after = int(np.clip(np.searchsorted(self.times, time_s), 1, len(self.frames)))
        return after - bool(time_s - self.times[after - 1] < self.times[after] - time_s)


def scan(
    path: Path,
    *,
    threads: int = 1,
    progress: Progress | None = None,
    skim: bool = True,
    sample: bool = False,
    watch: Watcher = iter,
) -> Scan:
    """Classify every frame, and with `sample` keep samples for splitting. The result does not depend on `threads`.

    The thumbnails pass through `watch`, a second time if the scan must start again.
    """
    with _libraries().limit(limits=1, user_api="blas"):
        try:
            return _scan(path, threads, progress, skim, sample, watch)
        except NeedsCare:
            pass
        return _scan(path, 1, progress, skim=False, sample=sample, watch=watch)


def _scan(path: Path, threads: int, progress: Progress | None, skim: bool, sample: bool, watch: Watcher) -> Scan:
    with ExitStack() as stack:
        container = stack.enter_context(Container(path))
        skim = skim and can_skim(container)
        replay = None
        if skim:
            again = stack.enter_context(Container(path))
            # Going back gets no further, but shows a watchdog that work goes on.
            packets = enumerate(again.packets(progress and (lambda _: progress(0.0))))
            decoder = Decoder(again, threads=max(1, threads // 2), rough=True)
            replay = Replay(packets, decoder, whole=True, revisits=True)
        thumbnails = Thumbnails(container, threads=threads, skim=skim, hold=sample, progress=progress)
        # The decoder's threads would stand idle while this one classifies.
        helper = stack.enter_context(ThreadPoolExecutor(1)) if threads > 1 else None
        blocks: list[NDArray[np.void]] = []
        running = None
        sampler, shown = Sampler(), watch(stack.enter_context(closing(iter(thumbnails))))
        for window, core in windows(sampler.watch(shown) if sample else shown):
            if running:
                blocks.append(running.result())
            if helper:
                running = helper.submit(classify_window, window, core, replay)
            else:
                blocks.append(classify_window(window, core, replay))
        if running:
            blocks.append(running.result())
        if not thumbnails.size:
            raise nothing_decodes(container)
        frames = np.concatenate(blocks)
        times = thumbnails.timeline.times(frames["packet"])
        return Scan(
            frames,
            times,
            *thumbnails.size,
            thumbnails.orientation,
            _frame_rate(container, times),
            thumbnails.held,
            _problem(container, thumbnails.damaged_packets, frames, times),
            sampler.samples(),
        )


def _frame_rate(container: Container, times: NDArray[np.float64]) -> float:
    """The header's exact figure if the timestamps bear it out, else the mean rate."""
    frames = len(times) - 1
    # Some containers round times to milliseconds.
    usual = np.abs(np.diff(times) - container.frame_s) < 0.0011
    steady = usual.mean() > 0.9 or abs(times[-1] / container.frame_s - frames) < 1.5
    return 1 / container.frame_s if steady else float(frames / times[-1])


def _problem(
    container: Container, damaged_packets: list[int], frames: NDArray[np.void], times: NDArray[np.float64]
) -> str | None:
    read = f"{times[-1]:.2f} s ({len(frames)} frames)"
    if promised_s := container.promised_s():
        return f"is cut short: read {read} of {promised_s:.2f} s. Copy or download it again for the rest."
    if damaged_packets:
        first_s = times[np.abs(frames["packet"] - min(damaged_packets)).argmin()]
        count = len(set(damaged_packets))
        return f"is damaged in {count} of its frames, from {first_s:.2f} s; read {read}. Look for a better copy."
    if container.read_error:
        return f"could not be read throughout ({container.read_error}); read {read}. Look for a better copy."
    return None
