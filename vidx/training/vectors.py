"""Between a channel's vectors and the rows of the features table."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from vidx.database import literal
from vidx.features.channel import Channel, Vectors
from vidx.profiles import parse_channel
from vidx.store.catalog import ChannelState
from vidx.store.parts import schemas
from vidx.store.snapshot import Snapshot

_BATCH_ROWS = 2048


def channel_of(state: ChannelState) -> Channel:
    return parse_channel(state["name"], state["settings"])


def feature_rows(shots: pa.Table, state: ChannelState, vectors: Vectors) -> pa.Table:
    """`shots` has a shot_id and a video_id for each row of `vectors`."""
    count, width = vectors.shape
    columns = {name: pa.nulls(count, schemas()["features"].field(name).type) for name in ("vector", "words", "bits")}
    if not isinstance(vectors, np.ndarray):
        columns["vector"] = pa.ListArray.from_arrays(vectors.indptr, vectors.data)
        columns["words"] = pa.ListArray.from_arrays(vectors.indptr, vectors.indices.astype(np.int32))
    elif vectors.dtype == np.uint8:
        # Empty rather than NULL: DuckDB's vector functions refuse a file in which any list is NULL.
        columns["vector"] = pa.ListArray.from_arrays(np.zeros(count + 1, np.int32), np.zeros(0, np.float32))
        columns["bits"] = pa.array(map(np.ndarray.tobytes, vectors), pa.binary())
    else:
        columns["vector"] = pa.ListArray.from_arrays(np.arange(count + 1) * width, vectors.ravel())
    names = {"channel": pa.repeat(state["name"], count), "version": pa.repeat(state["version"], count)}
    return pa.table({"shot_id": shots["shot_id"], "video_id": shots["video_id"], **names, **columns})


def to_vectors(rows: pa.Table | pa.RecordBatch, channel: Channel) -> Vectors:
    """Of at least one row."""
    if channel.storage == "bits":
        return np.frombuffer(bytearray().join(rows["bits"].to_pylist()), np.uint8).reshape(len(rows), -1)
    values = pc.list_flatten(rows["vector"]).to_numpy()
    if channel.storage == "dense":
        return np.asarray(values).reshape(len(rows), -1)
    starts = np.concatenate([[0], pc.list_value_length(rows["vector"]).to_numpy().cumsum()]).astype(np.int32)
    return csr_array((values, pc.list_flatten(rows["words"]).to_numpy(), starts), (len(rows), sum(channel.blocks)))


def read_vectors(snapshot: Snapshot, state: ChannelState, shot_ids: pa.Array) -> Vectors:
    """The vectors of these shots, in the order given."""
    snapshot.connection.register("wanted", pa.table({"shot_id": shot_ids}))
    query = "FROM stored.features SEMI JOIN wanted USING (shot_id) WHERE version = ?"
    rows = snapshot.table(query, state["version"])
    return to_vectors(rows, channel_of(state))[pc.index_in(shot_ids, rows["shot_id"].combine_chunks()).to_numpy()]


def stream_features(snapshot: Snapshot, state: ChannelState, first_video: int = 0) -> Iterator[pa.RecordBatch]:
    """Every shot's row for one channel, from a video number on, without holding them all."""
    query = f"""
        SELECT shot_id, vector, words, bits FROM stored.features
        WHERE version = {literal(state["version"])} AND video_id >= {first_video:d}
    """
    with snapshot.connection.cursor() as cursor:
        yield from cursor.sql(query).to_arrow_reader(_BATCH_ROWS)
