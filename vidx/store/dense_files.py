"""Reading single rows of a channel's dense features.

Their files are not compressed, and a row group's values are one page. So a row lies at a place that the footer gives.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from vidx.quoting import videos_of
from vidx.store.catalog import ChannelState, Part
from vidx.store.catalog_file import DamagedFile
from vidx.store.codes import COLUMNS
from vidx.store.snapshot import Snapshot

_VALUES = 4  # the column after shot_id, video_id, channel and version


@dataclass(frozen=True)
class Codes:
    levels: np.ndarray  # a row of bytes for each vector
    scales: np.ndarray
    errors: np.ndarray
    centres: np.ndarray  # this and `spreads` have a row for each row group
    spreads: np.ndarray


class DenseFile:
    """What it has read of a file stays in memory, since a stored file never changes. It holds nothing open."""

    def __init__(self, path: Path, part: Part) -> None:
        self.path, self.table, self.rows = path, part.table, part.rows
        with self._opened() as file:
            self._footer, schema = file.metadata, file.schema_arrow
        groups = [self._footer.row_group(number) for number in range(self._footer.num_row_groups)]
        pages = [group.column(_VALUES) for group in groups]
        self.group_ends = np.cumsum([group.num_rows for group in groups])
        self._page_ends = np.array([page.data_page_offset + page.total_compressed_size for page in pages])
        self._kind = schema.types[_VALUES]
        self.has_codes = COLUMNS[0] in schema.names
        self.is_direct = pages[0].compression == "UNCOMPRESSED"

    @functools.cached_property
    def shot_ids(self) -> pa.Array:
        return self._column("shot_id")

    @functools.cached_property
    def codes(self) -> Codes:
        levels, scales, errors, groups = map(self._column, COLUMNS)
        both = np.frombuffer(b"".join(groups.drop_null().to_pylist()), np.float32).reshape(len(self.group_ends), 2, -1)
        rows = np.frombuffer(levels.buffers()[1], np.uint8, self.rows * levels.type.byte_width).reshape(self.rows, -1)
        return Codes(rows, scales.to_numpy(), errors.to_numpy(), both[:, 0], both[:, 1])

    def rows_of(self, video_ids: np.ndarray) -> np.ndarray:
        """The rows of these videos, whose ids are sorted."""
        own, ends, lengths = self._runs
        is_wanted = np.searchsorted(video_ids, own) < np.searchsorted(video_ids, own, "right")
        ends, lengths = ends[is_wanted], lengths[is_wanted]
        return np.asarray(np.repeat(ends - lengths.cumsum(), lengths) + np.arange(lengths.sum()))

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Vectors as float32, or signs as bytes."""
        kind = np.dtype(np.uint8 if self.table == "signs" else self._kind.value_type.to_pandas_dtype())
        found = np.empty((len(rows), self._kind.byte_width if self.table == "signs" else self._kind.list_size), kind)
        groups, size = np.searchsorted(self.group_ends, rows, "right"), found.shape[1] * kind.itemsize
        places = self._page_ends[groups] - (self.group_ends[groups] - rows) * size
        with self._reading(), self.path.open("rb", buffering=0) as file:
            for row, place in zip(found, places.tolist(), strict=True):
                file.seek(place)
                if file.readinto(row) != size:
                    raise OSError("it ends early")
        return _all_halves().take(found.view(np.uint16)) if kind == np.float16 else found

    @functools.cached_property
    def _runs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The video, the end and the length of each run of rows."""
        runs = pc.run_end_encode(self._column("video_id"))
        return runs.values.to_numpy(), (ends := runs.run_ends.to_numpy()), np.diff(ends, prepend=0)

    def _column(self, name: str) -> pa.Array:
        with self._opened() as file:
            return file.read([name], use_threads=False)[name].combine_chunks()

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        with self._reading(), self.path.open("rb") as raw:
            yield pq.ParquetFile(raw, metadata=getattr(self, "_footer", None), pre_buffer=False)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowInvalid) as error:
            raise DamagedFile(self.path, f"cannot be read ({error}). Run `vidx check`.") from error


_lock = threading.Lock()
_kept: dict[tuple[Path, str], DenseFile] = {}  # of the index that was asked for last


def dense_files(snapshot: Snapshot, state: ChannelState) -> list[DenseFile] | None:
    """None unless every row of the channel can be read singly, as those of format 1 and bags of words cannot."""
    own = [part for part in snapshot.catalog.parts if part.key == state.version]
    if not own or any(part.table not in ("vectors", "signs") for part in own):
        return None
    with _lock:
        folder, live = snapshot.folder, snapshot.catalog.live_files()
        for key in [key for key in _kept if key[1] not in live or key[0] != folder]:
            del _kept[key]
        for part in own:
            if (folder, part.name) not in _kept:
                _kept[folder, part.name] = DenseFile(snapshot.path(part), part)
        files = [_kept[folder, part.name] for part in own]
    return files if all(file.is_direct for file in files) else None


def read_shots(files: list[DenseFile], shot_ids: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The ids and the values of these shots, in the order of the files."""
    video_ids = np.array(sorted(videos_of(shot_ids.to_pylist())), np.int32)
    near = [(file, rows) for file in files if len(rows := file.rows_of(video_ids))]
    names = pa.concat_arrays([shot_ids[:0], *(file.shot_ids.take(rows) for file, rows in near)])
    chosen = np.asarray(pc.is_in(names, shot_ids))
    each = np.split(chosen, np.cumsum([len(rows) for _, rows in near]))
    found = [file.values(rows[own]) for (file, rows), own in zip(near, each, strict=False)]
    return names.filter(chosen), np.concatenate(found or [files[0].values(np.zeros(0, int))])


@functools.cache
def _all_halves() -> np.ndarray:
    """Looking a value up is several times as quick as NumPy's conversion."""
    return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
