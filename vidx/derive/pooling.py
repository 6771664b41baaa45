"""From imported rows to one vector a shot."""

from collections import defaultdict
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from vidx.features.imported import Imported
from vidx.store.imported import as_matrix, reached, spans, with_vectors
from vidx.store.snapshot import Snapshot

_VALUES_A_BLOCK = 2**22
_SPOOL_IN_MEMORY = 2**26  # bytes


def pooled(snapshot: Snapshot, extractor: Imported, shots: pa.Table) -> Iterator[np.ndarray]:
    """The mean of each shot's vectors, or zeros if it has none, in the order of `shots` and a block at a time.

    The stored rows may lie in any order. They are read once, and set aside on disk under the block that needs them.
    """
    width = extractor.width
    size, offsets = max(1, _VALUES_A_BLOCK // width), defaultdict(list)
    with SpooledTemporaryFile(_SPOOL_IN_MEMORY) as spool:
        for places, vectors in _rows(snapshot, extractor, shots):
            for block in np.unique(places // size):
                inside = places // size == block
                offsets[block].append((spool.tell(), places[inside] % size))
                spool.write(vectors[inside].tobytes())
        for block, start in enumerate(range(0, len(shots), size)):
            count = min(size, len(shots) - start)
            sums, counts = np.zeros((count, width)), np.zeros(count)
            for offset, places in offsets.pop(block, ()):
                spool.seek(offset)
                vectors = np.frombuffer(spool.read(4 * width * len(places)), np.float32).reshape(-1, width)
                own, groups = np.unique(places, return_inverse=True)
                sums[own] += csr_array((np.ones(len(places)), (groups, np.arange(len(places))))) @ vectors
                counts[own] += np.bincount(groups)
            yield (sums / np.maximum(counts, 1)[:, None]).astype(np.float32)


def _rows(snapshot: Snapshot, extractor: Imported, shots: pa.Table) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Vectors, and the place in `shots` of the shot that each is for."""
    if not extractor.given or not snapshot.parts("imported"):
        return
    snapshot.connection.register("pooled_shots", shots.append_column("place", pa.arange(0, len(shots))))
    hits = reached(spans(snapshot, extractor.given.channel), "video_id IN (SELECT video_id FROM pooled_shots)")
    for rows in with_vectors(snapshot, f"SELECT file, position, place FROM ({hits}) JOIN pooled_shots USING (shot_id)"):
        # A channel that was replaced by one of another width serves on until the new one is built.
        if (vectors := as_matrix(rows["given"])).shape[1] == extractor.width:
            yield rows["place"].to_numpy(), vectors
