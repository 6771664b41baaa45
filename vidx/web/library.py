"""What the page shows of an index, read through one connection that lasts until the next commit."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from werkzeug.exceptions import NotFound

import vidx
from vidx.database import Connection
from vidx.sql.statements import sql_errors
from vidx.store.readers import read_keyframes

Record = dict[str, Any]

_NEIGHBOURS = 12  # on each side
_CARD = "shot_id, video_id, path, start_s, end_s"
_CONCEPTS = """
    SELECT concept AS name, coalesce(given.positives, 0) AS positives, coalesce(given.negatives, 0) AS negatives,
           trained_at IS NOT NULL AS trained, cv_ap
    FROM (
        SELECT concept, count(*) FILTER (label = 1) AS positives, count(*) FILTER (label = 0) AS negatives
        FROM labels GROUP BY concept
    ) AS given
    FULL JOIN concepts USING (concept)
    ORDER BY lower(concept)
"""
_VIDEOS = """
    SELECT video_id, collection, path, status, duration_s, width, height, coalesce(shots, 0) AS shots, shot_id
    FROM videos LEFT JOIN (
        SELECT video_id, count(*) AS shots, arg_min(shot_id, (blank, start_s)) AS shot_id FROM shots GROUP BY video_id
    ) USING (video_id)
    WHERE shots > 0 AND video_id IN (
        SELECT video_id FROM files WHERE contains(lower(nfc_normalize(path)), lower(nfc_normalize(?)))
    )
    ORDER BY path LIMIT ?
"""


class Library:
    def __init__(self, index: vidx.Index) -> None:
        self._index = index
        self._lock = threading.Lock()
        self._generation: int | None = None
        self._connection: Connection | None = None

    def summary(self) -> Record:
        (counts,) = self.records("SELECT count(*) AS shots, count(DISTINCT video_id) AS videos FROM shots")
        collections = self.records("SELECT DISTINCT collection FROM videos ORDER BY 1")
        return counts | {"collections": [row["collection"] for row in collections], "concepts": self.records(_CONCEPTS)}

    def cards(self, shot_ids: Sequence[object]) -> dict[str, Record]:
        """The file and times of each of these that is a shot, by id."""
        query = f"SELECT {_CARD} FROM shots JOIN videos USING (video_id) WHERE shot_id IN (SELECT unnest(?::VARCHAR[]))"
        return {row["shot_id"]: row for row in self.records(query, [str(shot_id) for shot_id in shot_ids])}

    def shot(self, shot_id: str) -> Record:
        shot = self._one("shot", shot_id, f"SELECT {_CARD} FROM shots JOIN videos USING (video_id) WHERE shot_id = ?")
        shots = self._shots_of(shot["video_id"])
        at = shots.index(shot)
        scores = "SELECT concept, score FROM fused_scores WHERE shot_id = ? ORDER BY score DESC LIMIT 5"
        return shot | {
            "neighbours": shots[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1],
            "scores": self.records(scores, shot_id),
        }

    def keyframe(self, shot_id: str) -> bytes:
        with self._cursor() as cursor:
            if not (found := read_keyframes(cursor, [shot_id])):
                raise NotFound(f"The index has no shot {shot_id!r}.")
        return found[shot_id]

    def videos(self, name: str, top: int) -> list[Record]:
        return self.records(_VIDEOS, name, top)

    def video(self, video_id: int) -> Record:
        """With its shots, and each concept's score for each of them."""
        video, shots = self._one("video", video_id, "FROM videos WHERE video_id = ?"), self._shots_of(video_id)
        query = """
            SELECT concept, list(round(score, 4) ORDER BY start_s, shot_id) AS scores
            FROM fused_scores JOIN shots USING (shot_id) WHERE video_id = ?
            GROUP BY concept ORDER BY max(score) DESC, concept
        """
        return video | {"shots": shots, "timeline": self.records(query, video_id)}

    def records(self, query: str, *parameters: object) -> list[Record]:
        with self._cursor() as cursor:
            return list(cursor.sql(query, params=parameters).to_arrow_table().to_pylist())

    @contextmanager
    def _cursor(self) -> Iterator[Connection]:
        generation = self._index.generation()
        with self._lock:
            if self._connection is None or generation != self._generation:
                self._connection, self._generation = self._index.connect(), generation
                self._connection.execute("SET parquet_metadata_cache = true")
            connection = self._connection
            cursor = connection.cursor()
        with sql_errors(), cursor:
            yield cursor

    def _shots_of(self, video_id: int) -> list[Record]:
        query = f"SELECT {_CARD} FROM shots JOIN videos USING (video_id) WHERE video_id = ? ORDER BY start_s, shot_id"
        return self.records(query, video_id)

    def _one(self, what: str, key: object, query: str) -> Record:
        if not (found := self.records(query, key)):
            raise NotFound(f"The index has no {what} {key!r}.")
        return found[0]
