"""Finding the indexed video that a label's path means."""

import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from vidx.database import Connection
from vidx.errors import suggest
from vidx.filters import Filter
from vidx.media.sequences import is_pattern_name, patterns_of
from vidx.media.stamps import exists
from vidx.paths import canonical, user_path
from vidx.text import path_text


class Video(NamedTuple):
    path: str  # of the file that was matched
    video_id: int
    fingerprint: str | None
    duration_s: float | None
    problem: str | None
    start_timecode: str | None
    timecode_doubt: str | None  # why `start_timecode` may not be that of the file that was meant


class Videos:
    """Lookups raise ValueError, which says why a path matches no video or several."""

    def __init__(self, connection: Connection, collection: str | None) -> None:
        self._where = Filter(collection)
        query = f"""
            SELECT file.path, video_id, fingerprint, duration_s, problem,
                   if(hashed, file.start_timecode, videos.start_timecode), if(hashed OR is_alone, NULL, ?)
            FROM (SELECT *, count(*) OVER (PARTITION BY video_id) = 1 AS is_alone FROM stored.files) AS file
            JOIN videos USING (video_id)
            WHERE state != 'replaced' AND {self._where.condition}
        """
        unread = "the index does not know which of its copies has which timecode. Run `vidx ingest` on them again"
        self._by_path = {row[0]: Video(*row) for row in connection.execute(query, [unread]).fetchall()}

    def at(self, written: str, folder: Path) -> Video:
        """The video at a path relative to `folder`. If no file is there, the one indexed path that ends so."""
        found = self._matches(written, folder)
        if not found and _exists(written, folder):
            raise ValueError(f"{written} is not in {self._where}. Add it with `vidx ingest`.")
        return self._one(found, written)

    def get(self, written: str, folder: Path) -> Video | None:
        """As `at`, but None for a path that matches no one video with shots."""
        found = self._matches(written, folder)
        return found[0] if len({video.video_id for video in found}) == 1 and found[0].fingerprint else None

    def sequence_of(self, written: str, folder: Path) -> Video | None:
        """The image sequence that this path is a frame of, unless the index has the frame as a still."""
        if not self._patterns:
            return None
        frame = Path(written.replace("\\", "/"))
        patterns = [str(each) for each in patterns_of(frame) if each.name.casefold() in self._patterns]
        if not patterns or self._matches(written, folder):
            return None
        found = [video for pattern in patterns for video in self._matches(pattern, folder)]
        # A frame that is there belongs to the sequence of its own folder, and to no other of that name.
        if _exists(written, folder):
            own = path_text(canonical(folder / user_path(frame)).parent)
            found = [video for video in found if _folded(video.path).parent == _folded(own)]
        return self._one(found, written) if found else None

    def named(self, name: str) -> Video:
        """The one video whose path ends with this name, which may lack its extension or have another."""
        return self._one(self._ending(name) or self._ending(str(PurePosixPath(name).with_suffix(""))), name)

    def numbered(self, video_id: int) -> Video:
        if video_id not in self._by_number:
            raise ValueError(f'there is no video {video_id} in {self._where}. List them with `vidx sql "FROM videos"`.')
        copies = self._by_number[video_id]
        return self._one(copies, copies[0].path)

    @cached_property
    def _by_number(self) -> dict[int, list[Video]]:
        index = defaultdict(list)
        for video in self._by_path.values():
            index[video.video_id].append(video)
        return index

    def _matches(self, written: str, folder: Path) -> list[Video]:
        paths = _paths(written, folder)
        for path in paths:
            if video := self._by_path.get(path_text(canonical(path))) or self._by_path.get(path_text(path.resolve())):
                return [video]
        # On a disk that ignores case, the file is there under another spelling.
        whole = self._ending(path_text(canonical(paths[-1])))
        return whole or ([] if _exists(written, folder) else self._ending(written))

    @cached_property
    def _patterns(self) -> set[str]:
        names = (PurePosixPath(path).name for path in self._by_path if "%" in path)
        return {name.casefold() for name in names if is_pattern_name(name)}

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[tuple[str, ...], Video]]]:
        index = defaultdict(list)
        for video in self._by_path.values():
            path = _folded(video.path)
            for form in {path, path.with_suffix("")}:
                index[form.name].append((form.parts, video))
        return index

    def _ending(self, text: str) -> list[Video]:
        parts = _folded(text).parts
        return [
            video for known, video in self._by_name.get(parts[-1] if parts else "", ()) if known[-len(parts) :] == parts
        ]

    def _one(self, found: list[Video], written: str) -> Video:
        if not found:
            names = {PurePosixPath(path).name for path in self._by_path}
            hint = suggest(_folded(written).name, names) if 0 < len(names) < 20_000 else ""
            raise ValueError(f"no file {written} is in {self._where}; a path counts from this file's folder. {hint}")
        if len({video.video_id for video in found}) > 1:
            raise ValueError(
                f"{written} could be {found[0].path} or {found[-1].path}. Give its folder too, or --collection."
            )
        if len({(video.start_timecode, video.timecode_doubt) for video in found}) > 1:
            doubt = f"it could be {found[0].path} or a copy with another timecode. Give its folder too"
            return _readable(found[0], written)._replace(timecode_doubt=doubt)
        return _readable(found[0], written)


def _paths(written: str, folder: Path) -> list[Path]:
    return [folder / user_path(form) for form in dict.fromkeys([written, written.replace("\\", "/")])]


def _exists(written: str, folder: Path) -> bool:
    return any(map(exists, _paths(written, folder)))


def _folded(path: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", path.replace("\\", "/")).casefold())


def _readable(video: Video, written: str) -> Video:
    if video.fingerprint is None:
        raise ValueError(
            f"{written} has no shots, because its ingest failed: {video.problem} Remove its rows, or mend it."
        )
    return video
