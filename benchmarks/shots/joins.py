"""Gradual transitions. Each takes the overlapping frames of two shots, and returns as many frames."""

import cv2
import numpy as np

from benchmarks.shots.camera import CENTRE, GRID, SIZE, log_uniform, mix, view_of, wander
from benchmarks.shots.sources import HEIGHT, WIDTH, colour, graphic


def _ramp(count, random):
    """From just above 0 to just below 1, straight or eased."""
    line = np.arange(1, count + 1, dtype=np.float32) / (count + 1)
    bent = [line, line, line, line * line * (3 - 2 * line), line ** random.uniform(0.6, 1.6)][random.integers(5)]
    return bent.astype(np.float32)


def _zoomed(frame, scale, angle=0, border=cv2.BORDER_REFLECT):
    return view_of(frame, CENTRE, 1 / float(scale), float(angle), border=border)


def dissolve(old, new, random):
    """A plain blend, or one that a move, a blur and a light may each dress up."""
    share = _ramp(len(old), random)
    swell = (4 * share * (1 - share)) ** np.float32(random.uniform(0.7, 2))
    moves, blurs, shines = random.random(3) < (0.35, 0.45, 0.5) if random.random() < 0.5 else (False,) * 3
    if moves:
        old, new = _move(old, new, share, random)
    if (moves or blurs or shines) and random.random() < 0.4:
        # The effect takes its time, and hides a much quicker change of picture.
        share = np.clip((share - random.uniform(0.35, 0.65)) * log_uniform(random, 1.5, 8) + 0.5, 0, 1)
    frames = _blend(old, new, share.astype(np.float32)[:, None, None, None], random)
    if blurs:
        _blur(frames, swell, random)
    if shines:
        _shine(frames, swell, random)
    return np.clip(frames, 0, 255, out=frames)


def _blend(old, new, share, random):
    style = random.random()
    if style < 0.08:  # mixed as light, not as code values
        return np.sqrt(old**2 * (1 - share) + new**2 * share)
    if style < 0.18:  # additive, or the lighter of the two
        combine = np.add if style < 0.15 else np.maximum
        return combine(old * np.minimum(1, 2 - 2 * share), new * np.minimum(1, 2 * share))
    if style < 0.22:  # the highlights or the shadows first
        order = (old if random.random() < 0.5 else 255 - new)[..., 1:2] / 255
        share = np.clip(2 * share - order, 0, 1)
    return old + (new - old) * share


