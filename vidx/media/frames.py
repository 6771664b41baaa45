"""The frames of an image sequence, as the packets of a video stream."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import av
from av.video.stream import VideoStream

from vidx.media.footage import MediaError, Progress
from vidx.media.opening import Opened, open_frame
from vidx.media.sequences import frame_rate, numbered_frames

_OPEN_ATTEMPTS = 20


class FrameFiles:
    """Each file is one packet, stamped with its number less the first frame's."""

    def __init__(self, pattern: Path) -> None:
        self._pattern = pattern
        self.frames = numbered_frames(pattern)
        if not self.frames:
            raise MediaError(pattern, "changed while it was being read. Try again once it is complete.")
        self.rate = frame_rate(self.frames[min(self.frames)])
        self.problem: str | None = None
        """Says which frame could not be read, if one could not."""

    def open(self) -> Opened:
        """The first frame that FFmpeg understands, whose decoder then serves for them all."""
        for frame in islice(self.frames.values(), _OPEN_ATTEMPTS):
            with suppress(MediaError):
                file, stream = open_frame(self._pattern, frame)
                if stream.codec_context.width:
                    return file, stream
                file.close()
        raise MediaError(self._pattern, "starts with frames that cannot be read. Check them, or save them as PNG.")

    def packets(self, progress: Progress | None, skip: int = 0) -> Iterator["av.Packet[VideoStream]"]:
        """`skip` is how many of the first files are not read."""
        first = min(self.frames)
        for done, (number, frame) in islice(enumerate(self.frames.items()), skip, None):
            if progress:
                progress(done / len(self.frames))
            try:
                content = frame.read_bytes()
            except OSError as error:
                self.problem = self.problem or f"{frame.name}: {error.strerror}"
                continue
            if not content:
                self.problem = self.problem or f"{frame.name} is empty"
                continue
            packet: av.Packet[Any] = av.Packet(len(content))
            packet.update(content)
            packet.pts = packet.dts = number - first
            packet.duration, packet.is_keyframe = 1, True
            yield packet
