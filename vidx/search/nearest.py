"""The vectors that have the largest products with a direction, found without reading most of them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from vidx.search.estimating import upper_bounds
from vidx.store.dense_files import DenseFile

# A vector is read unless its estimate lies more than so many errors below the last of the best. Only one that is
# barely among the best can be lost so, and of those about one in forty.
_DEVIATIONS = 2.0
_ROWS_A_READ = 4096
_SAMPLE = 16_384


class Nearest:
    def __init__(self, files: list[DenseFile], direction: np.ndarray, left_out: np.ndarray) -> None:
        """The rows of the videos that are left out, whose ids are sorted, do not count."""
        self._files, self._direction = files, (direction / max(np.linalg.norm(direction), 1e-20)).astype(np.float32)
        self._starts = np.cumsum([0, *(file.rows for file in files)])
        self._bounds = np.empty(self._starts[-1], np.float32)  # minus infinity once a row is read, or if unwanted
        self._rows, self._products = np.zeros(0, int), np.zeros(0, np.float32)  # of those read

        def estimate(file: DenseFile, bounds: np.ndarray) -> int:
            if len(unwanted := file.rows_of(left_out)) < file.rows:
                upper_bounds(file, self._direction, _DEVIATIONS, bounds)
            bounds[unwanted] = -np.inf
            return file.rows - len(unwanted)

        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            self.count = sum(threads.map(estimate, files, np.split(self._bounds, self._starts[1:-1])))

    def best(self, count: int) -> pa.Array:
        """The shot ids of the best, in no order."""
        count = min(count, self.count)
        if len(self._rows) < count:
            self._read(self._highest(4 * count))
        rows = np.flatnonzero(self._bounds > self._last_of(count))
        while len(rows):
            # Reading the likeliest first raises the bar for the rest.
            size = min(len(rows), max(_ROWS_A_READ // 4, len(rows) // 8))
            self._read(rows[np.argpartition(-self._bounds[rows], size - 1)[:size]])
            rows = rows[self._bounds[rows] > self._last_of(count)]
        best = np.sort(self._rows[np.argsort(-self._products, kind="stable")[:count]])
        found = (file.shot_ids.take(own) for file, own in self._by_file(best))
        return pa.concat_arrays([pa.array([], pa.string()), *found])

    def _highest(self, count: int) -> np.ndarray:
        """The rows with the highest bounds. A sample spares sorting nearly all the others."""
        sample = self._bounds[:: (step := max(1, len(self._bounds) // _SAMPLE))]
        place = min(len(sample) - 1, 2 * count // step + 8)
        if len(rows := np.flatnonzero(self._bounds > -np.partition(-sample, place)[place])) < count:
            rows = np.flatnonzero(self._bounds > -np.inf)
        return rows if len(rows) <= count else rows[np.argpartition(-self._bounds[rows], count)[:count]]

    def _last_of(self, count: int) -> float:
        return float(np.partition(self._products, -count)[-count]) if count else np.inf

    def _read(self, rows: np.ndarray) -> None:
        rows = np.sort(rows)
        products = [
            file.values(own[start : start + _ROWS_A_READ]) @ self._direction
            for file, own in self._by_file(rows)
            for start in range(0, len(own), _ROWS_A_READ)
        ]
        self._rows, self._products = np.append(self._rows, rows), np.concatenate([self._products, *products])
        self._bounds[rows] = -np.inf

    def _by_file(self, rows: np.ndarray) -> list[tuple[DenseFile, np.ndarray]]:
        each = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        return [
            (file, own - start) for file, start, own in zip(self._files, self._starts, each, strict=False) if len(own)
        ]