def _move(old, new, share, random):
    """Both pictures zoom, spin, whip or ripple, most where they meet."""
    style, reach = random.random(), np.concatenate([share, share - 1]) * np.abs(np.concatenate([share, share - 1]))
    frames = zip([*old, *new], reach.tolist(), strict=True)
    if style < 0.6:
        depths, spin = random.uniform(0.2, 1.2) * random.choice([1, 1, 1, -0.5], 2), random.choice([0, 0, 0, 1.5])
        moved = [_zoomed(frame, np.exp(depths[int(far < 0)] * abs(far)), spin * far) for frame, far in frames]
    elif style < 0.88:
        way = np.array([(1, 0), (1, 0), (0, 1)][random.integers(3)]) * random.uniform(40, 220) * random.choice([-1, 1])
        smears = (np.abs(way) * np.sqrt(np.abs(reach))[:, None] / (len(share) + 1)).astype(int) * 2 + 1
        views = (view_of(frame, CENTRE + way * far, 1, 0) for frame, far in frames)
        moved = [cv2.blur(view, smear.tolist()) for view, smear in zip(views, smears, strict=True)]
    else:
        waves = cv2.resize(random.normal(0, 14, (7, 7, 2)).astype(np.float32), SIZE, interpolation=cv2.INTER_CUBIC)
        moved = [
            cv2.remap(frame, GRID + waves * far, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            for frame, far in frames
        ]
    return np.split(np.stack(moved), 2)


def _blur(frames, swell, random):
    """Out of focus, smeared one way, streaked from the middle, or in coarse tiles."""
    style, reach = random.random(), log_uniform(random, 3, 28)
    axes = np.array([(1, 1), (1, 1), (1, 0), (1, 0), (0, 1)][random.integers(5)])
    for frame, amount in zip(frames, reach * swell, strict=True):
        if style < 0.68:
            frame[:] = cv2.blur(frame, ((amount * axes / 2).astype(int) * 2 + 1).tolist())
        elif style < 0.93:
            for part in (50, 100, 200):
                frame[:] = (frame + _zoomed(frame, 1 + amount / part)) / 2
        else:
            tiles = cv2.resize(frame, [int(side / (1 + amount / 2)) for side in SIZE])
            frame[:] = cv2.resize(tiles, SIZE, interpolation=cv2.INTER_NEAREST)


def _shine(frames, swell, random):
    """A flash, a bloom of the highlights, a coloured leak of light or a dip, any of which may flicker."""
    style, power = random.random(), random.uniform(0.3, 1.6)
    tint = np.array([(1, 1, 1), (1, 1, 1), (1, 0.7, 0.3), random.uniform(0.3, 1, 3)][random.integers(4)], np.float32)
    gain, lift = random.uniform(0, 2), random.uniform(10, 130)
    amounts = power * swell * (random.uniform(0.3, 1.3, len(swell)) if random.random() < 0.2 else 1)
    leaks = wander(random, len(frames), random.uniform(2, 8), (3, 3, 1))
    for frame, amount, leak in zip(frames, amounts.tolist(), leaks, strict=True):
        if style < 0.35:
            frame += amount * tint * (gain * frame + lift)
        elif style < 0.62:
            frame += 2 * amount * tint * cv2.blur(frame * frame / 255, (15, 15))
        elif style < 0.85:
            frame += 130 * amount * cv2.resize(np.maximum(leak + 1, 0) * tint, SIZE, interpolation=cv2.INTER_CUBIC)
        else:
            frame /= 1 + 2 * amount


def fade(old, new, random):
    """Out to a flat colour and in again, either half of which may be a cut."""
    count = len(old)
    flat = [np.float32(0), np.float32(255), colour(random)][random.choice(3, p=[0.54, 0.4, 0.06])]
    hold = int(count * random.choice([0, 0, 0.1, 0.25, 0.4]))
    out = round((count - hold) * random.choice([0, 1, 0.5, 0.5, random.uniform(0.2, 0.8)]))
    depth = np.concatenate([_ramp(out, random), np.ones(hold), _ramp(count - hold - out, random)[::-1]])
    depth = (depth / depth.max() * random.choice([1, 1, 1, 0.88, 0.75])).astype(np.float32)[:, None, None, None]
    frames = np.concatenate([old[:out], new[out:]])
    if random.random() < 0.2:
        _blur(frames, depth.ravel(), random)
    if random.random() < 0.35:  # by exposure, so that highlights or shadows go last
        return np.clip(frames + np.sign(flat - 127.5) * 255 * depth, 0, 255)
    return frames + (flat - frames) * depth


def wipe(old, new, random):
    share, style = _ramp(len(old), random), random.random()
    if style < 0.25 and len(old) <= 26:
        return _slide(old, new, share, random)
    if 0.25 < style < 0.33:
        return _grow(old, new, share) if random.random() < 0.5 else _grow(new[::-1], old[::-1], share)[::-1]
    if 0.33 < style < 0.39:
        return _squeeze(old, new, share, random)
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
        np.hypot(x, y) * (1 + 0.35 * np.cos(random.integers(3, 7) * np.arctan2(x, y))),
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


def _squeeze(old, new, share, random):
    """The two pictures share the width, as the faces of a turning cube do."""
    step, frames = random.choice([-1, 1]), []
    for a, b, done in zip(old, new, (share * WIDTH).astype(int).clip(1, WIDTH - 1).tolist(), strict=True):
        frames.append(np.hstack([cv2.resize(b, (done, HEIGHT)), cv2.resize(a, (WIDTH - done, HEIGHT))][::step]))
    return np.stack(frames)


def _grow(old, new, share):
    """The new picture grows from the middle."""
    full = np.ones((HEIGHT, WIDTH), np.float32)
    layers = zip(old, new, share, strict=True)
    return np.stack([mix(a, _zoomed(b, s), _zoomed(full, s, 0, cv2.BORDER_CONSTANT)) for a, b, s in layers])


JOINS = {"dissolve": dissolve, "fade": fade, "wipe": wipe}
