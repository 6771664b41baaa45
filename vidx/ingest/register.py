"""Which files hold which videos: the `videos` and `files` tables, and the rules for changing them."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

from vidx.ingest.sources import DEFAULT_COLLECTION, Reading, Source
from vidx.ingest.walk import Listing
from vidx.store.parts import schemas
from vidx.store.snapshot import Snapshot
from vidx.store.writer import Commit
from vidx.text import path_text

Row = dict[str, Any]

_STATES = ("present", "missing", "replaced")  # best first


class StoredContent:
    """The fingerprints that an index has, held compactly: enough to tell that a file needs no decoding."""

    def __init__(self, snapshot: Snapshot) -> None:
        query = "SELECT fingerprint, segmentation FROM stored.videos WHERE fingerprint IS NOT NULL ORDER BY 1"
        self._fingerprints, self._segmentations = snapshot.table(query).combine_chunks().columns
        self._added: set[tuple[str, str]] = set()

    def add(self, source: Source, fingerprint: str) -> None:
        self._added.add((fingerprint, source.segmentation))

    def has(self, source: Source, fingerprint: str) -> bool:
        row = bisect_left(self._fingerprints, fingerprint, key=str)
        while row < len(self._fingerprints) and str(self._fingerprints[row]) == fingerprint:
            if source.accepts(str(self._segmentations[row])):
                return True
            row += 1
        return (fingerprint, source.segmentation) in self._added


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


class Register:
    """The rows of both tables that bear on some paths and contents. Edits take effect by `save`, in a commit."""

    def __init__(self, snapshot: Snapshot, paths: Iterable[Path], fingerprints: Iterable[str] = ()) -> None:
        self.videos: dict[int, Row] = {}
        self._alike: dict[str, list[Row]] = defaultdict(list)  # videos by fingerprint
        self._at: dict[bytes, list[Row]] = defaultdict(list)  # files by path
        self._holding: dict[int, list[Row]] = defaultdict(list)  # files by video
        self._changed_videos: set[int] = set()
        self._changed_paths: set[bytes] = set()
        if snapshot.count("files"):
            self._load(snapshot, paths, fingerprints)
        self._stored_videos, self._stored_paths = set(self.videos), set(self._at)

    def file(self, path: Path) -> Row | None:
        """The row of what the path held when it was last seen."""
        return next((row for row in self._at.get(os.fsencode(path), ()) if row["state"] != "replaced"), None)

    def video(self, path: Path) -> Row | None:
        return self.videos.get((self.file(path) or {}).get("video_id", 0))

    def is_unchanged(self, source: Source) -> bool:
        file = self.file(source.path)
        if file is None or (file["size"], file["modified_ns"]) != source.stamp[:2]:
            return False
        video = self.videos.get(file["video_id"])
        if video is None or video["status"] == "failed":
            return True
        return source.accepts(video["segmentation"]) and source.collection in (None, video["collection"])

    def match(self, source: Source, fingerprint: str, listed: Container[Path]) -> Row | None:
        """The stored video that a file with this content belongs to, if any."""
        own = (self.file(source.path) or {}).get("video_id")
        videos = [video for video in self._alike.get(fingerprint, ()) if source.accepts(video["segmentation"])]
        videos.sort(key=lambda video: (video["video_id"] != own, video["replaced"]))
        within = [video for video in videos if source.collection in (None, video["collection"])]
        # A video moves to the collection asked for, unless a copy elsewhere keeps it in its own.
        return next(iter(within or [video for video in videos if not self._is_held_elsewhere(video, listed)]), None)

    def link(self, source: Source, video: Row | None, *, may_pass: bool = False) -> None:
        """Record that a file holds this video, or no pictures at all."""
        raw, video_id = os.fsencode(source.path), video and video["video_id"]
        size, modified_ns = (None, None) if may_pass else source.stamp[:2]
        for row in list(self._at[raw]):
            held = self.videos.get(row["video_id"])
            if held is None or held is video or held["status"] == "failed":
                self._remove(row)
            else:
                self._set_state(row, "replaced")
        row = {"path": path_text(source.path), "path_bytes": raw, "size": size, "modified_ns": modified_ns}
        self._index_file(row | {"video_id": video_id})
        self._set_state(self._at[raw][-1], "present")
        if video is not None:
            video["collection"] = source.collection or video["collection"]
            self.check(row for row in self._holding[video["video_id"]] if row["path_bytes"] != raw)

    def add_video(self, commit: Commit, reading: Reading) -> Row:
        source, footage = reading.source, reading.footage
        before = self.video(source.path)
        # New shots always come under a new number: that is how a training run finds those that it missed.
        if before and before["status"] == "failed" and not footage:
            video_id = before["video_id"]
        else:
            video_id = commit.catalog["next_video_id"]
            commit.catalog["next_video_id"] += 1
        video = dict.fromkeys(schemas()["videos"].names) | {
            "video_id": video_id,
            "collection": source.collection or (before["collection"] if before else DEFAULT_COLLECTION),
            "status": "failed",
            "problem": reading.problem,
            "replaced": False,
        }
        if footage:
            video |= {name: getattr(footage, name) for name in video if hasattr(footage, name)}
            video |= {"fingerprint": reading.fingerprint, "segmentation": source.segmentation}
            video["status"] = "partial" if footage.problem else "ok"
        self._index_video(video)
        self._changed_videos.add(video_id)
        self.link(source, video, may_pass=reading.may_pass)
        return video

    def unlink(self, path: Path, video_id: int | None) -> None:
        """Drop the record that a file holds, or held, this video."""
        for row in list(self._at[os.fsencode(path)]):
            if row["video_id"] == video_id:
                self._remove(row)

    def check(self, files: Iterable[Row]) -> None:
        """Note whether each file is there. A missing one loses nothing: its drive may only be unplugged."""
        for row in files:
            if row["state"] != "replaced":
                self._set_state(row, "present" if os.path.exists(row["path_bytes"]) else "missing")  # noqa: PTH110

    def save(self, commit: Commit) -> None:
        for video_id in self._changed_videos:
            if files := sorted(self._holding[video_id], key=lambda row: (_STATES.index(row["state"]), row["path"])):
                self.videos[video_id] |= {"path": files[0]["path"], "replaced": files[0]["state"] == "replaced"}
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
        replaced = set(commit.catalog["replaced"]) - self._changed_videos
        commit.catalog["replaced"] = sorted(replaced | {video["video_id"] for video in videos if video["replaced"]})

    def _load(self, snapshot: Snapshot, paths: Iterable[Path], fingerprints: Iterable[str]) -> None:
        """Each video comes with all of its files, and each path with all of its rows."""
        connection = snapshot.connection
        connection.register("asked_paths", _paths_table(paths))
        connection.register("asked_content", pa.table({"fingerprint": pa.array(fingerprints, pa.string())}))
        videos = snapshot.table("""
            FROM stored.videos SEMI JOIN (FROM stored.files SEMI JOIN asked_paths USING (path_bytes)) USING (video_id)
            UNION FROM stored.videos SEMI JOIN asked_content USING (fingerprint)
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
        self._alike[video["fingerprint"]].append(video)

    def _index_file(self, row: Row) -> None:
        self._at[row["path_bytes"]].append(row)
        self._holding[row["video_id"]].append(row)

    def _remove(self, row: Row) -> None:
        self._set_state(row, "removed")
        self._at[row["path_bytes"]].remove(row)
        self._holding[row["video_id"]].remove(row)

    def _set_state(self, row: Row, state: str) -> None:
        if row.get("state") != state:
            row["state"] = state
            self._changed_paths.add(row["path_bytes"])
            self._changed_videos |= {row["video_id"]} - {None}

    def _is_held_elsewhere(self, video: Row, listed: Container[Path]) -> bool:
        paths = (
            Path(os.fsdecode(row["path_bytes"]))
            for row in self._holding[video["video_id"]]
            if row["state"] != "replaced"
        )
        return any(path not in listed and os.path.exists(path) for path in paths)  # noqa: PTH110


def _paths_table(paths: Iterable[Path]) -> pa.Table:
    return pa.table({"path_bytes": pa.array(map(os.fsencode, paths), pa.binary())})
