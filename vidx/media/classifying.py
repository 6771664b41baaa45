"""From thumbnails to a record of each frame, with its chance of being in a transition."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from vidx.media.decoder import Replay
from vidx.media.measures import flat_cuts
from vidx.media.network import CLASSES, CONTEXT, classify
from vidx.media.pyramid import Pyramid
from vidx.media.shrinking import Shrinker
from vidx.media.slides import slide_changes
from vidx.media.thumbnails import Thumbnail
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

# Windows overlap by twice the context, which is a tenth of this.
_BLOCK = 2048
# The chance of a cut from which the skipped frames around it are fetched, to place it exactly.
_DOUBT = 0.1
# Between these chances, a gradual transition is looked at again with all its frames.
_UNSURE = (0.5, 0.98)
# So is one this short, as among skipped frames a cut may look just like it.
_BRIEF_FRAMES = 5
_SAME_CUT_S = 0.1


def windows(thumbnails: Iterator[Thumbnail]) -> Iterator[tuple[list[Thumbnail], slice]]:
    """Overlapping runs of frames, each with the part of it that has all the context that the network needs."""
    window, start = list(islice(thumbnails, _BLOCK + 2 * CONTEXT)), 0
    while more := list(islice(thumbnails, _BLOCK)):
        yield window, slice(start, len(window) - CONTEXT)
        window, start = window[-2 * CONTEXT :] + more, CONTEXT
    if window:
        yield window, slice(start, len(window))


def classify_window(window: list[Thumbnail], core: slice, replay: Replay | None) -> NDArray[np.void]:
    frames = _records(window)
    if replay and (doubtful := _doubtful(frames, core)):
        wanted, shrink = {window[at].packet: window[at] for at in doubtful}, Shrinker()
        for number, frame in replay.frames({number: thumbnail.entry for number, thumbnail in wanted.items()}):
            wanted[number].pixels = shrink(frame)
        # Only the frames within reach of those fetched can change. Those far apart are cheaper to redo apart.
        fetched = np.unique(doubtful)
        for group in np.split(fetched, np.flatnonzero(np.diff(fetched) > 4 * CONTEXT) + 1):
            start, end = max(group[0] - CONTEXT, 0), group[-1] + CONTEXT + 1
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
    frames["chances"] = classify(pyramid)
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
        if peak > _UNSURE[0] and (peak < _UNSURE[1] or end - start <= _BRIEF_FRAMES):
            doubtful += [
                at for at in range(max(start - 8, core.start), min(end + 8, core.stop)) if frames["skipped"][at]
            ]
    return doubtful
