"""Which files hold which videos: rows of the `videos` and `files` tables, edited in memory and saved together."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from vidx.ingest.matching import Row
from vidx.ingest.walk import Listing
from vidx.media.identity import Identity
from vidx.media.stamps import exists
from vidx.store.snapshot import Snapshot
from vidx.store.tables import schemas
from vidx.store.writer import Commit
from vidx.text import path_text

_STATES = ("present", "missing", "replaced")  # best first
_HASHES = ("fingerprint", "pictures", "pictures_but_last")
_TAGS = ("start_timecode", "created_at", "local_time")


def moved_files(snapshot: Snapshot, listing: Listing) -> list[Path]:
    """The files under the listed paths that seem to have gone, or come back, since they were last seen."""
    if not snapshot.count("files"):
        return []
    snapshot.connection.register("listed", _paths_table(listing.files))
    query = """
        SELECT path_bytes FROM stored.files SEMI JOIN listed USING (path_bytes) WHERE state = 'missing'
        UNION
        SELECT path_bytes
        FROM (FROM stored.files ANTI JOIN listed USING (path_bytes) WHERE state = 'present')
        SEMI JOIN unnest($1::VARCHAR[]) AS roots(root) ON starts_with(path || $2, rtrim(root, $2) || $2)
    """
    found = snapshot.rows(query, [path_text(root) for root in listing.roots], os.sep)
    return [Path(os.fsdecode(raw)) for (raw,) in found]


def path_of(file: Row) -> Path:
    return Path(os.fsdecode(file["path_bytes"]))


class Register:
    """The rows of both tables that bear on some paths and identities. Edits take effect by `save`, in a commit."""

    def __init__(self, snapshot: Snapshot, paths: Iterable[Path], identities: Sequence[Identity] = ()) -> None:
        self.videos: dict[int, Row] = {}
        self._by_hash: dict[str | int, dict[int, Row]] = defaultdict(dict)
        self._at: dict[bytes, list[Row]] = defaultdict(list)  # files by path
        self._holding: dict[int, list[Row]] = defaultdict(list)  # files by video
        self._changed_videos: set[int] = set()
        self._changed_paths: set[bytes] = set()
        if snapshot.count("files"):
            self._load(snapshot, paths, identities)
        self._stored_videos, self._stored_paths = set(self.videos), set(self._at)

    def file(self, path: Path) -> Row | None:
        """The row of what the path held when it was last seen."""
        return next((row for row in self.history(path) if row["state"] != "replaced"), None)

    def video(self, path: Path) -> Row | None:
        return self.videos.get((self.file(path) or {}).get("video_id", 0))

    def history(self, path: Path) -> list[Row]:
        """A row for each video that the path has held."""
        return list(self._at.get(os.fsencode(path), ()))

    def files(self, video: Row, *states: str) -> list[Row]:
        return [row for row in self._holding[video["video_id"]] if row["state"] in states]

    def is_live(self, video: Row) -> bool:
        return bool(self.files(video, "present", "missing"))

    def sharing_labels(self, video: Row) -> list[Row]:
        """The videos with this one's fingerprint, itself included."""
        return [
            each for each in self._by_hash[video["fingerprint"]].values() if each["fingerprint"] == video["fingerprint"]
        ]

    def needs_labels(self, video: Row) -> bool:
        """Whether this video, or one that shares its labels, is still ranked."""
        return any(map(self.is_live, self.sharing_labels(video)))

    def related(self, identity: Identity) -> list[Row]:
        """The videos whose pictures may be these, or the first of these, oldest first."""
        keys = self._by_hash.keys() & {*fingerprints(identity), *identity.prefixes}
        found = {video_id: video for key in keys for video_id, video in self._by_hash[key].items()}
        return [found[video_id] for video_id in sorted(found)]

    def put_video(self, video: Row, **changes: object) -> None:
        video |= changes
        self._index_video(video)
        self._changed_videos.add(video["video_id"])

    def put_file(self, row: Row) -> None:
        self._index_file(row)
        self._note(row)

    def remove_file(self, row: Row) -> None:
        self._note(row)
        self._at[row["path_bytes"]].remove(row)
        self._holding[row["video_id"]].remove(row)

    def change_file(self, row: Row, **changes: object) -> None:
        if row | changes != row:
            row |= changes
            self._note(row)

    def check(self, files: Iterable[Row]) -> None:
        """Note whether each file is there. A missing one loses nothing: its drive may only be unplugged."""
        for row in files:
            if row["state"] != "replaced" and exists(path_of(row)):
                self.change_file(row, state="present", moved=None)
            elif row["state"] != "replaced":
                self.change_file(row, state="missing")

    def save(self, commit: Commit) -> None:
        for video_id in self._changed_videos:
            if files := self._holding[video_id]:
                named = min(files, key=partial(_preference, self.videos[video_id]["path"]))
                tags = {name: named[name] for name in _TAGS} if named["hashed"] else {}
                self.videos[video_id] |= {"path": named["path"], "replaced": named["state"] == "replaced", **tags}
            else:  # a failure that no file has any more
                self.videos.pop(video_id, None)
        videos = [self.videos[video_id] for video_id in sorted(self._changed_videos) if video_id in self.videos]
        files = [row for raw in sorted(self._changed_paths) for row in self._at[raw]]
        if old_videos := self._changed_videos & self._stored_videos:
            commit.delete("videos", "video_id IN (SELECT unnest(?::INTEGER[]))", list(old_videos))
        if old_paths := self._changed_paths & self._stored_paths:
            commit.delete("files", "path_bytes IN (SELECT unnest(?::BLOB[]))", list(old_paths))
        commit.append("videos", pa.Table.from_pylist(videos, schemas()["videos"]))
        commit.append("files", pa.Table.from_pylist(files, schemas()["files"]))
        gone = dict.fromkeys(self._changed_videos, False)
        commit.catalog.set_replaced(gone | {video["video_id"]: video["replaced"] for video in videos})

    def _load(self, snapshot: Snapshot, paths: Iterable[Path], identities: Sequence[Identity]) -> None:
        """Each video comes with all of its files, and each path with all of its rows."""
        connection = snapshot.connection
        asked = [fingerprint for identity in identities for fingerprint in fingerprints(identity)]
        prefixes = np.frombuffer(b"".join(identity.prefixes for identity in identities), np.uint64)
        connection.register("asked_paths", _paths_table(paths))
        connection.register("asked_fingerprints", pa.table({"fingerprint": pa.array(asked, pa.string())}))
        connection.register("asked_pictures", pa.table({"pictures": prefixes}))
        videos = snapshot.table("""
            WITH found AS MATERIALIZED (
                SELECT video_id, fingerprint FROM stored.videos
                WHERE video_id IN (SELECT video_id FROM stored.files SEMI JOIN asked_paths USING (path_bytes))
                   OR fingerprint IN (FROM asked_fingerprints)
                   OR pictures IN (FROM asked_pictures) OR pictures_but_last IN (FROM asked_pictures)
            )
            FROM stored.videos
            WHERE video_id IN (SELECT video_id FROM found) OR fingerprint IN (SELECT fingerprint FROM found)
            ORDER BY video_id
        """)
        connection.register("asked_videos", videos.select(["video_id"]))
        files = snapshot.table("""
            FROM stored.files SEMI JOIN (
                FROM asked_paths UNION SELECT path_bytes FROM stored.files SEMI JOIN asked_videos USING (video_id)
            ) USING (path_bytes)
        """)
        for video in videos.to_pylist():
            self._index_video(video)
        for file in files.to_pylist():
            self._index_file(file)

    def _index_video(self, video: Row) -> None:
        self.videos[video["video_id"]] = video
        for key in filter(None, [*(video[name] for name in _HASHES), *(video["aliases"] or ())]):
            self._by_hash[key][video["video_id"]] = video

    def _index_file(self, row: Row) -> None:
        self._at[row["path_bytes"]].append(row)
        self._holding[row["video_id"]].append(row)

    def _note(self, row: Row) -> None:
        self._changed_paths.add(row["path_bytes"])
        self._changed_videos |= {row["video_id"]} - {None}


def _preference(last_name: str | None, file: Row) -> tuple[int, bool, bool, bool, str]:
    """Least for the file that a video goes by. A replaced video keeps the name that it last had."""
    is_older = file["state"] == "replaced" and file["path"] != last_name
    return _STATES.index(file["state"]), is_older, bool(file["moved"]), not file["hashed"], file["path"]


def fingerprints(identity: Identity) -> list[str]:
    return list(filter(None, [identity.fingerprint, identity.in_mp4, identity.earlier]))


def _paths_table(paths: Iterable[Path]) -> pa.Table:
    return pa.table({"path_bytes": pa.array(map(os.fsencode, paths), pa.binary())})
