"""One true picture for each shot, from a second pass over the video unless the first still holds it."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidx.media.container import Container
from vidx.media.decoder import Decoded, Decoder, Replay, in_runs
from vidx.media.display import pixel_aspect, to_keyframe
from vidx.media.footage import MediaError, Progress
from vidx.media.pictures import to_jpeg
from vidx.media.scan import Scan

_HD_PIXELS = 1024 * 576
_MARGIN_S = 0.4
_MAX_LANES = 4  # each reads the whole file


def choose_keyframe(scanned: Scan, start: int, end: int, typical: NDArray[np.bool_] | None = None) -> int:
    """The frame that best stands for those from `start` up to `end`. `typical` marks any of them to prefer."""
    shot = scanned.frames[start:end]
    changing = 1 - shot["chances"][:, :2].sum(axis=1, dtype=np.float32)
    # The ends of a transition are the hardest part of it to see, so keep a few frames away.
    changing = np.lib.stride_tricks.sliding_window_view(np.pad(changing, 3), 7).max(axis=1) + changing
    # People's time ranges, and master shot lists, are a little out at the ends of a shot.
    from_ends = np.minimum(np.arange(len(shot)), np.arange(len(shot))[::-1])
    inside = from_ends >= min(len(shot) // 4, _MARGIN_S * scanned.frame_rate)
    usable = np.ones(len(shot), bool)
    for preferred in (
        ~shot["blank"],
        ~shot["damaged"],
        typical,
        changing < 0.3,
        changing < 1.3,
        ~shot["skipped"],
        inside,
    ):
        if preferred is not None and (usable & preferred).any():
            usable &= preferred
    # Sharpness counts only up to a point: a flash or a caption adds detail without standing for the shot.
    sharpness = np.minimum(shot["sharpness"] / (np.quantile(shot["sharpness"][usable], 0.9) + 1e-3), 1)
    off_centre = np.abs(2 * (np.arange(len(shot)) + 0.5) / len(shot) - 1)
    # In high definition, a frame soon after a key frame is much quicker to decode.
    further = shot["packet"] - shot["entry"]
    effort = np.minimum((further - further[usable].min()) / 50, 1) * float(scanned.width * scanned.height > _HD_PIXELS)
    merit = sharpness - 0.2 * off_centre**2 - 0.6 * effort
    return start + int(np.where(usable, merit, -np.inf).argmax())


def read_keyframes(
    path: Path, scanned: Scan, chosen: NDArray[np.void], *, threads: int = 1, progress: Progress | None = None
) -> dict[int, bytes]:
    """The JPEG of each chosen frame, by packet number, decoded without shortcuts."""
    if scanned.problem:
        # How damage is concealed depends on threads, and on where decoding began.
        return _decode_again(path, scanned, chosen, 1, progress)
    held = ((packet, scanned.held.keyframe(packet)) for packet in chosen["packet"].tolist())
    jpegs = {packet: to_jpeg(picture) for packet, picture in held if picture}
    others = chosen[~np.isin(chosen["packet"], list(jpegs))]
    return jpegs | (_decode_again(path, scanned, others, threads, progress) if len(others) else {})


def _decode_again(
    path: Path, scanned: Scan, chosen: NDArray[np.void], threads: int, progress: Progress | None
) -> dict[int, bytes]:
    entries = dict(zip(chosen["packet"].tolist(), chosen["entry"].tolist(), strict=True))
    # Frame threads idle at each short run's start and end, so long groups of pictures go to separate decoders.
    runs = in_runs(entries)
    lanes = min(threads, _MAX_LANES, len(runs)) if np.sum(chosen["packet"] - chosen["entry"]) > 8 * len(chosen) else 1
    # Each lane takes the next run when it is free, so that they finish together.
    waiting = iter(runs)
    # Skimming has made sure that each packet is one frame.
    whole = bool(scanned.frames["skipped"].any())

    def read(_: int) -> dict[int, bytes]:
        with Container(path) as container:
            decoder = Decoder(container, threads=threads // lanes)
            replay = Replay(enumerate(container.packets(progress)), decoder, whole=whole)
            sound = (each for run in waiting for each in replay.frames(run) if not each[1].is_corrupt)
            return _jpegs(container, sound, set(entries))

    with ThreadPoolExecutor(lanes) as pool:
        jpegs = {packet: jpeg for found in pool.map(read, range(lanes)) for packet, jpeg in found.items()}
    if missing := entries.keys() - jpegs.keys():
        # A key frame was not the fresh start that it claimed to be, or a skipped frame was needed after all.
        with Container(path) as container:
            jpegs |= _jpegs(container, Decoder(container).decode_all(enumerate(container.packets(progress))), missing)
    if entries.keys() - jpegs.keys():
        raise MediaError(path, "changed while it was being read. Try again once it is complete.")
    return jpegs


def _jpegs(container: Container, frames: Iterable[Decoded], wanted: set[int]) -> dict[int, bytes]:
    jpegs: dict[int, bytes] = {}
    for number, frame in frames:
        if number in wanted and number not in jpegs:
            jpegs[number] = to_jpeg(to_keyframe(frame, pixel_aspect(container.stream)))
            if len(jpegs) == len(wanted):
                break
    return jpegs
