"""Everything that ingest needs from one file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vidx.media.footage import Footage, MasterShot, Progress
from vidx.media.stills import analyse_still, is_still


def analyse(
    path: Path,
    *,
    max_shot_s: float = 10.0,
    master_shots: Sequence[MasterShot] | None = None,
    threads: int = 1,
    progress: Progress | None = None,
) -> Footage:
    """The shots and keyframes of a video or a still.

    A take longer than `max_shot_s` becomes several even shots. With `master_shots` there is one shot for each of
    those instead. `threads` is the number of cores to use. Raises `MediaError` if no picture can be read.
    """
    if is_still(path):
        footage = analyse_still(path)
        if master_shots is not None:
            shots = [replace(footage.shots[0], transition="master", take=n + 1) for n in range(len(master_shots))]
            footage = replace(footage, shots=shots)
    else:
        # Imported here so that a folder of stills never loads FFmpeg.
        from vidx.media.videos import analyse_video

        footage = analyse_video(path, max_shot_s, master_shots, threads, progress)
    if progress:
        progress(1.0)
    return footage
