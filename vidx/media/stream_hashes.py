"""The identity of a video, from one pass over the packets of all its streams."""

import math
from array import array
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
import numpy as np
import xxhash

from vidx.media.container import Container
from vidx.media.decoder import Decoded, Decoder, nothing_decodes
from vidx.media.display import Orientation, displayed_size
from vidx.media.fingerprint import VideoFingerprint
from vidx.media.footage import MediaError, Progress
from vidx.media.identity import Identity
from vidx.media.joins import continuation
from vidx.media.names import check_file
from vidx.media.opening import NOT_FOOTAGE
from vidx.media.payloads import Payloads, without_adts
from vidx.media.tags import video_tags

_H264_HEADERS, _HEVC_HEADERS = (7, 8, 9), (32, 33, 34, 35)  # parameter sets and delimiters, by NAL unit type


def identify_video(path: Path, progress: Progress | None, earlier: tuple[str, int] | None) -> Identity:
    # A part of a split recording is named by its own bytes, so that it keeps its labels whatever follows it.
    borrowed, size = continuation(path), check_file(path)
    with Container(path, size=size) as container:
        identity = _identify(container, progress, earlier and earlier[0])
    if borrowed:
        identity = replace(
            identity, content=xxhash.xxh3_128_hexdigest(identity.content.encode() + borrowed), reads_on=True
        )
    if earlier and not identity.earlier and earlier[1] < size:
        # It may have ended in the middle of a picture, which only reading as far as it did can reproduce.
        with suppress(MediaError), Container(path, size=earlier[1]) as container:
            return replace(identity, earlier=_identify(container, progress, earlier[0]).earlier)
    return identity


def _identify(container: Container, progress: Progress | None, asked: str | None) -> Identity:
    decoder, pictures, others = Decoder(container), _Pictures(container), _OtherStreams()
    first: Decoded | None = None
    turn, earlier = Orientation(), None
    for number, packet in enumerate(container.packets(progress, others.add)):
        pictures.add(packet)
        if first is None and (first := next(iter(decoder.decode(number, packet)), None)):
            turn = Orientation.of(first[1])
        if asked and first and pictures.fingerprint.result(turn) == asked:
            earlier = asked
    if first is None and (first := next(iter(decoder.drain(0)), None)) is None:
        raise nothing_decodes(container)
    turn, size = Orientation.of(first[1]), displayed_size(first[1], container.stream)
    stamps_s = np.asarray(pictures.stamps_s)
    # A raw stream has no timestamps, and some formats give them only for some pictures.
    stamps_s = stamps_s if np.isfinite(stamps_s).all() else np.arange(len(stamps_s)) * container.frame_s
    origin_s, shown_s = stamps_s[pictures.start], stamps_s[min(first[0], len(stamps_s) - 1)]
    shape = (size, turn.transpose, turn.mirror_x, turn.mirror_y)
    parts = (
        pictures.prefixes[-1],
        pictures.captions.intdigest(),
        shape,
        others.hashes(pictures.stamps_s[pictures.start]),
    )
    return Identity(
        fingerprint=pictures.fingerprint.result(turn),
        content=xxhash.xxh3_128_hexdigest(repr(parts).encode()),
        prefixes=pictures.prefixes,
        tags=video_tags(container),
        times_s=array("d", (stamps_s[pictures.start :] - origin_s).tobytes()),
        lead_s=max(0.0, float(shown_s - origin_s)),
        size=size,
        unindexed=others.unindexed(),
        earlier=earlier,
        in_mp4=pictures.in_mp4.result(turn) if pictures.in_mp4 else None,
    )


class _Pictures:
    """The hashes of the stream that is indexed."""

    def __init__(self, container: Container) -> None:
        codec = container.stream.codec_context
        self._codec, self._tick_s = codec.codec.canonical_name, float(container.tick_s)
        self._payloads, self._digest = Payloads(self._codec, codec.extradata), xxhash.xxh3_64()
        self._has_key = False
        self.fingerprint, self.captions = VideoFingerprint(container.tick_s), xxhash.xxh3_64()
        has_start_codes = self._codec in ("h264", "hevc") and not self._payloads.length_bytes
        self.in_mp4 = VideoFingerprint(container.tick_s) if has_start_codes else None
        self.stamps_s, self.prefixes = array("d"), array("Q")
        self.start = 0
        """The number of the first key packet. What comes before it cannot be shown, and a re-mux drops it."""

    def add(self, packet: "av.Packet[Any]") -> None:
        self.fingerprint.add(packet, data := bytes(packet))
        if packet.is_keyframe and not self._has_key:
            self._has_key, self.start, self._digest, self.prefixes = (
                True,
                len(self.stamps_s),
                xxhash.xxh3_64(),
                array("Q"),
            )
        self.stamps_s.append(math.nan if packet.pts is None else packet.pts * self._tick_s)
        slices, captions = self._payloads.of_picture(data)
        for digest, parts in ((self._digest, slices), (self.captions, captions)):
            for part in parts:
                digest.update(part)
        self.prefixes.append(self._digest.intdigest())
        if self.in_mp4:
            units = (unit for unit in self._payloads.units(data) if not self._is_header(unit[0]))
            self.in_mp4.add(packet, b"".join(len(unit).to_bytes(4) + unit for unit in units))

    def _is_header(self, first_byte: int) -> bool:
        return first_byte & 31 in _H264_HEADERS if self._codec == "h264" else first_byte >> 1 in _HEVC_HEADERS


class _OtherStreams:
    """The hashes of sound, subtitles and further pictures. Timecode and other data tracks are tags, and have none."""

    def __init__(self) -> None:
        self._streams: dict[int, Any] = {}
        self._digests: dict[int, xxhash.xxh3_64] = {}
        self._starts_s: dict[int, float] = {}
        self._aac: set[int] = set()

    def add(self, packet: "av.Packet[Any]") -> None:
        index = packet.stream_index
        if index not in self._streams:
            stream: Any = packet.stream
            self._streams[index] = stream
            if stream.type in ("audio", "video", "subtitle"):
                self._digests[index] = xxhash.xxh3_64()
                self._starts_s[index] = math.nan if packet.pts is None else float(packet.pts * (stream.time_base or 0))
                self._aac |= {index} if stream.codec_context and stream.codec_context.name == "aac" else set()
        if digest := self._digests.get(index):
            digest.update(without_adts(memoryview(packet)) if index in self._aac else memoryview(packet))

    def hashes(self, origin_s: float) -> list[tuple[str, int, int]]:
        """Each stream's kind, hash and start, in tenths of a second: a file whose sync was mended is no copy."""
        found = []
        for index, digest in sorted(self._digests.items()):
            start_s = float(np.nan_to_num(self._starts_s[index] - origin_s))
            found.append((self._streams[index].type, digest.intdigest(), round(10 * start_s)))
        return sorted(found, key=lambda each: each[0])

    def unindexed(self) -> str | None:
        count = sum(
            stream.type == "video" and not stream.disposition & NOT_FOOTAGE for stream in self._streams.values()
        )
        return f"further video streams ({count})" if count else None
