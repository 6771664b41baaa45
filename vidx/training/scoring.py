"""Applying detectors to shots, and turning their probabilities into rows of `scores` and `fused_scores`."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vidx import database
from vidx.concepts.detectors import apply_detectors
from vidx.features.channel import Vectors
from vidx.store.catalog import ChannelState, Part
from vidx.store.snapshot import Snapshot
from vidx.store.writer import Commit, Writer
from vidx.training.vectors import channel_of, stream_features, to_vectors
from vidx.workers import cores, in_order

Probabilities = dict[str, dict[str, np.ndarray]]  # by concept, then channel: one for each shot

_SHOTS_A_JOB = 256


def score_new(
    snapshot: Snapshot, vectors: Mapping[str, Vectors], blank: np.ndarray, workers: Executor
) -> Probabilities:
    """Every trained concept's probabilities for shots that are not stored yet. `vectors` is by channel version."""
    detectors, channels = snapshot.catalog["detectors"], snapshot.catalog["channels"]
    chunks = [slice(start, start + _SHOTS_A_JOB) for start in range(0, len(blank), _SHOTS_A_JOB)]
    inputs = {
        snapshot.path(file): vectors[channels[channel]["version"]]
        for files in detectors.values()
        for channel, file in files.items()
    }
    jobs = [(path, rows[chunk], blank[chunk]) for path, rows in inputs.items() for chunk in chunks]
    results = in_order(workers, apply_detectors, jobs, len(jobs))
    done = {path.name: [next(results) for _ in chunks] for path in inputs}
    return {
        concept: {
            channel: np.concatenate([chunk[concept] for chunk in done[file["name"]]]) for channel, file in files.items()
        }
        for concept, files in detectors.items()
    }


def score_stored(
    snapshot: Snapshot, state: ChannelState, path: Path, shots: pa.Table, threads: Executor
) -> dict[str, np.ndarray]:
    """One file's probabilities by concept for `shots` (shot_id, video_id, blank): all from some video number on."""
    channel, blank_ids = channel_of(state), shots.filter(shots["blank"])["shot_id"].combine_chunks()
    seen: list[pa.Array] = []

    def jobs() -> Iterator[tuple[Path, Vectors, np.ndarray]]:
        for rows in stream_features(snapshot, state, pc.min(shots["video_id"]).as_py()):
            seen.append(rows["shot_id"])
            yield path, to_vectors(rows, channel), np.asarray(pc.is_in(rows["shot_id"], blank_ids))

    done = list(in_order(threads, apply_detectors, jobs(), cores()))
    order = pc.index_in(shots["shot_id"], pa.concat_arrays(seen)).to_numpy()
    return {concept: np.concatenate([batch[concept] for batch in done])[order] for concept in done[0]}


def stage_scores(writer: Writer, shots: pa.Table, probabilities: Probabilities, weights: pa.Table) -> list[Part]:
    """`shots` has a shot_id and a video_id for each probability; `weights` is rows of `fusion_weights`."""
    shots = shots.select(["shot_id", "video_id"])
    scores = (
        _with(shots, values, concept=concept, channel=channel)
        for concept, by_channel in probabilities.items()
        for channel, values in by_channel.items()
    )
    fused = (
        _with(shots, values, concept=concept).take(np.argsort(-values))
        for concept, values in fuse(probabilities, weights)
    )
    return writer.stage_rows("scores", scores) + writer.stage_rows("fused_scores", fused)


def drop_concepts(commit: Commit, concepts: Sequence[str]) -> None:
    """Remove all that training made for these concepts. Their labels stay."""
    trained = [concept for concept in concepts if commit.catalog["detectors"].pop(concept, None) is not None]
    for concept in trained:
        commit.catalog["trained_to"].pop(concept, None)
    for table in ("concepts", "fusion_weights", "scores", "fused_scores") if trained else ():
        commit.delete(table, f"concept IN ({', '.join('?' * len(trained))})", *trained)


def fuse(probabilities: Probabilities, weights: pa.Table) -> Iterator[tuple[str, np.ndarray]]:
    """Each concept's fused scores, from the macro behind the `fuse` that users call."""
    counts = {concept: len(next(iter(by_channel.values()))) for concept, by_channel in probabilities.items()}
    with database.connect("fusion") as connection:
        connection.register("weights", weights)
        for concepts in database.batches(list(counts), max(counts.values(), default=0)):
            scores = [
                _with(pa.table({"shot_id": np.arange(len(values))}), values, concept=concept, channel=name)
                for concept in concepts
                for name, values in probabilities[concept].items()
            ]
            connection.register("scores", pa.concat_tables(scores).combine_chunks())
            query = "SELECT score FROM fuse_scores('scores', 'weights') ORDER BY list_position(?, concept), shot_id"
            fused = connection.sql(query, params=[concepts]).to_arrow_table()["score"].to_numpy()
            yield from zip(
                concepts, np.split(fused, np.cumsum([counts[each] for each in concepts[:-1]], dtype=int)), strict=True
            )


def _with(table: pa.Table, score: np.ndarray, **constants: str) -> pa.Table:
    """The table with a score for each row, and some columns of one value."""
    for name, value in constants.items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    return table.append_column("score", [score])
