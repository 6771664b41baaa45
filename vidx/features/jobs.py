"""From keyframes to vectors, or to samples to learn from. Worker processes run these, and so import no database."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from vidx.arrays import read_arrays
from vidx.features.extractor import Extractor, Vectors
from vidx.features.picture import Picture

Describers = Mapping[str, tuple[Extractor, Path | None]]  # an extractor and the file of its model
Extracted = Mapping[str, Any]  # what extractors found in one picture, under the keys of their describers

_read_model = functools.lru_cache(maxsize=16)(read_arrays)  # a stored file never changes


def describe_pictures(
    pictures: Iterable[Picture], describers: Describers, known: Iterable[Extracted] = ()
) -> dict[str, Vectors]:
    """`known` has, for each picture in turn, whatever need not be extracted again."""
    extracted = [
        {key: given[key] if key in given else extractor.extract(picture) for key, (extractor, _) in describers.items()}
        for picture, given in zip(pictures, chain(known, repeat({})), strict=False)
    ]
    return {
        key: extractor.encode([row[key] for row in extracted], _read_model(model) if model else {})
        for key, (extractor, model) in describers.items()
    }


def describe_jpegs(jpegs: Sequence[bytes], describers: Describers, known: Sequence[Extracted]) -> dict[str, Vectors]:
    return describe_pictures(map(Picture.from_jpeg, jpegs), describers, known)


def sample_jpegs(jpegs: Sequence[bytes], extractors: Sequence[Extractor]) -> list[list[Any]]:
    return [
        [extractor.sample(extractor.extract(picture)) for extractor in extractors]
        for picture in map(Picture.from_jpeg, jpegs)
    ]
