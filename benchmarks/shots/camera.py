"""One shot: a scene seen by a camera that pans, zooms and shakes, with things moving in front of it.

Frames are float32 RGB from 0 to 255, shaped (count, HEIGHT, WIDTH, 3).
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from benchmarks.shots.sources import HEIGHT, WIDTH, graphic

SIZE = (WIDTH, HEIGHT)
GRID = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32)
CENTRE = np.array([WIDTH / 2, HEIGHT / 2], np.float32)


@dataclass
class Scene:
    """What stays the same when an edit cuts to another view of one place."""

    pictures: list
    actors: list
    """The picture that each moving thing is cut out of."""
    drawn: bool = False
    wall: bool = False
    """Whether the pictures hang side by side. Otherwise they are the frames of a take."""


def choose_scene(sources, random):
    kind = random.random()
    if kind < 0.58:
        return Scene(sources.take(random), [sources.photograph(random) for _ in range(random.random() < 0.12)])
    if kind < 0.6:
        return Scene([sources.photograph(random) for _ in range(4)], [], wall=True)
    if kind < 0.68:
        return Scene([graphic(random)], [graphic(random) for _ in range(random.choice([0, 0, 1, 2]))], drawn=True)
    ground = sources.photograph(random)
    count = random.choice([0, 0, 1, 1, 1, 2, 3])
    return Scene([ground], [ground if random.random() < 0.4 else sources.photograph(random) for _ in range(count)])


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def wander(random, count, frames, shape=()):
    """Smooth noise of deviation 1 that changes over about `frames` frames."""
    margin = int(3 * frames) + 1
    noise = gaussian_filter1d(random.normal(size=(count + 2 * margin, *shape)), frames, axis=0)[margin:-margin]
    return (noise * np.sqrt(2 * np.sqrt(np.pi) * frames)).astype(np.float32)


def bump(random, count, frames):
    """Rises from 0 to 1 and falls again, somewhere in the shot."""
    return np.exp(-(((np.arange(count) - random.uniform(0, count)) / frames) ** 2)).astype(np.float32)


def mix(under, over, share):
    """One frame over another, through a mask from 0 to 1."""
    return cv2.blendLinear(under, over, 1 - share, share)


def film(scene, count, random, pace):
    """`pace` scales every speed: about 0.3 for an interview, and 3 for an action sequence."""
    frames = _travel(scene, count, random) if scene.wall else _background(scene, count, random, pace)
    for actor in scene.actors:
        _add_actor(frames, actor, random, pace)
    if not scene.drawn and random.random() < (0.3 if len(scene.pictures) == 1 else 0.05):
        _ripple(frames, random, pace)
    return frames


def _travel(scene, count, random):
    """A steady move along a row of pictures, which is slower than a push."""
    axis = random.choice([1, 1, 1, 0])
    wall = np.concatenate([cv2.resize(each, SIZE, interpolation=cv2.INTER_AREA) for each in scene.pictures], axis)
    speed = SIZE[1 - axis] / random.uniform(34, 110) * random.choice([-1, 1])
    centres = CENTRE + np.outer(random.uniform(0, 500) + speed * np.arange(count), (axis, 1 - axis))
    return np.array([view_of(wall, centre, 1, 0, border=cv2.BORDER_WRAP) for centre in centres], np.float32)


def _moments(count, length, random):
    """Which of a take's frames to show: slowed, hastened or backwards, and now and then with a few lost."""
    speed = random.choice([0.25, 0.5, 1, 2, 3, 5], p=[0.03, 0.07, 0.6, 0.18, 0.09, 0.03])
    steps = np.full(count, speed)
    if speed <= 1 and random.random() < 0.15:
        steps += (random.random(count) < 0.06) * random.integers(1, 4, count)
    # A short take plays forwards and backwards.
    places = random.uniform(0, max(length - steps.sum(), 1)) + np.cumsum(steps)
    return _fold(places, length - 1).round().astype(int)[:: random.choice([-1, 1])]


