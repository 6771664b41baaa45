"""Shot measures. A new video brings its own; these are for videos that were indexed without them."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from vidx.derive.derivation import Advance, Derivation, Output, Rows, with_every_shot
from vidx.quoting import among_videos
from vidx.store.readers import source_files
from vidx.store.snapshot import Snapshot
from vidx.store.tables import schemas

if TYPE_CHECKING:
    from vidx.media.footage import Measures as ShotMeasures
    from vidx.store.writer import Commit
    from vidx.workers import Pool

log = logging.getLogger(__name__)

VERSION = "1"  # signatures of two versions must never meet


class Measures(Derivation):
    step, tables, key = "Measuring shots", ["shot_measures"], "version"
    shots_a_commit = 1000
    needs_source = True

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return cls({VERSION: Output("shot_measures", VERSION)} if snapshot.catalog.measures_all else {})

    def covered(self) -> str:
        return with_every_shot("shot_measures", self.key)

    def seems_whole(self, snapshot: Snapshot, keys: Collection[str]) -> bool:
        return snapshot.count("shot_measures") == snapshot.count("shots")

    def compute(self, snapshot: Snapshot, keys: list[str], videos: str, pool: "Pool", advance: Advance) -> Rows:
        import pyarrow as pa

        from vidx.workers import Threads, WorkersGone, in_order

        shots = dict(snapshot.rows(f"SELECT video_id, count(*) FROM stored.shots WHERE {videos} GROUP BY 1"))
        paths: dict[int, Path | None] = {
            video_id: file.path
            for video_id, file in source_files(snapshot.connection, shots).items()
            if not file.problem
        }
        stills = snapshot.rows(f"SELECT video_id FROM stored.videos WHERE {videos} AND frame_rate IS NULL")
        paths |= {video_id: None for (video_id,) in stills}
        if waiting := shots.keys() - paths.keys():
            log.warning("Videos whose motion waits until an ingest finds their files: %d.", len(waiting))
            advance(sum(shots[video_id] for video_id in waiting))
        query = f"""
            SELECT video_id, list(shot_id ORDER BY shot_id), list(jpeg ORDER BY shot_id),
                   list((start_frame, end_frame) ORDER BY shot_id)
            FROM stored.shots JOIN stored.keyframes USING (shot_id, video_id)
            WHERE {among_videos(paths)} GROUP BY ALL ORDER BY video_id
        """
        if found := snapshot.rows(query):
            log.info("Measuring %d videos and stills that were indexed without measures.", len(found))

        def measure(video_id: int, shot_ids: list[str], *jpegs_and_spans: Any) -> list[dict[str, Any]]:
            try:
                own = pool.submit(measure_again, paths[video_id], *jpegs_and_spans).result()
            except WorkersGone:
                raise
            except Exception as error:  # whatever one file provokes, the others go on
                log.warning("No measures of %s: %s", paths[video_id] or f"video {video_id}", error)
                return []
            return [
                measures_row(each) | {"shot_id": id_, "video_id": video_id}
                for id_, each in zip(shot_ids, own, strict=True)
            ]

        rows = []
        with Threads(pool.jobs) as threads:
            for video, own in zip(found, in_order(threads, measure, found, len(found)), strict=True):
                rows += own
                advance(len(video[1]))
        yield "shot_measures", [pa.Table.from_pylist(rows, schemas()["shot_measures"])]

    def stored(self, commit: "Commit") -> None:
        """The channels that were made without these signatures count as outgrown, and so are made again."""
        from vidx.profiles import channel_of

        for states in (commit.catalog.channels, commit.catalog.drafts):
            for name, state in states.items():
                if channel_of(state).extractor.takes_signatures:
                    states[name] = replace(state, frozen=False, learned_from=0)


def measures_row(measures: "ShotMeasures") -> dict[str, Any]:
    return vars(measures) | (vars(measures.movement) if measures.movement else {}) | {"version": VERSION}


def measure_again(path: Path | None, jpegs: Sequence[bytes], spans: Sequence[tuple[int, int]]) -> "list[ShotMeasures]":
    """A worker's job. A still needs no file."""
    from vidx.media.quality import measure_keyframe
    from vidx.workers import PATIENCE_S, watchdog

    if path is None:
        return [measure_keyframe(jpeg) for jpeg in jpegs]
    from vidx.media.videos import movements_in

    with watchdog(PATIENCE_S) as alive:
        movements = movements_in(path, spans, lambda _: alive())
    return [measure_keyframe(*each) for each in zip(jpegs, movements, strict=True)]
