"""What makes a file the same as another, or the same in part. One pass over its bytes tells, with no decoding.

Indexes store these hashes, so what goes into them is part of the index format.
"""

from array import array
from dataclasses import dataclass, field
from pathlib import Path

import xxhash
from PIL import Image

from vidx.media.fingerprint import still_parts
from vidx.media.footage import Progress
from vidx.media.stills import is_still, open_still, orientation
from vidx.media.tags import Tags, still_tags

_TIFF_BITS, _TIFF_SUB_PICTURES, _TIFF_LAYERS = 258, 330, 37724
# Pillow shows all that a single picture in these formats holds.
_PLAIN_FORMATS = ("JPEG", "MPO", "PNG", "GIF", "BMP", "WEBP", "TGA", "TIFF", "HEIF")


@dataclass(frozen=True)
class Identity:
    fingerprint: str
    content: str
    """A hash of every picture, page, sound and subtitle, and of the shape in which they show, whatever the container.

    Two files are copies if they have the same content and timing.
    """
    prefixes: "array[int]"
    """For each picture in turn, a hash of it and all before it. A recording that has grown has its earlier ones."""
    tags: Tags
    times_s: "array[float]" = field(default_factory=lambda: array("d", [0]))
    """When each of those pictures is shown, counting from the first of them."""
    lead_s: float = 0.0
    """When the video begins, on the same clock. An edit list may hide its first pictures."""
    size: tuple[int, int] | None = None
    """Of a video, as displayed."""
    reads_on: bool = False
    """Whether the video ends in the next file of a split recording."""
    unindexed: str | None = None
    """What the file holds besides the pictures that vidx indexes."""
    earlier: str | None = None
    """The fingerprint that was asked about, if this video begins with all of those pictures."""
    in_mp4: str | None = None
    """The fingerprint that the pictures of a transport stream would have in an MP4 file."""

    def timing(self, count: int | None = None) -> list[float]:
        """The lead, and the mean and greatest time of the first pictures, or of all.

        Containers round times differently, so these are compared with a tolerance, which no hash allows.
        """
        times_s = self.times_s[:count]
        return [self.lead_s, sum(times_s) / len(times_s), max(times_s)]


def identify(path: Path, progress: Progress | None = None, earlier: tuple[str, int] | None = None) -> Identity:
    """`earlier` is the fingerprint and the size that the file once had, if those are all that is known of it."""
    if is_still(path):
        identity = _identify_still(path)
    else:
        # Imported here so that a folder of stills never loads FFmpeg.
        from vidx.media.stream_hashes import identify_video

        identity = identify_video(path, progress, earlier)
    if progress:
        progress(1.0)
    return identity


def _identify_still(path: Path) -> Identity:
    with open_still(path) as image:
        tags, fingerprint, pictures = still_tags(image), xxhash.xxh3_128(bytes([orientation(image)])), xxhash.xxh3_64()
        pages = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        is_plain = pages == 1 and _is_plain(image)
        for part in still_parts(path, image):
            fingerprint.update(part)
            pictures.update(part)
    content = fingerprint if is_plain else xxhash.xxh3_128(path.read_bytes())
    unindexed = f"pages or frames after the first ({pages - 1})" if pages > 1 and image.format != "PSD" else None
    prefixes = array("Q", [pictures.intdigest()])
    return Identity(fingerprint.hexdigest(), content.hexdigest(), prefixes, tags, unindexed=unindexed)


def _is_plain(image: Image.Image) -> bool:
    """Whether the fingerprint covers all of a picture. Layers, raw data, depth maps and deep colour lie outside it."""
    tiff = getattr(image, "tag_v2", {})
    deep = max([image.info.get("bit_depth", 8), *tiff.get(_TIFF_BITS, ())]) > 8
    more = _TIFF_SUB_PICTURES in tiff or _TIFF_LAYERS in tiff or image.info.get("depth_images") or image.info.get("aux")
    return image.format in _PLAIN_FORMATS and not deep and not more
