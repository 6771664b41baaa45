"""What several commands read of the tables."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from vidx.database import Connection
from vidx.errors import FileError
from vidx.media.stamps import exists, stamp
from vidx.quoting import among_videos, videos_of


class SourceFile(NamedTuple):
    path: Path
    start_timecode: str | None
    problem: FileError | None  # why it cannot be read now


def read_keyframes(connection: Connection, shot_ids: Sequence[str]) -> dict[str, bytes]:
    """The JPEG of each of these that is a shot."""
    return _by_shot(connection, "jpeg FROM stored.keyframes", shot_ids)


def read_signatures(connection: Connection, shot_ids: Sequence[str]) -> list[bytes | None]:
    """Each shot's signature of motion, if it has one."""
    return list(map(_by_shot(connection, "signature FROM stored.shot_measures", shot_ids).get, shot_ids))


def _by_shot(connection: Connection, source: str, shot_ids: Sequence[str]) -> dict[str, bytes]:
    videos = videos_of(shot_ids)
    query = f"SELECT shot_id, {source} WHERE {among_videos(videos)} AND shot_id IN (SELECT unnest(?))"
    return dict(connection.execute(query, [list(shot_ids)]).fetchall()) if videos else {}


def source_files(connection: Connection, video_ids: Iterable[int]) -> dict[int, SourceFile]:
    """For each video that is not replaced, a file that is there and unchanged, or else the one that it goes by."""
    # Until a file of format 1 is hashed again, it may be a dub, and its own timecode is unknown.
    query = f"""
        SELECT video_id, path_bytes, size, modified_ns, if(hashed, file.start_timecode, video.start_timecode)
        FROM stored.files AS file JOIN stored.videos AS video USING (video_id)
        WHERE state != 'replaced' AND {among_videos(video_ids)}
        QUALIFY hashed OR NOT bool_or(hashed IS TRUE) OVER (PARTITION BY video_id)
        ORDER BY file.path != video.path, file.path
    """
    found: dict[int, SourceFile] = {}
    for video_id, raw, size, modified_ns, timecode in connection.execute(query).fetchall():
        if video_id in found and not found[video_id].problem:
            continue
        path, problem = Path(os.fsdecode(raw)), None
        if not exists(path):
            problem = FileError(path, "is missing. Connect its drive, or ingest it from where it is now.")
        elif stamp(path)[:2] != (size, modified_ns):
            problem = FileError(path, "has changed since it was indexed. Run `vidx ingest` on it again.")
        if video_id not in found or not problem:
            found[video_id] = SourceFile(path, timecode, problem)
    return found


def labelled_concepts(connection: Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT DISTINCT concept FROM stored.labels").fetchall()]


def trained_concepts(connection: Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT concept FROM concepts ORDER BY concept").fetchall()]


def known_concepts(connection: Connection) -> list[str]:
    return sorted({*labelled_concepts(connection), *trained_concepts(connection)})
