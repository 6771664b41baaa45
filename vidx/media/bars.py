"""Finding the picture inside a letterbox or a pillarbox."""

import cv2
import numpy as np

_BAR_LEVEL = 24


def without_bars(rgb: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(rgb[inside_bars(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) > _BAR_LEVEL)])


def inside_bars(lit: np.ndarray) -> tuple[slice, slice]:
    """The rows and the columns, given which pixels are lighter than a bar."""
    # JPEG ringing beside a bar lifts single pixels, so a line counts as lit only if several are.
    return _between_bars(lit.mean(axis=1) > 0.02), _between_bars(lit.mean(axis=0) > 0.02)


def _between_bars(lit: np.ndarray) -> slice:
    """Bars come in equal pairs, which tells them from a night sky or a lit object in the dark."""
    before, after = int(lit.argmax()), int(lit[::-1].argmax())
    paired = min(before, after) > 0 and abs(before - after) <= 2 + 0.02 * len(lit)
    return slice(before, len(lit) - after) if paired and before + after <= 0.75 * len(lit) else slice(None)
