"""What a scan left out, held against the index and told to the user."""

import functools
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from vidx.ingest.excludes import Changes
from vidx.ingest.exports import is_sheet, may_be_sheet
from vidx.ingest.layouts import Reason
from vidx.ingest.passes import note_presence
from vidx.ingest.walk import Listing
from vidx.media.sequences import frames_of, is_pattern_name
from vidx.media.stamps import Stamp, stamp
from vidx.store.snapshot import Snapshot
from vidx.store.writer import Writer
from vidx.text import path_text

log = logging.getLogger(__name__)

_MAX_EXTENSIONS = 40


class LeftOut:
    """Follows the scans of one ingest. With --watch there are many, and only what has changed is said again."""

    def __init__(self, writer: Writer, changes: Changes, *, every_path: bool) -> None:
        self._writer, self._changes, self._every_path = writer, changes, every_path
        self._sheets: dict[tuple[Path, Stamp], bool] = {}
        self._reported: object = None
        self._said: set[str] = set()

    def remove_sheets(self, listing: Listing) -> None:
        """Move contact sheets from the listing's files to what it leaves out. No indexed file is opened for this."""
        named = set(listing.roots)
        suspects = [item for item in listing.files.items() if may_be_sheet(*item) and item[0] not in named]
        if new := [item for item in suspects if item not in self._sheets]:
            query = "SELECT path_bytes, size, modified_ns FROM stored.files WHERE path_bytes IN (SELECT unnest(?))"
            known = set(self._writer.read().rows(query, [os.fsencode(path) for path, _ in new]))
            for path, found in new:
                is_known = (os.fsencode(path), found.size, found.modified_ns) in known
                self._sheets[path, found] = not is_known and is_sheet(path)
        self._sheets = {item: self._sheets[item] for item in suspects}
        for path, _ in filter(self._sheets.get, suspects):
            del listing.files[path]
            listing.left_out[str(path)] = Reason.EXPORT

    def report(self, listing: Listing) -> None:
        """Warnings, because those reach a Python caller who has not set up logging."""
        if self._reported == (state := (listing.left_out, listing.patterns)):
            return
        self._reported = state
        indexed = self._still_indexed(listing)
        lines = [
            *(_each_path(listing, indexed) if self._every_path else ()),
            *_counts(listing),
            *self._patterns(listing),
        ]
        if indexed:
            lines.append(
                f"Left out, but in the index from before: {_number(len(indexed), 'file')}, such as "
                f"{path_text(indexed[0])}. They stay until `vidx forget PATH` removes them."
            )
        if listing.left_out and not self._every_path:
            lines.append("--list-left-out lists every such path. A file or folder that you name is always taken.")
        for line in lines:
            if line not in self._said:
                log.warning("%s", line)
        self._said = set(lines)

    def _patterns(self, listing: Listing) -> Iterator[str]:
        if listing.patterns:
            yield f"Exclude patterns in force: {_quoted(listing.patterns)}. --unexclude takes one back."
        unused = [text for text, used in listing.patterns.items() if not used and self._changes.is_new(text)]
        if unused and listing.roots:
            yield f"Nothing here matches {_quoted(unused)}, which later scans will still exclude."
        if named := listing.named_but_excluded:
            example = path_text(named[0])
            yield f"Excluded by pattern, but named and so taken: {_number(len(named), 'path')}, such as {example}"

    def _still_indexed(self, listing: Listing) -> list[str]:
        """The left-out files that the index has. Any that were missing are marked present, which no walk will do."""
        rows = _indexed(self._writer.read(), listing) if listing.left_out else {}
        back = {}
        for path in [Path(name) for name, state in rows.items() if state == "missing"]:
            try:
                back[path] = stamp(path)
            except OSError:
                del rows[str(path)]
        if back:
            note_presence(self._writer, Listing(files=back))
        return sorted(rows)


def _indexed(snapshot: Snapshot, listing: Listing) -> dict[str, str]:
    """The state of each indexed file that is left out, or that lies in a folder which is."""

    @functools.cache
    def is_out(folder: str) -> bool:
        above = folder.rpartition(os.sep)[0]
        return folder + os.sep in listing.left_out or (bool(above) and is_out(above))

    def is_left_out(name: str) -> bool:
        folder, _, last = name.rpartition(os.sep)
        if name in listing.left_out or is_out(folder):
            return Path(name) not in listing.files
        if is_pattern_name(last) and Path(name) not in listing.files:  # an image sequence is left out frame by frame
            return any(str(frame) in listing.left_out for frame in frames_of(Path(name)))
        return False

    query = """
        SELECT path_bytes, state
        FROM stored.files SEMI JOIN unnest(?::VARCHAR[]) AS roots(root) ON starts_with(path, root)
        WHERE state != 'replaced' AND video_id IS NOT NULL
    """
    folders = [path_text(root) for root in listing.roots if root not in listing.files]
    rows = ((os.fsdecode(raw), state) for raw, state in snapshot.rows(query, folders))
    return {name: state for name, state in rows if is_left_out(name)}


def _each_path(listing: Listing, indexed: Sequence[str]) -> Iterator[str]:
    for name, reason in sorted(listing.left_out.items()):
        yield f"Left out: {path_text(name)} ({reason.value})"
    for name in indexed:
        yield f"Still in the index: {path_text(name)}"


def _counts(listing: Listing) -> Iterator[str]:
    by_reason = defaultdict(list)
    for name, reason in listing.left_out.items():
        by_reason[reason].append(name)
    for reason in filter(by_reason.get, Reason):
        names = by_reason[reason]
        if reason is Reason.OTHER:
            count = _by_extension(names)
        else:
            folders = sum(name.endswith(os.sep) for name in names)
            numbers = {"file": len(names) - folders, "folder": folders}
            count = " and ".join(_number(number, noun) for noun, number in numbers.items() if number)
        yield f"Left out, {reason.value}: {count}, such as {path_text(min(names))}"


def _by_extension(names: Collection[str]) -> str:
    extensions = Counter(os.path.splitext(name)[1].lower() for name in names)  # noqa: PTH122 (Path is slow)
    commonest = sorted(extensions.items(), key=lambda item: (-item[1], item[0]))[:_MAX_EXTENSIONS]
    counts = [f"{count} {path_text(extension) or 'with no extension'}" for extension, count in commonest]
    if rest := len(names) - sum(count for _, count in commonest):
        counts.append(f"{rest} with other extensions")
    return ", ".join(counts)


def _number(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _quoted(patterns: Collection[str]) -> str:
    return ", ".join(f"'{path_text(pattern)}'" for pattern in patterns)
