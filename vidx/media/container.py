"""A video: its one stream of interest, the packets of that stream, and what its header says."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
from av.video.stream import VideoStream

from vidx.media.footage import Progress
from vidx.media.frames import FrameFiles
from vidx.media.joins import SPLITTABLE, find_join, from_first_key
from vidx.media.names import check_file
from vidx.media.opening import open_file, open_joined
from vidx.media.sequences import is_sequence

_READ_ATTEMPTS = 20
_BOUNDARY_BYTES = 200


class Container:
    """An open video, to be read once from start to end. vidx never seeks, as many formats cannot do it exactly.

    The path may be a sequence's pattern. A part of a split recording reads on to where the next part's pictures begin.
    """

    def __init__(self, path: Path, *, size: int | None = None) -> None:
        """With a `size`, only that many bytes of this one file are read, and every packet in them is given."""
        self.path = path
        self._bytes, self._as_stored = size or check_file(path), bool(size)
        self.sequence = FrameFiles(path) if is_sequence(path) else None
        self._file: Any
        self.join = None if size else find_join(path)
        if self.sequence:
            self._file, self.stream = self.sequence.open()
        else:
            self._file, self.stream = open_joined(path, self.join.files) if self.join else open_file(path, size)
        self.format: str = self._file.format.name.split(",")[0]
        tick_s: Any = 1 / self.sequence.rate if self.sequence else self.stream.time_base
        self.tick_s = Fraction(tick_s.numerator, tick_s.denominator)
        self._read_error: str | None = None
        self._packets_read = 0
        self._ends: dict[int, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def packets(
        self, progress: Progress | None = None, others: "Callable[[av.Packet[Any]], object] | None" = None
    ) -> Iterator["av.Packet[VideoStream]"]:
        """The stream's packets in decoding order. Reading goes on past damage where the format allows it.

        `others` is called with each packet of the file's other streams.
        """
        if self.sequence:
            return self.sequence.packets(progress)
        packets = self._demux(progress, others)
        if self.format in SPLITTABLE and not self._as_stored:
            packets = from_first_key(packets, self.stream)
        return self.join.own_packets(packets) if self.join else packets

    def _demux(
        self, progress: Progress | None, others: "Callable[[av.Packet[Any]], object] | None"
    ) -> Iterator["av.Packet[VideoStream]"]:
        failures, last = 0, None
        while failures < _READ_ATTEMPTS:
            try:
                for packet in self._file.demux():
                    if packet.pts is not None:
                        end = packet.pts + (packet.duration or 0)
                        self._ends[packet.stream_index] = max(end, self._ends.get(packet.stream_index, end))
                    if progress and (packet.pos or 0) > 0:
                        progress(min(1.0, packet.pos / self._bytes))
                    if packet.stream_index == self.stream.index and packet.size:
                        self._packets_read += 1
                        failures, last = 0, packet
                        yield packet
                    elif others and packet.size:
                        others(packet)
                return
            except av.FFmpegError as error:
                # Multipart MJPEG ends with a boundary, which FFmpeg takes for a part with a broken header.
                if self.format == "mpjpeg" and last and self._bytes - last.pos - last.size < _BOUNDARY_BYTES:
                    return
                self._read_error = error.strerror
                failures += 1

    @property
    def read_error(self) -> str | None:
        return self.sequence.problem if self.sequence else self._read_error

    def promised_s(self) -> float | None:
        """The length that the header gives, if the packets, all read, stopped short of it."""
        stream = self.stream
        if self.format == "mov":
            # The table of samples is exact, whereas the duration of a fragmented file may be anything.
            samples = stream.index_entries
            if self._packets_read >= len(samples) or max(s.pos + s.size for s in samples) <= self._bytes:
                return None
            return float((samples[len(samples) - 1].timestamp - samples[0].timestamp) * self.tick_s) + self.frame_s
        if self.format == "avi":
            # A recording that was never closed has a placeholder here.
            promised = float(stream.frames * self.tick_s) if stream.frames < 2**30 else 0.0
        elif self.format in ("asf", "flv", "matroska", "mxf", "rm"):
            promised = (self._file.duration or 0) / av.time_base
        else:
            return None
        # The sound may outlast the picture.
        streams = self._file.streams
        read = max((end * float(streams[index].time_base or 0) for index, end in self._ends.items()), default=promised)
        return promised if promised > read + max(0.5, 3 * self.frame_s) else None

    @property
    def frame_s(self) -> float:
        """The usual length of a frame, for frames that have no timestamp."""
        if self.sequence:
            return float(self.tick_s)
        return 1 / float(self.stream.guessed_rate or self.stream.average_rate or 25)

    def tag(self, name: str) -> str | None:
        for holder in (self._file, self.stream, *self._file.streams):
            for key, value in holder.metadata.items():
                if key.lower() == name:
                    return str(value).encode(errors="replace").decode()
        return None
