"""Cheap measures of how a run of thumbnails changes."""

import numpy as np

from vidx.media.pictures import Pixels, are_blank
from vidx.media.thumbnails import HEIGHT


class Pyramid:
    def __init__(self, thumbnails: Pixels) -> None:
        self.small = thumbnails[:, ::4, ::4].astype(np.float32)
        self.blank = are_blank(thumbnails[:, None, :HEIGHT:4, ::4])
        self.detail = np.abs(np.diff(self.small[:, : HEIGHT // 4], axis=2)).mean(axis=(1, 2))
