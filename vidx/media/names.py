"""Which files are worth opening."""

import stat
from pathlib import Path, PurePath

from vidx.media.footage import MediaError

_STILL = frozenset("avif bmp gif heic heif hif jfif jp2 jpe jpeg jpg pbm pgm png pnm ppm tga tif tiff webp".split())  # noqa: SIM905
_VIDEO = frozenset(
    "264 265 3g2 3gp asf avi dif divx dv f4v flv gxf h264 h265 hevc ivf m1v m2p m2t m2ts m2v m4v mj2 mjpeg mjpg mkv "  # noqa: SIM905
    "mod mov mp4 mpe mpeg mpg mpv mts mxf nut ogm ogv ps qt rm rmvb tod ts vob webm wmv wtv y4m".split()
)
# Sound files are opened so that they can be reported as skipped, and because some of them do hold video.
_SOUND = frozenset("aac ac3 aif aiff flac m4a mka mp2 mp3 oga ogg opus wav wma".split())  # noqa: SIM905
_MEDIA = _STILL | _VIDEO | _SOUND


def is_media_name(name: str) -> bool:
    """Whether a folder walk should open this file: not if it is hidden, a `._` resource fork or a sidecar."""
    return not name.startswith(".") and _extension(name) in _MEDIA


def is_still_name(name: str) -> bool:
    return _extension(name) in _STILL


def check_file(path: Path) -> int:
    """The size in bytes of an ordinary file that is not empty. Opening a pipe or a device could block for ever."""
    try:
        status = path.stat()
    except OSError as error:
        raise MediaError(path, f"cannot be read ({error.strerror}). Check the path.") from error
    if not stat.S_ISREG(status.st_mode):
        raise MediaError(path, "is not an ordinary file. Give the path of a video or a picture.")
    if not status.st_size:
        raise MediaError(path, "is empty. Copy or download it again.")
    return status.st_size


def _extension(name: str) -> str:
    return PurePath(name).suffix[1:].lower()
