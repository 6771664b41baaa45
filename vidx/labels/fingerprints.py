"""Finding the footage of exported labels by its fingerprint, wherever it now lives."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vidx.database import Connection
from vidx.labels import log
from vidx.labels.locating import Video
from vidx.labels.table import LabelRow

_VIDEOS = """
    SELECT fingerprint, list_append(aliases, printf('%016x', pictures)), duration_s, collection, video.path, file.path
    FROM stored.videos AS video LEFT JOIN stored.files AS file USING (video_id)
    WHERE fingerprint IS NOT NULL
    ORDER BY replaced, video_id
"""


@dataclass
class Footage:
    """The videos of one fingerprint, replaced and missing ones too."""

    fingerprint: str
    duration_s: float
    path: str
    paths: set[str] = field(default_factory=set)  # all that it has had
    collections: set[str] = field(default_factory=set)


class Fingerprints:
    """`video_at(written, source)` gives the video that a path in a labels file names now, if any."""

    def __init__(
        self,
        connection: Connection,
        collection: str | None,
        rows: Sequence[LabelRow],
        video_at: Callable[[str, Path], Video | None],
    ) -> None:
        self._collection, self._video_at = collection, video_at
        self._written: dict[tuple[Path, str], set[str]] = defaultdict(set)
        for row in rows:
            if row.fingerprint:
                self._written[row.source, row.fingerprint].add(row.path)
        self._by_fingerprint: dict[str, Footage] = {}
        self._by_other_hash: dict[str, list[Footage]] = defaultdict(list)
        videos = connection.execute(_VIDEOS).fetchall() if self._written else []
        for fingerprint, others, duration_s, owner, path, file in videos:
            footage = self._by_fingerprint.setdefault(fingerprint, Footage(fingerprint, duration_s or 0.0, path))
            footage.paths |= {path, file or path}
            footage.collections.add(owner)
            for other in others:
                self._by_other_hash[other].append(footage)
        self._astray: list[tuple[LabelRow, Footage]] = []

    def find(self, row: LabelRow) -> Footage | None:
        """The row's footage, or None if the index lacks it. Raises ValueError if the row could mean other footage."""
        fingerprint, _, pictures = row.fingerprint.partition("-")
        exact = self._by_fingerprint.get(fingerprint)
        found = [exact] if exact else self._by_other_hash.get(fingerprint) or self._by_other_hash.get(pictures)
        if not found:
            return None
        inside = [each for each in found if self._collection is None or self._collection in each.collections]
        if not inside:
            raise ValueError(f"its footage, {found[0].path}, is not in collection {self._collection!r}.")
        footage = next((each for each in inside if row.path in each.paths), inside[0])
        if row.path and row.path not in footage.paths:
            self._check_path(row, footage)
        return footage

    def _check_path(self, row: LabelRow, footage: Footage) -> None:
        """A path that the footage never had here is from before a move, or else the user has changed it."""
        video = self._video_at(row.path, row.source)
        if video and video.path in footage.paths:
            return
        # An export gives footage one path. A second in the same file is the mark of a row that was copied.
        has_two_paths = len(self._written[row.source, row.fingerprint] - {""}) > 1
        if video and has_two_paths:
            raise ValueError(
                f"the path names {video.path}, and the fingerprint {footage.path}. "
                "Clear the row's `fingerprint` and `exact_s` to go by its path, or clear its path."
            )
        if video or has_two_paths:
            self._astray.append((row, footage))

    def warn_of_other_paths(self) -> None:
        if self._astray:
            row, footage = self._astray[0]
            log.warning(
                "Labels that follow their fingerprint, though their path may name other footage: %d. "
                "%s, line %d, says %s, and labels %s. To go by the path, clear a row's `fingerprint`.",
                *(len(self._astray), row.place, row.line, row.path, footage.path),
            )

    def describe_absent(self, rows: Sequence[LabelRow]) -> str:
        """A sentence on one of these rows, whose footage the index lacks."""
        taken = next((row for row in rows if row.path and self._video_at(row.path, row.source)), None)
        row = taken or rows[0]
        example = f"One is for {row.path or row.fingerprint} ({row.place}, line {row.line})."
        hint = " The indexed file at that path has other pictures; --ignore-column fingerprint matches by path alone."
        return example + (hint if taken else "")
