"""One pass over a video, which leaves a few numbers about each frame and a few tiny samples."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from vidx.media.container import Container
from vidx.media.decoder import Decoder, Replay, nothing_decodes
from vidx.media.footage import Progress
from vidx.media.measures import Pyramid, flat_cuts, measure
from vidx.media.network import CLASSES, CONTEXT, classify
from vidx.media.samples import Sampler, Samples
from vidx.media.shrinking import Shrinker
from vidx.media.skimming import NeedsCare, can_skim
from vidx.media.slides import slide_changes
from vidx.media.thumbnails import Thumbnail, Thumbnails
from vidx.media.transitions import gradual_runs

FRAME = np.dtype(
    [
        ("packet", np.int32),
        ("entry", np.int32),
        ("skipped", np.bool_),
        ("damaged", np.bool_),
        ("blank", np.bool_),
        ("sharpness", np.float32),
        ("chances", np.float16, len(CLASSES)),
    ]
)

_BLOCK = 1024
# The chance of a cut from which the skipped frames around it are fetched, to place it exactly.
_DOUBT = 0.1
# Between these chances, a gradual transition is looked at again with all its frames.
_UNSURE = (0.5, 0.98)
_SAME_CUT_S = 0.1
_libraries = cache(ThreadpoolController)  # finding them takes as long as decoding several frames


@dataclass(frozen=True)
class Scan:
    frames: NDArray[np.void]
    """One `FRAME` record for each frame shown."""
    times: NDArray[np.float64]
    """The start of each frame, and then the end of the last."""
    width: int
    height: int
    frame_rate: float
    problem: str | None
    samples: Samples
    """Empty unless they were asked for."""

    def frame_at(self, time_s: float) -> int:
        """The frame that starts nearest to a time. Lists round times, so the one showing may be a frame early."""
        after = int(np.clip(np.searchsorted(self.times, time_s), 1, len(self.frames)))
        return after - bool(time_s - self.times[after - 1] < self.times[after] - time_s)


def scan(
    path: Path, *, threads: int = 1, progress: Progress | None = None, skim: bool = True, sample: bool = False
) -> Scan:
    """Classify every frame, and with `sample` keep samples for splitting. The result does not depend on `threads`."""
    with _libraries().limit(limits=1, user_api="blas"):
        try:
            return _scan(path, threads, progress, skim, sample)
        except NeedsCare:
            pass
        return _scan(path, 1, progress, skim=False, sample=sample)


def _scan(path: Path, threads: int, progress: Progress | None, skim: bool, sample: bool) -> Scan:
    with ExitStack() as stack:
        container = stack.enter_context(Container(path))
        skim = skim and can_skim(container)
        replay = None
        if skim:
            again = stack.enter_context(Container(path))
            # Going back gets no further, but shows a watchdog that work goes on.
            packets = enumerate(again.packets(progress and (lambda _: progress(0.0))))
            replay = Replay(packets, Decoder(again, threads=max(1, threads // 2), rough=True), revisits=True)
        thumbnails = Thumbnails(container, threads=threads, skim=skim, progress=progress)
        # The decoder's threads would stand idle while this one classifies.
        helper = stack.enter_context(ThreadPoolExecutor(1)) if threads > 1 else None
        blocks: list[NDArray[np.void]] = []
        running = None
        sampler, shown = Sampler(), stack.enter_context(closing(iter(thumbnails)))
        for window, core in _windows(sampler.watch(shown) if sample else shown):
            if running:
                blocks.append(running.result())
            if helper:
                running = helper.submit(_describe, window, core, replay)
            else:
                blocks.append(_describe(window, core, replay))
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
            _frame_rate(container, times),
            _problem(container, thumbnails.damaged_packets, frames, times),
            sampler.samples(),
        )


def _windows(thumbnails: Iterator[Thumbnail]) -> Iterator[tuple[list[Thumbnail], slice]]:
    """Overlapping runs of frames, each with the part of it that has all the context that the network needs."""
    window, start = list(islice(thumbnails, _BLOCK + 2 * CONTEXT)), 0
    while more := list(islice(thumbnails, _BLOCK)):
        yield window, slice(start, len(window) - CONTEXT)
        window, start = window[-2 * CONTEXT :] + more, CONTEXT
    if window:
        yield window, slice(start, len(window))


def _describe(window: list[Thumbnail], core: slice, replay: Replay | None) -> NDArray[np.void]:
    frames = _records(window)
    if replay and (doubtful := _doubtful(frames, core)):
        wanted, shrink = {window[at].packet: window[at] for at in doubtful}, Shrinker()
        for number, frame in replay.frames({number: thumbnail.entry for number, thumbnail in wanted.items()}):
            wanted[number].pixels = shrink(frame)
        # Only the frames within reach of those fetched can change.
        start, end = max(min(doubtful) - CONTEXT, 0), max(doubtful) + CONTEXT + 1
        lead = min(start, CONTEXT)
        frames[start:end] = _records(window[start - lead : end + CONTEXT])[lead : lead + end - start]
    return frames[core].copy()


def _records(window: list[Thumbnail]) -> NDArray[np.void]:
    # A skipped frame is stood in for by the one before it, as when a frame rate is converted.
    held = next(thumbnail.pixels for thumbnail in window if thumbnail.pixels is not None)
    pictures = [held := (held if each.pixels is None else each.pixels) for each in window]
    pyramid = Pyramid(pictures)
    frames = np.empty(len(window), FRAME)
    frames["packet"] = [thumbnail.packet for thumbnail in window]
    frames["entry"] = [thumbnail.entry for thumbnail in window]
    frames["skipped"] = [thumbnail.pixels is None for thumbnail in window]
    frames["damaged"] = [thumbnail.damaged for thumbnail in window]
    frames["blank"], frames["sharpness"] = pyramid.blank, pyramid.sharpness
    frames["chances"] = classify(measure(pyramid))
    cut = [name == "cut" for name in CLASSES]
    frames["chances"][flat_cuts(pyramid)] = cut
    times_s = np.array([thumbnail.time_s for thumbnail in window])
    for at in slide_changes(pictures, pyramid, times_s):
        # The network may have placed the same cut a frame or two away.
        near = np.abs(times_s - times_s[at]) < _SAME_CUT_S
        if frames["chances"][near, CLASSES.index("cut")].max() <= 0.5:
            frames["chances"][at] = cut
    return frames


def _doubtful(frames: NDArray[np.void], core: slice) -> list[int]:
    """The skipped frames that a cut may lie among, or that could settle whether there is a gradual transition."""
    doubtful = []
    # A cut just past the core may turn out to lie inside it.
    for at in np.flatnonzero(frames["chances"][: core.stop + 16, CLASSES.index("cut")] > _DOUBT).tolist():
        while (at := at - 1) >= core.start and frames["skipped"][at]:
            doubtful.append(at)
    for start, end, peak in gradual_runs(frames["chances"]):
        if _UNSURE[0] < peak < _UNSURE[1]:
            doubtful += [
                at for at in range(max(start - 8, core.start), min(end + 8, core.stop)) if frames["skipped"][at]
            ]
    return doubtful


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
