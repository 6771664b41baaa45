"""Videos that are made of several files: image sequences, and recordings that were split in mid-stream."""

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa

from vidx.ingest.walk import Listing
from vidx.media.footage import MediaError
from vidx.media.names import is_photo_name, is_splittable_name
from vidx.media.sequences import Affixes, frames_of, is_sequence, pattern_name, split_name, widths_of
from vidx.media.stamps import Stamp, stamp
from vidx.store.snapshot import Snapshot
from vidx.text import path_text

log = logging.getLogger(__name__)

MIN_FRAMES = 10
# Film scans and renders, which nobody keeps as numbered photographs.
_FILM = (".dpx", ".exr")
_STORED = "SELECT path_bytes FROM stored.files SEMI JOIN numbered USING (path_bytes) WHERE state != 'replaced'"

_Run = dict[int, Path]
"""Pictures by their numbers."""


def group_files(listing: Listing, snapshot: Snapshot) -> None:
    """Make every entry of a listing one video or still, with the stamp that `stamp` gives it."""
    group_sequences(listing, snapshot)
    for path in [path for path in listing.files if is_splittable_name(path.name)]:
        with suppress(OSError):  # it has just gone, which reading it will report
            listing.files[path] = stamp(path)


def group_sequences(listing: Listing, snapshot: Snapshot) -> None:
    """Replace the frames of each image sequence by its pattern. What the index has already settled is not opened."""
    named = set(listing.roots)
    runs = numbered_runs(path for path in listing.files if path not in named or path.suffix.lower() in _FILM)
    long_runs = [run for run in runs.values() if len(run) >= MIN_FRAMES]
    stored = _stored(snapshot, [*runs, *(path for run in long_runs for path in run.values())])
    grouped: dict[Path, Stamp] = {}
    for pattern, run in runs.items():
        is_settled = pattern in stored or pattern in listing.files
        if (is_settled or len(run) >= MIN_FRAMES) and is_sequence(pattern):
            with suppress(OSError):  # all its frames have just gone
                if is_settled or _is_new_sequence(pattern, run, stored):
                    grouped[pattern] = stamp(pattern)
    frames = {path for pattern in grouped for path in runs[pattern].values()}
    if new := grouped.keys() - stored:
        count = sum(len(runs[pattern]) for pattern in new)
        videos = "1 video" if len(new) == 1 else f"{len(new)} videos"
        log.info("Took %d numbered pictures as the frames of %s, such as %s.", count, videos, path_text(min(new)))
    if grouped:
        files = {path: found for path, found in listing.files.items() if path not in frames} | grouped
        listing.files = dict(sorted(files.items(), key=lambda item: os.fsencode(item[0])))


def numbered_runs(paths: Iterable[Path]) -> dict[Path, _Run]:
    """Numbered pictures by the pattern that they share."""
    alike: dict[tuple[str, Affixes], dict[str, Path]] = defaultdict(dict)
    for path in paths:
        if (parts := split_name(path.name)) and not is_sequence(path):
            alike[str(path).removesuffix(path.name), parts[0]][parts[1]] = path
    runs: dict[Path, _Run] = {}
    for (folder, affixes), members in alike.items():
        by_width: dict[int, _Run] = defaultdict(dict)
        for digits, width in widths_of(members).items():
            by_width[width][int(digits)] = members[digits]
        runs |= {Path(folder + pattern_name(affixes, width)): run for width, run in by_width.items()}
    return runs


def _stored(snapshot: Snapshot, paths: Collection[Path]) -> set[Path]:
    if not paths or not snapshot.count("files"):
        return set()
    by_bytes = {os.fsencode(path): path for path in paths}
    snapshot.connection.register("numbered", pa.table({"path_bytes": pa.array(list(by_bytes), pa.binary())}))
    return {by_bytes[raw] for (raw,) in snapshot.rows(_STORED)}


def _is_new_sequence(pattern: Path, run: _Run, stored: Collection[Path]) -> bool:
    pictures = [run[number] for number in sorted(run)]
    if sum(path in stored for path in pictures) >= MIN_FRAMES:
        return False
    # Dates and times in names, and samples of a video, leave most numbers unused.
    if max(run) - min(run) >= 2 * len(run):
        return False
    is_film = pattern.suffix.lower() in _FILM
    # A pattern stands for every frame in the folder, also for those that the user has left out.
    if (is_photo_name(pictures[0].name) and not is_film) or 2 * len(run) <= len(frames_of(pattern)):
        return False
    # Imported here, as a scan that finds nothing new opens no picture.
    from vidx.media.likeness import are_frames

    return (is_film or are_frames(pictures)) and _decodes(pattern)


def _decodes(pattern: Path) -> bool:
    """Pillow reads some pictures that FFmpeg does not, and those are better off as stills."""
    from vidx.media.container import Container
    from vidx.media.decoder import Decoder

    with suppress(MediaError), Container(pattern) as container:
        return any(Decoder(container).decode_all(enumerate(islice(container.packets(), MIN_FRAMES))))
    return False
