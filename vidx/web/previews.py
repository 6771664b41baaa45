"""Previews of shots that browsers cannot play, kept in a private folder for as long as the server runs."""

import threading
from collections import defaultdict
from pathlib import Path

import vidx

_CACHE_BYTES = 2**30
_AT_ONCE = 2


class Previews:
    def __init__(self, index: vidx.Index, folder: Path, limit_bytes: int = _CACHE_BYTES) -> None:
        self._index, self._folder, self._limit_bytes = index, folder, limit_bytes
        self._sizes: dict[Path, int] = {}  # least recently used first
        self._cutting: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._encoders, self._lock = threading.Semaphore(_AT_ONCE), threading.Lock()

    def file(self, shot_id: str) -> Path:
        playback = self._index.playback(shot_id)  # refuses anything but the id of an indexed shot
        path = self._folder / f"{playback.shot.shot_id}.mp4"
        with self._cutting[shot_id]:
            if path not in self._sizes:
                with self._encoders:
                    playback.write_preview(path)
            self._touch(path)
        return path

    def _touch(self, path: Path) -> None:
        with self._lock:
            self._sizes.pop(path, None)
            self._sizes[path] = path.stat().st_size
            while len(self._sizes) > 1 and sum(self._sizes.values()) > self._limit_bytes:
                oldest = next(iter(self._sizes))
                del self._sizes[oldest]
                oldest.unlink(missing_ok=True)
