"""A simulated camera over a picture, with subjects that move in front of it."""

import cv2
import numpy as np

from tests.media.clips import scene

MOVES = ("still", "pan", "tilt", "zoom", "handheld")


def camera_path(move, times, random):
    """For each time: the view's shift across and down, as shares of its size, and its log magnification."""
    path, length = np.zeros((len(times), 3)), times[-1]
    progress = times / length
    if random.random() < 0.4:  # it starts and stops gently
        progress = progress**2 * (3 - 2 * progress)
    travel = random.choice([-1, 1]) * min(np.exp(random.uniform(np.log(0.015), np.log(0.3))) * length, 0.5)
    if move in ("pan", "tilt", "zoom"):
        axis = MOVES.index(move) - 1
        path[:, axis] = travel * progress
        path[:, [n for n in (0, 1) if n != axis]] = random.uniform(-0.2, 0.2) * travel * progress[:, None]
    if move == "handheld" or (move != "still" and random.random() < 0.25):
        size = random.uniform(0.004, 0.02) if move == "handheld" else min(0.004, abs(travel) / 20)
        rates, phases = np.exp(random.uniform(np.log(0.4), np.log(4), (2, 5))), random.uniform(0, 7, (2, 5))
        waves = (np.sin(2 * np.pi * rates * times[:, None, None] + phases) / np.sqrt(rates)).sum(axis=2)
        path[:, :2] += size * waves / waves.std()
    return path - (path.max(axis=0) + path.min(axis=0)) / 2


def film(background, path, size):
    """Frames of this size. The picture is mirrored beyond its edges."""
    height, width = background.shape[:2]
    for across, down, zoom in path:
        scale = 0.7 * min(width / size[0], height / size[1]) * np.exp(-zoom)
        corner = np.array([width, height]) / 2 + scale * np.array(size) * ([across, down] * np.exp([zoom]) - 0.5)
        matrix = np.column_stack([scale * np.eye(2), corner])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        yield cv2.warpAffine(background, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)


def with_subject(frames, texture, centres, radii):
    """An ellipse cut from a texture is at each centre in turn. Places and radii are shares of the frame's size."""
    for frame, centre in zip(frames, centres, strict=True):
        size = np.array(frame.shape[1::-1])
        width, height = np.maximum(2 * size * radii, 2).astype(int).tolist()
        mask = cv2.ellipse(np.zeros((height, width), np.uint8), ((width / 2, height / 2), (width, height), 0), 255, -1)
        cutout = np.dstack([cv2.resize(texture, (width, height), interpolation=cv2.INTER_AREA), mask])
        placed = cv2.warpAffine(cutout, np.column_stack([np.eye(2), size * (centre - radii)]), size.tolist())
        yield cv2.copyTo(placed[..., :3], (placed[..., 3] > 250).astype(np.uint8), frame.copy())


def wandering(frames, textures, times, random):
    """Each texture becomes a subject that drifts and sways. Together they cover 4% to 30% of the frame."""
    for texture in textures:
        area, shape = random.uniform(0.04, 0.3) / len(textures), random.uniform(0.6, 1.2)
        drift = random.uniform([-0.25, -0.08], [0.25, 0.08]) * (times - times.mean())[:, None]
        sway = random.uniform(0, 0.06, 2) * np.sin(2 * np.pi * random.uniform(0.3, 2) * times)[:, None]
        radii = np.sqrt(area / np.pi) * np.array([shape, 1 / shape])
        frames = with_subject(frames, texture, random.uniform(0.3, 0.7, 2) + drift + sway, radii)
    return frames


def simulated_move(move, pictures, random, size, rate=25):
    """The frames of a shot of 1.5 to 5 seconds. The first picture is the background, and the others are subjects."""
    times = np.arange(round(rate * random.uniform(1.5, 5))) / rate
    return wandering(film(pictures[0], camera_path(move, times, random), size), pictures[1:], times, random)


def action(kind, seed, *, size=(160, 120), rate=25, seconds=2, pan=0.0):
    """A subject that goes up and down, from side to side, or nowhere. The seed picks the pictures and the place."""
    random, times = np.random.default_rng(seed), np.arange(round(rate * seconds)) / rate
    swing = random.uniform(0.08, 0.14) * np.sin(2 * np.pi * random.uniform(0.8, 1.4) * times)[:, None]
    path = np.outer(times - times.mean(), [pan, 0, 0])
    centres = random.uniform(0.4, 0.6, 2) + swing * {"bounce": [0, 1], "sway": [1, 0], "rest": [0, 0]}[kind]
    frames = film(scene(seed, (320, 240)), path, size)
    return list(with_subject(frames, 255 - scene(seed + 1), centres - path[:, :2], np.array([0.12, 0.2])))
