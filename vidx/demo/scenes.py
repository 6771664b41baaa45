"""Drawing scenes, each different, in which a few concepts appear."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 420, 216

Colour = tuple[int, int, int]
_SKIES = [((70, 130, 210), (190, 220, 245)), ((80, 70, 140), (250, 170, 100)), ((130, 140, 155), (215, 215, 215))]


class Canvas:
    def __init__(self, random: Generator) -> None:
        self.random = random
        top, bottom = _SKIES[random.integers(len(_SKIES))]
        sky = np.linspace(self.vary(top), self.vary(bottom), HEIGHT).astype(np.uint8)
        self.image = Image.fromarray(np.repeat(sky[:, None], WIDTH, axis=1))
        self.pen = ImageDraw.Draw(self.image)
        self.horizon = self.between(0.5, 0.68) * HEIGHT
        for _ in range(random.integers(4)):
            x, y = self.between(0, WIDTH), self.between(5, 60)
            for puff in range(4):
                self.pen.ellipse([x + 14 * puff, y - self.between(0, 9), x + 14 * puff + 30, y + 12], (238, 236, 236))

    def between(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def vary(self, colour: Colour, by: float = 14) -> Colour:
        red, green, blue = np.clip(np.add(colour, self.random.normal(0, by, 3)), 0, 255).astype(int).tolist()
        return red, green, blue

    def ground(self, colour: Colour, stroke: tuple[float, float]) -> None:
        colour = self.vary(colour)
        self.pen.rectangle([0, self.horizon, WIDTH, HEIGHT], colour)
        for _ in range(260):
            x, y = self.between(0, WIDTH), self.between(self.horizon + 2, HEIGHT)
            self.pen.line([x, y, x + stroke[0] * self.between(0.3, 1), y - stroke[1]], self.vary(colour, 18))


def _mountain(canvas: Canvas) -> None:
    for x in canvas.random.permutation(np.linspace(20, WIDTH - 20, 6)) + canvas.random.normal(0, 20, 6):
        top, half = canvas.between(12, canvas.horizon - 50), canvas.between(60, 110)
        canvas.pen.polygon(
            [(x - half, canvas.horizon), (x, top), (x + half, canvas.horizon)], canvas.vary((95, 92, 105), 9)
        )
        cap, drop = 0.3 * half, 0.3 * (canvas.horizon - top)
        edge = [(x + cap * step / 2, top + drop - 8 * (step % 2)) for step in range(-2, 3)]
        canvas.pen.polygon([(x, top), *edge], (245, 245, 250))


def _city(canvas: Canvas) -> None:
    left = 0.0
    while left < WIDTH:
        right, top = left + canvas.between(28, 52), canvas.between(15, canvas.horizon - 35)
        canvas.pen.rectangle([left, top, right, canvas.horizon], canvas.vary((70, 68, 78), 12))
        for x in np.arange(left + 4, right - 6, 9):
            for y in np.arange(top + 5, canvas.horizon - 8, 11):
                canvas.pen.rectangle(
                    [x, y, x + 4, y + 5], (250, 225, 130) if canvas.random.random() < 0.6 else (35, 35, 45)
                )
        left = right + canvas.between(1, 9)


def _forest(canvas: Canvas) -> None:
    for _ in range(45):
        x, size = canvas.between(0, WIDTH), canvas.between(7, 14)
        canvas.pen.rectangle([x - 2, canvas.horizon - 2 * size, x + 2, canvas.horizon], (80, 55, 35))
        leaves = canvas.vary((35, 100, 50))
        for tier in range(1, 5):
            y, half = canvas.horizon - tier * size, size * (1.7 - 0.25 * tier)
            canvas.pen.polygon([(x - half, y), (x, y - 1.8 * size), (x + half, y)], leaves)


def _boat(canvas: Canvas) -> None:
    for x in np.array([0.3, 0.5, 0.7]) * WIDTH + canvas.random.normal(0, 12, 3):
        y, size = canvas.between(canvas.horizon + 30, HEIGHT - 18), canvas.between(24, 36)
        hull = [(x - size, y), (x + size, y), (x + 0.7 * size, y + 0.4 * size), (x - 0.7 * size, y + 0.4 * size)]
        canvas.pen.polygon(hull, canvas.vary((190, 50, 40), 25))
        for hole in (-0.5, 0, 0.5):
            canvas.pen.circle((x + hole * size, y + 0.2 * size), 2.5, (250, 250, 240))
        canvas.pen.polygon([(x + 2, y - 3), (x + 2, y - 2 * size), (x + size, y - 3)], (250, 248, 240))
        canvas.pen.polygon([(x - 2, y - 3), (x - 2, y - 1.6 * size), (x - 0.8 * size, y - 3)], (250, 215, 90))


BACKDROPS: dict[str, Callable[[Canvas], None]] = {"city": _city, "forest": _forest, "mountain": _mountain}
CONCEPTS = ("boat", *BACKDROPS)


def draw(concepts: Sequence[str], random: Generator) -> np.ndarray:
    """An RGB picture that shows these concepts and no others."""
    canvas = Canvas(random)
    if "boat" in concepts or random.random() < 0.4:
        canvas.ground((35, 90, 150), (16, 0))
    else:
        canvas.ground((190, 165, 110) if random.random() < 0.5 else (95, 140, 65), (2, 4))
    for concept in concepts:
        (_boat if concept == "boat" else BACKDROPS[concept])(canvas)
    return np.asarray(canvas.image)
