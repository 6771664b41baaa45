"""Packets in, frames out, with every frame traced to the packet that it came from."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import tee
from typing import cast

import av
from av.video.codeccontext import VideoCodecContext
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from vidx.media.container import Container
from vidx.media.footage import MediaError
from vidx.media.joins import is_hidden
from vidx.media.opening import MAX_VIDEO_PIXELS

Numbered = tuple[int, "av.Packet[VideoStream]"]
Decoded = tuple[int, VideoFrame]

_MAX_THREADS = 16
# An H.264 unit that marks the end of a sequence. Its first four bytes serve as a start code, or as its length.
_END_OF_SEQUENCE = b"\0\0\0\1\x0a"


class Decoder:
    """The decoder of a container's stream. A packet that it rejects costs only its own frame.

    A `rough` decoder leaves out the loop filter, which saves a quarter of the work and hardly shows in a thumbnail.
    An `eager` one, for H.264 on one thread, gives each frame as soon as it is decoded, and so out of order.
    """

    def __init__(self, container: Container, *, threads: int = 1, rough: bool = False, eager: bool = False) -> None:
        self.failed = False
        """Whether the last call met an error."""
        self._codec, self._eager = _codec_of(container.stream), eager
        self._hidden: set[int] = set()
        self._codec.options = {"max_pixels": str(MAX_VIDEO_PIXELS), **({"skip_loop_filter": "all"} if rough else {})}
        self._codec.thread_type = "AUTO"
        # Frame threads wait for each other's rows, so it takes spare ones to keep the cores busy.
        self._codec.thread_count = 1 if threads == 1 else min(2 * threads, _MAX_THREADS)

    def decode(self, number: int, packet: "av.Packet[VideoStream]", *, optional: bool = False) -> list[Decoded]:
        """The frames that are now ready. An `optional` packet is passed over if no other frame depends on it."""
        if is_hidden(packet):
            self._hidden.add(number)
        # Decoders hand the timestamp on to the frame, whatever it is.
        packet.pts, packet.dts = number, None
        self._codec.skip_frame = "NONREF" if optional else "DEFAULT"
        frames = self._send(packet, number)
        if self._eager and not self.failed:
            # FFmpeg answers this unit with a frame that it was holding back, and keeps its reference pictures.
            self._codec.skip_frame = "DEFAULT"
            frames += self._send(cast("av.Packet[VideoStream]", av.Packet(_END_OF_SEQUENCE)), number)
        return frames

    def pass_over(self, number: int, packet: "av.Packet[VideoStream]") -> None:
        """Take any settings from a packet whose picture is not wanted: they may be sent once, for all that follows."""
        if number == 0 or packet.has_sidedata("new_extradata"):
            self.decode(number, packet)
        elif packet.is_keyframe and self._codec.name in ("h264", "hevc"):
            self._codec.skip_frame = "ALL"
            self._send(packet, number)
        else:
            return
        self.drain(number)

    def drain(self, number: int) -> list[Decoded]:
        """The frames held back for reordering after packet `number`. The decoder can then start at a key frame."""
        frames = self._send(None, number)
        self._codec.flush_buffers()
        return frames

    def _send(self, packet: "av.Packet[VideoStream] | None", number: int) -> list[Decoded]:
        self.failed = False
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self.failed = True
            return []
        return [(number if each.pts is None else each.pts, each) for each in frames if each.pts not in self._hidden]

    def decode_all(self, packets: Iterable[Numbered]) -> Iterator[Decoded]:
        number = 0
        for number, packet in packets:
            yield from self.decode(number, packet)
        yield from self.drain(number)


class Replay:
    """Decodes chosen frames, and as little else as their codec allows, moving forwards through a file.

    A frame may spill into a neighbouring packet: its second field, or a B-frame packed into AVI. So those are decoded
    too, unless each packet is known to be a `whole` frame.
    """

    def __init__(self, packets: Iterable[Numbered], decoder: Decoder, *, whole: bool, revisits: bool = False) -> None:
        self._packets, self._decoder, self._revisits = iter(packets), decoder, revisits
        self._spill = 0 if whole else 1
        self._position = 0

    def frames(self, entries: Mapping[int, int]) -> Iterator[Decoded]:
        """The frames of some packets, each given with the number of the key packet at which decoding can start.

        With `revisits`, packets from the last entry on are kept, so that the next call can start there again.
        """
        for run in in_runs(entries):
            decoded = self._run(min(run.values()), max(run) + self._spill, entries)
            yield from ((number, frame) for number, frame in decoded if number in entries)

    def _run(self, first: int, last: int, wanted: Mapping[int, int]) -> Iterator[Decoded]:
        while self._position < first and (passed := next(self._packets, None)):
            self._decoder.pass_over(*passed)
            self._position = passed[0] + 1
        packets = self._packets
        if self._revisits:
            self._packets, packets = tee(self._packets)
        for number, packet in packets:
            if not self._revisits:
                self._position = number + 1
            needed = any(near in wanted for near in (number - self._spill, number, number + self._spill))
            yield from self._decoder.decode(number, packet, optional=not needed)
            if number >= last:
                break
        yield from self._decoder.drain(last)


def in_runs(entries: Mapping[int, int]) -> list[dict[int, int]]:
    """Packets and their entries, divided wherever a decoder can leave some packets out and start afresh."""
    runs: list[dict[int, int]] = []
    last = 0
    for entry, number in sorted((entry, number) for number, entry in entries.items()):
        if not runs or entry > last + 1:
            runs.append({})
        runs[-1][number], last = entry, max(last, number + 1)
    return runs


def alpha_decoder(stream: VideoStream) -> str | None:
    """The decoder that a VP8 or VP9 stream with alpha needs: FFmpeg's own ones drop it."""
    name = {"vp8": "libvpx", "vp9": "libvpx-vp9"}.get(stream.codec_context.name)
    tags = {key.lower(): value for key, value in stream.metadata.items()} if name else {}
    return name if tags.get("alpha_mode") == "1" and name in av.codecs_available else None


def _codec_of(stream: VideoStream) -> VideoCodecContext:
    name = alpha_decoder(stream)
    return cast(VideoCodecContext, av.CodecContext.create(name, "r")) if name else stream.codec_context


def nothing_decodes(container: Container) -> MediaError:
    return MediaError(
        container.path,
        f"has no picture that can be decoded: it is damaged, encrypted, or past the limit of "
        f"{MAX_VIDEO_PIXELS // 10**6} megapixels a frame. Check that it plays.",
    )
