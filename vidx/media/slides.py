"""Slide changes, which the network misses: most of the picture stays, and only thin text gives way to other text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vidx.media.pictures import Pixels
from vidx.media.pyramid import Pyramid
from vidx.media.shrinking import HEIGHT, WIDTH

# Two frames are compared across a gap, which a quick dissolve fits into, and each must then hold for a while.
# At high frame rates the limits in frames apply, which keep all that a result depends on within the network's context.
_EVERY_S = 0.2
_GAP_S, _GAP_FRAMES = 0.3, 15
_HOLD_S, _HOLD_FRAMES = 0.5, 28
# A screen recorder writes no frames while nothing changes, so one frame that lasts this long has held.
_LONG_FRAME_S = 1.5

# The rest were chosen on drawn slides from 480p to 1080p, against spliced and real edits. Levels are of luma.
_STEADY_LEVELS = 3
_CHANGED_LEVELS = 6
_STEADY_SHARE = 0.7
_PLAIN_SHARE = 0.5
_LEAST_PIXELS = 32
# Shares of the width. A pointer is narrower than any line of text, and a clock than a line that changes alone.
_SHORTEST_LINE = 0.06
_LONE_LINE = 0.18
# Captions and tickers keep to the top edge and the lower third.
_BODY = slice(HEIGHT // 16, HEIGHT * 7 // 10)


def slide_changes(thumbnails: Sequence[Pixels], pyramid: Pyramid, times_s: NDArray[np.float64]) -> list[int]:
    """The first frame of each new slide in a run of frames, which start at `times_s`."""
    if len(times_s) < 2:
        return []
    compared = _frames_to_compare(times_s)
    changes: list[int] = []
    for earlier, before, after, later in compared[:, _may_differ(pyramid, compared)].T.tolist():
        if any(before < change <= after for change in changes[-1:]):
            continue
        held = [[(earlier + before) // 2, earlier], [(after + later) // 2, later]]
        old, new = (_luma(thumbnails, [at, *others]) for at, others in zip((before, after), held, strict=True))
        if (text := _replaced_text(old, new)) is not None:
            course = np.array([each[:HEIGHT][text] for each in thumbnails[before : after + 1]], np.float32)
            if step := _switch(course):
                changes.append(before + step)
    return changes


def _frames_to_compare(times_s: NDArray[np.float64]) -> NDArray[np.intp]:
    """A few times a second, the two ends of the hold before a gap and of the hold after it, shaped (4, gaps)."""

    def showing(at: NDArray[np.intp], offset_s: float, most: int) -> NDArray[np.intp]:
        found = np.searchsorted(times_s, times_s[at] + offset_s + 1e-4, "right") - 1
        return np.asarray(np.clip(found, at - most, at + most))

    middle = np.flatnonzero(np.diff((times_s / _EVERY_S + 1e-3).astype(int))) + 1
    before, after = showing(middle, -_GAP_S, _GAP_FRAMES), showing(middle, _GAP_S, _GAP_FRAMES)
    brief = np.pad(np.diff(times_s), (0, 1), mode="edge") < _LONG_FRAME_S
    earlier = np.where(brief[before], showing(before, -_HOLD_S, _HOLD_FRAMES), before)
    later = np.maximum(showing(after, _HOLD_S, _HOLD_FRAMES), after + brief[after])
    whole = (before >= 0) & (earlier >= 0) & ((later < len(times_s) - 1) | ~brief[after])
    return np.stack([earlier, before, after, later])[:, whole]


def _may_differ(pyramid: Pyramid, compared: NDArray[np.intp]) -> NDArray[np.bool_]:
    """A quick test on small pictures, which nearly all ordinary footage fails."""
    earlier, before, after, later = pyramid.luma[compared]
    # These are sums of 16 pixels, so this is a level and a half.
    slight = 24
    steady = np.maximum(np.abs(before - earlier), np.abs(later - after)) < slight
    changed = steady & (np.abs(after - before) > slight)
    return np.asarray((steady.mean(axis=(1, 2)) > _STEADY_SHARE) & (changed.sum(axis=(1, 2)) >= 6))


def _luma(thumbnails: Sequence[Pixels], frames: list[int]) -> Pixels:
    return np.array([thumbnails[at][:HEIGHT] for at in frames])


def _replaced_text(old: Pixels, new: Pixels) -> NDArray[np.bool_] | None:
    """The pixels that differ between two slides, or None if these are not two slides.

    Each is given as frames from one hold, shaped (frames, HEIGHT, WIDTH), with the one beside the gap first.
    """
    wobble = np.maximum(np.ptp(old, axis=0), np.ptp(new, axis=0)).astype(np.int16)
    before, after = old[0].astype(np.int16), new[0].astype(np.int16)
    step = after - before
    size = np.abs(step)
    # A presenter or a ticker has steady pixels among its moving ones, so whole blocks are left out.
    moving = _in_blocks(wobble > _STEADY_LEVELS + (size >> 2)) > 4
    text = (size > _CHANGED_LEVELS + 2 * wobble) & ~moving
    body = text[_BODY]
    lighter, darker = int(np.count_nonzero(body & (step[_BODY] > 0))), int(np.count_nonzero(body & (step[_BODY] < 0)))
    # A caption or a bullet point that appears changes pixels one way only. A flash or a new light changes most.
    if (
        lighter + darker < _LEAST_PIXELS
        or min(lighter, darker) < _LEAST_PIXELS / 4
        or np.count_nonzero(text) > 0.4 * text.size
    ):
        return None
    # A slow drift changes as much in the holds as in the gap.
    if wobble[text].sum() > 0.1 * size[text].sum():
        return None
    widths = _line_widths(body)
    if min(_plain_share(before), _plain_share(after)) > _PLAIN_SHARE:
        enough = len(widths) >= 2 or sum(widths) > _LONE_LINE
    else:
        # Over a picture, only a page of text is a slide. A picture that is set into another changes solid blocks.
        enough = len(widths) >= 3 and max(widths) > _LONE_LINE and (_in_blocks(text) > 14)[text].mean() < 0.2
    # A nudge of the camera only shifts what was there.
    return text if enough and _moved_share(before, after, text) <= 0.5 else None


def _line_widths(text: NDArray[np.bool_]) -> list[float]:
    """The width of each run of rows that is wide enough to be a line of text, as a share of the picture's."""
    runs = np.flatnonzero(np.diff(text.sum(axis=1) > 3, prepend=False, append=False)).reshape(-1, 2)
    return [width for top, bottom in runs if (width := float(text[top:bottom].any(axis=0).mean())) > _SHORTEST_LINE]


