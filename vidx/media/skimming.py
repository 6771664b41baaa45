"""Decoding less of high-definition video, by skipping frames that no other frame depends on.

About half the frames of ordinary H.264 and HEVC are such B-frames. The decoder drops them without a word, so their
timestamps are used to count them in their places.
"""

import heapq
import math
import statistics
from collections import deque
from collections.abc import Iterator

from vidx.media.container import Container

LONGEST_GROUP = 600
"""No frame is skipped further than this from a key frame: going back for one holds those packets in memory."""

# Up to standard definition, skimming saves about a quarter of the time, which is not worth the cuts that it misses.
_SKIM_ABOVE_PIXELS = 1024 * 576
_RECENT_PACKETS = 16
_PROGRESSIVE = 1  # FFmpeg's field order; 0 is unknown, and the rest are interlaced

Place = tuple[int, float]
"""Sorts in the order shown, even if the clock restarts: the number of key frames so far, then the timestamp."""


class NeedsCare(Exception):
    """The stream is damaged or unusual, and must be read again by one thread, without shortcuts."""


def has_stamped_frames(container: Container) -> bool:
    """Whether each packet should be one whole frame, with the time at which it is shown."""
    codec = container.stream.codec_context
    return (
        codec.name in ("h264", "hevc")
        and container.format in ("flv", "matroska", "mov", "mpegts")
        and codec.field_order <= _PROGRESSIVE
    )


def can_skim(container: Container) -> bool:
    codec = container.stream.codec_context
    return has_stamped_frames(container) and codec.width * codec.height > _SKIM_ABOVE_PIXELS


class Skimmer:
    """Says which packets a decoder may skip, and then which it did skip.

    It guesses where cuts lie from the sizes of packets, unless the decoder has `foresight` and will look for itself.
    """

    def __init__(self, *, foresight: bool) -> None:
        self._foresight = foresight
        self._keys = self._latest_key = 0
        self._places: dict[int, Place] = {}
        self._offered: list[tuple[Place, int]] = []
        self._latest_sent = self._latest_shown = (-1, -math.inf)
        self._sizes: deque[int] = deque(maxlen=_RECENT_PACKETS)
        self._anchor_sizes: deque[int] = deque(maxlen=3)
        self._cut_likely = False

    def offer(self, number: int, stamp: float, size: int, *, key: bool, needed: bool) -> bool:
        """Note a packet on its way to the decoder. True if the decoder may skip it."""
        if key:
            self._keys, self._latest_key = self._keys + 1, number
        self._places[number] = place = (self._keys, stamp)
        if place > self._latest_sent and not self._foresight:
            # An anchor comes ahead of the B-frames shown before it, and is large if a cut lies among them.
            # Decoding those now is far cheaper than coming back for them from the key frame.
            self._cut_likely = key or size > 1.8 * statistics.median(self._anchor_sizes or [0])
            self._anchor_sizes.append(size)
            self._latest_sent = place
        # A large B-frame holds something new, which may be a shot of only a frame or two.
        ordinary = len(self._sizes) == _RECENT_PACKETS and size < 3 * statistics.median(self._sizes)
        self._sizes.append(size)
        if needed or self._cut_likely or not ordinary or not self._keys or number - self._latest_key > LONGEST_GROUP:
            return False
        heapq.heappush(self._offered, (place, number))
        return True

    def skipped_before(self, number: int, *, interlaced: bool) -> Iterator[int]:
        """The skipped packets whose frames belong just before one that the decoder gave."""
        place = self._places.pop(number, None)
        # Fields may come in packets of their own, and then packets cannot be counted as frames.
        if place is None or math.isnan(place[1]) or place <= self._latest_shown or interlaced:
            raise NeedsCare
        self._latest_shown = place
        return self.skipped(place)

    def skipped(self, before: Place | None = None) -> Iterator[int]:
        while self._offered and (before is None or self._offered[0][0] < before):
            _, number = heapq.heappop(self._offered)
            if self._places.pop(number, None):
                yield number
