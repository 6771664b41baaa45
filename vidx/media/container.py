"""A video file: its one stream of interest, the packets of that stream, and what its header says."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
from av.stream import Disposition
from av.video.stream import VideoStream

from vidx.media.footage import MediaError, NoVideo, Progress
from vidx.media.names import check_file

MAX_VIDEO_PIXELS = 140_000_000

# Only formats that hold their own pictures: a playlist or a file pattern would make FFmpeg open something else.
_FORMATS = (
    "aac,ac3,aiff,apng,asf,avi,dv,flac,flv,gif,gxf,h264,hevc,ivf,jpeg_pipe,m4v,matroska,mjpeg,mov,mp3,mpeg,mpegts,"
    "mpegvideo,mxf,nut,obu,ogg,png_pipe,rm,wav,wtv,yuv4mpegpipe"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "file,subfile", "max_pixels": str(MAX_VIDEO_PIXELS)}
# PyAV 19 always tolerates tags that are not UTF-8, and has no such argument.
_LENIENT_TAGS = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails
_READ_ATTEMPTS = 20


class Container:
    """An open video file, to be read once from start to end. vidx never seeks, as many formats cannot do it exactly."""

    def __init__(self, path: Path, *, size: int | None = None) -> None:
        """With a `size`, only that many bytes of this one file are read."""
        self.path = path
        self._bytes = size or check_file(path)
        # The prefix keeps a name such as `take:1.mp4` from being read as a URL.
        url = f"{f'subfile,,start,0,end,{size},,:' if size else ''}file:{path.absolute()}"
        try:
            self._file = av.open(url, "r", options=dict(_OPTIONS), **_LENIENT_TAGS)  # type: ignore[call-overload]
        except OSError as error:
            raise MediaError(path, f"cannot be read ({error.strerror}). Check the file and its permissions.") from error
        except av.FFmpegError as error:
            raise MediaError(
                path, "is not a video that vidx reads, or its header is missing or damaged. Check that it plays."
            ) from error
        try:
            self.stream = self._main_stream()
        except MediaError:
            self._file.close()
            raise
        self.format: str = self._file.format.name.split(",")[0]
        self.tick_s = Fraction(self.stream.time_base.numerator, self.stream.time_base.denominator)  # type: ignore[union-attr]
        self.read_error: str | None = None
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
        failures = 0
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
                        failures = 0
                        yield packet
                    elif others and packet.size:
                        others(packet)
                return
            except av.FFmpegError as error:
                self.read_error = error.strerror
                failures += 1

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
        return 1 / float(self.stream.guessed_rate or self.stream.average_rate or 25)

    def tag(self, name: str) -> str | None:
        for holder in (self._file, self.stream, *self._file.streams):
            for key, value in holder.metadata.items():
                if key.lower() == name:
                    return str(value).encode(errors="replace").decode()
        return None

    def _main_stream(self) -> VideoStream:
        streams: list[VideoStream] = [s for s in self._file.streams.video if not s.disposition & _NOT_FOOTAGE]
        if not streams and self._file.streams.audio:
            raise NoVideo(self.path, "holds only sound, so there is nothing to index.")
        if not streams:
            raise MediaError(self.path, "holds no video. Check that it plays.")
        if not (streams := [stream for stream in streams if stream.codec_context]):
            raise MediaError(self.path, "uses a video codec that FFmpeg cannot decode. Convert it to H.264.")
        # As the ffmpeg program chooses: the default stream, then the largest.
        stream = max(streams, key=lambda s: (bool(s.disposition & Disposition.default), _pixels(s)))
        if _pixels(stream) > MAX_VIDEO_PIXELS:
            size, most = f"{stream.codec_context.width}x{stream.codec_context.height}", MAX_VIDEO_PIXELS // 10**6
            raise MediaError(self.path, f"is {size}, past the limit of {most} megapixels a frame. Scale it down.")
        return stream


def _pixels(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height
