"""Naming simulated camera moves over photographs: python -m benchmarks.motion.cameras IMAGES_DIR WORK_DIR [--seed N]"""

import argparse
import shutil
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

import vidx
from benchmarks.timing import print_head, print_row
from tests.media.clips import write_video
from tests.media.filming import MOVES, simulated_move
from tests.stills import write_profile

SIZES, RATES = [(320, 240), (384, 216), (480, 270), (216, 384)], [24, 25, 30, 50]


def render(images, folder, seed, count):
    folder.mkdir(parents=True)
    paths = sorted(images.rglob("*.jpg"))
    for number in range(count):
        random, move = np.random.default_rng([seed, number]), MOVES[number % len(MOVES)]
        pictures = [cv2.imread(path, cv2.IMREAD_COLOR_RGB) for path in random.choice(paths, random.integers(2, 4))]
        size, rate = SIZES[random.integers(len(SIZES))], int(random.choice(RATES))
        frames = simulated_move(move, pictures, random, size, rate)
        write_video(folder / f"{move}-{number}.mp4", frames, rate, options={"crf": "25"})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seed", type=int, default=1, help="the thresholds were chosen on 0")
    parser.add_argument("--clips", type=int, default=200)
    arguments = parser.parse_args()
    if not (folder := arguments.work / f"cameras-{arguments.seed}-{arguments.clips}").exists():
        render(arguments.images, folder, arguments.seed, arguments.clips)
    shutil.rmtree(arguments.work / "cameras", ignore_errors=True)
    index = vidx.open(arguments.work / "cameras")
    index.ingest(folder, profile=write_profile(arguments.work))
    query = (
        "SELECT parse_filename(path), camera FROM shot_measures JOIN shots USING (shot_id) JOIN videos USING (video_id)"
    )
    found = Counter((name.partition("-")[0], camera) for name, camera in index.sql(query).fetchall())
    print_head("Shots of a", *(f"Called `{move}`" for move in MOVES))
    for move in MOVES:
        print_row(move, *(found[move, called] for called in MOVES))
    print(f"\nRight: {sum(found[move, move] for move in MOVES)} of {found.total()} shots.")


if __name__ == "__main__":
    main()