def _moved_share(old: NDArray[np.int16], new: NDArray[np.int16], pixels: NDArray[np.bool_]) -> float:
    """How much of the change in some pixels is explained by a slight shift of each block (Lucas and Kanade)."""
    near = _in_blocks(pixels) > 0
    dy, dx = (near * slope for slope in np.gradient((old + new) / 2))
    step = near * (new - old).astype(float)
    xx, yy, xy, xt, yt = (
        (a * b).reshape(HEIGHT // 8, 8, WIDTH // 8, 8).sum(axis=(1, 3))
        for a, b in ((dx, dx), (dy, dy), (dx, dy), (dx, step), (dy, step))
    )
    xx, yy = xx + 10, yy + 10
    return float(np.sum((yy * xt * xt - 2 * xy * xt * yt + xx * yt * yt) / (xx * yy - xy * xy)) / np.sum(step * step))


def _in_blocks(mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """For each pixel, how many of the 16 in its block are set."""
    rows = mask.view(np.uint8).reshape(HEIGHT // 4, 4, WIDTH).sum(axis=1, dtype=np.uint8)
    counts = rows[:, ::4] + rows[:, 1::4] + rows[:, 2::4] + rows[:, 3::4]
    return np.asarray(counts.repeat(4, axis=1).repeat(4, axis=0))


def _plain_share(luma: NDArray[np.int16]) -> float:
    return float(np.mean(np.abs(luma - np.median(luma)) <= _STEADY_LEVELS))


def _switch(course: NDArray[np.float32]) -> int | None:
    """The first frame that is nearer the last than the first, given pixels shaped (frames, pixels).

    None unless all pixels change together, as in a cut or a dissolve. Those of a moving thing change in turn.
    """
    moved, whole = course - course[0], course[-1] - course[0]
    progress = moved @ whole / (whole @ whole)
    astray = np.square(moved - progress[:, None] * whole).sum(axis=1).max() / (whole @ whole)
    return int(np.argmax(progress > 0.5)) if astray < 0.05 else None
