"""Which files are worth opening."""

import re
import stat
from pathlib import Path, PurePath

from vidx.media.footage import MediaError
from vidx.media.sequences import frames_of, is_sequence

_RAW = frozenset("3fr arw cr2 cr3 crw dng erf iiq kdc mef mrw nef nrw orf pef raf rw2 rwl sr2 srf srw x3f".split())  # noqa: SIM905
_STILL = _RAW | frozenset(
    "avif bmp dds dib dpx exr gif heic heif hif insp j2c j2k jfif jp2 jpe jpeg jpf jpg jps jpx mpo pbm pcx pgm png "  # noqa: SIM905
    "pnm ppm psd qoi sgi tga tif tiff webp".split()
)
# MPEG transport and program streams, which recorders split into several files at any byte.
_SPLITTABLE = frozenset("m2p m2t m2ts mod mpe mpeg mpg mts ps tod tp trp ts vob vro".split())  # noqa: SIM905
_VIDEO = _SPLITTABLE | frozenset(
    "264 265 360 3g2 3gp 3gpp amv apng asf avi dif divx dv dvr-ms f4v flv gxf h264 h265 hevc insv ivf m1v m2v m4v "  # noqa: SIM905
    "mj2 mjpeg mjpg mk3d mkv mov mp4 mpjpeg mpv mqv mxf nut obu ogm ogv osv qt rm rmvb webm wmv wtv y4m".split()
)
# Sound files are opened so that they can be reported as skipped, and because some of them do hold video.
_SOUND = frozenset("aac ac3 aif aiff flac m4a mka mp2 mp3 oga ogg opus wav wma".split())  # noqa: SIM905
_MEDIA = _STILL | _VIDEO | _SOUND
_PART_NUMBER = re.compile("[0-9]{3}")
_PHOTO = re.compile(
    # The DCF standard's four characters and four digits, and the usual prefixes after a renaming or an export.
    r"^(?![0-9]{4})[A-Z0-9_]{4}[0-9]{4}\.(?i:jpe?g|tiff?)$|^(IMG|DSC|_MG|_DSC|PXL|DJI|GOPR|PICT|MVIMG)"
    r"|^(?i:_?dsc|dji_|gopr|cimg|imgp|img_[0-9]{4}\.jpe?g)"
    r"|(?i:(?<![a-z])(burst|foto|page|photo|scan|screen ?shot|slide)[ _(-]*[0-9]+[^0-9]*$)"
)


def is_media_name(name: str) -> bool:
    """Whether a folder walk should open this file: not if it is hidden, a `._` resource fork or a sidecar."""
    return not name.startswith(".") and (_extension(name) in _MEDIA or is_splittable_name(name))


def is_video_name(name: str) -> bool:
    return _extension(name) in _VIDEO


def has_still_name(path: Path) -> bool:
    return _extension(path.name) in _STILL and not is_sequence(path)


def is_photo_name(name: str) -> bool:
    """Whether a numbered picture is named as cameras name photographs, or as a page, a slide or a screenshot."""
    return bool(_PHOTO.search(name))


def is_raw_name(name: str) -> bool:
    return _extension(name) in _RAW


def is_splittable_name(name: str) -> bool:
    """Whether a file may be a part of a longer recording, as `00001.MTS` and `rec.ts.001` may."""
    extension = _extension(name)
    return (_extension(name[:-4]) if _PART_NUMBER.fullmatch(extension) else extension) in _SPLITTABLE


def check_file(path: Path) -> int:
    """The size in bytes of an ordinary file that is not empty, or of all the frames of a sequence.

    Opening a pipe or a device could block for ever.
    """
    try:
        if is_sequence(path):
            return _check_sequence(path)
        status = path.stat()
    except OSError as error:
        raise MediaError(path, f"cannot be read ({error.strerror}). Check the path.") from error
    if not stat.S_ISREG(status.st_mode):
        raise MediaError(path, "is not an ordinary file. Give the path of a video or a picture.")
    if not status.st_size:
        raise MediaError(path, "is empty. Copy or download it again.")
    return status.st_size


def _check_sequence(pattern: Path) -> int:
    if not (frames := frames_of(pattern)):
        raise MediaError(pattern, "matches no file. Check the path, and the number of digits in the pattern.")
    if not (size := sum(frame.stat().st_size for frame in frames)):
        raise MediaError(pattern, "has only empty frames. Copy or render them again.")
    return size


def _extension(name: str) -> str:
    return PurePath(name).suffix[1:].lower()
