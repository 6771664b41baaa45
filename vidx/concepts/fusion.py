"""Fusing the channels' probabilities, by the macro behind the `fuse` that users call."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from vidx import database

Probabilities = dict[str, dict[str, np.ndarray]]  # by concept, then channel: one for each shot

_WEIGHTS = pa.schema(
    dict.fromkeys(["concept", "channel"], pa.string())
    | dict.fromkeys(["weight", "gain", "bias", "extra_gain", "extra_bias"], "f8")
)


def weights_table(rows: Sequence[dict[str, Any]]) -> pa.Table:
    """In the form of `fusion_weights`."""
    return pa.Table.from_pylist(rows, _WEIGHTS)


def fuse(probabilities: Probabilities, weights: pa.Table) -> Iterator[tuple[str, np.ndarray]]:
    """Each concept's fused scores."""
    counts = {concept: len(next(iter(by_channel.values()))) for concept, by_channel in probabilities.items()}
    with database.connect("fusion") as connection:
        connection.register("weights", weights)
        for concepts in database.batches(list(counts), max(counts.values(), default=0)):
            scores = [
                with_scores(pa.table({"shot_id": np.arange(len(values))}), values, concept=concept, channel=name)
                for concept in concepts
                for name, values in probabilities[concept].items()
            ]
            connection.register("scores", pa.concat_tables(scores).combine_chunks())
            query = "SELECT score FROM fuse_scores('scores', 'weights') ORDER BY list_position(?, concept), shot_id"
            fused = connection.sql(query, params=[concepts]).to_arrow_table()["score"].to_numpy()
            yield from zip(
                concepts, np.split(fused, np.cumsum([counts[each] for each in concepts[:-1]], dtype=int)), strict=True
            )


def with_scores(table: pa.Table, score: np.ndarray, **constants: str) -> pa.Table:
    """The table with a score for each row, and some columns of one value. NaN becomes NULL."""
    for name, value in constants.items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    return table.append_column("score", [pa.array(score, from_pandas=True)])
