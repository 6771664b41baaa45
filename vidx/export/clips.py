"""The hits of any result as clips, one file each."""

import functools
import logging
import re
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa

from vidx.errors import FileError, VidxError
from vidx.export.cutting import cut, require_ffmpeg
from vidx.export.frames import on_frames, read_frame_times
from vidx.export.sources import Hit
from vidx.files import check_free, new_file
from vidx.media.sequences import is_sequence
from vidx.progress import progress_bar
from vidx.text import path_text, valid_text

log = logging.getLogger(__name__)

CLIPS = pa.schema({"shot_id": pa.string(), "clip": pa.string(), "problem": pa.string()})
_FRAME_NUMBER = re.compile("%[0-9]*d")
_AT_ONCE = 2  # Each encoder has threads of its own.


def export_clips(hits: Sequence[Hit], folder: Path, *, overwrite: bool) -> pa.Table:
    """Clips are numbered in the result's order. A still is copied as it is."""
    if not all(hit.is_still for hit in hits):
        require_ffmpeg()
    if folder.exists() and not folder.is_dir():
        raise FileError(folder, "is a file. Clips need a folder.")
    width = max(3, len(str(len(hits))))
    paths = [folder.absolute() / f"{number:0{width}}_{_name(hit)}" for number, hit in enumerate(hits, 1)]
    for path in paths:
        check_free(path, overwrite=overwrite)
    # Each video's frame times are read once, as far as its last hit.
    until_s = {hit.video_id: hit.end_s for hit in sorted(hits, key=lambda hit: hit.end_s) if hit.boundaries}
    frame_times = functools.cache(read_frame_times)

    def export(hit: Hit, path: Path) -> dict[str, str]:
        try:
            source = hit.file()
            if hit.boundaries:
                hit = on_frames(hit, frame_times(source, hit.boundaries, hit.duration_s, until_s[hit.video_id]))
            with new_file(path, overwrite=overwrite) as draft:
                if hit.is_still:
                    shutil.copyfile(source, draft)
                else:
                    cut(hit, draft)
        except VidxError as error:
            log.warning("No clip of %s: %s", hit.shot_id, valid_text(str(error)))
            return {"shot_id": hit.shot_id, "problem": valid_text(str(error))}
        finally:
            bar.update()
        return {"shot_id": hit.shot_id, "clip": path_text(path)}

    with progress_bar("Cutting", len(hits)) as bar, ThreadPoolExecutor(_AT_ONCE) as threads:
        return pa.Table.from_pylist(list(threads.map(export, hits, paths)), CLIPS)


def _name(hit: Hit) -> str:
    source = Path(hit.path)
    stem = _FRAME_NUMBER.sub("", source.stem) if is_sequence(source) else source.stem
    stem = re.sub(r"[^\w-]+", "_", stem)[:50].strip("_")
    return f"{stem}_{hit.shot_id}{source.suffix if hit.is_still else '.mp4'}"
