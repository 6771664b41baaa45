"""A recording that was split in mid-stream. Each part gives the pictures up to the next part's first decodable one.

What a part gives never depends on the parts before it, so together they give every picture once.
"""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from os import stat_result
from pathlib import Path

import av
import xxhash
from av.container import InputContainer
from av.video.stream import VideoStream

from vidx.media.footage import MediaError, NoVideo
from vidx.media.names import is_splittable_name
from vidx.media.opening import open_joined
from vidx.media.parts import earlier_parts, later_parts
from vidx.media.splits import Sizes, read_range, runs_on, starts_with_a_packet

SPLITTABLE = ("mpeg", "mpegts")

Packets = Iterator["av.Packet[VideoStream]"]
_Files = tuple[tuple[Path, int, int], ...]
"""Each file's path, size and time, which together are the key of a cache."""

# How a picture begins in each codec. FFmpeg may call the torn-off end of any picture a key frame.
_PICTURE_STARTS = {
    "mpeg1video": re.compile(rb"\x00\x00\x01\x00"),
    "mpeg2video": re.compile(rb"\x00\x00\x01\x00"),
    "mpeg4": re.compile(rb"\x00\x00\x01\xb6"),
    "h264": re.compile(rb"\x00\x00\x01[\x01\x05\x21\x25\x41\x45\x61\x65][\x80-\xff]"),
    "hevc": re.compile(rb"\x00\x00\x01[\x00-\x2b].[\x80-\xff]", re.DOTALL),
}
_KEY_WITHIN_BYTES = 2**26
# FFmpeg may give the first positions in a torn program stream to the wrong pictures.
_SETTLING_PACKETS = 3
_HEAD_BYTES = 2**16
# PyAV cannot set FFmpeg's flag for a packet that is decoded and not shown, so this length stands for it.
_HIDDEN = -1


@dataclass(frozen=True)
class _Entry:
    """Where a part's own pictures begin.

    The key frame may have no time and no position, so it is found by counting back from a later packet that has one.
    """

    landmark: int | None
    """That later packet's position in bytes. None stands for the end of the stream."""
    distance: int
    """How many packets before the landmark the key frame is."""
    leading: int
    """How many packets after the key frame give no picture without the part before: the B-frames of an open GOP."""
    is_clean: bool
    """Whether the part before has nothing to gain from this one."""


@dataclass(frozen=True)
class Join:
    """A part, and the following files that hold the end of its pictures."""

    files: Sizes
    entry: _Entry | None
    """None if the following files have no picture of their own."""

    def own_packets(self, packets: Packets) -> Packets:
        """Those of the joined files' packets that the first file's pictures need."""
        if (entry := self.entry) is None:
            yield from packets
            return
        held, end = deque["av.Packet[VideoStream]"](), self._end()
        for packet in packets:
            if packet.pos is not None and packet.pos >= end:
                break
            held.append(packet)
            if len(held) > entry.distance:
                yield held.popleft()
        if entry.leading and held:
            held[0].duration = _HIDDEN
            yield from islice(held, 1 + entry.leading)

    def digest(self) -> bytes:
        return xxhash.xxh3_128_digest(read_range(self.files, next(iter(self.files.values())), self._end()))

    def _end(self) -> int:
        if self.entry is None or self.entry.landmark is None:
            return sum(self.files.values())
        return next(iter(self.files.values())) + self.entry.landmark


def continuation(path: Path) -> bytes:
    """A digest of what a file's video takes from the following files: empty if nothing. Raises as `find_join` does."""
    join = find_join(path)
    return join.digest() if join else b""


def find_join(path: Path) -> Join | None:
    """How a file reads on, if it must. Raises `NoVideo` if all its pictures belong to an earlier part."""
    if not is_splittable_name(path.name):
        return None
    try:
        return _find_join(_listed(earlier_parts(path))[::-1], _listed({path: path.stat()} | later_parts(path)))
    except OSError:
        # A neighbour that cannot be read is reported when its own turn comes.
        return None


def is_hidden(packet: "av.Packet[VideoStream]") -> bool:
    """Whether a packet is decoded only for the sake of others, and its picture is not shown."""
    return packet.is_discard or packet.duration == _HIDDEN


def from_first_key(packets: Packets, stream: VideoStream) -> Packets:
    """Without what comes before the first whole key frame, which some decoders would show as garbage or call damage."""
    if picture_start := _PICTURE_STARTS.get(stream.codec_context.name):
        before, size = [], 0
        for packet in packets:
            if packet.is_keyframe and picture_start.search(memoryview(packet)):
                before = [packet]
                break
            before.append(packet)
            if (size := size + packet.size) > _KEY_WITHIN_BYTES:
                break
        packets = chain(before, packets)
        del before
    yield from packets


