"""Grey pictures for the keypoint benchmarks: generated ones, and photographs from a folder."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidx.features.picture import Picture

Grey = NDArray[np.uint8]


def read_grey(path: Path) -> Grey:
    """A picture at the size at which ingest describes it."""
    with Image.open(path) as image:
        return Picture(np.asarray(image.convert("RGB"))).grey


def photographs(folder: Path, count: int) -> list[Grey]:
    """At most `count` pictures, spread evenly over a folder in order of name."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in {".jpg", ".jpeg", ".png"})
    if not paths:
        raise SystemExit(f"{folder} holds no JPEG or PNG pictures.")
    chosen = paths[:: max(1, len(paths) // count)][:count]
    return [read_grey(path) for path in chosen]


def dead_leaves(seed: int, side: int = 256) -> Grey:
    """Opaque shapes dropped on one another, with a density of sizes r⁻³: a scale-invariant model of photographs.

    Half are ellipses and half boxes, some of them long, so that there are corners and lines as well as blobs.
    """
    random = np.random.default_rng(seed)
    canvas = np.full((3 * side, 3 * side), 128, np.uint8)  # drawn large and shrunk, to smooth the edges
    smallest, largest = 5.0, float(side)
    for _ in range(side * side // 8):
        radius = random.uniform(largest**-2, smallest**-2) ** -0.5
        stretch, grey = np.exp(abs(random.normal(0, 0.6))), int(np.clip(random.normal(128, 50), 0, 255))
        box = (
            random.uniform(0, 3 * side, 2).tolist(),
            (2 * radius * stretch, 2 * radius / stretch),
            random.uniform(0, 180),
        )
        if random.random() < 0.5:
            cv2.ellipse(canvas, box, grey, cv2.FILLED)
        else:
            cv2.fillConvexPoly(canvas, cv2.boxPoints(box).round().astype(np.int32), grey)
    return np.asarray(cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
