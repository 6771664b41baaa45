"""How a browser can show a shot: from the indexed file itself, or from a preview."""

from dataclasses import dataclass
from pathlib import Path

from vidx.export.cutting import cut
from vidx.export.probing import probe
from vidx.export.sources import Hit, find_shots
from vidx.store.snapshot import Snapshot

_PICTURES = {".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".png": "image/png", ".webp": "image/webp"}


@dataclass(frozen=True)
class Playback:
    shot: Hit
    file: Path
    media_type: str | None  # It is None if browsers cannot show the file.
    first_picture_s: float  # A player's times are the index's plus this.

    def write_preview(self, to: Path) -> None:
        """The shot alone, as a small MP4 file. It needs the ffmpeg program."""
        cut(self.shot, to, preview=True)


def playback(snapshot: Snapshot, shot_id: str) -> Playback:
    (shot,) = find_shots(snapshot, [shot_id])
    if shot.is_still:
        file = shot.file()
        return Playback(shot, file, _PICTURES.get(file.suffix.lower()), 0.0)
    source = probe(shot)
    return Playback(shot, source.path, source.media_type, source.first_picture_s)
