"""Time each detector and descriptor beside OpenCV's SIFT: the same pictures, in turn, on one thread.

usage: python -m benchmarks.keypoints.speed PICTURES_DIR [--pictures N] [--budget N]

A time is CPU milliseconds a picture, from grey pixels to descriptors, with compilation done beforehand.
Exits with status 1 if any detector, with SIFT, takes more than four times as long as OpenCV.
"""

import argparse
import time
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from benchmarks.keypoints.methods import OPENCV, extract
from benchmarks.keypoints.pictures import Grey, photographs
from vidx.features.keypoints import Detector

SLOWEST_ALLOWED = 4.0
METHODS = [OPENCV, *(f"{detector}+sift" for detector in get_args(Detector)), "dog+rootsift", "dog+pca-sift"]


def measure(pictures: list[Grey], budget: int) -> dict[str, tuple[float, float]]:
    """For each method, the mean keypoints and CPU milliseconds a picture."""
    totals = {method: np.zeros(2) for method in METHODS}
    for method in METHODS:
        extract(pictures[0], method, budget)
    for grey in pictures:
        for method in METHODS:
            start = time.process_time()
            count = len(extract(grey, method, budget))
            totals[method] += count, 1000 * (time.process_time() - start)
    return {method: (count / len(pictures), ms / len(pictures)) for method, (count, ms) in totals.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pictures", type=int, default=100)
    parser.add_argument("--budget", type=int, default=800)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    results = measure(photographs(arguments.folder, arguments.pictures), arguments.budget)
    reference_ms = results[OPENCV][1]
    print("| Method | Keypoints | ms a picture | Time over OpenCV's |\n| --- | --- | --- | --- |")
    for method, (count, ms) in results.items():
        print(f"| {method} | {count:.0f} | {ms:.1f} | {ms / reference_ms:.2f} |")
    slow = [name for name, (_, ms) in results.items() if name.endswith("+sift") and ms > SLOWEST_ALLOWED * reference_ms]
    if slow:
        raise SystemExit(f"More than {SLOWEST_ALLOWED:g} times as slow as OpenCV: {', '.join(slow)}")


if __name__ == "__main__":
    main()
