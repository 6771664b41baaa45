"""Which names are not footage, from how systems, cameras and editors lay out their folders. All are in lower case."""

import os
import re
from collections.abc import Collection, Iterable
from enum import Enum
from pathlib import Path

from vidx.media.names import is_media_name, is_video_name


class Reason(Enum):
    """Why something is left out, in the summary's words and order."""

    PROXY = "camera proxies"
    THUMBNAIL = "card thumbnails"
    CACHE = "editors' caches"
    EXPORT = "vidx's own exports"
    EXCLUDED = "excluded by pattern"
    HIDDEN = "hidden"
    SYSTEM = "system folders"
    INDEX = "index folders"
    DEAD_LINK = "dead links"
    UPWARD_LINK = "links to a folder above"
    SPECIAL = "pipes, sockets and devices"
    OTHER = "other files"


# These folders have names that nothing else uses.
_FOLDERS = {
    Reason.SYSTEM: (
        r"\$recycle\.bin|[#@]recycle|recycler|#snapshot|@recently-snapshot|@eadir|__macosx|lost\+found"
        r"|system volume information"
    ),
    Reason.THUMBNAIL: r"thmbnl|avchdtn",
    Reason.CACHE: (
        r".*\.fcpcache|final cut (proxy|optimized) media|imovie (thumbnails|(movie )?cache)(\.localized)?"
        r"|adobe premiere pro ((video|audio) previews|preview files)|.*\.prv|media cache( files)?|peak files"
        r"|adobe after effects disk cache.*|cacheclip|proxymedia|optimizedmedia|.*\.lrdata|bl_proxy"
        r"|videothumbs|audiothumbs"
    ),
}
_FOLDER_PATTERNS = {reason: re.compile(pattern, re.DOTALL) for reason, pattern in _FOLDERS.items()}
_FINAL_CUT_CACHES = {"transcoded media", "render files", "audio render files", "analysis files", "thumbnail media"}
_FINAL_CUT_SIGNS = {"original media", "currentversion.fcpevent", "capture scratch"}
_PHOTOS_CACHES = {"resources", "private", "thumbnails", "previews"}

_EXTENSIONS = {"lrv": Reason.PROXY, "lrf": Reason.PROXY, "thm": Reason.THUMBNAIL}
_INSTA360_PROXY = re.compile(r"(pro_)?lrv_(.*\.insv|\d{8}_.*\.mp4)")
# Each of these is derived from the clip that its group names, if that clip lies beside it.
_BESIDE_ORIGINAL = re.compile(r"(.+)_proxy\.\w+|(.*\d{3})s0\d\.(?:mp4|mxf)|(.*\d{3})t01\.jpg")
_HASH = re.compile(r"[0-9a-f]{32}")  # Kdenlive and Shotcut name a proxy after the hash of its original
_RAW_VIDEO = (".ari", ".braw", ".crm", ".nev", ".r3d")


def folder_reason(name: str, parent: Path, siblings: Collection[str]) -> Reason | None:
    """Why a folder is left out. An everyday name such as Sub or Icon counts only where a camera or editor puts it."""
    for reason, pattern in _FOLDER_PATTERNS.items():
        if pattern.fullmatch(name):
            return reason
    above = parent.name.lower()
    if name == "sub" and _is_sony_card(above, siblings):
        return Reason.PROXY
    if name in ("proxy", "icon") and _is_p2_card(above, siblings):
        return Reason.PROXY if name == "proxy" else Reason.THUMBNAIL
    if (above, name) == ("misc", "thm"):
        return Reason.THUMBNAIL
    if name in _FINAL_CUT_CACHES and _is_in_library(parent, (".fcpbundle", ".imovielibrary"), siblings):
        return Reason.CACHE
    if name in _PHOTOS_CACHES and _is_in_library(parent, (".photoslibrary", ".photolibrary", ".aplibrary"), ()):
        return Reason.CACHE
    if (above, name) == ("captureone", "cache") or (name in ("preview", "proxy") and "videothumbs" in siblings):
        return Reason.CACHE
    return None


def _is_sony_card(name: str, children: Collection[str]) -> bool:
    """People often copy what is in M4ROOT to a folder of their own naming."""
    signs = ("mediapro.xml", "discmeta.xml", "thmbnl")
    return name in ("m4root", "xdroot", "pxroot") or ("clip" in children and any(sign in children for sign in signs))


def _is_p2_card(name: str, children: Collection[str]) -> bool:
    known = sum(child in children for child in ("audio", "avclip", "clip", "icon", "proxy", "video", "voice"))
    return known >= 2 if name == "contents" else known >= 4 and "clip" in children


def _is_in_library(folder: Path, suffixes: tuple[str, ...], children: Collection[str]) -> bool:
    """Whether an application named the folders here. Under its originals, the user did."""
    for part in map(str.lower, reversed(folder.parts)):
        if part in ("original media", "originals", "masters"):
            break
        if part.endswith(suffixes):
            return True
    return not _FINAL_CUT_SIGNS.isdisjoint(children)


class FileRules:
    """Tells the proxies and thumbnails among the files of one folder."""

    def __init__(self, folder: Path, names: Collection[str], *, is_named: bool) -> None:
        self._names = names
        self._clips: set[str] | None = None
        self._in_proxies = folder.name.lower() in ("proxy", "proxies") and not is_named
        self._clips_above = _clip_stems(_names_in(folder.parent)) if self._in_proxies else set()

    def reason(self, name: str) -> Reason | None:
        stem, _, extension = name.rpartition(".")
        if stem and extension in _EXTENSIONS:
            return _EXTENSIONS[extension]
        if "lrv_" in name and _INSTA360_PROXY.fullmatch(name):
            return Reason.PROXY
        if self._in_proxies and is_media_name(name):
            if _HASH.fullmatch(stem):
                return Reason.CACHE
            if stem in self._clips_above or stem.endswith("_proxy"):
                return Reason.PROXY
        if (stem.endswith("_proxy") or stem[-3:-1] in ("s0", "t0")) and (match := _BESIDE_ORIGINAL.fullmatch(name)):
            if self._clips is None:
                self._clips = _clip_stems(self._names)
            if match[match.lastindex or 0] in self._clips and is_media_name(name):
                return Reason.THUMBNAIL if match[3] else Reason.PROXY
        return None


def _names_in(folder: Path) -> list[str]:
    try:
        return [name.lower() for name in os.listdir(folder)]  # noqa: PTH208
    except OSError:
        return []


def _clip_stems(names: Iterable[str]) -> set[str]:
    """A still or a sound of the same name is no original of a video."""
    clips = (name for name in names if is_video_name(name) or name.endswith(_RAW_VIDEO))
    return {name.rpartition(".")[0] for name in clips}
