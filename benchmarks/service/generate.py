"""Large indexes of generated rows, written through the real store in batches, as ingest writes them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image

import vidx
from tests.media.clips import scene
from vidx.profiles import channel_of
from vidx.store.tables import schemas
from vidx.store.vectors import feature_rows, read_vectors
from vidx.store.writer import Commit, create_index, open_writer

CONCEPTS = [f"concept{number:02}" for number in range(20)]
SHOTS_A_VIDEO, SHOT_S = 100, 4.0
BATCH_SHOTS = 10_000
_SEED_STILLS = 60


def scored_index(folder: Path, shots: int, *, grown: bool) -> None:
    """Shots with fused scores and nothing else.

    `grown` gives them the layout that ingest leaves, all concepts arriving with each batch; else that of `vidx train`.
    """
    random = np.random.default_rng(0)

    def fused(rows: pa.Table) -> Iterator[pa.Table]:
        for concept in CONCEPTS:
            scored = rows.select(["shot_id", "video_id"]).append_column("concept", pa.repeat(concept, len(rows)))
            scores = np.sort(random.beta(0.5, 8, len(rows)))[::-1]
            yield scored.take(random.permutation(len(rows))).append_column("score", pa.array(scores))

    create_index(folder)
    with open_writer(folder) as writer:
        for count in batches(shots):
            with writer.commit() as commit:
                rows = add_videos(commit, count)
                commit.add(writer.stage_rows("fused_scores", fused(rows) if grown else []))
        with writer.commit() as commit:
            commit.catalog.detectors = {concept: {} for concept in CONCEPTS}
            commit.add(writer.stage_rows("fused_scores", [] if grown else fused(commit.table("FROM stored.shots"))))


def described_index(folder: Path, shots: int, profile: Path | str) -> None:
    """Shots with features, and labels for every concept. The channels are real ones, learned from a few stills."""
    (stills := folder.with_name(f"{folder.name}-stills")).mkdir()
    for seed in range(_SEED_STILLS):
        Image.fromarray(scene(seed, (320, 240))).save(stills / f"{seed}.jpg")
    index, random = vidx.open(folder), np.random.default_rng(0)
    index.ingest(stills, profile=profile)
    thumbnail = cv2.imencode(".jpg", scene(0, (8, 8)))[1].tobytes()  # nothing that is measured reads keyframes
    with open_writer(folder) as writer:
        seeded = writer.read()
        states, ids = seeded.catalog.channels, seeded.table("FROM shots")["shot_id"].combine_chunks()
        real = {
            name: read_vectors(seeded, state, channel_of(state).extractor.width, ids) for name, state in states.items()
        }
        for count in batches(shots):
            with writer.commit() as commit:
                # They would be frozen by this size.
                commit.set_channels({name: replace(state, frozen=True) for name, state in states.items()}, {})
                rows = add_videos(commit, count)
                commit.append("keyframes", rows.append_column("jpeg", pa.repeat(thumbnail, len(rows))))
                for name, state in states.items():
                    copies = real[name][random.integers(len(ids), size=len(rows))]
                    commit.append(*feature_rows(rows, state, with_noise(copies, random)))
    pool = index.sql("SELECT shot_id FROM shots ORDER BY hash(shot_id) LIMIT 300").to_arrow_table()["shot_id"]
    lines = [f"{shot},{concept},{int(random.random() < 0.2)}" for concept in CONCEPTS for shot in pool.to_pylist()]
    (labels := stills / "labels.csv").write_text("\n".join(["shot_id,concept,label", *lines]))
    index.label(labels)


def batches(shots: int) -> list[int]:
    return [min(BATCH_SHOTS, shots - start) for start in range(0, shots, BATCH_SHOTS)]


def with_noise(vectors, random: np.random.Generator):
    """The same vectors, changed enough that copies compress no better than real ones."""
    if vectors.dtype == np.uint8:  # one bit in eight
        noise = np.frombuffer(random.bytes(3 * vectors.size), np.uint8).reshape(3, *vectors.shape)
        return vectors ^ np.bitwise_and.reduce(noise)
    values = vectors if isinstance(vectors, np.ndarray) else vectors.data
    values *= 0.9 + 0.2 * random.random(values.shape, np.float32)
    return vectors


def add_videos(commit: Commit, shots: int, split_share: float = 0) -> pa.Table:
    """`split_share` of the shots go on with the take before them. One video in ten is of the collection `tenth`."""
    first, count = commit.catalog.next_video_id, -(-shots // SHOTS_A_VIDEO)
    commit.catalog.next_video_id += count
    common = {"collection": "default", "status": "ok", "replaced": False, "state": "present"}
    videos = [
        common
        | {"video_id": number, "path": (path := f"/archive/{number // 100}/{number}.mp4"), "path_bytes": path.encode()}
        | {"fingerprint": f"{number:032x}", "segmentation": "detected 10", "duration_s": SHOTS_A_VIDEO * SHOT_S}
        | ({"collection": "tenth"} if split_share and number % 10 == 0 else {})
        for number in range(first, first + count)
    ]
    for table in ("videos", "files"):
        commit.append(table, pa.Table.from_pylist(videos, schemas()[table]))
    video, place = np.divmod(np.arange(shots), SHOTS_A_VIDEO)
    name = pc.binary_join_element_wise(*(pa.array(part).cast(pa.string()) for part in (video + first, place + 1)), "_")
    is_split = (np.random.default_rng(first).random(shots) < split_share) & (place > 0)
    take = name.take(np.maximum.accumulate(np.where(is_split, 0, np.arange(shots))))
    rows = pa.table(
        {
            "shot_id": pc.binary_join_element_wise("shot", name, ""),
            "master_id": pa.nulls(shots, pa.string()),
            "video_id": video + first,
            "take_id": pc.binary_join_element_wise("take", take, ""),
            "start_s": place * SHOT_S,
            "end_s": (place + 1) * SHOT_S,
            "start_frame": place * 100,
            "end_frame": (place + 1) * 100,
            "keyframe_s": (place + 0.5) * SHOT_S,
            "transition": np.where(is_split, "split", "cut"),
            "blank": pa.repeat(False, shots),
        }
    )
    commit.append("shots", rows)
    return rows
