"""Opening a file with FFmpeg, so that it can open nothing else, and choosing its one stream of interest."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from io import BufferedReader
from pathlib import Path
from typing import IO

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from vidx.media.footage import MediaError, NoVideo
from vidx.media.names import check_file, is_splittable_name
from vidx.media.splits import Joined, Sizes, torn_format

MAX_VIDEO_PIXELS = 140_000_000

# Only formats that hold their own pictures: a playlist or a file pattern would make FFmpeg open something else.
_FORMATS = (
    "aac,ac3,aiff,apng,asf,avi,dv,flac,flv,gif,gxf,h264,hevc,ivf,jpeg_pipe,m4v,matroska,mjpeg,mov,mp3,mpeg,mpegts,"
    "mpegvideo,mpjpeg,mxf,nut,obu,ogg,png_pipe,rm,wav,wtv,yuv4mpegpipe"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "file,subfile", "max_pixels": str(MAX_VIDEO_PIXELS)}
# With no pattern type, the demuxer of picture files takes a name as it is.
_ONE_PICTURE = {"format_whitelist": "image2", "pattern_type": "none"}
# PyAV 19 always tolerates tags that are not UTF-8, and has no such argument.
_LENIENT_TAGS = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails
_BARE = ("h264", "hevc", "m4v", "mjpeg", "mpegvideo")
_BUFFER_BYTES = 2**18

Opened = tuple[InputContainer, VideoStream]


def open_file(path: Path, size: int | None = None) -> Opened:
    # The prefix keeps a name such as `take:1.mp4` from being read as a URL.
    url = f"{f'subfile,,start,0,end,{size},,:' if size else ''}file:{path.absolute()}"
    if is_splittable_name(path.name):
        return _open_part(path, lambda: url, {path: size or check_file(path)})
    return _open(path, url, None, {})


def open_joined(path: Path, files: Sizes) -> Opened:
    """Parts of one recording, as one stream. `path` is only for messages."""
    return _open_part(path, lambda: BufferedReader(Joined(files), _BUFFER_BYTES), files)


def open_frame(pattern: Path, frame: Path) -> Opened:
    """One frame of a sequence, as a video of one picture."""
    return _open(pattern, f"file:{frame.absolute()}", "image2", _ONE_PICTURE)


def _open_part(path: Path, source: Callable[[], str | IO[bytes]], files: Sizes) -> Opened:
    """FFmpeg may take a stream that starts inside a packet for the bare video or sound that the packets hold."""
    try:
        demuxer = torn_format(files)
    except OSError:
        demuxer = None
    with suppress(MediaError) if demuxer else nullcontext():
        file, stream = _open(path, source(), None, {})
        if not demuxer or file.format.name not in _BARE:
            return file, stream
        file.close()
    return _open(path, source(), demuxer, {})


def _open(path: Path, source: str | IO[bytes], demuxer: str | None, options: dict[str, str]) -> Opened:
    try:
        file = av.open(source, "r", demuxer, options=_OPTIONS | options, **_LENIENT_TAGS)  # type: ignore[call-overload]
    except OSError as error:
        raise MediaError(path, f"cannot be read ({error.strerror}). Check the file and its permissions.") from error
    except av.FFmpegError as error:
        raise MediaError(
            path, "is not a video that vidx reads, or its header is missing or damaged. Check that it plays."
        ) from error
    try:
        return file, _main_stream(path, file)
    except MediaError:
        file.close()
        raise


def _main_stream(path: Path, file: InputContainer) -> VideoStream:
    streams: list[VideoStream] = [s for s in file.streams.video if not s.disposition & NOT_FOOTAGE]
    if not streams and file.streams.audio:
        raise NoVideo(path, "holds only sound, so there is nothing to index.")
    if not streams:
        raise MediaError(path, "holds no video. Check that it plays.")
    if not (streams := [stream for stream in streams if stream.codec_context]):
        raise MediaError(path, "uses a video codec that FFmpeg cannot decode. Convert it to H.264.")
    # As the ffmpeg program chooses: the default stream, then the largest.
    stream = max(streams, key=lambda s: (bool(s.disposition & Disposition.default), _pixels(s)))
    if _pixels(stream) > MAX_VIDEO_PIXELS:
        size, most = f"{stream.codec_context.width}x{stream.codec_context.height}", MAX_VIDEO_PIXELS // 10**6
        raise MediaError(path, f"is {size}, past the limit of {most} megapixels a frame. Scale it down.")
    return stream


def _pixels(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height
