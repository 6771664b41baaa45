"""Small collections of drawn stills with known concepts."""

import csv

import numpy as np
from PIL import Image

from vidx.demo.scenes import BACKDROPS, draw

CHEAP = "[channels.colour]\n[channels.texture]\n"


def draw_stills(folder, count, seed=0):
    """Writes stills that show each backdrop in turn, and returns each file's backdrop."""
    folder.mkdir(parents=True, exist_ok=True)
    random, shown = np.random.default_rng(seed), {}
    for number in range(count):
        path = folder / f"{number:03}.jpg"
        shown[path] = list(BACKDROPS)[number % len(BACKDROPS)]
        Image.fromarray(draw([shown[path]], random)).reduce(2).save(path, quality=90)
    return shown


def write_labels(path, rows, header=("path", "concept", "label")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def complete_labels(path, shown):
    return write_labels(path, [(file, name, int(name == own)) for file, own in shown.items() for name in BACKDROPS])


def write_profile(folder, text=CHEAP, name="profile.toml"):
    (folder / name).write_text(text)
    return folder / name
