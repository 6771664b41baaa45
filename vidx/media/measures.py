"""Measures of how a run of thumbnails changes, which the networks turn into transitions.

Cheap measures are taken of every frame, and costly ones only where those leave doubt. Pictures are kept as
(height, width, frames), so that every array operation runs along time, where rows are long. Most measures are ratios,
so they mean the same in dim, faded and vivid footage. Changing one means retraining.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vidx.media.pyramid import Pyramid, Shorts, levels

Floats = NDArray[np.floating[Any]]
Number = TypeVar("Number", bound=np.number[Any] | np.bool_)

_CHEAP_LAGS = (1, 2, 4, 8, 16, 32)
_COSTLY_LAGS = (1, 2, 4, 8, 16)
REACH = max(_CHEAP_LAGS) // 2
"""How many frames to each side a frame's measures look."""

_FLASH_FRAMES = 10


@dataclass
class _Run:
    """Some frames in a row. The first and last `reach` are not measured, but only looked at from the others."""

    frames: NDArray[np.intp]
    lags: tuple[int, ...]

    @property
    def reach(self) -> int:
        return max(self.lags) // 2

    @property
    def count(self) -> int:
        return len(self.frames) - 2 * self.reach

    def take(self, series: NDArray[Number]) -> NDArray[Number]:
        """A pyramid's items for these frames, with time last. Its first and last frames go on for ever."""
        return np.moveaxis(series.take(self.frames, axis=0, mode="clip"), 0, -1)

    def pictures(self, sums: Shorts, pixels: int) -> Floats:
        return levels(self.take(sums), pixels)

    def at(self, series: NDArray[Number], offset: int = 0) -> NDArray[Number]:
        return series[..., self.reach + offset :][..., : self.count]

    def pair(self, series: NDArray[Number], lag: int) -> tuple[NDArray[Number], NDArray[Number]]:
        """For each frame, the items that lie `lag` apart on either side of its start."""
        return self.at(series, -lag // 2), self.at(series, lag // 2)

    def change(self, series: NDArray[Any], lag: int) -> NDArray[Any]:
        change = np.subtract(*self.pair(series, lag))
        return np.asarray(np.abs(change, out=change))


def cheap_measures(pyramid: Pyramid) -> Floats:
    """The measures that need only pictures of 16x12, shaped (frames, measures)."""
    run = _Run(np.arange(-REACH, pyramid.count + REACH), _CHEAP_LAGS)
    coarse = run.pictures(pyramid.coarse, 64)
    chroma = run.pictures(_halve(pyramid.chroma.transpose(2, 3, 1, 0)).transpose(3, 2, 0, 1), 64)
    edges = _edges(coarse)
    texture = _texture(edges)
    brightness = _mean(coarse)
    centred = coarse - brightness
    spread = _log(np.sqrt(_dot(centred, centred)), 1)
    colour, detail = _log(_mean(np.abs(chroma - 128)), 1), _log(run.take(pyramid.details), 0.2)
    looks = (brightness, spread, colour, *detail[1:3], run.take(pyramid.blank).astype(np.float32))
    courses = (_log(brightness - 16, 8), spread, colour, *detail, _log(np.sqrt(_dot(edges, edges)), 0.2))
    rows = [
        *map(run.at, looks),
        *_courses(run, np.array(courses)),
        *_differences(run, coarse, chroma),
        *_correlations(run, centred),
        *_correlations(run, texture),
        *_returns(run, texture),
    ]
    return np.vstack(rows, dtype=np.float32).T


def costly_measures(pyramid: Pyramid, wanted: NDArray[np.bool_]) -> Floats:
    """The measures that follow motion or sort pixels, shaped (wanted frames, measures)."""
    reach = max(_COSTLY_LAGS) // 2
    # Each wanted frame comes with its true neighbours, so the seams between them spoil only rows that are dropped.
    padded = np.pad(wanted, reach)
    seen = np.flatnonzero(widen(padded, reach))
    run = _Run(seen - reach, _COSTLY_LAGS)
    luma, coarse = run.pictures(pyramid.luma, 16), run.pictures(pyramid.coarse, 64)
    edges = _edges(luma)
    texture = _texture(edges)
    rows = [
        *_courses(run, _contrasts(coarse, edges)),
        *_quantiles(run, coarse),
        *_histograms(run, coarse, run.pictures(pyramid.chroma, 16)),
        *_correlations(run, edges),
        *_correlations(run, texture),
        *_matches(run, texture, lags=(1, 2, 4), radius=2),
        *_matches(run, _texture(_edges(coarse)), lags=_COSTLY_LAGS, radius=3),
        *_flow(run, luma, lags=(1, 2, 4)),
        *_flow(run, coarse, lags=(4, 8, 16)),
    ]
    return np.vstack(rows, dtype=np.float32).T[run.at(padded[seen])]


def widen(marked: NDArray[np.bool_], frames: int) -> NDArray[np.bool_]:
    """Which frames lie within so many of a marked one."""
    return np.convolve(marked, np.ones(2 * frames + 1))[frames:-frames] > 0


def flat_cuts(pyramid: Pyramid) -> NDArray[np.intp]:
    """Where one flat colour gives way to another at once. The network goes by texture, and finds none there."""
    flat = np.flatnonzero(pyramid.blank[1:] & pyramid.blank[:-1]) + 1
    near = np.clip(flat + np.arange(-3, 3)[:, None], 0, pyramid.count - 1)
    colours = np.dstack([pyramid.coarse[near].mean(axis=(2, 3)) / 64, pyramid.chroma[near].mean(axis=(3, 4)) / 16])
    steps = np.abs(np.diff(colours, axis=0)).max(axis=2)
    return np.asarray(flat[steps[2] > 12 + 4 * steps[[0, 1, 3, 4]].max(axis=0)])


def _halve(pictures: NDArray[Number]) -> NDArray[Number]:
    rows = np.add(pictures[::2], pictures[1::2])
    return cast("NDArray[Number]", rows[:, ::2] + rows[:, 1::2])


def _blocks(pictures: NDArray[Number]) -> NDArray[Number]:
    """Sums over blocks of 4x4 pixels, shaped (..., blocks, frames)."""
    *stack, _, width, frames = pictures.shape
    rows = pictures.reshape(-1, 4, width * frames).sum(axis=1, dtype=pictures.dtype)
    sums = rows.reshape(-1, 4, frames).sum(axis=1, dtype=pictures.dtype)
    return cast("NDArray[Number]", sums.reshape(*stack, -1, frames))


def _block_dots(a: Floats, b: Floats) -> Floats:
    """The same as `_blocks(a * b)`, in one pass."""
    height, width, frames = a.shape
    a, b = (each.reshape(height // 4, 4, width // 4, 4, frames) for each in (a, b))
    return np.asarray(np.einsum("yixjt,yixjt->yxt", a, b).reshape(-1, frames))


def _blur(pictures: Floats) -> Floats:
    """The mean of each 3x3 pixels, with those at the edge repeated."""
    for _ in range(2):
        sums = np.empty_like(pictures)
        np.add(pictures[:-1], pictures[1:], out=sums[1:])
        sums[0] = 2 * pictures[0]
        sums[:-1] += pictures[1:]
        sums[-1] += pictures[-1]
        pictures = sums.swapaxes(0, 1)
    pictures *= np.float32(1 / 9)
    return pictures


def _edges(pictures: Floats) -> Floats:
    return pictures - _blur(pictures)


def _texture(edges: Floats) -> Floats:
    """Edges at one contrast everywhere, which lighting does not change and a bright caption does not dominate."""
    strength = np.abs(edges)
    return np.asarray(edges / (_blur(strength) + (0.2 * _mean(strength) + 0.25)))


def _mean(pictures: Floats) -> Floats:
    """Of each frame. A matrix product is several times quicker than a sum."""
    pixels = pictures.reshape(-1, pictures.shape[-1])
    return np.full(len(pixels), 1 / len(pixels), np.float32) @ pixels


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("yxt,yxt->t", a, b) / (a.shape[0] * a.shape[1]))


def _log(values: Floats, floor: float) -> Floats:
    return np.log(np.maximum(values, 0) + floor)


def _courses(run: _Run, series: Floats) -> Iterator[Floats]:
    """The slope and the bend of each row: detail dips in a dissolve, and vanishes in a fade."""
    before, after = run.pair(series, 1)
    yield np.arcsinh(30 * (after - before))
    for lag in (4, 16):
        yield np.arcsinh(30 * (run.at(series) - np.add(*run.pair(series, lag)) / 2))


def _contrasts(coarse: Floats, edges: Floats) -> Floats:
    """Contrast as a whole and in the typical block, and the depth of shadows and highlights. A blend lessens all."""
    typical = _mean(_log(_blocks(np.abs(edges)) / 16, 0.3))
    shadows, highlights = _mean(_log(coarse - 16, 4)), _mean(_log(235 - coarse, 4))
    return np.array([_log(np.sqrt(_dot(edges, edges)), 0.2), typical, shadows, highlights])


def _differences(run: _Run, coarse: Floats, chroma: Floats) -> Iterator[Floats]:
    """How much changed, and whether a band of the picture was spared, as it is when something passes through.

    Also whether each pixel lies between its earlier and later values (a dissolve), or equals one of them (a wipe).
    """
    height, width, _ = coarse.shape
    regions, tints = _blocks(coarse) / 16, chroma.reshape(2, -1, len(run.frames)).mean(axis=1)
    # Rows and columns of the picture are averaged by one product. The change over half a lag is the last one's.
    bands = np.vstack([np.eye(height).repeat(width, 1) / width, np.tile(np.eye(width), height) / height])
    halves = None
    for lag in run.lags:
        change = coarse[..., lag:] - coarse[..., :-lag]
        np.abs(change, out=change)
        rows, columns = np.split(bands.astype(np.float32) @ change.reshape(height * width, -1), [height])
        whole = _mean(rows)
        parts = [whole, rows.min(axis=0), columns.min(axis=0), rows[3:-3].min(axis=0)]
        yield _log(run.at(np.array(parts), -lag // 2), 0.2)
        yield _log(np.array([_mean(run.change(each, lag)) for each in (chroma, regions, tints)]), 0.2)
        if halves:
            back, ahead = ([run.at(each, offset) for each in halves] for offset in (-lag // 2, 0))
            travelled = back[1] + ahead[1] + 0.2
            yield run.at(whole, -lag // 2) / travelled
            yield _mean(np.minimum(back[0], ahead[0])) / travelled
        halves = change, whole


def _quantiles(run: _Run, coarse: Floats) -> Iterator[Floats]:
    """Whether the change is everywhere or only in a part."""
    for lag in run.lags:
        cells = np.sort((_halve(run.change(coarse, lag)) / 4).reshape(-1, run.count).T.copy(), axis=1)
        yield _log(cells.T[[int(quantile * cells.shape[1]) for quantile in (0.15, 0.5, 0.9)]], 0.2)


def _histograms(run: _Run, coarse: Floats, chroma: Floats) -> Iterator[Floats]:
    """Changes in the mix of tones and colours, which motion leaves alone."""
    frames = coarse.shape[-1]
    # The distance between sorted values is the earth mover's distance between their histograms.
    tones, *hues = (np.sort(each.reshape(-1, frames).T.copy())[:, 2::4].T for each in (coarse, *chroma))
    u, v = np.clip(np.arcsinh((chroma - 128) / 6) * 1.3 + 3.5, 0, 6).astype(np.int32)
    bins = ((coarse / 43).astype(np.int32) * 7 + u) * 7 + v + 294 * np.arange(frames, dtype=np.int32)
    joint = np.bincount(bins.ravel(), minlength=294 * frames).astype(np.int16).reshape(frames, -1).T
    for lag in run.lags:
        yield _log(run.change(tones, lag).mean(axis=0), 0.2)
        yield _log(np.add(*(run.change(hue, lag).mean(axis=0) for hue in hues)), 0.2)
        yield np.sqrt(run.change(joint, lag).sum(axis=0, dtype=np.float32) / (2 * u[..., 0].size))


def _correlations(run: _Run, pictures: Floats) -> Iterator[Floats]:
    """How alike two frames are, and how well the one midway is explained as a blend of them."""
    energy = _dot(pictures, pictures) + 0.01
    dots = {lag: _dot(pictures[..., :-lag], pictures[..., lag:]) for lag in run.lags}
    for lag in run.lags:
        (aa, bb), ab, mm = run.pair(energy, lag), run.at(dots[lag], -lag // 2), run.at(energy)
        yield _log(1 - ab / np.sqrt(aa * bb), 0.01)
        if lag > 1:
            am, mb = run.at(dots[lag // 2], -lag // 2), run.at(dots[lag // 2])
            # The cosine between the step to the middle frame and the step from it: 1 in a dissolve.
            steps = np.sqrt(np.maximum(aa + mm - 2 * am, 0.01) * np.maximum(bb + mm - 2 * mb, 0.01))
            yield (am + mb - ab - mm) / steps


def _returns(run: _Run, texture: Floats) -> Iterator[Floats]:
    """The best likeness between any frame shortly before and any shortly after: high across a flash, low at a cut."""
    unit = texture / np.sqrt(_dot(texture, texture) + 0.01)
    best = np.zeros(run.count, np.float32)
    for lag in range(1, _FLASH_FRAMES + 1):
        likeness = _dot(unit[..., :-lag], unit[..., lag:])
        for back in range(1, lag + 1):
            best = np.maximum(best, run.at(likeness, -back))
        if lag in (3, 6, _FLASH_FRAMES):
            yield best


def _matches(run: _Run, texture: Floats, lags: tuple[int, ...], radius: int) -> Iterator[Floats]:
    """What is left of the change after block matching: little under motion, nearly all of it between two shots."""
    # Blocks of 16 differences of at most 15 add up within a byte, which makes this several times quicker.
    tones = np.clip(texture * 3.5 + 8, 0, 15).astype(np.int8)
    padded = np.pad(tones, ((radius, radius), (radius, radius), (0, 0)), mode="edge")
    strength = _blocks(np.abs(texture) * 3.5)
    height, width = tones.shape[:2]
    for lag in lags:
        before, after = run.pair(tones, lag)[0].copy(), run.pair(padded, lag)[1].copy()
        # One row of shifts at a time is few enough to stay in the processor's cache.
        shifted = np.moveaxis(sliding_window_view(after, (height, width), axis=(0, 1)), 2, -1)
        errors = np.concatenate(
            [_blocks(np.abs(np.subtract(before, row, order="C")).view(np.uint8)) for row in shifted]
        )
        least, weight = errors.min(axis=0).astype(np.float32), np.add(*run.pair(strength, lag))
        total, share = weight.sum(axis=0) + 20, least / (weight + 4)
        yield least.sum(axis=0) / total
        yield errors.sum(axis=1, dtype=np.uint16).min(axis=0) / total
        yield (weight * (share < 0.2)).sum(axis=0) / total
        yield (weight * (share > 0.4)).sum(axis=0) / total


def _flow(run: _Run, pictures: Floats, lags: tuple[int, ...]) -> Iterator[Floats]:
    """The share of the change that small motions do not explain (Lucas and Kanade): high in a slow dissolve.

    In a dissolve that remainder is also the same before a frame as after it, even while things move.
    """
    middle = run.at(pictures)
    dx, dy = np.zeros_like(middle), np.zeros_like(middle)
    dx[:, 1:-1], dy[1:-1] = middle[:, 2:] - middle[:, :-2], middle[2:] - middle[:-2]
    xx, yy, xy = _block_dots(dx, dx), _block_dots(dy, dy), _block_dots(dx, dy)
    damping = 0.01 * (xx + yy) + 4
    xx, yy = xx + damping, yy + damping

    def unexplained(change: Floats) -> tuple[Floats, Floats]:
        xt, yt, tt = _block_dots(dx, change), _block_dots(dy, change), _block_dots(change, change)
        return np.maximum(tt - (yy * xt * xt - 2 * xy * xt * yt + xx * yt * yt) / (xx * yy - xy * xy), 0), tt

    for lag in lags:
        before, after = run.pair(pictures, lag)
        left, whole = unexplained(after - before)
        yield np.sqrt(left).sum(axis=0) / (np.sqrt(whole).sum(axis=0) + 0.4 * len(whole))
        yield _mean(left / (whole + 4))
        if lag > 1:
            bend, _ = unexplained(before + after - 2 * middle)
            steadiness = (left - bend) / (left + bend + 8)
            yield _mean(steadiness)
            yield _mean(np.maximum(steadiness, 0) ** 2)
