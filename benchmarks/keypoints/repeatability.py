"""How many of each detector's regions are found again after a picture is rotated, scaled or sheared.

usage: python -m benchmarks.keypoints.repeatability PICTURES_DIR [--pictures N]
"""

import argparse
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.keypoints.pictures import Grey, photographs
from vidx.features.keypoints import Detector
from vidx.features.keypoints.detectors import detect
from vidx.features.keypoints.scale_space import ScaleSpace

Array = NDArray[np.float64]

OVERLAP = 0.6  # intersection over union, at which two regions are the same
RADIUS = 3  # of a region, in units of its scale
MARGIN = 8  # pixels

WARPS = {
    "rotation 30°": np.array([[3**0.5, -1], [1, 3**0.5]]) / 2,
    "scale 0.7": 0.7 * np.eye(2),
    "scale 1.4": 1.4 * np.eye(2),
    "shear 0.5": np.array([[1.0, 0.5], [0.0, 1.0]]),
    "shear 1": np.array([[1.0, 1.0], [0.0, 1.0]]),
}


def warp(grey: Grey, linear: Array) -> tuple[Grey, Array]:
    """The whole picture under x → linear x + shift, and that shift."""
    height, width = grey.shape
    corners = np.array([(0, 0), (width, 0), (0, height), (width, height)]) @ linear.T
    shift = -corners.min(axis=0)
    size = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    matrix = np.column_stack([linear, shift])
    warped = cv2.warpAffine(grey, matrix, size, flags=cv2.INTER_CUBIC, borderValue=float(grey.mean()))
    return np.asarray(warped, np.uint8), shift


def repeatability(grey: Grey, detector: Detector, linear: Array, budget: int = 800) -> float:
    """Regions matched one to one between a picture and its warp, over the smaller number found within the picture."""
    warped, shift = warp(grey, linear)
    back = np.linalg.inv(linear)
    views = []
    for picture, to_first, origin in (grey, np.eye(2), np.zeros(2)), (warped, back, shift):
        found = detect(ScaleSpace(picture), detector, budget)
        found = found[np.unique(found.xy, axis=0, return_index=True)[1]]  # a region once, whatever its angles
        xy, frames = (found.xy - origin) @ to_first.T, to_first @ found.shape * (RADIUS * found.scale[:, None, None])
        inside = ((xy > MARGIN) & (xy < np.array(grey.shape[::-1]) - MARGIN)).all(axis=1)
        views.append((xy[inside], frames[inside]))
    (xy, frames), (other_xy, other_frames) = views
    near = np.linalg.norm(xy[:, None] - other_xy, axis=2) < np.linalg.norm(frames, axis=(1, 2))[:, None] / 2
    first, second = np.nonzero(near)
    same = overlaps(xy[first], frames[first], other_xy[second], other_frames[second]) > OVERLAP
    return min(len(set(first[same])), len(set(second[same]))) / max(1, min(len(xy), len(other_xy)))


def overlaps(xy: Array, frames: Array, other_xy: Array, other_frames: Array) -> Array:
    """Intersection over union of pairs of ellipses, each the image of the unit disc, by counting points."""
    turns = np.arange(300)
    spiral = np.sqrt((turns + 0.5) / len(turns)) * np.exp(1j * np.pi * (3 - 5**0.5) * turns)
    points = frames @ np.stack([spiral.real, spiral.imag]) + (xy - other_xy)[:, :, None]
    area, other_area = np.linalg.det(frames), np.linalg.det(other_frames)
    shared = area * (np.square(np.linalg.inv(other_frames) @ points).sum(axis=1) < 1).mean(axis=1)
    return np.asarray(shared / (area + other_area - shared))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pictures", type=int, default=30)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    pictures = photographs(arguments.folder, arguments.pictures)
    print("| Detector | Keypoints |", " | ".join(WARPS), "|\n|" + " --- |" * (len(WARPS) + 2))
    for detector in get_args(Detector):
        count = np.mean([len(detect(ScaleSpace(grey), detector)) for grey in pictures])
        shares = [np.mean([repeatability(grey, detector, linear) for grey in pictures]) for linear in WARPS.values()]
        print(f"| `{detector}` | {count:.0f} |", " | ".join(f"{share:.2f}" for share in shares), "|")


if __name__ == "__main__":
    main()
