"""From keyframes to vectors, or to samples to learn from. Worker processes run these, and so import no database."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from vidx.features.arrays import read_arrays
from vidx.features.channel import Channel, Vectors
from vidx.features.picture import Picture

Describers = Mapping[str, tuple[Channel, Path | None]]  # a channel and the file of its model

_read_model = functools.lru_cache(maxsize=16)(read_arrays)  # a stored file never changes


def describe_pictures(pictures: Iterable[Picture], describers: Describers) -> dict[str, Vectors]:
    extracted = [[channel.extract(picture) for channel, _ in describers.values()] for picture in pictures]
    return {
        key: channel.encode([row[number] for row in extracted], _read_model(model) if model else {})
        for number, (key, (channel, model)) in enumerate(describers.items())
    }


def describe_jpegs(jpegs: Sequence[bytes], describers: Describers) -> dict[str, Vectors]:
    return describe_pictures(map(Picture.from_jpeg, jpegs), describers)


def sample_jpegs(jpegs: Sequence[bytes], channels: Sequence[Channel]) -> list[list[Any]]:
    return [
        [channel.sample(channel.extract(picture)) for channel in channels] for picture in map(Picture.from_jpeg, jpegs)
    ]
