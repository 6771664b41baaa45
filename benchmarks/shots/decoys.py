"""Shots that rest, change wholly and rest again, as a transition does, and yet go on."""

import cv2
import numpy as np

from benchmarks.shots.camera import SIZE, log_uniform, wander
from benchmarks.shots.effects import pass_by
from benchmarks.shots.sources import HEIGHT, WIDTH, graphic


def decoy(sources, count, random):
    """The frames of a still picture, in which the camera moves, the light changes or something passes."""
    picture = graphic(random) if random.random() < 0.1 else sources.photograph(random)
    picture = cv2.resize(picture, (3 * WIDTH, 3 * HEIGHT), interpolation=cv2.INTER_LINEAR)
    # Soft or blocky pictures give block matching little to hold on to.
    if (look := random.random()) < 0.3:
        picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(2, 8))
    elif look < 0.4:
        tiles = cv2.resize(picture, random.integers(8, 30, 2).tolist(), interpolation=cv2.INTER_AREA)
        tiles = cv2.resize(tiles, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        picture = cv2.addWeighted(picture, 0.3, tiles, 0.7, 0)
    if (kind := random.random()) < 0.5:
        return _reframe(picture, count, random)
    frames = np.repeat(cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA)[None], count, axis=0).astype(np.float32)
    if kind < 0.7:
        swing = wander(random, count, log_uniform(random, 5, 30)) if kind < 0.62 else 2 * _move(count, random) - 1
        frames *= np.exp(random.uniform(0.1, 0.4) * swing - 0.15).astype(np.float32)[:, None, None, None]
    else:
        pass_by(frames, sources, random)
    return frames.clip(0, 255)


def _move(count, random):
    """From 0 to 1 or back, at an even pace or eased, somewhere in the shot."""
    line = np.clip((np.arange(count) - random.uniform(0.3, 0.7) * count) / log_uniform(random, 8, 60) + 0.5, 0, 1)
    return (line if random.random() < 0.5 else line * line * (3 - 2 * line))[:: random.choice([-1, 1])]


def _reframe(picture, count, random):
    """A zoom, or a pan between two parts of the picture."""
    near = 1 / log_uniform(random, 1.4, 3.5)
    sizes = np.array([near if random.random() < 0.25 else random.uniform(0.85, 1), near])
    aside = 1 if sizes[0] == near else random.integers(2)
    corners = (1 - sizes[:, None]) * (0.5 + aside * random.uniform(-0.5, 0.5, (2, 2))) * picture.shape[1::-1]
    shares, places = np.unique(_move(count, random), return_inverse=True)
    views = []
    for share in shares:
        scale, corner = 1.5 * (sizes[0] + share * (sizes[1] - sizes[0])), corners[0] + share * (corners[1] - corners[0])
        matrix, flags = np.column_stack([scale * np.eye(2), corner]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(picture, matrix, (2 * WIDTH, 2 * HEIGHT), flags=flags, borderMode=cv2.BORDER_REFLECT)
        views.append(cv2.resize(view, SIZE, interpolation=cv2.INTER_AREA))
    return np.array(views, np.float32)[places]
