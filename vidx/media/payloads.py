"""The part of a packet that is the same in every container. Each wraps coded data in a way of its own."""

from collections.abc import Iterator

_START_CODE = b"\0\0\1"
# The start code of a picture. Sequence headers come before it, and some containers keep those elsewhere.
_PICTURE_STARTS = {"mpeg1video": b"\0\0\1\0", "mpeg2video": b"\0\0\1\0", "mpeg4": b"\0\0\1\xb6"}
_AV1_DELIMITER = b"\x12\0"
_CAPTIONS = b"GA94"  # ATSC A/53 puts closed captions among the pictures, under this mark


class Payloads:
    def __init__(self, codec: str, extradata: bytes | None) -> None:
        self._codec = codec
        self.length_bytes = 0
        """How many bytes give the length of each unit of H.264 or HEVC; 0 if start codes divide them instead."""
        at = {"h264": 4, "hevc": 21}.get(codec)
        if at and extradata and len(extradata) > at and extradata[0] == 1:
            self.length_bytes = (extradata[at] & 3) + 1

    def of_picture(self, data: bytes) -> tuple[list[memoryview], list[memoryview]]:
        """A packet's coded picture, and any captions that come with it."""
        if self._codec in ("h264", "hevc"):
            slices, captions = [], []
            for unit in self.units(data):
                if (0 < unit[0] & 31 < 6) if self._codec == "h264" else (unit[0] >> 1 < 32):
                    slices.append(unit)
                elif _CAPTIONS in bytes(unit):
                    captions.append(unit)
            return slices, captions
        start = 0
        if self._codec in _PICTURE_STARTS:
            start = max(0, data.find(_PICTURE_STARTS[self._codec]))
        elif self._codec == "av1" and data.startswith(_AV1_DELIMITER):
            start = len(_AV1_DELIMITER)
        return [memoryview(data)[start:]], []

    def units(self, data: bytes) -> Iterator[memoryview]:
        """The NAL units of a packet of H.264 or HEVC."""
        view, start = memoryview(data), 0
        while start < len(data):
            if self.length_bytes:
                size = int.from_bytes(view[start : start + self.length_bytes])
                start += self.length_bytes
                end = following = min(start + size, len(data))
            elif (end := data.find(_START_CODE, start)) < 0:
                end = following = len(data)
            else:
                following = end + len(_START_CODE)
            # No unit ends in zero, so these bytes are padding.
            while end > start and not data[end - 1]:
                end -= 1
            if end > start:
                yield view[start:end]
            start = max(following, start)


def without_adts(data: memoryview) -> memoryview:
    """A packet of AAC, less the header that each one has in a transport stream."""
    if len(data) < 9 or data[0] != 0xFF or data[1] & 0xF6 != 0xF0:
        return data
    return data[7 if data[1] & 1 else 9 :]
