"""The similarities that teaching learns from. Each shot's similarities to the whole index are kept once computed."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vidx.concepts.kernels import Metric, kernel_values
from vidx.features.extractor import Vectors, rows_with_values
from vidx.workers import cores

_ROWS_AT_ONCE = 4096
_KEPT_COLUMNS = 800


@dataclass(frozen=True)
class ChannelKernel:
    vectors: Vectors
    places: np.ndarray  # each shot's row of `vectors`
    metric: Metric
    rho: float
    scale: float
    is_partial: bool

    def similarity(self, x: Vectors, y: Vectors) -> np.ndarray:
        values = kernel_values(self.metric.kernel, self.metric.compare(x, y), self.rho)
        if self.is_partial:  # a shot that lacks the channel is neither like nor unlike any other in it
            values *= np.outer(rows_with_values(x), rows_with_values(y))
        return np.asarray(values * self.scale)


class SummedKernel:
    """The sum of some channels' kernels. The columns of the `background` shots are always kept."""

    def __init__(self, channels: Sequence[ChannelKernel], background: np.ndarray) -> None:
        self._channels, self.background = channels, background
        self._columns: dict[int, np.ndarray] = {}  # least recently used first

    def __len__(self) -> int:
        return len(self._channels[0].places)

    @cached_property
    def to_background(self) -> np.ndarray:
        return self._to_all(self.background)

    def covers(self, rows: np.ndarray) -> np.ndarray:
        """Which of these shots have the channel, in the kernel of one partial channel."""
        [channel] = self._channels
        return rows_with_values(channel.vectors[channel.places[rows]])

    def gram(self, rows: np.ndarray) -> np.ndarray:
        return np.array([column[rows] for column in self.columns(rows.tolist())])

    def weighted_sum(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        total = np.zeros(len(self), np.float32)
        for weight, column in zip(weights, self.columns(rows.tolist()), strict=True):
            total += weight * column
        return total

    def between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.asarray(
            sum(each.similarity(*(each.vectors[each.places[at]] for at in (rows, others))) for each in self._channels)
        )

    def columns(self, rows: Sequence[int]) -> list[np.ndarray]:
        """For each of these shots, its similarity to every shot."""
        background = dict(zip(self.background.tolist(), self.to_background, strict=True))
        own = [row for row in rows if row not in background]
        if new := [row for row in own if row not in self._columns]:
            self._columns |= {row: column.copy() for row, column in zip(new, self._to_all(np.array(new)), strict=True)}
        found = {row: self._columns.pop(row) for row in own}
        self._columns = dict([*self._columns.items(), *found.items()][-_KEPT_COLUMNS:])
        return [found[row] if row in found else background[row] for row in rows]

    def _to_all(self, rows: np.ndarray) -> np.ndarray:
        total = np.zeros((len(rows), len(self)), np.float32)
        with ThreadPoolExecutor(cores()) as threads:
            for channel in self._channels:
                own, shot_at = channel.vectors[channel.places[rows]], np.argsort(channel.places)
                starts = range(0, len(self), _ROWS_AT_ONCE)

                def block(start: int, channel: ChannelKernel = channel, own: Vectors = own) -> np.ndarray:
                    return channel.similarity(channel.vectors[start : start + _ROWS_AT_ONCE], own)

                for start, values in zip(starts, threads.map(block, starts), strict=True):
                    total[:, shot_at[start : start + _ROWS_AT_ONCE]] += values.T
        return total
