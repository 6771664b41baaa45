"""Finding the indexed video that a label's path means."""

import os
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from vidx.database import Connection
from vidx.errors import suggest
from vidx.paths import canonical, user_path
from vidx.text import path_text


class Video(NamedTuple):
    path: str  # of the file that was matched
    video_id: int
    fingerprint: str | None
    duration_s: float | None
    problem: str | None


class Videos:
    """Lookups raise ValueError, which says why a path matches no video or several."""

    def __init__(self, connection: Connection, collection: str | None) -> None:
        query = """
            SELECT files.path, video_id, fingerprint, duration_s, problem FROM files JOIN videos USING (video_id)
            WHERE state != 'replaced' AND ($1::VARCHAR IS NULL OR collection = $1)
        """
        self._by_path = {row[0]: Video(*row) for row in connection.execute(query, [collection]).fetchall()}
        self._where = "the index" if collection is None else f"collection {collection!r}"

    def at(self, written: str, folder: Path) -> Video:
        """The video at a path relative to `folder`. If no file is there, the one indexed path that ends so."""
        paths = [folder / user_path(form) for form in dict.fromkeys([written, written.replace("\\", "/")])]
        for path in paths:
            if video := self._by_path.get(path_text(canonical(path))) or self._by_path.get(path_text(path.resolve())):
                return _readable(video, written)
        # On a disk that ignores case, the file is there under another spelling.
        whole = self._ending(path_text(canonical(paths[-1])))
        if not whole and any(os.path.exists(path) for path in paths):  # noqa: PTH110
            raise ValueError(f"{written} is not in {self._where}. Add it with `vidx ingest`.")
        return self._one(whole or self._ending(written), written)

    def named(self, name: str) -> Video:
        """The one video whose path ends with this name, which may lack its extension or have another."""
        return self._one(self._ending(name) or self._ending(str(PurePosixPath(name).with_suffix(""))), name)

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
            raise ValueError(
                f"no file {written} is in {self._where}; a path counts from the labels file's folder. {hint}"
            )
        if len({video.video_id for video in found}) > 1:
            raise ValueError(
                f"{written} could be {found[0].path} or {found[-1].path}. Give its folder too, or --collection."
            )
        return _readable(found[0], written)


def _folded(path: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", path.replace("\\", "/")).casefold())


def _readable(video: Video, written: str) -> Video:
    if video.fingerprint is None:
        raise ValueError(
            f"{written} has no shots, because its ingest failed: {video.problem} Remove its labels, or mend it."
        )
    return video
