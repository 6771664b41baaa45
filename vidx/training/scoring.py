"""Applying detectors to shots, and turning their probabilities into rows of `scores` and `fused_scores`."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vidx import database
from vidx.concepts.detectors import Detectors
from vidx.features.channel import Vectors
from vidx.store.catalog import ChannelState, Part
from vidx.store.snapshot import Snapshot, define_concepts
from vidx.store.writer import Commit, Writer
from vidx.training.vectors import channel_of, stream_features, to_vectors
from vidx.workers import cores, in_order

Probabilities = dict[str, dict[str, np.ndarray]]  # by concept, then channel: one for each shot

_SHOTS_A_JOB = 256
_read_detectors = functools.lru_cache(maxsize=8)(Detectors.read)  # a stored file never changes


def apply_detectors(path: Path, vectors: Vectors, blank: np.ndarray) -> dict[str, np.ndarray]:
    detectors = _read_detectors(path)
    return dict(zip(detectors.concepts, detectors.probabilities(vectors, blank).T, strict=True))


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
        _with(shots, score=values, concept=pa.repeat(concept, len(shots)), channel=pa.repeat(channel, len(shots)))
        for concept, by_channel in probabilities.items()
        for channel, values in by_channel.items()
    )
    fused = (
        _with(shots, score=values, concept=pa.repeat(concept, len(shots))).take(np.argsort(-values))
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
    """Each concept's fused scores, from the `fuse` macro that users call."""
    with database.connect("schema") as connection:
        define_concepts(connection, probabilities)
        connection.register("fusion_weights", weights)
        connection.register("scores", connection.sql("FROM layout.scores").to_arrow_table())
        database.load(connection, "fusion")
        for concept, by_channel in probabilities.items():
            count = len(next(iter(by_channel.values())))
            rows = pa.table({"concept": pa.repeat(concept, count), "shot_id": np.arange(count)})
            scores = [_with(rows, channel=pa.repeat(name, count), score=values) for name, values in by_channel.items()]
            connection.register("scores", pa.concat_tables(scores))
            fused = connection.sql("SELECT score FROM fuse(?, NULL) ORDER BY shot_id", params=[concept])
            yield concept, fused.to_arrow_table()["score"].to_numpy()


def _with(table: pa.Table, **columns: "pa.Array | np.ndarray") -> pa.Table:
    return pa.table({**dict(zip(table.column_names, table.columns, strict=True)), **columns})
