"""How vidx knows its own exports when it meets them among footage."""

import re
from collections.abc import Callable
from pathlib import Path

from vidx.media.stamps import Stamp

# As export/clips.py names them: the rank, the source's name and the shot's id. vidx pads only the rank with zeros.
_CLIP = re.compile(r"(?!0+_)\d{3,}_[\w-]{0,50}_shot[1-9]\d*_[1-9]\d*\.\w+")

# A contact sheet has any name, so it says what it is in a comment. The comment's length makes the file's size a
# multiple of a prime, so that a walk need open only one other picture in thousands to look for it.
_SHEET_MARK = "vidx contact sheet"
_SHEET_BLOCK = 4093
_HEADER_BYTES = 128


def is_clip_name(name: str) -> bool:
    return "_shot" in name and _CLIP.fullmatch(name) is not None


def marked_sheet(encode: Callable[[str], bytes]) -> bytes:
    """The content of a contact sheet, from a function that encodes it with a given comment."""
    padding = -len(encode(_SHEET_MARK)) % _SHEET_BLOCK
    return encode(_SHEET_MARK + " " * padding)


def may_be_sheet(path: Path, stamp: Stamp) -> bool:
    return stamp.size % _SHEET_BLOCK == 0 and path.suffix.lower() in (".jpg", ".jpeg", ".png")


def is_sheet(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return _SHEET_MARK.encode() in file.read(_HEADER_BYTES)
    except OSError:  # reading it as footage will report the cause
        return False
