"""Shots' features, laid out so that one shot can be compared with all of them at once.

Training reads and decodes the features table each time. Here that is done once, into memory-mapped temporary files.
So one more label costs one pass over the vectors.
"""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from vidx import database
from vidx.concepts.kernels import Metric, kernel_values, mean_distance
from vidx.errors import VidxError
from vidx.features.extractor import Vectors, rows_with_values
from vidx.profiles import channel_of
from vidx.store.catalog import ChannelState
from vidx.store.snapshot import Snapshot
from vidx.store.vectors import read_vectors, stream_vectors
from vidx.teaching.kernels import ChannelKernel, SummedKernel
from vidx.teaching.working_set import is_large, sampled_shots

BACKGROUND_SHOTS = 256
_LEAST_SHARE = 0.1  # of the channels' total weight; lighter ones cost time here, and are left to training
_LEAST_PARTIAL_SPREAD = 0.5  # where nearly nothing moves, the few shots that do must not stand out the more


class Similarities(SummedKernel):
    """Shots are numbered from 0. A shot is more similar to itself than to others by about 1.

    That is by the channels that every shot has. `partial` compares shots by each other one that tells any apart.
    """

    def __init__(self, snapshot: Snapshot, shots: pa.Table | None = None) -> None:
        """`shots` is a working set. By default it is the sample, which in all but a large index is every shot."""
        shots, states = sampled_shots(snapshot) if shots is None else shots, snapshot.catalog.channels.values()
        if not len(shots) or not states:
            raise VidxError("No shots are described yet. Run `vidx ingest`, or let it get further.")
        self.table, self.is_sampled = shots, shots["is_sampled"].to_numpy()
        self.shot_ids: pa.Array = shots["shot_id"].combine_chunks()
        self.collections: pa.Array = shots["collection"].combine_chunks()
        self.takes: np.ndarray = shots["take_id"].combine_chunks().dictionary_encode().indices.to_numpy()
        self.longest_take = int(np.bincount(self.takes).max())
        self.connection = database.connect("occurrences")
        self.blank: np.ndarray = shots["blank"].to_numpy()
        # A random but lasting order, with blank shots after the others that are sampled.
        self.shuffled = np.lexsort([shots["key"].to_numpy(), self.blank, ~self.is_sampled])
        self.background = self.shuffled[:BACKGROUND_SHOTS]
        whole = [state for state in states if not channel_of(state).extractor.is_partial] or list(states)
        channels = [channel for state, share in _shares(whole) if (channel := self._read(snapshot, state, share))]
        partial = [channel for state in states if state not in whole and (channel := self._read(snapshot, state, 1))]
        if not channels:
            raise VidxError("No channel of the profile tells these shots apart. Add a channel of pictures.")
        super().__init__(channels, self.background)
        self.partial = [SummedKernel([channel], self.background) for channel in partial]

    def rows(self, shot_ids: Iterable[str]) -> np.ndarray:
        """Each shot's number, or -1 for one that is not here."""
        return np.asarray(pc.index_in(pa.array(shot_ids, pa.string()), self.shot_ids).fill_null(-1))

    def vectors(self, snapshot: Snapshot, state: ChannelState) -> tuple[Vectors, np.ndarray]:
        """A channel's vectors, and each shot's row of them."""
        width, seen = channel_of(state).extractor.width, list[pa.Array]()
        if is_large(snapshot):
            return read_vectors(snapshot, state, width, self.shot_ids), np.arange(len(self.shot_ids))

        def batches() -> Iterable[Vectors]:
            for shot_ids, vectors in stream_vectors(snapshot, state, width, "is_live(video_id)"):
                seen.append(shot_ids)
                yield vectors

        return _mapped(batches()), pc.index_in(self.shot_ids, pa.concat_arrays(seen)).to_numpy()

    def _read(self, snapshot: Snapshot, state: ChannelState, share: float) -> ChannelKernel | None:
        """None for a partial channel that tells no shots apart."""
        channel, (vectors, places) = channel_of(state), self.vectors(snapshot, state)
        sample = vectors[places[self.background]]
        if partial := channel.extractor.is_partial:
            rows = places[self.shuffled]
            sample = vectors[rows[rows_with_values(vectors)[rows]][:BACKGROUND_SHOTS]]
            if (sample == sample[:1]).all():
                return None
        metric = Metric.fit(channel, sample)
        compared = metric.compare(sample, sample)
        rho = channel.learning.rho / mean_distance(channel.learning.kernel, compared)
        gram = kernel_values(channel.learning.kernel, compared, rho)
        spread = max(float(gram.diagonal().mean() - gram.mean()), _LEAST_PARTIAL_SPREAD if partial else 1e-3)
        return ChannelKernel(vectors, places, metric, rho, float(share / spread), partial)


def _shares(states: Sequence[ChannelState]) -> list[tuple[ChannelState, float]]:
    weights = np.array([channel_of(state).learning.weight for state in states])
    weights *= weights >= min(weights.max(initial=0), _LEAST_SHARE * weights.sum())
    return [(state, weight / weights.sum()) for state, weight in zip(states, weights, strict=True) if weight]


def _mapped(batches: Iterable[Vectors]) -> Vectors:
    """The batches as one matrix on disk, which the system keeps in memory while there is room."""
    with ExitStack() as stack:
        values, words = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
        lengths = []
        for batch in batches:
            if isinstance(batch, np.ndarray):
                values.write(batch.tobytes())
            else:
                values.write(batch.data.tobytes())
                words.write(batch.indices.astype(np.int32).tobytes())
                lengths.append(np.diff(batch.indptr))
        if lengths and not values.tell():  # no picture has a keypoint, and an empty file cannot be mapped
            return csr_array((sum(map(len, lengths)), batch.shape[1]), dtype=np.float32)
        flat = np.asarray(np.memmap(values, batch.dtype))
        if not lengths:
            return flat.reshape(-1, batch.shape[1])
        starts = np.concatenate([[0], *lengths]).cumsum().astype(np.int32 if len(flat) < 2**31 else np.int64)
        return csr_array((flat, np.asarray(np.memmap(words, np.int32)), starts), (len(starts) - 1, batch.shape[1]))
