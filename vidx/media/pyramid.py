"""Thumbnails at several smaller sizes, with the detail that shrinking them loses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidx.media.pictures import Pixels, are_blank
from vidx.media.shrinking import HEIGHT, WIDTH

Shorts = NDArray[np.int16]

# So many pictures at a time stay in the processor's cache, and are enough to outweigh the cost of each call.
_BATCH = 64


class Pyramid:
    """Each array has one item a frame. Pictures hold sums of pixels, which `levels` turns into means."""

    def __init__(self, thumbnails: Sequence[Pixels]) -> None:
        # A picture that stands in for skipped frames is reduced only once.
        fresh = np.array([at == 0 or each is not thumbnails[at - 1] for at, each in enumerate(thumbnails)])
        distinct, shown = [thumbnails[at] for at in np.flatnonzero(fresh).tolist()], np.cumsum(fresh) - 1
        parts = [_reduce(distinct[start : start + _BATCH]) for start in range(0, len(distinct), _BATCH)]
        luma, chroma, coarse, details = (np.concatenate(each)[shown] for each in zip(*parts, strict=True))
        self.count = len(thumbnails)
        self.luma: Shorts = luma
        """Shaped (frames, 24, 32)."""
        self.chroma: Shorts = chroma.reshape(-1, 2, HEIGHT // 8, WIDTH // 8)
        """Shaped (frames, 2, 12, 16)."""
        self.coarse: Shorts = coarse
        """Luma again, shaped (frames, 12, 16)."""
        self.details: NDArray[np.float32] = details
        """The mean and the root mean square of the steps between pixels, at full and at half size: (frames, 4)."""
        # Blur spreads an edge over several small steps, which lowers their squares but not their sum.
        self.sharpness: NDArray[np.float32] = details[:, 1]
        self.blank = self._blank()

    def _blank(self) -> NDArray[np.bool_]:
        # The small pictures rule out most frames quickly.
        blank: NDArray[np.bool_] = are_blank(levels(self.coarse[:, None], 64))
        if blank.any():
            blank[blank] = are_blank(levels(self.luma[blank, None], 16)) & are_blank(levels(self.chroma[blank], 16))
        return blank


def levels(sums: Shorts, pixels: int) -> NDArray[np.float32]:
    """Sums of so many pixels as their means, laid out in memory as they are indexed."""
    means = sums.astype(np.float32, order="C")
    means *= np.float32(1 / pixels)
    return means


def _reduce(thumbnails: list[Pixels]) -> tuple[Shorts, Shorts, Shorts, NDArray[np.float32]]:
    # NumPy is quick only along contiguous memory, so the four rows of each block are first set apart.
    pictures = np.array(thumbnails)
    left, right = _columns(pictures[:, :HEIGHT].reshape(-1, HEIGHT // 4, 4, WIDTH).transpose(2, 0, 1, 3).copy())
    pairs = left + right
    upper, lower = _columns(pairs[0] + pairs[1]), _columns(pairs[2] + pairs[3])
    luma = upper[0] + upper[1] + lower[0] + lower[1]
    rows = pictures[:, HEIGHT:].reshape(-1, HEIGHT // 4, 4, WIDTH // 2).transpose(2, 0, 1, 3).copy()
    chroma = np.add(*_columns(np.add(*_columns(rows)).sum(axis=0, dtype=np.int16)))
    narrow = np.add(*_columns(luma))
    details = np.hstack([_steps(left[0], right[0], left[1]), _steps(*upper, lower[0]) / 4])
    return luma, chroma, narrow[:, ::2] + narrow[:, 1::2], details


def _columns(pictures: NDArray[Any]) -> tuple[Shorts, Shorts]:
    """The even and the odd columns. Reading two as one number is several times quicker than stepping over them."""
    pairs, bits = pictures.view(f"<i{2 * pictures.itemsize}"), 8 * pictures.itemsize
    even, odd = pairs & (2**bits - 1), (pairs.view(f"<u{pairs.itemsize}") >> bits).view(pairs.dtype)
    return even.astype(np.int16, copy=False), odd.astype(np.int16, copy=False)


def _steps(pixels: Shorts, beside: Shorts, below: Shorts) -> NDArray[np.float32]:
    """The mean of the step across plus the step down, and the root of their mean squares, shaped (frames, 2)."""
    sums = np.zeros((len(pixels), 2), np.float32)
    for neighbours in (beside, below):
        sizes = np.abs(neighbours - pixels).reshape(len(pixels), -1).astype(np.float32)
        sums[:, 0] += np.vecdot(sizes, np.ones_like(sizes[0]))
        sums[:, 1] += np.vecdot(sizes, sizes)
    sums /= pixels[0].size
    sums[:, 1] **= 0.5
    return sums
