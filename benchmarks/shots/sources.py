"""The raw material of spliced videos: unbroken takes of real footage, photographs and drawn graphics."""

import string
from functools import cache
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from benchmarks.shots.real_clips import clip_truth, runs_between, share_of

WIDTH, HEIGHT = 128, 96

# Runs of frames that hold no transition (model-labelled from contact sheets). They are only trained on.
_FOOTAGE = {
    "footage/bigbuckbunny.mp4": [(0, 132)],
    "footage/cityCC0.mpg": [(0, 116), (116, 190)],
    "footage/cockatoo.mp4": [(0, 280)],
    "footage/nasa_13013.mp4": [(0, 142), (184, 240), (240, 390)],
    "footage/oa4_launch.webm": [(0, 74), (74, 194)],
    "footage/wannaworktogether.mp4": [(210, 620), (620, 1000), (1000, 1550), (1700, 2280), (2510, 2715)],
}
# The exercises are many and alike, and the footage is the only professional work.
_WEIGHTS = {"actions": 1, "clips": 2.5, "footage": 8}
_SHORTEST_TAKE = 20


class Sources:
    """`part` is 'train' or 'test'. They share no photograph and no recording."""

    def __init__(self, data: Path, part: str):
        photographs = sorted(data.glob("voc/images/*.jpg")) + sorted(data.glob("scenes/images/*.jpg"))
        self._photographs = share_of(photographs, part, 8)
        runs = {path: runs_between(truth) for path, truth in clip_truth(data, part).items()}
        runs |= {data / name: each for name, each in _FOOTAGE.items() if part == "train"}
        self._files = [(path, tuple(each)) for path, each in runs.items()]
        weights = np.array([_WEIGHTS[path.relative_to(data).parts[0]] for path in runs])
        self._chances = weights / weights.sum()

    def photograph(self, random):
        path = self._photographs[random.integers(len(self._photographs))]
        return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)

    def take(self, random):
        while not (takes := _takes(*self._files[random.choice(len(self._files), p=self._chances)])):
            pass
        return takes[random.integers(len(takes))]


@cache
def _takes(path, runs):
    scaler = VideoReformatter()
    with av.open(path) as file:
        decoded = file.decode(max(file.streams.video, key=lambda stream: stream.codec_context.width))
        frames = [
            scaler.reformat(frame, 160, 120, "rgb24", interpolation="AREA", threads=1).to_ndarray().copy()
            for frame in islice(decoded, runs[-1][1])
        ]
    return [take for start, end in runs if len(take := frames[start:end]) >= _SHORTEST_TAKE]


def colour(random):
    """Black, white and dull colours, as often as graphics use them."""
    kind = random.random()
    if kind < 0.4:
        return np.full(3, 0.0 if kind < 0.22 else 255.0, np.float32)
    grey = random.uniform(20, 235)
    return (grey + (random.uniform(0, 255, 3) - grey) * random.uniform(0.2, 1)).astype(np.float32)


def lettering(random, lines, height):
    """A mask from 0 to 1 with some centred lines of nonsense, each `height` pixels tall."""
    mask = np.zeros((3 * HEIGHT, 3 * WIDTH), np.uint8)
    for line in range(lines):
        letters = max(2, int(random.uniform(0.4, 1.2) * WIDTH / height))
        text = "".join(random.choice(list(string.ascii_letters + "     "), letters))
        scale, weight = 3 * height / 26, max(1, int(height / 3))
        (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, weight)
        origin = ((3 * WIDTH - width) // 2, int(3 * (HEIGHT / 2 + (1.3 * (line - lines / 2) + 1) * height)))
        cv2.putText(mask, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, 255, weight)
    return cv2.resize(mask, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def graphic(random):
    """A title card or a diagram: shapes and words on a plain or shaded ground."""
    ground = colour(random)
    shade = np.linspace(0, 1, 2 * HEIGHT)[:, None, None] * (colour(random) - ground) * random.choice([0, 0, 0.5])
    picture = np.ascontiguousarray(np.broadcast_to(ground + shade, (2 * HEIGHT, 2 * WIDTH, 3)), np.uint8)
    for _ in range(random.choice([0, 0, 2, 5, 14])):
        centre, size = random.uniform(0, (2 * WIDTH, 2 * HEIGHT)), random.uniform(8, 60, 2)
        if random.random() < 0.5:
            cv2.circle(picture, centre.astype(int), int(size[0]), colour(random).tolist(), -1, cv2.LINE_AA)
        else:
            cv2.rectangle(
                picture, (centre - size).astype(int), (centre + size).astype(int), colour(random).tolist(), -1
            )
    words = cv2.resize(lettering(random, random.integers(1, 5), random.uniform(5, 14)), None, fx=2, fy=2)[..., None]
    return (picture + words * ((0 if ground.mean() > 128 else 255) - picture.astype(np.float32))).astype(np.uint8)
