"""A few very small pictures for each second of a video, which outlast the scan so that takes can be split."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vidx.media.measures import Floats
from vidx.media.pictures import Pixels
from vidx.media.shrinking import HEIGHT, WIDTH
from vidx.media.thumbnails import Thumbnail

ROWS, COLUMNS = 12, 16
SAMPLE = np.dtype([("luma", np.uint8, (ROWS, COLUMNS)), ("chroma", np.uint8, (2, ROWS // 2, COLUMNS // 2))])

# Something that is on screen for one second is in at least four samples.
_EVERY_S = 0.2
# Black is 16, and compression leaves bars a little lighter in places.
_BLACK = 19
_BATCH = 128


@dataclass(frozen=True)
class Samples:
    frames: NDArray[np.intc]
    """The number of each sample's frame, in rising order."""
    pictures: NDArray[np.void]
    """One `SAMPLE` record for each."""


class Sampler:
    """Takes samples from thumbnails as they pass."""

    def __init__(self) -> None:
        self._frames, self._pictures = array("i"), bytearray()

    def watch(self, thumbnails: Iterable[Thumbnail]) -> Iterator[Thumbnail]:
        latest = -1
        for number, thumbnail in enumerate(thumbnails):
            if thumbnail.pixels is not None and (period := int(thumbnail.time_s / _EVERY_S + 1e-3)) > latest:
                latest = period
                self._frames.append(number)
                self._pictures += _cell_means(thumbnail.pixels)
            yield thumbnail

    def samples(self) -> Samples:
        return Samples(np.frombuffer(self._frames, np.intc), np.frombuffer(self._pictures, SAMPLE))


class Stretch:
    """Some samples in order, without any black bars around them. Indexing it gives pictures to compute with."""

    def __init__(self, samples: Samples, chosen: NDArray[np.intp], times: NDArray[np.float64]) -> None:
        self.frames = samples.frames[chosen]
        self.times = times[self.frames]
        self._pictures, self._chosen = samples.pictures, chosen
        lit = np.zeros((ROWS, COLUMNS), bool)
        for start in range(0, len(chosen), _BATCH):
            lit |= samples.pictures["luma"][chosen[start : start + _BATCH]].max(axis=0) > _BLACK
        self._rows, self._columns = _extent(lit.max(axis=1)), _extent(lit.max(axis=0))

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, which: slice) -> Floats:
        """Y, U and V, shaped (samples, 3, rows, columns). Black is 0 in all three, and their ranges are alike."""
        pictures = self._pictures[self._chosen[which]]
        planes = np.empty((len(pictures), 3, ROWS, COLUMNS), np.float32)
        planes[:, 0] = pictures["luma"] - np.float32(16)
        planes[:, 1:] = (2 * (pictures["chroma"] - np.float32(128))).repeat(2, axis=2).repeat(2, axis=3)
        return planes[..., self._rows, self._columns]

    def compare(self, measure: Callable[[Floats, Floats], Floats], lag: int = 1) -> Floats:
        """A measure of each picture and the one `lag` samples later. Only a batch of pictures is held at a time."""
        batches = (self[start : start + _BATCH + lag] for start in range(0, len(self) - lag, _BATCH))
        return np.concatenate([measure(batch[:-lag], batch[lag:]) for batch in batches])


def _extent(lit: NDArray[np.bool_]) -> slice:
    """The rows or columns inside any bars. The one beside a bar is partly black, and its edge would never move."""
    inside = np.flatnonzero(lit & np.append(lit[1:], True) & np.append(True, lit[:-1]))
    return slice(inside[0], inside[-1] + 1) if len(inside) >= 4 else slice(None)


def _cell_means(pixels: Pixels) -> bytes:
    """A thumbnail's mean over each cell of 8x8 values, in the layout of `SAMPLE`."""
    luma = pixels[:HEIGHT].reshape(-1, 8, WIDTH).sum(axis=1, dtype=np.uint16)
    chroma = pixels[HEIGHT:].reshape(-1, 8, WIDTH // 2).sum(axis=1, dtype=np.uint16)
    sums = np.concatenate([luma, chroma], axis=None).reshape(-1, 8).sum(axis=1, dtype=np.uint16)
    return bytes(((sums + 32) // 64).astype(np.uint8))
