"""Mean AP of an index begun with one short clip and grown in twenty batches, beside one built at once.

    python -m benchmarks.service.growth ../shared/data/voc

The folder holds `train.csv`, `test.csv` and the pictures that they name. With no folder, the demo's scenes are drawn.
"""

import argparse
import csv
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import vidx
from tests.media.clips import write_video
from vidx.demo.scenes import BACKDROPS, CONCEPTS, draw

BATCHES = 20


def grow(scratch: Path, train: Path, test: Path, profile: Path | str | None) -> tuple[float, float]:
    """Mean AP when built at once, and when grown."""
    pictures = set()
    for labels in (train, test):
        with labels.open(newline="") as file:
            pictures |= {labels.parent / row["path"] for row in csv.DictReader(file)}
    # A bare gradient is the worst start: what is learned from it alone can describe nothing else.
    slope = np.broadcast_to(np.linspace(60, 200, 160, dtype=np.uint8)[:, None], (120, 160, 3))
    clip, found = write_video(scratch / "first.mp4", [slope] * 20), []
    for name, batches in (("at-once", 1), ("grown", BATCHES)):
        index = vidx.open(scratch / name)
        if batches > 1:
            index.ingest(clip, profile=profile)
        for batch in np.array_split(np.array(sorted(pictures)), batches):
            index.ingest(*batch, *([clip] if batches == 1 else []), profile=profile)
        index.label(train)
        index.train()
        found += [row["value"] for row in index.eval(test).to_pylist() if row["topic"] == "all"][:1]
    return found[0], found[1]


def render(folder: Path, count: int) -> tuple[Path, Path]:
    """Small drawn pictures, half labelled for training and half for testing."""
    random, backdrops = np.random.default_rng(0), list(BACKDROPS)
    for split in ("train", "test"):
        rows = [("path", "concept", "label")]
        for number in range(count // 2):
            shown, name = [backdrops[number % len(backdrops)]], f"{split}-{number:04}.jpg"
            Image.fromarray(draw(shown, random)).reduce(2).save(folder / name)
            rows += [(name, concept, int(concept in shown)) for concept in CONCEPTS if concept in backdrops]
        with (folder / f"{split}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return folder / "train.csv", folder / "test.csv"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--profile")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        given = options.folder and (options.folder / "train.csv", options.folder / "test.csv")
        at_once, grown = grow(Path(scratch), *(given or render(Path(scratch), 400)), options.profile)
    print(f"Mean AP built at once: {at_once:.4f}. Grown in {BATCHES} batches: {grown:.4f}.")


if __name__ == "__main__":
    main()
