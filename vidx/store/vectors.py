"""Between a channel's vectors and stored rows. The kind of matrix decides the table."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from vidx.errors import VidxError
from vidx.quoting import literal
from vidx.store.catalog import ChannelState
from vidx.store.dense_files import dense_files, read_shots
from vidx.store.snapshot import Snapshot
from vidx.store.tables import made_by

Vectors: TypeAlias = np.ndarray | csr_array

_FEW = 0.1  # up to this share of the rows is read singly


def feature_rows(shots: pa.Table, state: ChannelState, vectors: Vectors) -> tuple[str, pa.Table]:
    """The table, and its rows. `shots` has a shot_id and a video_id for each row of `vectors`."""
    count, width = vectors.shape
    if not np.isfinite(vectors if isinstance(vectors, np.ndarray) else vectors.data).all():
        raise VidxError(f"Channel {state.name} gave a value that is not a finite number. None was stored.")
    if not isinstance(vectors, np.ndarray):
        lists = {"words": vectors.indices.astype(np.int32), "weights": vectors.data}
        table, values = "bags", {name: pa.ListArray.from_arrays(vectors.indptr, flat) for name, flat in lists.items()}
    elif vectors.dtype == np.uint8:
        table, values = "signs", {"bits": pa.array(map(np.ndarray.tobytes, vectors), pa.binary())}
    else:
        table, values = "vectors", {"vector": pa.ListArray.from_arrays(np.arange(count + 1) * width, vectors.ravel())}
    names = {"channel": pa.repeat(state.name, count), "version": pa.repeat(state.version, count)}
    return table, pa.table({"shot_id": shots["shot_id"], "video_id": shots["video_id"], **names, **values})


def read_vectors(snapshot: Snapshot, state: ChannelState, width: int, shot_ids: pa.Array) -> Vectors:
    """The vectors of these shots, in the order given."""
    if len(shot_ids) < _FEW * snapshot.count("shots") and (files := dense_files(snapshot, state)):
        found, vectors = read_shots(files, shot_ids)
        return np.asarray(vectors[pc.index_in(shot_ids, found).to_numpy()])
    snapshot.connection.register("wanted", pa.table({"shot_id": shot_ids}))
    rows = snapshot.table(_query(snapshot, state, "shot_id IN (FROM wanted)"))
    return _to_vectors(rows, width)[pc.index_in(shot_ids, rows["shot_id"].combine_chunks()).to_numpy()]


def stream_vectors(
    snapshot: Snapshot, state: ChannelState, width: int, condition: str, batch_rows: int = 2048
) -> Iterator[tuple[pa.Array, Vectors]]:
    """The ids and vectors of the shots that meet a SQL condition, without holding them all."""
    query = _query(snapshot, state, condition)
    with snapshot.connection.cursor() as cursor:
        for rows in filter(len, cursor.sql(query).to_arrow_reader(batch_rows)):
            yield rows["shot_id"], _to_vectors(rows, width)


def _query(snapshot: Snapshot, state: ChannelState, condition: str) -> str:
    sources = [f"stored.{table} WHERE version = {literal(state.version)}" for table in made_by("features")]
    source = next((source for source in sources if snapshot.rows(f"SELECT 1 FROM {source} LIMIT 1")), sources[0])
    return f"SELECT * EXCLUDE (video_id, channel, version) FROM {source} AND {condition}"


def _to_vectors(rows: pa.Table | pa.RecordBatch, width: int) -> Vectors:
    """There must be at least one row. Only a bag of words needs to be told its width."""
    if "bits" in rows.column_names:
        return np.frombuffer(bytearray().join(rows["bits"].to_pylist()), np.uint8).reshape(len(rows), -1)
    if "vector" in rows.column_names:
        return np.asarray(pc.list_flatten(rows["vector"]).to_numpy()).reshape(len(rows), -1)
    starts = np.concatenate([[0], pc.list_value_length(rows["words"]).to_numpy().cumsum()]).astype(np.int32)
    weights, words = (pc.list_flatten(rows[name]).to_numpy() for name in ("weights", "words"))
    return csr_array((weights, words, starts), (len(rows), width))
