"""A label that names one frame's file, as a moment of the image sequence that the index has instead."""

from pathlib import Path

from vidx.labels.locating import Video
from vidx.media.sequences import frame_rate, numbered_frames


class Frames:
    """The frames of one indexed sequence. Its folder is listed once, however many of them are labelled."""

    def __init__(self, video: Video) -> None:
        self._video = video
        frames = numbered_frames(Path(video.path))
        first = min(frames, default=0)
        rate = float(frame_rate(frames[first])) if frames else 1.0
        # A frame's time counts from the first that is there, so it holds only for the frames that were ingested.
        if round((video.duration_s or 0) * rate) != max(frames, default=-1) - first + 1 or not frames:
            raise ValueError(f"the frames of {video.path} have changed or gone. Run `vidx ingest` on them again.")
        self._times = {path.name.casefold(): (number - first + 0.5) / rate for number, path in frames.items()}

    def middle_s(self, name: str) -> float:
        if name.casefold() not in self._times:
            raise ValueError(f"the sequence {self._video.path} has no frame {name}. Check its number.")
        return self._times[name.casefold()]
