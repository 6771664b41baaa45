"""Rendering the scenes into videos with pans and cuts, and writing their labels."""

import csv
from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

from vidx.demo.scenes import BACKDROPS, CONCEPTS, HEIGHT, WIDTH, draw

_VIDEOS = {"train": 6, "test": 3}
_SHOTS, _RATE, _FRAME_WIDTH = 8, 25, 352


def render_collection(folder: Path, seed: int = 0) -> None:
    """Writes `footage/`, and `train.csv` and `test.csv`, which label different videos."""
    random = np.random.default_rng(seed)
    (folder / "footage").mkdir(parents=True, exist_ok=True)
    for split, videos in _VIDEOS.items():
        rows: list[tuple[object, ...]] = [("path", "start_s", "end_s", "concept", "label")]
        for number in range(1, videos + 1):
            name, frames = f"footage/{split}-{number}.mp4", list[np.ndarray]()
            for shot in random.permutation(_SHOTS):
                shown = [*BACKDROPS][shot // 2 :][:1] + (["boat"] if random.random() < 0.35 else [])
                start = len(frames)
                frames += _pan(draw(shown, random), random)
                rows += [(name, start / _RATE, len(frames) / _RATE, each, int(each in shown)) for each in CONCEPTS]
            _write_video(folder / name, frames)
        with (folder / f"{split}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)


def _pan(picture: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    count = int(random.integers(25, 45))
    lefts = int(random.integers(WIDTH - _FRAME_WIDTH - count)) + np.arange(count)
    return [picture[:, left : left + _FRAME_WIDTH] for left in lefts[:: random.choice([-1, 1])]]


def _write_video(path: Path, frames: Iterable[np.ndarray]) -> None:
    with av.open(f"file:{path}", "w") as file:
        stream = file.add_stream("libx264", _RATE, {"preset": "veryfast", "threads": "1"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = _FRAME_WIDTH, HEIGHT
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")))
        file.mux(stream.encode())
