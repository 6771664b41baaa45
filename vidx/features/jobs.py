"""From keyframes to vectors, or to samples to learn from. Worker processes run these, and so import no database."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from vidx.arrays import read_arrays
from vidx.features.extractor import Extractor, Vectors
from vidx.features.picture import Picture

Describers = Mapping[str, tuple[Extractor, Path | None]]  # an extractor and the file of its model

_read_model = functools.lru_cache(maxsize=16)(read_arrays)  # a stored file never changes


def describe_pictures(pictures: Iterable[Picture], describers: Describers) -> dict[str, Vectors]:
    extracted = [[extractor.extract(picture) for extractor, _ in describers.values()] for picture in pictures]
    return {
        key: extractor.encode([row[number] for row in extracted], _read_model(model) if model else {})
        for number, (key, (extractor, model)) in enumerate(describers.items())
    }


def describe_jpegs(jpegs: Sequence[bytes], describers: Describers) -> dict[str, Vectors]:
    return describe_pictures(map(Picture.from_jpeg, jpegs), describers)


def sample_jpegs(jpegs: Sequence[bytes], extractors: Sequence[Extractor]) -> list[list[Any]]:
    return [
        [extractor.sample(extractor.extract(picture)) for extractor in extractors]
        for picture in map(Picture.from_jpeg, jpegs)
    ]
