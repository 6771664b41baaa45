"""The ways to describe a picture that the benchmarks compare: OpenCV's SIFT, or `DETECTOR+DESCRIPTOR`."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.keypoints.pictures import Grey
from vidx.features.keypoints import Descriptor, Detector
from vidx.features.keypoints.descriptors import describe
from vidx.features.keypoints.detectors import detect
from vidx.features.keypoints.scale_space import ScaleSpace

OPENCV = "opencv"


def extract(grey: Grey, method: str, budget: int) -> NDArray[np.float32]:
    """A picture's descriptors. OpenCV runs with its defaults, which have no budget."""
    if method == OPENCV:
        found = cv2.SIFT.create().detectAndCompute(grey, None)[1]
        return np.zeros((0, 128), np.float32) if found is None else np.asarray(found, np.float32)
    detector, _, descriptor = method.partition("+")
    space = ScaleSpace(grey)
    return describe(space, detect(space, cast(Detector, detector), budget), cast(Descriptor, descriptor))
