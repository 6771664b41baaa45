"""Finding the videos and stills under some paths."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vidx.errors import FileError
from vidx.media.names import is_media_name
from vidx.paths import canonical
from vidx.store.catalog import is_index
from vidx.text import path_text

# Where operating systems and network drives keep deleted files and thumbnails.
_SYSTEM_FOLDERS = {"$recycle.bin", "#recycle", "@eadir", "__macosx", "lost+found", "system volume information"}

Stamp = tuple[int, int]  # size, and modification time in nanoseconds


def stamp(path: Path) -> Stamp:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass
class Listing:
    files: dict[Path, Stamp] = field(default_factory=dict)
    folders: list[Path] = field(default_factory=list)  # those that were asked for
    unreadable: dict[Path, str] = field(default_factory=dict)


def list_files(paths: Sequence[Path]) -> Listing:
    """Media files in sorted order. A file that is named outright is taken whatever its extension."""
    listing = Listing()
    for path in paths:
        if not path.exists():
            raise FileError(path_text(path), "no such file or folder. Check the path, and that its drive is connected.")
        if path.is_dir() and is_index(path):
            raise FileError(path_text(path), "is a vidx index. Give ingest the footage, and --index the index.")
        if path.is_dir():
            listing.folders.append(path.resolve())
        elif path.is_file():
            listing.files[canonical(path)] = stamp(path)
        else:
            raise FileError(path_text(path), "is neither a file nor a folder. Save the video to a file first.")
    waiting, seen = list(listing.folders), set()
    while waiting:
        folder = waiting.pop()
        if folder not in seen and not is_index(folder):  # `seen` ends loops of links
            seen.add(folder)
            waiting += _read_folder(folder, listing)
    listing.files = dict(sorted(listing.files.items(), key=lambda item: os.fsencode(item[0])))
    return listing


def _read_folder(folder: Path, listing: Listing) -> list[Path]:
    """Add a folder's files to the listing, and return its subfolders."""
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        listing.unreadable[folder] = f"cannot be listed ({error.strerror})"
        return []
    subfolders = []
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FOLDERS:
            continue
        try:
            if entry.is_dir():
                subfolders.append(Path(entry).resolve())
            elif is_media_name(entry.name) and stat.S_ISREG((status := entry.stat()).st_mode):
                listing.files[Path(entry)] = status.st_size, status.st_mtime_ns
        except OSError as error:
            if not entry.is_symlink():  # a link that leads nowhere is simply not there
                listing.unreadable[Path(entry)] = f"cannot be read ({error.strerror})"
    return subfolders
