"""Finding the videos and stills under some paths."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vidx.errors import FileError
from vidx.media.names import is_media_name
from vidx.media.stamps import Stamp
from vidx.paths import canonical
from vidx.store.catalog import is_index
from vidx.text import path_text

# Where operating systems and network drives keep deleted files and thumbnails.
_SYSTEM_FOLDERS = {"$recycle.bin", "#recycle", "@eadir", "__macosx", "lost+found", "system volume information"}


@dataclass
class Listing:
    files: dict[Path, Stamp] = field(default_factory=dict)
    roots: list[Path] = field(default_factory=list)  # the paths asked for, and the folders that links led to
    unreadable: dict[Path, str] = field(default_factory=dict)


def list_files(paths: Sequence[Path], *, must_exist: bool = True) -> Listing:
    """Media files in sorted order. A file that is named outright is taken whatever its extension."""
    listing, waiting, seen = Listing(), [], set()
    for path in paths:
        try:
            root, found = _look_up(path)
        except FileError as error:
            if must_exist:
                raise
            listing.unreadable[path] = error.problem
            listing.roots.append(Path(os.path.realpath(path)))
            continue
        listing.roots.append(root)
        if found:
            listing.files[root] = found
        else:
            waiting.append(root)
    while waiting:
        folder = waiting.pop()
        if folder not in seen and not is_index(folder):  # `seen` ends loops of links
            seen.add(folder)
            waiting += _read_folder(folder, listing)
    listing.files = dict(sorted(listing.files.items(), key=lambda item: os.fsencode(item[0])))
    return listing


def _look_up(path: Path) -> tuple[Path, Stamp | None]:
    """A path's lasting name, and its stamp unless it is a folder."""
    try:
        status = path.stat()
    except (OSError, ValueError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).lower().replace("directory", "folder")
        raise FileError(path_text(path), f"{cause}. Check the path, and that its drive is connected.") from error
    if stat.S_ISREG(status.st_mode):
        return canonical(path), Stamp(status.st_size, status.st_mtime_ns)
    if not stat.S_ISDIR(status.st_mode):
        raise FileError(path_text(path), "is neither a file nor a folder. Save the video to a file first.")
    if is_index(path):
        raise FileError(path_text(path), "is a vidx index. Give ingest the footage, and --index the index.")
    return path.resolve(), None


def _read_folder(folder: Path, listing: Listing) -> list[Path]:
    """Add a folder's files to the listing, and return its subfolders."""
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        listing.unreadable[folder] = f"cannot be listed ({error.strerror}). Check its permissions."
        return []
    subfolders = []
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FOLDERS:
            continue
        try:
            if entry.is_dir():
                target = Path(entry).resolve()
                # A link upward is a loop, and would take in all that lies beside the folder that was asked for.
                if not folder.is_relative_to(target):
                    subfolders.append(target)
                    listing.roots += [target] if entry.is_symlink() else []
            elif is_media_name(entry.name) and stat.S_ISREG((status := entry.stat()).st_mode):
                listing.files[Path(entry)] = Stamp(status.st_size, status.st_mtime_ns)
        except OSError as error:
            if not entry.is_symlink():  # a link that leads nowhere is simply not there
                listing.unreadable[Path(entry)] = f"cannot be read ({error.strerror}). Check its permissions."
    return subfolders
