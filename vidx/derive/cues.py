"""Cues, which are derived from source files."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Self

from vidx.derive.derivation import Advance, Derivation, Output, Rows
from vidx.quoting import list_literal
from vidx.store.readers import source_files
from vidx.store.snapshot import Snapshot
from vidx.store.tables import schemas

if TYPE_CHECKING:
    from vidx.cues.track import Cue, Track
    from vidx.workers import Pool

log = logging.getLogger(__name__)


class Cues(Derivation):
    step, tables, key = "Reading cues", ["cues"], "track"
    shots_a_commit = 500
    needs_source = True

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        tracks = (snapshot.catalog.profile or {}).get("tracks", {})
        return cls(
            {name: Output(f"track {name}", json.dumps([name, own], sort_keys=True)) for name, own in tracks.items()}
        )

    def covered(self) -> str:
        versions = list_literal(str(output.version) for output in self.outputs.values())
        return f"""
            SELECT track AS key, video_id FROM stored.cues WHERE list_contains({versions}, version)
            GROUP BY ALL HAVING count(text) = max(cues)
        """

    def compute(self, snapshot: Snapshot, keys: list[str], videos: str, pool: "Pool", advance: Advance) -> Rows:
        import pyarrow as pa

        from vidx.profiles import profile_of
        from vidx.workers import WorkersGone

        tracks, rows = profile_of(snapshot.catalog).tracks, []
        shots = dict(snapshot.rows(f"SELECT video_id, count(*) FROM shots WHERE {videos} GROUP BY 1"))
        files = {
            video: file.path for video, file in source_files(snapshot.connection, shots).items() if not file.problem
        }
        jobs = [
            (video, key, pool.submit(read_cues, tracks[key], path)) for video, path in files.items() for key in keys
        ]
        for video_id, key, job in jobs:
            own = {"video_id": video_id, "track": key, "version": self.outputs[key].version}
            try:
                cues = job.result()
            except WorkersGone:
                raise
            except Exception as error:  # whatever one file provokes, the others go on
                log.warning("No cues of track %s from %s: %s", key, files[video_id], error)
            else:
                rows += [own | {"cues": len(cues)}, *(own | cue._asdict() for cue in cues)]
            advance(shots[video_id] / len(keys))
        yield "cues", [pa.Table.from_pylist(rows, schemas()["cues"])]


def read_cues(track: "Track", path: Path) -> "list[Cue]":
    """A cue that could not be stored must fail its own file here, and not the whole commit."""
    from pydantic import ConfigDict, TypeAdapter

    from vidx.cues.track import Cue

    checks = ConfigDict(allow_inf_nan=False, str_min_length=1)
    return TypeAdapter(list[Cue], config=checks).validate_python(list(track.read(path)))
