"""The identity of a file, from one pass over its bytes with no decoding."""

from array import array
from pathlib import Path

import xxhash
from PIL import Image

from vidx.media.fingerprint import still_parts
from vidx.media.footage import Progress
from vidx.media.identity import Identity
from vidx.media.stills import is_still, open_still, orientation
from vidx.media.tags import still_tags

_TIFF_BITS, _TIFF_SUB_PICTURES, _TIFF_LAYERS = 258, 330, 37724
# Pillow shows all that a single picture in these formats holds.
_PLAIN_FORMATS = ("JPEG", "MPO", "PNG", "GIF", "BMP", "WEBP", "TGA", "TIFF", "HEIF")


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
