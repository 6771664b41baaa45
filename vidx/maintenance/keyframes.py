"""Decoding lost keyframes again from the videos' files."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from vidx.ingest.matching import has_same_pictures
from vidx.ingest.reader import Reader
from vidx.ingest.sources import Source, max_shot_s_of
from vidx.media.footage import MasterShot
from vidx.media.stamps import exists, stamp
from vidx.store.snapshot import Snapshot
from vidx.workers import Workers

_LACKING = """
    WITH lost AS (SELECT shot_id, video_id FROM stored.shots ANTI JOIN stored.keyframes USING (shot_id))
    SELECT *
    FROM stored.videos
    JOIN (SELECT video_id, list(path_bytes) AS paths FROM stored.files WHERE state != 'replaced' GROUP BY 1)
        USING (video_id)
    JOIN (
        SELECT video_id, list({shot_id: shot_id, start_s: start_s, end_s: end_s, keyframe_s: keyframe_s,
                               lost: shot_id IN (SELECT shot_id FROM lost)}) AS shots
        FROM stored.shots SEMI JOIN lost USING (video_id) GROUP BY 1
    ) USING (video_id)
    ORDER BY video_id
"""


def keyframes_again(snapshot: Snapshot, stage: Path, workers: Workers) -> Iterator[pa.Table]:
    """Rows for the shots that have no keyframe, where a file with the same content gives the same moment again."""
    videos, sources = [], []
    for video in snapshot.table(_LACKING).to_pylist():
        paths = filter(exists, (Path(os.fsdecode(raw)) for raw in video["paths"]))
        if path := next(paths, None):
            max_shot_s = max_shot_s_of(video["segmentation"])
            source = Source(path, stamp(path), None, max_shot_s or 10.0)
            given = [MasterShot(s["shot_id"], start_s=s["start_s"], end_s=s["end_s"]) for s in video["shots"]]
            videos.append(video)
            sources.append(source if max_shot_s else replace(source, master_shots=given))
    reader = Reader(None, workers, stage)
    for video, reading in zip(videos, filter(None, reader.read(sources)), strict=True):
        reader.release([reading])
        if reading.footage and reading.identity and has_same_pictures(video, reading.identity):
            jpegs = {shot.keyframe_s: shot.jpeg for shot in reading.footage.shots}
            found = [shot for shot in video["shots"] if shot["lost"] and shot["keyframe_s"] in jpegs]
            yield pa.table(
                {
                    "shot_id": [shot["shot_id"] for shot in found],
                    "video_id": [video["video_id"]] * len(found),
                    "jpeg": [jpegs[shot["keyframe_s"]] for shot in found],
                }
            )
