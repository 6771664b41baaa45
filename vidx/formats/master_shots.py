"""A folder of NIST's master shot references, and which of its files describes which video."""

import html
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, TypeVar

from vidx.errors import FileError
from vidx.formats.lines import files_under, plain_name, without_extension
from vidx.formats.markup import parse_xml, text_at
from vidx.formats.shot_lists import read_frame_list, read_mpeg7
from vidx.media.footage import MasterShot
from vidx.text import read_bytes

_MPEG7 = ".mp7.xml"
# The kinds are in order of preference. MPEG-7 states the shot ids; up to 2009 `.sb` files were not the master shots.
_KINDS = (_MPEG7, ".msb", ".sb", ".tsv", ".csv")
_MEDIA_URI = re.compile(rb"<(?:\w+:)?MediaUri>([^<]*)<")
_NUMBERED = re.compile(r"(?:[a-z]\w*\.)?([0-9]+)")  # This matches 00042 and iacc3.39238.


class Reference(NamedTuple):
    shots: list[MasterShot]
    use: str | None  # collection.xml gives this, normally as devel or test.


class _ListedVideo(NamedTuple):
    """A video in a collection.xml."""

    path: Path
    number: str
    use: str | None


class _ShotFile(NamedTuple):
    path: Path
    kind: str
    number: str | None  # the video's number, if the file is named after it
    video: str | None  # the video that an MPEG-7 file names


_Found = TypeVar("_Found", _ListedVideo, _ShotFile)


class MasterShots:
    """Finds a video's reference by its file name, or by the number that collection.xml gives that name."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise FileError(folder, "is not a folder. Give the folder that holds the master shot references.")
        self._entries: dict[str, list[_ListedVideo]] = defaultdict(list)
        self._by_name: dict[str, list[_ShotFile]] = defaultdict(list)
        self._by_number: dict[int, list[_ShotFile]] = defaultdict(list)
        for path in files_under(folder):
            name = plain_name(path).lower()
            if kind := next((kind for kind in _KINDS if name.endswith(kind)), None):
                self._add_shot_file(path, name.removesuffix(kind), kind)
            elif name.endswith(".xml") and "collection" in name:
                self._add_collection(path)
        if not self._by_name:
            raise FileError(folder, f"holds no master shot references ({', '.join(_KINDS)}). Check the path.")

    def of(self, video: Path) -> Reference | None:
        """The master shots of a video, or None if the folder has none for it."""
        name = _video_key(video.name)
        entries = _nearest(self._entries.get(name, []), video)
        if len({(entry.number, entry.use) for entry in entries}) > 1:
            raise _ambiguous(video, entries)
        entry = entries[0] if entries else None
        files = _nearest(self._by_name.get(name) or self._numbered(video, entry), video)
        if not files:
            return None
        best = min(_KINDS.index(file.kind) for file in files)
        files = [file for file in files if file.kind == _KINDS[best]]
        if len({read_bytes(file.path) for file in files}) > 1:
            raise _ambiguous(video, files)
        return Reference(_read(files[0], entry), entry.use if entry else None)

    def _add_shot_file(self, path: Path, stem: str, kind: str) -> None:
        numbered = _NUMBERED.fullmatch(stem)
        # A collection has thousands of these files, so they are parsed only when their video is asked for.
        uri = _MEDIA_URI.search(read_bytes(path)) if kind == _MPEG7 else None
        video = _video_key(html.unescape(uri[1].decode(errors="replace"))) if uri else None
        file = _ShotFile(path, kind, numbered[1] if numbered else None, video)
        self._by_name[video or _video_key(stem)].append(file)
        if file.number:
            self._by_number[int(file.number)].append(file)

    def _add_collection(self, path: Path) -> None:
        for video in parse_xml(path, read_bytes(path)).iter("VideoFile"):
            number, name = text_at(video, "id"), text_at(video, "filename")
            if not re.fullmatch(r"[0-9]{1,12}", number) or not name:
                raise FileError(
                    path, "has a VideoFile without a numeric id or a filename. Give it both.", video.sourceline
                )
            self._entries[_video_key(name)].append(_ListedVideo(path, number, text_at(video, "use") or None))

    def _numbered(self, video: Path, entry: _ListedVideo | None) -> list[_ShotFile]:
        if entry is None:
            number = _video_key(video.name)
            files = self._by_number.get(int(number), []) if number.isdecimal() else []
        else:
            files = self._by_number.get(int(entry.number), [])
            # Collections reuse numbers, so a file beside this collection.xml comes before one beside another.
            files = [file for file in files if file.path.is_relative_to(entry.path.parent)] or files
        # A file that names another listed video belongs to that one.
        return [file for file in files if file.video not in self._entries]


def _video_key(name: str) -> str:
    """A video's name without folder, extension or case: a transcoded copy keeps its master shots."""
    return without_extension(PureWindowsPath(name.strip()).name).casefold()


def _nearest(candidates: Sequence[_Found], video: Path) -> list[_Found]:
    """The candidates whose folders have the most names in common with the video's, such as `devel` or `test`."""
    folders = set(video.absolute().parent.parts)
    shared = [len(folders & set(candidate.path.absolute().parent.parts)) for candidate in candidates]
    return [candidate for candidate, count in zip(candidates, shared, strict=True) if count == max(shared)]


def _ambiguous(video: Path, candidates: Sequence[_Found]) -> FileError:
    files = " and ".join(dict.fromkeys(str(candidate.path) for candidate in candidates))
    return FileError(video, f"is described in different ways by {files}. Give one collection's references at a time.")


def _read(file: _ShotFile, entry: _ListedVideo | None) -> list[MasterShot]:
    if file.kind == _MPEG7:
        return read_mpeg7(file.path)
    number = entry.number if entry else file.number
    if number is None:
        raise FileError(file.path, "does not give the video's number for shot ids. Put collection.xml in its folder.")
    # V3C pads the number in its shot ids as it does in its file names.
    if file.number and int(file.number) == int(number):
        number = max(number, file.number, key=len)
    return read_frame_list(file.path, number)