def _background(scene, count, random, pace):
    pictures, real = scene.pictures, len(scene.pictures) > 1
    zoom = log_uniform(random, 1, 1.1 if scene.drawn or (real and random.random() < 0.6) else 2.2)
    size = (int(WIDTH * zoom * random.uniform(1, 1.25)), int(HEIGHT * zoom))
    moments = _moments(count, len(pictures), random)
    resampling = cv2.INTER_LINEAR if real else cv2.INTER_AREA
    scaled = {n: cv2.resize(pictures[n], size, interpolation=resampling) for n in set(moments)}

    velocity, scale, angle = np.zeros((count, 2)), np.zeros(count), np.zeros(count)
    if random.random() < (0.4 if real or scene.drawn else 0.75):
        heading = random.normal(size=2) * (1, 0.4)
        if random.random() < 0.65:
            velocity += pace * log_uniform(random, 0.1, 2.5) * (heading + 0.5 * wander(random, count, 12, (2,)))
        if random.random() < 0.4:
            velocity += pace * log_uniform(random, 0.1, 1.5) * wander(random, count, random.uniform(0.6, 4), (2,))
            angle += pace * random.uniform(0, 0.02) * wander(random, count, 6)
        if random.random() < 0.15:
            velocity += log_uniform(random, 4, 22) * heading * bump(random, count, random.uniform(1, 8))[:, None]
        if random.random() < 0.5:
            scale += pace * log_uniform(random, 0.001, 0.02) * random.choice([-1, 1])
        if random.random() < 0.07:
            scale += random.normal(0, 0.07) * bump(random, count, random.uniform(2, 8))
        if random.random() < 0.05:
            angle += random.normal(0, 0.025) * np.arange(count)
    elif random.random() < (0.12 if real else 0.3):
        # A rostrum camera or an animation: at rest, then one smooth move, which has much in common with a push.
        move = np.minimum(bump(random, count, log_uniform(random, 4, 60)) * random.choice([1, 3]), 1)
        if random.random() < 0.65:
            velocity[:, random.choice([0, 0, 1])] = move * log_uniform(random, 0.7, 9) * random.choice([-1, 1])
        else:
            scale += move * log_uniform(random, 0.005, 0.06) * random.choice([-1, 1])
    scale = np.cumsum(scale)
    scale = np.exp(-1.1 * np.tanh((scale - scale.min()) / 1.1))
    centres = random.uniform(CENTRE, np.array(size) - CENTRE + 1e-3) + np.cumsum(velocity * scale[:, None], axis=0)
    mirror, shutter = random.choice([-1, 1]), random.choice([0, 0.5, 0.5, 1])

    frames = np.empty((count, HEIGHT, WIDTH, 3), np.float32)
    for n in range(count):
        view = view_of(scaled[moments[n]], centres[n], scale[n], angle[n], mirror)
        smear = np.abs(velocity[n] * shutter).round().astype(int) // 2 * 2 + 1
        frames[n] = cv2.blur(view, smear.tolist()) if smear.max() > 1 else view
    return frames


def view_of(picture, centre, scale, angle, mirror=1, border=cv2.BORDER_REFLECT):
    turn = scale * np.array([[mirror * np.cos(angle), -np.sin(angle)], [mirror * np.sin(angle), np.cos(angle)]])
    matrix = np.column_stack([turn, centre - turn @ CENTRE])
    return cv2.warpAffine(picture, matrix, SIZE, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border)


def _fold(values, limit):
    return limit - np.abs(values % (2 * limit) - limit) if limit else np.zeros_like(values)


def _add_actor(frames, picture, random, pace):
    """A blob of another picture that fidgets, drifts, comes nearer or crosses close in front of the lens."""
    count, crossing = len(frames), random.random() < 0.22
    lumps = cv2.resize(random.normal(0, 0.16, (6, 6)).astype(np.float32), SIZE, interpolation=cv2.INTER_CUBIC)
    radius = np.hypot(*((GRID - CENTRE) / (random.uniform(18, 34), 34)).transpose(2, 0, 1))
    outline = np.clip((1 - radius + lumps) * random.uniform(5, 25), 0, 1)
    skin = cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA) * random.uniform(0.3 if crossing else 0.7, 1)
    sprite = np.dstack([skin, 255 * outline]).astype(np.uint8)

    size = log_uniform(random, 0.8, 2.4) if crossing else log_uniform(random, 0.35, 1.6)
    sizes = size * np.exp(random.uniform(0, 0.15) * min(pace, 2) * wander(random, count, 12))
    times = np.arange(count)[:, None] - random.uniform(0, count)
    drift = log_uniform(random, 4, 22) if crossing else pace * log_uniform(random, 0.03, 1.5)
    places = random.normal(0, (25, 14)) + times * drift * np.array([random.choice([-1, 1]), random.normal(0, 0.3)])
    places += pace * log_uniform(random, 0.5, 9) * wander(random, count, random.uniform(3, 10), (2,))
    angles = min(pace, 2) * random.uniform(0, 0.25) * wander(random, count, random.uniform(3, 10))
    smear = int(drift * random.uniform(0, 0.5)) * 2 + 1
    for n in np.flatnonzero(np.abs(places[:, 0]) < WIDTH / 2 + 50 * sizes):
        view = view_of(sprite, CENTRE - places[n] / sizes[n], 1 / sizes[n], angles[n], border=cv2.BORDER_CONSTANT)
        view = (cv2.blur(view, (smear, 1)) if smear > 1 else view).astype(np.float32)
        frames[n] = mix(frames[n], cv2.cvtColor(view, cv2.COLOR_RGBA2RGB), view[..., 3] / 255)


def _ripple(frames, random, pace):
    """Motion that is not rigid, as of a face, a crowd, leaves or water."""
    cells = random.choice([3, 5, 9, 16])
    strength = min(pace, 2) * log_uniform(random, 3, 25) / cells * random.uniform(0, 1, (cells, cells, 1)) ** 2 * 2
    flows = wander(random, len(frames), log_uniform(random, 1.5, 12), (cells, cells, 2)) * strength.astype(np.float32)
    for n, flow in enumerate(flows):
        places = GRID + cv2.resize(flow, SIZE, interpolation=cv2.INTER_CUBIC)
        frames[n] = cv2.remap(frames[n], places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
