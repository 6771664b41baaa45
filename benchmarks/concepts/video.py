"""Photographs as H.264 videos with slow pans and cuts: python -m benchmarks.concepts.video SET_DIR WORK_DIR"""

import argparse
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

import vidx
from benchmarks.concepts.sets import mean_ap, read_labels
from benchmarks.timing import print_head, print_row
from tests.media.clips import write_video
from tests.stills import write_labels

RATE, SHOTS_A_VIDEO, SIZE, ZOOM = 25, 40, (256, 256), 0.88


def pan(path, count, random):
    picture = Image.open(path).convert("RGB")
    size = np.array(picture.size)
    corners = np.linspace(*random.random((2, 2)) * size * (1 - ZOOM), count)
    return [np.asarray(picture.resize(SIZE, Image.BICUBIC, (*corner, *(corner + size * ZOOM)))) for corner in corners]


def render(photographs, folder, limit=None):
    """Writes videos, and train.csv and test.csv, which label them by time. Returns the number of true shots."""
    random, shots = np.random.default_rng(0), 0
    folder.mkdir(parents=True)
    for split in ("train", "test"):
        labels, rows = defaultdict(dict), []
        for concept, by_label in read_labels(photographs / f"{split}.csv").items():
            for label, paths in by_label.items():
                for path in paths:
                    labels[path][concept] = label
        paths = random.permutation(sorted(labels))[:limit]
        for first in range(0, len(paths), SHOTS_A_VIDEO):
            name, frames = f"{split}-{first:04}.mp4", []
            for path in paths[first : first + SHOTS_A_VIDEO]:
                start = len(frames)
                frames += pan(path, random.integers(20, 40), random)
                rows += [(name, start / RATE, len(frames) / RATE, *pair) for pair in labels[path].items()]
            write_video(folder / name, frames, RATE, options={"crf": "23"})
        write_labels(folder / f"{split}.csv", rows, ("path", "start_s", "end_s", "concept", "label"))
        shots += len(paths)
    return shots


def score(folder, profile):
    """The number of shots found, and mean AP."""
    index = vidx.open(folder / f"index-{profile}")
    index.ingest(folder, profile=profile)
    index.label(folder / "train.csv")
    index.train()
    return index.sql("SELECT count(*) FROM shots").fetchall()[0][0], mean_ap(index, folder / "test.csv")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    shutil.rmtree(folder := arguments.work / "video", ignore_errors=True)
    shots = render(arguments.photographs, folder)
    print_head("Profile", "True shots", "Shots found", "Mean AP")
    for profile in ("civr07", "default"):
        print_row(f"`{profile}`", shots, *score(folder, profile))


if __name__ == "__main__":
    main()