@lru_cache(maxsize=16)
def _find_join(earlier: _Files, files: _Files) -> Join | None:
    sizes, count = _sizes(earlier + files), 1
    start = sum(_sizes(earlier).values())
    while count < len(files) and runs_on(sizes, start + sum(_sizes(files[:count]).values())):
        count += 1
    files, (path, size, _) = files[:count], files[0]
    entry = _entry(files[1:]) if count > 1 else None
    if earlier and runs_on(sizes, start) and not _has_own_pictures(_entry(files), entry, size):
        raise NoVideo(
            path, f"continues {earlier[-1][0].name} and has no key frame, so its pictures belong to the part before."
        )
    return None if count == 1 or (entry and entry.is_clean) else Join(_sizes(files), entry)


def _has_own_pictures(own: _Entry | None, following: _Entry | None, size: int) -> bool:
    if own is None or following is None:
        return own is not None
    landmark = None if following.landmark is None else size + following.landmark
    return (own.landmark, own.distance) != (landmark, following.distance)


@lru_cache(maxsize=16)
def _entry(files: _Files) -> _Entry | None:
    """Found by decoding as the part itself is decoded. None if no picture comes."""
    try:
        file, stream = open_joined(files[0][0], _sizes(files))
    except MediaError:
        return None
    with file:
        demuxed = _demux(file, stream)
        if (first := next(demuxed, None)) is None:
            return None
        starts_whole = (
            first.is_keyframe
            and bytes(first).lstrip(b"\0").startswith(b"\x01")
            and starts_with_a_packet(read_range(_sizes(files), 0, _HEAD_BYTES), stream.id)
        )
        packets = from_first_key(chain([first], demuxed), stream)
        opening = list(islice(packets, 2))
        starts_whole = starts_whole and opening[0] is first
        stamps = [packet.pts for packet in opening if packet.pts is not None]
        # Segments for streaming start like this, and are not worth decoding. A second field has no time of its own.
        if starts_whole and len(stamps) == 2 and stamps[0] < stamps[1] and stream.codec_context.field_order <= 1:
            return _placed((packet.pos for packet in chain(opening[1:], packets)), 0, is_clean=True)
        return _decoded_entry(chain(opening, packets), stream, starts_whole=starts_whole)


def _decoded_entry(packets: Packets, stream: VideoStream, *, starts_whole: bool) -> _Entry | None:
    positions: list[int | None] = []
    stamps: list[int | None] = []
    keys: list[int] = []
    shown: list[int] = []
    stream.codec_context.thread_count = 1
    for number, packet in enumerate(packets):
        positions.append(packet.pos)
        stamps.append(packet.pts)
        keys += [number] if packet.is_keyframe else []
        packet.pts, packet.dts = number, None
        shown += _decode(stream, packet)
        # Once a picture has followed the key frame's, all those that lead it have been sent.
        if shown and min(shown) in keys and shown[-1] != min(shown):
            break
        if len(shown) > 32:
            break
    if not (shown := sorted(shown + _decode(stream, None))):
        return None
    key = shown[0]
    leading = (shown[1] if len(shown) > 1 else len(positions)) - key - 1
    if leading == 1 and _is_second_field(stream, *stamps[key : key + 2]):
        leading = 0
    later = chain(positions[key + leading + 1 :], (packet.pos for packet in packets))
    return _placed(later, leading, is_clean=starts_whole and not key and not leading)


def _is_second_field(stream: VideoStream, key_stamp: int | None, stamp: int | None) -> bool:
    """Whether the packet after a key frame, which gave no picture, is its other half. A B-frame has an earlier time."""
    is_stamped_h264 = stream.codec_context.name == "h264" and stream.container.format.name == "mpegts"
    return is_stamped_h264 and key_stamp is not None and (stamp is None or stamp >= key_stamp)


def _placed(later: Iterator[int | None], leading: int, *, is_clean: bool) -> _Entry:
    """`later` has the positions of the packets after the key frame and its leading ones."""
    placed = ((distance, at) for distance, at in enumerate(chain(later, [-1]), leading + 1) if at is not None)
    *_, (distance, landmark) = islice(placed, _SETTLING_PACKETS)
    return _Entry(None if landmark < 0 else landmark, distance, leading, is_clean)


def _demux(file: InputContainer, stream: VideoStream) -> Packets:
    try:
        yield from (packet for packet in file.demux(stream) if packet.size)
    except av.FFmpegError:
        return


def _decode(stream: VideoStream, packet: "av.Packet[VideoStream] | None") -> list[int]:
    try:
        return [frame.pts for frame in stream.codec_context.decode(packet) if frame.pts is not None]
    except av.FFmpegError:
        return []


def _listed(files: Mapping[Path, stat_result]) -> _Files:
    return tuple((path.absolute(), status.st_size, status.st_mtime_ns) for path, status in files.items())


def _sizes(files: _Files) -> Sizes:
    return {path: size for path, size, _ in files}
