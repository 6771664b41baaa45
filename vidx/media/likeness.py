"""Whether numbered pictures are the frames of a video, judged from a few short runs of them.

Being alike is not enough, as slides and scanned pages are alike too. In footage, change adds up: a frame is nearer to
the next than to one a few later.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from vidx.media.footage import MediaError
from vidx.media.stills import open_still, shrunk_picture

_Thumbnail = NDArray[np.int16]

_RUNS, _RUN_FRAMES = 7, 6
_ENOUGH_AGAINST = 12
# At this size a change of one word on a slide still shows.
_SIDE = 192
# Two pictures are the same if no level differs by more than this, and more where there is noise all over.
_SAME_LEVELS, _NOISE_FACTOR, _MOST_NOISE = 12, 6, 4
# The share of the smaller of two changes by which together they must exceed the larger.
_GROWTH = 0.12
# A change this many times its neighbour is a cut, and drowns it.
_CUT_RATIO = 8
_ALIKE = 0.7
# How many pixels of a thumbnail a thing may move from frame to frame.
_REACH = 10


class _Unlike(Exception):
    """A picture is of another size, or a photograph, or has several pages."""


def are_frames(pictures: Sequence[Path]) -> bool:
    """`pictures` are in the order of their numbers. At most 42 of them are opened."""
    count = min(_RUNS, max(2, len(pictures) // _RUN_FRAMES))
    starts = np.linspace(0, max(0, len(pictures) - _RUN_FRAMES), count).round().astype(int)
    sizes: set[tuple[int, int]] = set()
    votes: list[bool] = []
    for start in starts:
        try:
            thumbnails = [_thumbnail(path, sizes) for path in pictures[start : start + _RUN_FRAMES]]
        except _Unlike:
            return False
        votes += _votes([each for each in thumbnails if each is not None])
        if len(votes) >= _ENOUGH_AGAINST and not any(votes):
            return False
    return 2 * sum(votes) > len(votes)


def _thumbnail(path: Path, sizes: set[tuple[int, int]]) -> _Thumbnail | None:
    try:
        with open_still(path) as image:
            sizes.add(image.size)
            if len(sizes) > 1 or _is_photograph(image) or getattr(image, "is_animated", False):
                raise _Unlike
            scale = min(1.0, _SIDE / max(image.size))
            size = max(1, round(scale * image.width)), max(1, round(scale * image.height))
            return np.asarray(shrunk_picture(image).resize(size, Image.Resampling.BOX), np.int16)
    except MediaError:
        return None


def _is_photograph(image: Image.Image) -> bool:
    """Cameras and scanners name their maker. An instrument's deep grey pictures would be nearly black as video."""
    exif = image.getexif()
    return ExifTags.Base.Make in exif or ExifTags.Base.Model in exif or image.mode.startswith(("I", "F"))


def _votes(run: list[_Thumbnail]) -> list[bool]:
    """For each three pictures in a row that show either way, whether they look like footage."""
    # Animation and converted frame rates repeat frames.
    distinct = run[:1]
    for picture in run[1:]:
        distinct += [] if _is_same(distinct[-1], picture) else [picture]
    if len(distinct) < 3:
        return [True] * (len(run) - 2)
    votes = []
    for a, b, c in zip(distinct, distinct[1:], distinct[2:], strict=False):
        less, more = sorted([_distance(a, b), _distance(b, c)])
        if more < _CUT_RATIO * less:
            adds_up = _distance(a, c) > more + _GROWTH * less
            votes.append(adds_up and more < _ALIKE * _distance_by_chance(b, c) and _goes_on(a, b, c))
    return votes


def _change(a: _Thumbnail, b: _Thumbnail) -> _Thumbnail:
    return np.asarray(np.abs(a - b).max(axis=2))


def _distance(a: _Thumbnail, b: _Thumbnail) -> float:
    return float(_change(a, b).mean())


def _distance_by_chance(a: _Thumbnail, b: _Thumbnail) -> float:
    """How far apart two pictures are when nothing in them lines up."""
    return _distance(a, np.roll(b, (b.shape[0] // 3, b.shape[1] // 3), (0, 1)))


def _is_same(a: _Thumbnail, b: _Thumbnail) -> bool:
    change = _change(a, b)
    noise = float(np.quantile(change, 0.25))
    return noise <= _MOST_NOISE and int(change.max()) <= _SAME_LEVELS + _NOISE_FACTOR * noise


def _is_balanced(a: _Thumbnail, b: _Thumbnail) -> bool:
    """A thing that moves uncovers as much as it covers, whereas a slide that gains a line only gains ink."""
    signed = b - a
    return bool(np.abs(signed.sum(axis=(0, 1))).sum() < np.abs(signed).sum() / 3)


def _goes_on(a: _Thumbnail, b: _Thumbnail, c: _Thumbnail) -> bool:
    """Whether the second change is all over, or mostly where the first was, or beside it if a thing has moved."""
    first, second = _change(a, b), _change(b, c)
    if np.median(second) >= 1:
        return True
    near, strong = first > first.max() / 8, second * (second > second.max() / 8)
    if _is_balanced(b, c):
        for axis in (0, 1):
            near = np.any([np.roll(near, shift, axis) for shift in range(-_REACH, _REACH + 1)], axis=0)
    return bool(strong[near].sum() > strong.sum() / 2)
