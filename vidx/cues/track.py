"""What every source of cues has."""

from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vidx.settings import Settings


class Cue(NamedTuple):
    start_s: float
    end_s: float
    text: str
    language: str | None = None


class Track(Settings):
    """Its fields are its settings. When one changes, every video is read again."""

    @abstractmethod
    def read(self, path: Path) -> Iterable[Cue]:
        """The cues of one video or still. It runs in a worker process."""
