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
from vidx.store.snapshot import Snapshot

_BATCH_ROWS = 2048


def channel_of(state: ChannelState) -> Channel:
    return parse_channel(state["name"], state["settings"])


def feature_rows(shots: pa.Table, state: ChannelState, vectors: Vectors) -> pa.Table:
    """`shots` has a shot_id and a video_id for each row of `vectors`."""
    count, width = vectors.shape
    if isinstance(vectors, np.ndarray):
        starts, values = np.arange(count + 1) * width, vectors.ravel()
        words = pa.nulls(count, pa.list_(pa.int32()))
    else:
        starts, values = vectors.indptr, vectors.data
        words = pa.ListArray.from_arrays(starts, vectors.indices.astype(np.int32))
    return pa.table(
        {
            "shot_id": shots["shot_id"],
            "video_id": shots["video_id"],
            "channel": pa.repeat(state["name"], count),
            "version": pa.repeat(state["version"], count),
            "vector": pa.ListArray.from_arrays(starts, values),
            "words": words,
        }
    )


def to_vectors(rows: pa.Table | pa.RecordBatch, channel: Channel) -> Vectors:
    values, shape = pc.list_flatten(rows["vector"]).to_numpy(), (len(rows), sum(channel.blocks))
    if not channel.sparse:
        return np.asarray(values).reshape(shape)
    starts = np.concatenate([[0], pc.list_value_length(rows["vector"]).to_numpy().cumsum()]).astype(np.int32)
    return csr_array((values, pc.list_flatten(rows["words"]).to_numpy(), starts), shape)


def read_vectors(snapshot: Snapshot, state: ChannelState, shot_ids: pa.Array) -> Vectors:
    """The vectors of these shots, in the order given."""
    snapshot.connection.register("wanted", pa.table({"shot_id": shot_ids}))
    query = "SELECT shot_id, vector, words FROM stored.features SEMI JOIN wanted USING (shot_id) WHERE version = ?"
    rows = snapshot.table(query, state["version"])
    return to_vectors(rows, channel_of(state))[pc.index_in(shot_ids, rows["shot_id"].combine_chunks()).to_numpy()]


def stream_features(snapshot: Snapshot, state: ChannelState, first_video: int = 0) -> Iterator[pa.RecordBatch]:
    """Every shot's row for one channel, from a video number on, without holding them all."""
    query = f"""
        SELECT shot_id, vector, words FROM stored.features
        WHERE version = {literal(state["version"])} AND video_id >= {first_video:d}
    """
    with snapshot.connection.cursor() as cursor:
        yield from cursor.sql(query).to_arrow_reader(_BATCH_ROWS)
