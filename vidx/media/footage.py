"""What is learned from one file. Times are seconds from the first picture shown, and intervals exclude their end."""

from collections.abc import Callable
from dataclasses import dataclass

from vidx.errors import FileError

Progress = Callable[[float], None]
"""Called with the fraction of the work that is done."""

SIGNATURE_BITS = 12_800


class MediaError(FileError):
    """A video or still cannot be read."""


class NoVideo(MediaError):
    """A file is not damaged, but has no picture of its own to index: only audio, say, or raw data without a preview."""


@dataclass(frozen=True)
class Span:
    """A run of frames, counted from 0 in the order that a decoder shows them."""

    start_frame: int
    end_frame: int
    start_s: float
    end_s: float
    transition: str
    """How it begins: 'start', 'cut', 'dissolve', 'fade', 'wipe', 'split' or 'master'."""


@dataclass(frozen=True)
class Movement:
    """Speeds are in picture widths a second, as a mean over the picture and the shot."""

    motion: float
    subject_motion: float
    """What is left without the camera's move."""
    camera: str
    """'still', 'pan', 'tilt', 'zoom' or 'handheld'."""
    signature: bytes
    """How the subjects move, in `SIGNATURE_BITS` bits. All are set if nothing but the camera moves."""


@dataclass(frozen=True)
class Measures:
    sharpness: float
    brightness: float
    movement: Movement | None
    """None for a still, and for a shot that is blank or has no two frames to compare."""


@dataclass(frozen=True)
class Shot(Span):
    """A span and its keyframe."""

    take: int
    """Counts from 1. The pieces of a take share one number."""
    keyframe_s: float
    jpeg: bytes
    blank: bool
    """True if every picture of the shot is one flat colour."""
    measures: Measures
    view_frame: int = 0
    """Where the picture last changed. Shots share it if they were split only for their length."""


@dataclass(frozen=True)
class Footage:
    """The shots of one file. The width and height are as displayed."""

    shots: list[Shot]
    duration_s: float
    width: int
    height: int
    frame_rate: float | None
    problem: str | None
    """Set if the file was read only in part: why, and how much."""


@dataclass(frozen=True)
class MasterShot:
    """A shot given by a reference list, in frames or in seconds. Seconds win when both are given."""

    master_id: str
    start_frame: int | None = None
    end_frame: int | None = None
    start_s: float | None = None
    end_s: float | None = None
