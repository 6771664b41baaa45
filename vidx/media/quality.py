"""How sharp and how bright a keyframe is, in units that do not depend on the size of its source."""

import cv2
import numpy as np

from vidx.media.bars import without_bars
from vidx.media.footage import Measures, Movement

_SIDE = 320
_BLUR = 1.0  # pixels at that size
_NOISE = 0.5  # the mean squared step in grey levels that compression leaves in a flat picture


def measure_keyframe(jpeg: bytes, movement: Movement | None = None) -> Measures:
    """Sharpness and brightness run from 0 to 1, and leave out any black bars.

    Sharpness is the share of the edges' energy that a slight blur takes away, so contrast does not change it.
    """
    rgb = without_bars(np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)))
    grey, scale = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), _SIDE / max(rgb.shape[:2])
    size = [max(2, round(side * scale)) for side in grey.shape[::-1]]
    picture = cv2.resize(grey.astype(np.float32), size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    whole, blurred = _edge_energy(picture), _edge_energy(cv2.GaussianBlur(picture, (0, 0), _BLUR))
    return Measures(max(whole - blurred, 0) / (whole + _NOISE), cv2.mean(grey)[0] / 255, movement)


def _edge_energy(picture: np.ndarray) -> float:
    pairs = (picture[1:], picture[:-1]), (picture[:, 1:], picture[:, :-1])
    return sum(cv2.norm(one, other, cv2.NORM_L2SQR) for one, other in pairs) / picture.size
