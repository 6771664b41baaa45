"""The shots of any result as clips, one file each."""

import logging
import re
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa

from vidx.errors import FileError, VidxError
from vidx.export.cutting import cut, require_ffmpeg
from vidx.export.sources import SourceShot
from vidx.files import check_free, new_file
from vidx.media.sequences import is_sequence
from vidx.progress import progress_bar
from vidx.text import path_text, valid_text

log = logging.getLogger(__name__)

CLIPS = pa.schema({"shot_id": pa.string(), "clip": pa.string(), "problem": pa.string()})
_FRAME_NUMBER = re.compile("%[0-9]*d")
_AT_ONCE = 2  # each encoder has threads of its own


def export_clips(shots: Sequence[SourceShot], folder: Path, *, overwrite: bool) -> pa.Table:
    """Clips are numbered in the result's order. A still is copied as it is."""
    if not all(shot.is_still for shot in shots):
        require_ffmpeg()
    if folder.exists() and not folder.is_dir():
        raise FileError(folder, "is a file. Clips need a folder.")
    width = max(3, len(str(len(shots))))
    paths = [folder.absolute() / f"{number:0{width}}_{_name(shot)}" for number, shot in enumerate(shots, 1)]
    for path in paths:
        check_free(path, overwrite=overwrite)

    def export(shot: SourceShot, path: Path) -> dict[str, str]:
        try:
            source = shot.file()
            with new_file(path, overwrite=overwrite) as draft:
                if shot.is_still:
                    shutil.copyfile(source, draft)
                else:
                    cut(shot, draft)
        except VidxError as error:
            log.warning("No clip of %s: %s", shot.shot_id, valid_text(str(error)))
            return {"shot_id": shot.shot_id, "problem": valid_text(str(error))}
        finally:
            bar.update()
        return {"shot_id": shot.shot_id, "clip": path_text(path)}

    with progress_bar("Cutting", len(shots)) as bar, ThreadPoolExecutor(_AT_ONCE) as threads:
        return pa.Table.from_pylist(list(threads.map(export, shots, paths)), CLIPS)


def _name(shot: SourceShot) -> str:
    source = Path(shot.path)
    stem = _FRAME_NUMBER.sub("", source.stem) if is_sequence(source) else source.stem
    stem = re.sub(r"[^\w-]+", "_", stem)[:50].strip("_")
    return f"{stem}_{shot.shot_id}{source.suffix if shot.is_still else '.mp4'}"
