"""Gradual transitions. Each takes the overlapping frames of two shots, and returns as many frames."""

import cv2
import numpy as np

from benchmarks.shots.camera import CENTRE, GRID, SIZE, mix
from benchmarks.shots.sources import HEIGHT, WIDTH, colour, graphic


def _ramp(count, random):
    """From just above 0 to just below 1, straight or eased."""
    line = np.arange(1, count + 1, dtype=np.float32) / (count + 1)
    bent = [line, line, line, line * line * (3 - 2 * line), line ** random.uniform(0.6, 1.6)][random.integers(5)]
    return bent.astype(np.float32)


def _zoomed(frame, scale, border=cv2.BORDER_REFLECT):
    matrix = cv2.getRotationMatrix2D(CENTRE.tolist(), 0, float(scale))
    return cv2.warpAffine(frame, matrix, SIZE, borderMode=border)


def dissolve(old, new, random):
    share, style = _ramp(len(old), random)[:, None, None, None], random.random()
    swell = 4 * share * (1 - share)
    if style < 0.08:  # mixed as light, not as code values
        return np.sqrt(old**2 * (1 - share) + new**2 * share)
    if style < 0.14:  # additive
        return np.minimum(old * np.minimum(1, 2 - 2 * share) + new * np.minimum(1, 2 * share), 255)
    if style < 0.21:  # zooming through
        depth = random.uniform(0.3, 2)
        old = np.stack([_zoomed(frame, 1 + depth * s**2) for frame, s in zip(old, share.flat, strict=True)])
        new = np.stack([_zoomed(frame, 1 + depth * (1 - s) ** 2) for frame, s in zip(new, share.flat, strict=True)])
    frames = old + (new - old) * share
    if style > 0.95 and len(old) < 16:  # hidden in a whip pan
        shifts = (np.cumsum(swell) * random.uniform(-30, 30)).astype(int)
        moved = (
            np.roll(a, n, 1) * (1 - s) + np.roll(b, n - shifts[-1], 1) * s
            for a, b, s, n in zip(old, new, share, shifts, strict=True)
        )
        return np.stack([cv2.blur(frame, (int(12 * s) * 2 + 1, 1)) for frame, s in zip(moved, swell.flat, strict=True)])
    if 0.17 < style < 0.29:  # out of focus, or smeared sideways
        reach = random.uniform(4, 24) * np.array([1, random.choice([0, 1])])
        sizes = ((reach * s / 2).astype(int) * 2 + 1 for s in swell.flat)
        return np.stack([cv2.blur(frame, size.tolist()) for frame, size in zip(frames, sizes, strict=True)])
    if 0.29 < style < 0.37:  # through a flare
        return np.minimum(frames * (1 + random.uniform(0, 1.5) * swell) + random.uniform(20, 110) * swell, 255)
    return frames


def fade(old, new, random):
    """Out to a flat colour and in again, either half of which may be a cut."""
    count = len(old)
    flat = [np.float32(0), np.float32(255), colour(random)][random.choice(3, p=[0.6, 0.34, 0.06])]
    hold = int(count * random.choice([0, 0, 0.1, 0.25, 0.4]))
    out = round((count - hold) * random.choice([0, 1, 0.5, 0.5, random.uniform(0.2, 0.8)]))
    depth = np.concatenate([_ramp(out, random), np.ones(hold), _ramp(count - hold - out, random)[::-1]])
    depth = (depth / depth.max() * random.choice([1, 1, 1, 0.88])).astype(np.float32)[:, None, None, None]
    frames = np.concatenate([old[:out], new[out:]])
    if random.random() < 0.35:  # by exposure, so that highlights or shadows go last
        return np.clip(frames + np.sign(flat - 127.5) * 255 * depth, 0, 255)
    return frames + (flat - frames) * depth


def wipe(old, new, random):
    share, style = _ramp(len(old), random), random.random()
    if style < 0.25 and len(old) <= 26:
        return _slide(old, new, share, random)
    if 0.25 < style < 0.33:
        return _grow(old, new, share) if random.random() < 0.5 else _grow(new[::-1], old[::-1], share)[::-1]
    order = _wipe_order(random)
    softness = random.choice([0.01, 0.01, 0.05, 0.2, 0.5])
    border = random.choice([0, 0, 0, 0.03, 0.1, 0.35])
    paint = cv2.resize(graphic(random), SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    frames = np.empty_like(old)
    for n, reached in enumerate(share * np.float32(1 + softness + border)):
        edge = ((reached - order) / softness).astype(np.float32)
        under = mix(old[n], paint, edge.clip(0, 1)) if border else old[n]
        frames[n] = mix(under, new[n], (edge - np.float32(border / softness)).clip(0, 1))
    return frames


def _wipe_order(random):
    """When each pixel changes, from 0 to 1."""
    x, y = (GRID - CENTRE).transpose(2, 0, 1)
    angle = random.choice([0, 0, np.pi / 2, random.uniform(0, np.pi)])
    along = x * np.cos(angle) + y * np.sin(angle)
    blocks = cv2.resize(random.random((random.integers(3, 20),) * 2), SIZE, interpolation=cv2.INTER_NEAREST)
    boxes = np.maximum(np.abs(x) / WIDTH, np.abs(y) / HEIGHT)
    orders = [along] * 5 + [
        np.abs(along),
        along % random.uniform(12, 40),
        np.hypot(x, y),
        np.arctan2(x, y),
        blocks,
        boxes,
    ]
    order = orders[random.integers(len(orders))] * random.choice([-1, 1])
    return (order - order.min()) / np.ptp(order)


def _slide(old, new, share, random):
    """A push, or one picture sliding over or off the other."""
    axis, step = random.choice([1, 1, 0]), random.choice([-1, 1])
    old_moves, new_moves = [(1, 1), (1, 1), (0, 1), (1, 0)][random.integers(4)]
    frames = np.empty_like(old)
    for n, part in enumerate(share):
        a, b, frame = (each[n].swapaxes(0, axis)[::step] for each in (old, new, frames))
        rest = len(a) - (done := int(part * len(a)))
        frame[:done], frame[done:] = b[rest:] if new_moves else b[:done], a[:rest] if old_moves else a[done:]
    return frames


def _grow(old, new, share):
    """The new picture grows from the middle."""
    full = np.ones((HEIGHT, WIDTH), np.float32)
    layers = zip(old, new, share, strict=True)
    return np.stack([mix(a, _zoomed(b, s), _zoomed(full, s, cv2.BORDER_CONSTANT)) for a, b, s in layers])


JOINS = {"dissolve": dissolve, "fade": fade, "wipe": wipe}
