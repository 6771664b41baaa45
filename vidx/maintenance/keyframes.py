"""Decoding lost keyframes again from the videos' files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from vidx.errors import FileError
from vidx.ingest.jobs import decode_keyframes
from vidx.ingest.matching import Row, has_same_pictures
from vidx.ingest.sources import Source
from vidx.media.stamps import exists, stamp
from vidx.store.snapshot import Snapshot
from vidx.workers import PATIENCE_S, Threads, WorkerLost, Workers, in_order

_LACKING = """
    FROM stored.videos
    JOIN (SELECT video_id, list(path_bytes) AS paths FROM stored.files WHERE state != 'replaced' GROUP BY 1)
        USING (video_id)
    JOIN (
        SELECT video_id, list({shot_id: shot_id, video_id: video_id, keyframe_s: keyframe_s}) AS shots
        FROM stored.shots ANTI JOIN stored.keyframes USING (shot_id) GROUP BY 1
    ) USING (video_id)
    ORDER BY video_id
"""


def keyframes_again(snapshot: Snapshot, workers: Workers) -> Iterator[pa.Table]:
    """Rows for the shots that have no keyframe, where a file still has the same pictures."""

    def decode(video: Row) -> list[Row]:
        for path in filter(exists, (Path(os.fsdecode(raw)) for raw in video["paths"])):
            with suppress(FileError, OSError, WorkerLost):
                times_s = [shot["keyframe_s"] for shot in video["shots"]]
                identity, jpegs = workers.run(decode_keyframes, PATIENCE_S, Source(path, stamp(path), None, 0), times_s)
                if has_same_pictures(video, identity):
                    return [
                        shot | {"jpeg": jpegs[at]}
                        for shot, at in zip(video["shots"], times_s, strict=True)
                        if at in jpegs
                    ]
        return []

    with Threads(workers.jobs) as threads:
        videos = ((video,) for video in snapshot.table(_LACKING).to_pylist())
        yield from map(pa.Table.from_pylist, filter(None, in_order(threads, decode, videos, workers.jobs)))
