"""What ingest is asked to do with one file, and what reading it gave."""

import hashlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from vidx.media.footage import Footage, MasterShot
from vidx.media.names import has_still_name
from vidx.media.stamps import Stamp

if TYPE_CHECKING:
    from vidx.media.identity import Identity

DEFAULT_COLLECTION = "default"
_MASTER = "master"


def detected(max_shot_s: float) -> str:
    """The name of the division into detected shots, with takes split at this length."""
    return f"detected {max_shot_s:g}"


def is_master(segmentation: str) -> bool:
    return segmentation.startswith(_MASTER)


def asked_for(segmentation: str) -> str:
    """The part of a division's name that the user chose. The rest says how takes were split."""
    return segmentation.partition(",")[0]


@dataclass(frozen=True)
class Source:
    path: Path
    stamp: Stamp
    collection: str | None  # None leaves a known video where it is
    max_shot_s: float
    master_shots: Sequence[MasterShot] | None = None
    split_masters: bool = False
    redivide: bool = False  # whether a video whose takes were split in another way is divided again
    earlier: tuple[str, int] | None = None  # the fingerprint and size that it had, if format 1 recorded no more

    @property
    def segmentation(self) -> str:
        """Names the division into shots that a new video gets."""
        if self.master_shots is not None:
            listed = repr([astuple(shot) for shot in self.master_shots])
            splitting = f", split at changes and at {self.max_shot_s:g}" if self.split_masters else ""
            return f"{_MASTER} {hashlib.sha256(listed.encode()).hexdigest()[:12]}{splitting}"
        return "still" if has_still_name(self.path) else f"{detected(self.max_shot_s)}, split at changes"

    def accepts(self, segmentation: str) -> bool:
        """Master shots stay until others are given: a plain re-scan must not undo them."""
        if self.master_shots is None and is_master(segmentation):
            return True
        # A paper's profile needs master shots whole, so those that were split are put together again.
        if self.redivide or (self.master_shots is not None and not self.split_masters):
            return segmentation == self.segmentation
        return asked_for(segmentation) == asked_for(self.segmentation)


@dataclass(frozen=True)
class Reading:
    source: Source
    identity: "Identity | None" = None
    footage: Footage | None = None  # None if the index already has this video, or if reading failed
    problem: str | None = None
    has_pictures: bool = True
    is_transient: bool = False  # the problem is not in the file's content, so the next ingest tries again
    unsettled: bool = False  # the file changed or vanished, so there is nothing to record of it
