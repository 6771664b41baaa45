"""Finding the videos and stills under some paths, and noting why everything else there is left out."""

import os
import stat
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vidx.errors import FileError
from vidx.ingest.excludes import Pattern
from vidx.ingest.exports import is_clip_name, may_be_sheet
from vidx.ingest.layouts import FileRules, Reason, folder_reason
from vidx.media.names import is_media_name
from vidx.media.sequences import is_sequence
from vidx.media.stamps import Stamp, stamp
from vidx.paths import canonical
from vidx.store.catalog_file import is_index
from vidx.text import path_text


@dataclass
class Listing:
    files: dict[Path, Stamp] = field(default_factory=dict)
    roots: list[Path] = field(default_factory=list)  # the paths asked for, and the folders that links led to
    unreadable: dict[Path, str] = field(default_factory=dict)
    left_out: dict[str, Reason] = field(default_factory=dict)  # a folder's path ends with a separator
    patterns: dict[str, bool] = field(default_factory=dict)  # those in force, and whether each matched anything
    named_but_excluded: list[Path] = field(default_factory=list)


def list_files(paths: Sequence[Path], excludes: Sequence[str] = (), *, watching: bool = False) -> Listing:
    """Media files in sorted order. A file or folder that is named outright is taken whatever its name.

    A path that is not there is an error, unless it is being watched.
    """
    walk = _Walk(excludes)
    listing = walk.listing
    for path in paths:
        try:
            walk.add_named(*_look_up(path))
        except FileError as error:
            if not watching:
                raise
            listing.unreadable[path] = error.problem
            listing.roots.append(Path(os.path.realpath(path)))
    walk.finish(takes_exports=not watching)
    listing.files = dict(sorted(listing.files.items(), key=lambda item: os.fsencode(item[0])))
    return listing


def _look_up(path: Path) -> tuple[Path, Stamp | None]:
    """A path's lasting name, and its stamp unless it is a folder."""
    try:
        if is_sequence(path):
            return canonical(path), stamp(path)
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


class _Walk:
    def __init__(self, excludes: Sequence[str]) -> None:
        self.listing = Listing(patterns=dict.fromkeys(excludes, False))
        self._patterns = [Pattern(text) for text in excludes]
        self._waiting: list[Path] = []

    def add_named(self, path: Path, stamp: Stamp | None) -> None:
        self.listing.roots.append(path)
        if stamp:
            self.listing.files[path] = stamp
        else:
            self._waiting.append(path)
        above = (pattern.matches(str(folder), is_folder=True) for pattern in self._patterns for folder in path.parents)
        if self._is_excluded(str(path), is_folder=not stamp) or any(above):
            self.listing.named_but_excluded.append(path)

    def finish(self, *, takes_exports: bool) -> None:
        named, seen = set(self._waiting), set()
        while self._waiting:
            folder = self._waiting.pop()
            if folder not in seen:  # this ends loops of links
                seen.add(folder)
                self._read_folder(folder, is_named=folder in named, takes_exports=takes_exports and folder in named)
        # What one way into a folder left out, another may have taken.
        for folder in seen:
            self.listing.left_out.pop(f"{folder}{os.sep}", None)
        for path in self.listing.files:
            self.listing.left_out.pop(str(path), None)

    def _read_folder(self, folder: Path, *, is_named: bool, takes_exports: bool) -> None:
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            self.listing.unreadable[folder] = f"cannot be listed ({error.strerror}). Check its permissions."
            return
        names = {entry.name.lower() for entry in entries}
        rules = FileRules(folder, names, is_named=is_named)
        takes_exports = takes_exports and all(map(_is_no_other_footage, entries))
        for entry in entries:
            try:
                if entry.is_dir():
                    self._add_folder(entry, folder, names)
                elif reason := self._file_reason(entry, rules, takes_exports=takes_exports):
                    self.listing.left_out[entry.path] = reason
                else:
                    status = entry.stat()
                    self.listing.files[Path(entry)] = Stamp(status.st_size, status.st_mtime_ns)
            except OSError as error:
                if entry.is_symlink():
                    self.listing.left_out[entry.path] = Reason.DEAD_LINK
                else:
                    self.listing.unreadable[Path(entry)] = f"cannot be read ({error.strerror}). Check its permissions."

    def _file_reason(self, entry: os.DirEntry[str], rules: FileRules, *, takes_exports: bool) -> Reason | None:
        if self._patterns and self._is_excluded(entry.path, is_folder=False):
            return Reason.EXCLUDED
        if entry.name.startswith("."):
            return Reason.HIDDEN
        if not entry.is_file():
            entry.stat()  # raises for a dead link
            return Reason.SPECIAL
        if reason := rules.reason(entry.name.lower()):
            return reason
        if not is_media_name(entry.name):
            return Reason.OTHER
        return Reason.EXPORT if is_clip_name(entry.name) and not takes_exports else None

    def _add_folder(self, entry: os.DirEntry[str], parent: Path, siblings: Collection[str]) -> None:
        target = Path(entry).resolve() if entry.is_symlink() else Path(entry)
        if self._is_excluded(entry.path, is_folder=True) or self._is_excluded(str(target), is_folder=True):
            reason: Reason | None = Reason.EXCLUDED
        elif entry.name.startswith("."):
            reason = Reason.HIDDEN
        elif entry.is_symlink() and parent.is_relative_to(target):
            # A link upward is a loop, and would take in all that lies beside the folder that was asked for.
            reason = Reason.UPWARD_LINK
        else:
            reason = Reason.INDEX if is_index(target) else folder_reason(entry.name.lower(), parent, siblings)
        if reason is None:
            self._waiting.append(target)
            self.listing.roots += [target] if entry.is_symlink() else []
        elif reason in (Reason.PROXY, Reason.THUMBNAIL):  # a card's folders are small enough to count by file
            for folder, _, names in os.walk(entry.path):
                self.listing.left_out |= {f"{folder}{os.sep}{name}": reason for name in names}
        else:
            self.listing.left_out[entry.path + os.sep] = reason

    def _is_excluded(self, path: str, *, is_folder: bool) -> bool:
        matching = [pattern.text for pattern in self._patterns if pattern.matches(path, is_folder=is_folder)]
        for text in matching:
            self.listing.patterns[text] = True
        return bool(matching)


def _is_no_other_footage(entry: os.DirEntry[str]) -> bool:
    """To name a folder that holds nothing but exports is to ask for them."""
    try:
        if entry.name.startswith(".") or is_clip_name(entry.name):
            return True
        if not is_media_name(entry.name):
            return not entry.is_dir()
        status = entry.stat()
    except OSError:
        return False
    return may_be_sheet(Path(entry), Stamp(status.st_size, status.st_mtime_ns))
