"""What changes a picture without ending the shot. Each function alters its frames in place."""

import cv2
import numpy as np

from benchmarks.shots.camera import CENTRE, GRID, SIZE, bump, log_uniform, mix, view_of, wander
from benchmarks.shots.sources import HEIGHT, WIDTH, colour, graphic, lettering


def grade(frames, random, strength):
    """Exposure, contrast, saturation and tint. At strength 1 the result may be dim, washed out or monochrome."""
    saturation = 0 if random.random() < 0.25 * strength else np.exp(random.normal(0, 0.4 * strength))
    matrix = saturation * np.eye(3) + (1 - saturation) * np.array([[0.3, 0.59, 0.11]] * 3)
    gain = np.exp(-abs(random.normal(0, 0.7 * strength)) + 0.1)
    matrix *= gain * np.exp(random.normal(0, 0.2 * strength, (3, 1)))
    lift = random.choice([0, random.uniform(0, 200 * max(0, 1 - gain)), -random.uniform(0, 70 * strength * gain)])
    _recolour(frames, matrix, np.full(3, lift))


def match_colours(frames, model, share):
    """Move the mean and the contrast of each colour towards those of another frame, as a colourist does."""
    (mean, spread), (wanted_mean, wanted_spread) = (np.squeeze(cv2.meanStdDev(each)) for each in (frames[0], model))
    gain = np.clip((wanted_spread + 4) / (spread + 4), 0.4, 2) ** share
    _recolour(frames, np.diag(gain), mean + share * (wanted_mean - mean) - gain * mean)


def _recolour(frames, matrix, lift):
    affine = np.column_stack([matrix, lift]).astype(np.float32)
    for frame in frames:
        np.clip(cv2.transform(frame, affine), 0, 255, out=frame)


def disturb(frames, sources, random, busyness, drawn):
    """Apply some of the effects below. `busyness` scales the chance of each."""
    for effect, chance in [(_relight, 0.12), (_flash, 0.1), (_glow, 0.07), (_refocus, 0.05), (caption, 0.2)]:
        if len(frames) > 8 and random.random() < chance * busyness:
            effect(frames, random)
    if len(frames) > 8 and random.random() < 0.04 * busyness:
        _inset(frames, sources, random)
    if len(frames) > 8 and random.random() < (0.8 if drawn else 0.05 * busyness):
        for _ in range(random.integers(1, 5)):
            _animate(frames, sources, random)
    np.clip(frames, 0, 255, out=frames)


def _patches(random, cells):
    return cv2.resize(random.uniform(0, 1, (cells, cells)).astype(np.float32), SIZE, interpolation=cv2.INTER_CUBIC)


def _relight(frames, random):
    """Exposure that drifts, flickers, steps or swells, over the whole picture or a part."""
    count = len(frames)
    step = np.clip((np.arange(count) - random.uniform(0, count)) / log_uniform(random, 1, 25), 0, 1)
    change = [
        random.uniform(0.05, 0.3) * wander(random, count, random.uniform(4, 15)),
        random.uniform(0.03, 0.25) * wander(random, count, random.uniform(0.4, 1.5)),
        (step - random.integers(2)) * random.uniform(-0.75, 0.75),
        bump(random, count, log_uniform(random, 1.5, 12)) * random.uniform(-0.8, 0.9),
    ][random.integers(4)]
    where = np.ones((HEIGHT, WIDTH)) if random.random() < 0.5 else 1.5 * _patches(random, 3)
    where = (where[..., None] * np.exp(random.normal(0, 0.3, 3))).astype(np.float32)
    for frame, amount in zip(frames, change.tolist(), strict=True):
        frame *= cv2.exp(amount * where)


def _flash(frames, random):
    """Photographers' flashes, lightning and strobes. A rolling shutter catches some in only a part of the frame."""
    where = (1 if random.random() < 0.5 else 0.3 + _patches(random, 4)[..., None]) * np.ones(3, np.float32)
    for at in random.integers(2, len(frames) - 5, random.choice([1, 1, 1, 2, 3, 6])):
        power, decay = log_uniform(random, 0.25, 2.5), random.choice([1, 0.5])
        gain, lift = power * random.uniform(0, 1.3), power * random.uniform(10, 130)
        rows = slice(*np.sort(random.integers(-40, HEIGHT + 40, 2)).clip(0)) if random.random() < 0.2 else slice(None)
        for n in range(random.choice([1, 1, 1, 2, 2, 3, 4])):
            frames[at + n, rows] += (decay**n * where * (gain * frames[at + n] + lift))[rows]


