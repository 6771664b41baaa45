"""Everything that ingest needs from one file."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from vidx.media.footage import Footage, MasterShot, Progress
from vidx.media.stills import analyse_still, is_still


def analyse(
    path: Path,
    *,
    max_shot_s: float = 10.0,
    master_shots: Sequence[MasterShot] | None = None,
    split_masters: bool = False,
    threads: int = 1,
    progress: Progress | None = None,
) -> Footage:
    """The shots and keyframes of a video or a still.

    A take is split where its picture has changed, and evenly wherever a shot would be longer than `max_shot_s`.
    With `master_shots` those are the takes, and each stays one shot unless `split_masters` is set.
    `threads` is the number of cores to use. Raises `MediaError` if no picture can be read.
    """
    if is_still(path):
        footage = analyse_still(path)
        if master_shots is not None:
            shots = [replace(footage.shots[0], transition="master", take=n + 1) for n in range(len(master_shots))]
            footage = replace(footage, shots=shots)
    else:
        # Imported here so that a folder of stills never loads FFmpeg.
        from vidx.media.videos import analyse_video

        footage = analyse_video(path, max_shot_s, master_shots, split_masters, threads, progress)
    if progress:
        progress(1.0)
    return footage


def keyframes_at(path: Path, times_s: Iterable[float], progress: Progress | None = None) -> dict[float, bytes]:
    """The JPEG that `analyse` gives a shot with each `keyframe_s`, however the file was divided into shots.

    Raises `MediaError` if no picture can be read, or if a time is outside the video.
    """
    if not (wanted := list(times_s)):
        jpegs = {}
    elif is_still(path):
        jpegs = dict.fromkeys(wanted, analyse_still(path).shots[0].jpeg)
    else:
        from vidx.media.videos import video_keyframes_at

        jpegs = video_keyframes_at(path, wanted, progress)
    if progress:
        progress(1.0)
    return jpegs
