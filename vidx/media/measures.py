"""Cheap measures of how a run of thumbnails changes, which the network turns into transitions.

Pictures are kept as (height, width, frames), so that every array operation runs along time, where rows are long.
Most measures are ratios, so they mean the same in dim, faded and vivid footage. Changing one means retraining.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from vidx.media.pictures import Pixels, are_blank
from vidx.media.shrinking import HEIGHT, WIDTH

Floats = NDArray[np.floating[Any]]
Shorts = NDArray[np.int16]
Number = TypeVar("Number", bound=np.number[Any])

LAGS = (1, 2, 4, 8, 16, 32)
REACH = max(LAGS) // 2
"""How many frames to each side a frame's measures look."""

_FLASH_FRAMES = 10


class Pyramid:
    """Thumbnails at several sizes, with `REACH` copies of the first and the last at each end."""

    def __init__(self, thumbnails: list[Pixels]) -> None:
        self.count = len(thumbnails)
        padded = [thumbnails[0]] * REACH + thumbnails + [thumbnails[-1]] * REACH
        # A few frames at a time stay in the processor's cache.
        parts = [_reduce(np.stack(padded[start : start + 32])) for start in range(0, len(padded), 32)]
        luma, chroma, detail = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        self.luma = luma.astype(np.float32) / 16
        """Shaped (24, 32, frames)."""
        self.chroma = chroma.astype(np.float32) / 16
        """Shaped (2, 12, 16, frames)."""
        self.details: Floats = detail[:2]
        """The mean step between neighbouring pixels at full and at half size, shaped (2, frames)."""
        planes = (self.luma[None, ..., REACH:-REACH], self.chroma[..., REACH:-REACH])
        self.blank = np.logical_and(*(are_blank(np.moveaxis(each, -1, 0)) for each in planes))
        self.sharpness: Floats = detail[2, REACH:-REACH]

    def pair(self, series: NDArray[Number], lag: int) -> tuple[NDArray[Number], NDArray[Number]]:
        """For each frame, the items that lie `lag` apart on either side of its start."""
        first = REACH - (lag + 1) // 2
        return self.at(series, first), self.at(series, first + lag)

    def at(self, series: NDArray[Number], first: int = REACH) -> NDArray[Number]:
        return series[..., first : first + self.count]


def measure(pyramid: Pyramid) -> Floats:
    """The measures of each frame, shaped (frames, measures)."""
    luma, coarse = pyramid.luma, _halve(pyramid.luma) / 4
    edges, coarse_edges = _edges(luma), _edges(coarse)
    texture, coarse_texture = _texture(edges), _texture(coarse_edges)
    rows = [
        *_looks(pyramid, coarse, edges, coarse_edges),
        *_differences(pyramid, coarse),
        *_histograms(pyramid, coarse),
        *_correlations(pyramid, coarse - coarse.mean(axis=(0, 1))),
        *_correlations(pyramid, edges),
        *_correlations(pyramid, texture),
        *_returns(pyramid, coarse_texture),
        *_matches(pyramid, texture, lags=(1, 2, 4), radius=2),
        *_matches(pyramid, coarse_texture, lags=(1, 2, 4, 8, 16), radius=3),
        *_flow(pyramid, luma, lags=(1, 2, 4)),
        *_flow(pyramid, coarse, lags=(8, 16)),
        *_mixtures(pyramid, coarse),
    ]
    return np.stack(rows, axis=1, dtype=np.float32)


def flat_cuts(pyramid: Pyramid) -> NDArray[np.bool_]:
    """Where one flat colour gives way to another at once. The network goes by texture, and finds none there."""
    colours = np.vstack([pyramid.luma.mean(axis=(0, 1)), pyramid.chroma.mean(axis=(1, 2))])
    steps = np.abs(np.diff(colours, prepend=colours[:, :1])).max(axis=0)
    around = np.max([pyramid.at(steps, REACH + offset) for offset in (-2, -1, 1, 2)], axis=0)
    return np.asarray(pyramid.blank & np.roll(pyramid.blank, 1) & (pyramid.at(steps) > 12 + 4 * around))