def _glow(frames, random):
    """Fire, smoke, spray or lens flare: a veil that churns."""
    count, cells = len(frames), random.choice([3, 6, 12, 24])
    veil = np.full((HEIGHT, WIDTH, 3), random.choice([(255, 200, 90), (255, 255, 255), colour(random)]), np.float32)
    swell = bump(random, count, log_uniform(random, 3, 60)) * random.uniform(0.3, 1)
    reach = np.hypot(*(GRID - CENTRE * random.uniform(0, 2, 2)).transpose(2, 0, 1)) / random.uniform(30, 110)
    for n, churn in enumerate(wander(random, count, log_uniform(random, 0.8, 8), (cells, cells))):
        share = 1.3 * swell[n] - reach + 0.3 * swell[n] * cv2.resize(churn, SIZE, interpolation=cv2.INTER_CUBIC)
        frames[n] = mix(frames[n], veil, share.clip(0, 0.95).astype(np.float32))


def _refocus(frames, random):
    for n, blur in enumerate(bump(random, len(frames), random.uniform(3, 25)) * random.uniform(1, 3.5)):
        if blur > 0.3:
            frames[n] = cv2.GaussianBlur(frames[n], (0, 0), float(blur))


def caption(frames, random, lasting=False):
    """Words, perhaps on a band, that pop, fade or slide in and out. A `lasting` one stays throughout."""
    count, title = len(frames), not lasting and random.random() < 0.35
    height = random.uniform(7, 18) if title else random.uniform(3, 9)
    lines = random.integers(1, 3)
    words, band = lettering(random, lines, height), np.zeros((HEIGHT, WIDTH), np.float32)
    if not title and random.random() < 0.7:
        half = int(0.65 * lines * height + random.uniform(1, 5))
        band[HEIGHT // 2 - half : HEIGHT // 2 + half, random.integers(20) :] = random.choice([0.6, 1])
    ground = colour(random)
    paint = (ground + words[..., None] * ((0 if ground.mean() > 150 else 255) - ground)).astype(np.float32)
    drop = random.uniform(-15, 15) if title else random.uniform(26, 38) * random.choice([1, 1, 1, -1])
    paint, mask = (np.roll(each, int(drop), axis=0) for each in (paint, np.maximum(words, band)))
    start, end = (-1e9, 1e9) if lasting else np.sort(random.uniform(-0.1 * count, 1.2 * count, 2))
    ramp, slides = random.choice([0.01, 0.01, 4, 8, 15]), random.random() < 0.3
    for n, shown in enumerate(np.clip(np.minimum(np.arange(count) - start, end - np.arange(count)) / ramp, 0, 1)):
        if shown:
            share = mask * (GRID[..., 0] < shown * WIDTH) if slides else mask * float(shown)
            frames[n] = mix(frames[n], paint, share)


def logo(frames, random):
    """A station's mark or a score in a corner, solid or half seen through."""
    width, height = random.integers(8, 40), random.integers(6, 18)
    left, top = random.choice([4, WIDTH - 4 - width]), random.choice([4, HEIGHT - 4 - height])
    mark = cv2.resize(graphic(random), (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)
    corner = frames[:, top : top + height, left : left + width]
    corner += (mark - corner) * np.float32(random.choice([0.5, 1, 1]))


def ticker(frames, random):
    """Words that crawl along the bottom of the picture."""
    height, bottom, ground = random.integers(5, 13), HEIGHT - random.integers(0, 8), colour(random)
    top = (HEIGHT - height) // 2
    words = np.hstack([lettering(random, 1, 0.6 * height)[top : top + height] for _ in range(4)])
    band = ground + words[..., None] * ((0 if ground.mean() > 150 else 255) - ground)
    for frame, start in zip(frames, np.arange(len(frames)) * random.uniform(0.4, 2), strict=True):
        frame[bottom - height : bottom] = band.take(int(start) + np.arange(WIDTH), axis=1, mode="wrap")


def pass_by(frames, sources, random):
    """Something rigid, such as a van or a held-up card, comes in, may rest, and goes. It never fills the picture."""
    count, size = len(frames), (np.array(SIZE) * random.uniform(0.4, 0.88) * random.uniform(0.85, 1.05, 2)).astype(int)
    if random.random() < 0.6:
        frames[:] = frames[0]
    skin = cv2.resize(sources.photograph(random), size.tolist(), interpolation=cv2.INTER_AREA)
    sprite = np.dstack([skin, np.ones(skin.shape[:2])]).astype(np.float32)
    rest = random.uniform(-1, 1, 2) * (np.array(SIZE) - size) / 2 * random.choice([0, 1])
    heading = np.array([(1, 0), (1, 0), (1, 0), (0, 1)][random.integers(4)]) * random.choice([-1, 1])
    move, stay = log_uniform(random, 6, 30), random.choice([0, random.uniform(5, 60)])
    times = np.arange(count) - random.uniform(0.1, 0.9) * count - random.choice([-0.5, 0, 0.5]) * stay
    away = np.maximum(np.abs(times) - stay / 2, 0) / move * np.where(times < 0, -1, random.choice([1, 1, -1]))
    for n in np.flatnonzero(np.abs(away) < 1.2):
        view = view_of(sprite, size / 2 - rest - away[n] * heading * SIZE, 1, 0, border=cv2.BORDER_CONSTANT)
        frames[n] = mix(frames[n], cv2.cvtColor(view, cv2.COLOR_RGBA2RGB), view[..., 3].copy())


def _inset(frames, sources, random):
    """A small picture over a newsreader's shoulder, which appears and changes."""
    width, height = int(WIDTH * random.uniform(0.2, 0.42)), int(HEIGHT * random.uniform(0.2, 0.42))
    left, top = random.integers(WIDTH - width), random.integers(HEIGHT - height)
    for start in np.sort(random.integers(0, len(frames), 2)):
        picture = cv2.resize(sources.photograph(random), (width, height), interpolation=cv2.INTER_AREA)
        frames[start:, top : top + height, left : left + width] = picture


def _animate(frames, sources, random):
    """A panel, a disc or a word that flies, grows or fades into a part of the picture, or out of it."""
    offsets = np.abs(GRID - CENTRE) / (CENTRE * random.uniform(0.2, 0.62, 2))
    outlines = [offsets.max(axis=2) < 1, np.hypot(*offsets.transpose(2, 0, 1)) < 1.1, lettering(random, 2, 12)]
    skins = [sources.photograph(random), graphic(random), colour(random)[None, None]]
    skin = cv2.resize(skins[random.integers(3)], SIZE, interpolation=cv2.INTER_AREA)
    sprite = np.dstack([skin, outlines[random.integers(3)]]).astype(np.float32)
    line = np.clip((np.arange(len(frames)) - random.uniform(-5, len(frames))) / log_uniform(random, 3, 30), 0, 1)
    rest, away = random.normal(0, (20, 14)), random.normal(0, 90, 2) * random.integers(0, 2, 2)
    fades = random.random() < 0.3
    grows, spin = random.random() < 0.4 or not (fades or away.any()), random.choice([0, 0, 2])
    for n, shown in enumerate((line * line * (3 - 2 * line))[:: random.choice([-1, 1])].tolist()):
        if shown > 0.01:
            scale = 1 / shown if grows else 1
            centre = CENTRE - (rest + away * (1 - shown)) * scale
            view = view_of(sprite, centre, scale, spin * (1 - shown), border=cv2.BORDER_CONSTANT)
            frames[n] = mix(frames[n], cv2.cvtColor(view, cv2.COLOR_RGBA2RGB), view[..., 3] * (shown if fades else 1))


def frame_in(frames, sources, random):
    """Shrink the picture between black bars, or into a window in a fixed backdrop."""
    kind = random.random()
    if kind < 0.75:
        share = (1, random.choice([0.75, 0.75, 0.56, 0.38])) if kind < 0.5 else (random.choice([0.75, 0.75, 0.32]), 1)
        backdrop = 0
    else:
        share = random.uniform(0.7, 0.92, 2)
        backdrop = cv2.resize(sources.photograph(random), SIZE, interpolation=cv2.INTER_AREA)
    width, height = int(WIDTH * share[0]), int(HEIGHT * share[1])
    left, top = (WIDTH - width) // 2, (HEIGHT - height) // 2
    for frame in frames:
        small = cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)
        frame[:] = backdrop
        frame[top : top + height, left : left + width] = small
