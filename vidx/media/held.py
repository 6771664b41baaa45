"""The first pictures of a video, kept from the first pass, so that a short clip is decoded only once."""

from av.video.frame import VideoFrame
from av.video.stream import VideoStream
from PIL import Image

from vidx.media.display import pixel_aspect, to_keyframe

_MOST_BYTES = 96 * 2**20
# Decoders pad a picture's planes, and each frame has its own records.
_OVERHEAD_BYTES = 2**14


class HeldFrames:
    """Takes fully decoded frames until they fill a fixed amount of memory."""

    def __init__(self) -> None:
        self._frames: dict[int, tuple[VideoFrame, float]] = {}
        self._bytes = 0

    def add(self, packet: int, frame: VideoFrame, stream: VideoStream) -> None:
        if self._bytes < _MOST_BYTES:
            self._bytes += sum(plane.buffer_size for plane in frame.planes) + _OVERHEAD_BYTES
            if self._bytes < _MOST_BYTES:
                self._frames.setdefault(packet, (frame, pixel_aspect(stream)))

    def keyframe(self, packet: int) -> Image.Image | None:
        """None if the frame of this packet was not kept."""
        return to_keyframe(*self._frames[packet]) if packet in self._frames else None
