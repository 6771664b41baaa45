"""What a file says of itself. Two copies of one video may say different things."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from PIL import ExifTags, Image

if TYPE_CHECKING:
    from vidx.media.container import Container

# The first two hold the camera's own clock. FFmpeg gives the others in UTC, wherever the camera was.
_LOCAL_DATES = ("com.apple.quicktime.creationdate", "date")
_UTC_DATES = ("creation_time", "modification_date")
_NEVER_SET = ("1904-01-01", "1970-01-01")


@dataclass(frozen=True)
class Tags:
    start_timecode: str | None = None
    created_at: datetime | None = None
    """In UTC. A clock that names no zone is read as UTC."""
    local_time: datetime | None = None
    """What a clock showed where it was recorded."""


def video_tags(container: "Container") -> Tags:
    apple, dated = (_moment(container.tag(name)) for name in _LOCAL_DATES)
    utc = next(filter(None, (_moment(container.tag(name)) for name in _UTC_DATES)), None)
    # Editors also write `date`, with the day of the export, so it counts only if nothing contradicts it.
    local = apple or (dated if dated and (not utc or abs(_in_utc(dated) - _in_utc(utc)).days == 0) else None)
    created = apple or utc or local
    return Tags(container.tag("timecode"), created and _in_utc(created), local and local.replace(tzinfo=None))


def still_tags(image: Image.Image) -> Tags:
    exif = image.getexif().get_ifd(ExifTags.IFD.Exif)
    try:
        clock = datetime.strptime(str(exif.get(ExifTags.Base.DateTimeOriginal)).strip("\0 "), "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return Tags()
    try:
        zone = datetime.strptime(str(exif.get(ExifTags.Base.OffsetTimeOriginal)).strip("\0 "), "%z").tzinfo
    except ValueError:
        zone = UTC
    return Tags(None, _in_utc(clock.replace(tzinfo=zone)), clock)


def _moment(text: str | None) -> datetime | None:
    try:
        # FFmpeg joins the values of a tag that a file holds twice.
        moment = datetime.fromisoformat((text or "").partition(";")[0])
    except ValueError:
        return None
    is_set = moment.date().isoformat() not in _NEVER_SET and 1 < moment.year < 9999
    return moment if is_set and ":" in (text or "") else None


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