def _reduce(thumbnails: Pixels) -> tuple[Shorts, Shorts, Floats]:
    """Sums of 4x4 pixels of luma and of chroma, and the detail that those sums lose."""
    full = thumbnails[:, :HEIGHT].astype(np.int16).transpose(1, 2, 0)
    half = _halve(full)
    chroma = _halve(_halve(thumbnails[:, HEIGHT:].reshape(-1, HEIGHT, WIDTH // 2).astype(np.int16).transpose(1, 2, 0)))
    detail = np.stack([_mean_step(full), _mean_step(half) / 4, _sharpness(full)])
    return _halve(half).copy(), chroma.copy().reshape(2, HEIGHT // 8, WIDTH // 8, -1), detail


def _mean_step(pictures: Shorts) -> Floats:
    corner = pictures[:-1:2, :-1]
    steps = np.abs(pictures[:-1:2, 1:] - corner) + np.abs(pictures[1::2, :-1] - corner)
    return np.asarray(steps.sum(axis=0, dtype=np.uint16).mean(axis=0) / len(steps), np.float32)


def _sharpness(pictures: Shorts) -> Floats:
    """Blur spreads an edge over several small steps, which lowers their squares but not their sum."""
    corner = pictures[:-1:4, :-1]
    across, down = ((each - corner).astype(np.float32) for each in (pictures[:-1:4, 1:], pictures[1::4, :-1]))
    return np.sqrt(_dot(across, across) + _dot(down, down))


def _halve(pictures: NDArray[Number]) -> NDArray[Number]:
    rows = np.add(pictures[::2], pictures[1::2])
    return cast("NDArray[Number]", rows[:, ::2] + rows[:, 1::2])


def _blocks(pictures: NDArray[Number]) -> NDArray[Number]:
    """Sums over blocks of 4x4 pixels, shaped (blocks, frames)."""
    return _halve(_halve(pictures)).reshape(-1, pictures.shape[-1])


def _blur(pictures: Floats) -> Floats:
    padded = np.pad(pictures, ((1, 1), (1, 1), (0, 0)), mode="edge")
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    return np.asarray((rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]) / 9)


def _edges(pictures: Floats) -> Floats:
    return pictures - _blur(pictures)


def _texture(edges: Floats) -> Floats:
    """Edges at one contrast everywhere, which lighting does not change and a bright caption does not dominate."""
    strength = np.abs(edges)
    return np.asarray(edges / (_blur(strength) + (0.2 * strength.mean(axis=(0, 1)) + 0.25)))


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("yxt,yxt->t", a, b) / (a.shape[0] * a.shape[1]))


def _log(values: Floats, floor: float) -> Floats:
    return np.log(np.maximum(values, 0) + floor)


def _looks(pyramid: Pyramid, coarse: Floats, edges: Floats, coarse_edges: Floats) -> Iterator[Floats]:
    """Brightness and contrast, and their course: detail dips in a dissolve, and vanishes in a fade."""
    brightness, spread = coarse.mean(axis=(0, 1)), _log(coarse.std(axis=(0, 1)), 1)
    yield pyramid.at(brightness)
    yield pyramid.at(spread)
    yield pyramid.at(_log(pyramid.details[1], 0.2))
    yield pyramid.at(_log(np.abs(pyramid.chroma - 128).mean(axis=(0, 1, 2)), 1))
    yield pyramid.blank.astype(np.float32)
    energies = [_log(np.sqrt(_dot(each, each)), 0.2) for each in (edges, coarse_edges)]
    for series in (_log(brightness - 16, 8), spread, *_log(pyramid.details, 0.2), *energies):
        before, after = pyramid.pair(series, 1)
        yield np.arcsinh(30 * (after - before))
        for lag in (4, 16):
            before, after = pyramid.pair(series, lag)
            yield np.arcsinh(30 * (pyramid.at(series) - (before + after) / 2))


def _differences(pyramid: Pyramid, coarse: Floats) -> Iterator[Floats]:
    """How much changed, and whether everywhere or only in a part."""
    for lag in LAGS:
        change = np.abs(np.subtract(*pyramid.pair(coarse, lag)))
        cells = np.sort((_halve(change) / 4).reshape(-1, pyramid.count).T.copy(), axis=1)
        yield _log(cells.mean(axis=1), 0.2)
        for quantile in (0.15, 0.5, 0.9):
            yield _log(cells[:, int(quantile * cells.shape[1])], 0.2)
        yield _log(np.abs(np.subtract(*pyramid.pair(pyramid.chroma, lag))).mean(axis=(0, 1, 2)), 0.2)


def _histograms(pyramid: Pyramid, coarse: Floats) -> Iterator[Floats]:
    """Changes in the mix of tones and colours, which motion leaves alone."""
    frames = coarse.shape[-1]
    # The distance between sorted values is the earth mover's distance between their histograms.
    tones, *hues = (np.sort(each.reshape(-1, frames).T.copy())[:, 2::4].T for each in (coarse, *pyramid.chroma))
    u, v = np.clip(np.arcsinh((pyramid.chroma - 128) / 6) * 1.3 + 3.5, 0, 6).astype(np.int32)
    bins = ((coarse / 43).astype(np.int32) * 7 + u) * 7 + v + 294 * np.arange(frames, dtype=np.int32)
    joint = np.bincount(bins.ravel(), minlength=294 * frames).astype(np.int16).reshape(frames, -1).T
    for lag in LAGS:
        yield _log(np.abs(np.subtract(*pyramid.pair(tones, lag))).mean(axis=0), 0.2)
        yield _log(np.add(*(np.abs(np.subtract(*pyramid.pair(hue, lag))).mean(axis=0) for hue in hues)), 0.2)
        yield np.sqrt(
            np.abs(np.subtract(*pyramid.pair(joint, lag))).sum(axis=0, dtype=np.float32) / (2 * u[..., 0].size)
        )


def _correlations(pyramid: Pyramid, pictures: Floats) -> Iterator[Floats]:
    """How alike two frames are, and how well the one midway is explained as a blend of them."""
    energy = _dot(pictures, pictures) + 0.01
    dots = {lag: _dot(pictures[..., :-lag], pictures[..., lag:]) for lag in LAGS}
    for lag in LAGS:
        first = REACH - (lag + 1) // 2
        (aa, bb), ab, mm = pyramid.pair(energy, lag), pyramid.at(dots[lag], first), pyramid.at(energy)
        yield _log(1 - ab / np.sqrt(aa * bb), 0.01)
        if lag > 1:
            am, mb = pyramid.at(dots[lag // 2], first), pyramid.at(dots[lag // 2])
            # The cosine between the step to the middle frame and the step from it: 1 in a dissolve.
            steps = np.sqrt(np.maximum(aa + mm - 2 * am, 0.01) * np.maximum(bb + mm - 2 * mb, 0.01))
            yield (am + mb - ab - mm) / steps


def _returns(pyramid: Pyramid, texture: Floats) -> Iterator[Floats]:
    """The best likeness between any frame shortly before and any shortly after: high across a flash, low at a cut."""
    unit = texture / np.sqrt(_dot(texture, texture) + 0.01)
    best = np.zeros(pyramid.count, np.float32)
    for lag in range(1, _FLASH_FRAMES + 1):
        likeness = _dot(unit[..., :-lag], unit[..., lag:])
        for back in range(1, lag + 1):
            best = np.maximum(best, pyramid.at(likeness, REACH - back))
        if lag in (3, 6, _FLASH_FRAMES):
            yield best


def _matches(pyramid: Pyramid, texture: Floats, lags: tuple[int, ...], radius: int) -> Iterator[Floats]:
    """What is left of the change after block matching: little under motion, nearly all of it between two shots."""
    # Blocks of 16 differences of at most 15 add up within a byte, which makes this several times quicker.
    levels = np.clip(texture * 3.5 + 8, 0, 15).astype(np.int8)
    padded = np.pad(levels, ((radius, radius), (radius, radius), (0, 0)), mode="edge")
    strength = _blocks(np.abs(texture) * 3.5)
    height, width = levels.shape[:2]
    for lag in lags:
        before, after = pyramid.pair(levels, lag)[0].copy(), pyramid.pair(padded, lag)[1].copy()
        errors = np.stack(
            [
                _blocks(np.abs(before - after[y : y + height, x : x + width]).view(np.uint8))
                for y, x in product(range(2 * radius + 1), repeat=2)
            ]
        )
        least, weight = errors.min(axis=0).astype(np.float32), np.add(*pyramid.pair(strength, lag))
        total, share = weight.sum(axis=0) + 20, least / (weight + 4)
        yield least.sum(axis=0) / total
        yield errors.sum(axis=1, dtype=np.uint16).min(axis=0) / total
        yield (weight * (share < 0.2)).sum(axis=0) / total
        yield (weight * (share > 0.4)).sum(axis=0) / total


def _flow(pyramid: Pyramid, pictures: Floats, lags: tuple[int, ...]) -> Iterator[Floats]:
    """The share of the change that small motions do not explain (Lucas and Kanade): high in a slow dissolve."""
    middle = pyramid.at(pictures)
    dx, dy = np.zeros_like(middle), np.zeros_like(middle)
    dx[:, 1:-1], dy[1:-1] = middle[:, 2:] - middle[:, :-2], middle[2:] - middle[:-2]
    xx, yy, xy = _blocks(dx * dx), _blocks(dy * dy), _blocks(dx * dy)
    damping = 0.01 * (xx + yy) + 4
    xx, yy = xx + damping, yy + damping
    for lag in lags:
        change = np.subtract(*pyramid.pair(pictures, lag))
        xt, yt, tt = _blocks(dx * change), _blocks(dy * change), _blocks(change * change)
        left = np.maximum(tt - (yy * xt * xt - 2 * xy * xt * yt + xx * yt * yt) / (xx * yy - xy * xy), 0)
        yield np.sqrt(left).sum(axis=0) / (np.sqrt(tt).sum(axis=0) + 0.4 * len(tt))
        yield (left / (tt + 4)).mean(axis=0)


def _mixtures(pyramid: Pyramid, coarse: Floats) -> Iterator[Floats]:
    """Whether each pixel lies between its earlier and later values (a dissolve), or equals one of them (a wipe)."""
    middle = pyramid.at(coarse)
    for lag in LAGS[1:]:
        before, after = pyramid.pair(coarse, lag)
        back, ahead, across = np.abs(middle - before), np.abs(after - middle), np.abs(after - before)
        travelled = (back + ahead).mean(axis=(0, 1)) + 0.2
        yield across.mean(axis=(0, 1)) / travelled
        yield np.minimum(back, ahead).mean(axis=(0, 1)) / travelled
