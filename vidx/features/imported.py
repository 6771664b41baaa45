"""Vectors that users computed themselves. The index keeps them as given, and this channel takes them from there."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np

from vidx.features.extractor import Extractor, Model, Source, Values, Vectors
from vidx.features.picture import Picture
from vidx.settings import SettingError, Settings


class Given(Settings):
    """What the index holds under a channel's name."""

    channel: str
    dimensions: int
    is_signed: bool  # whether any value was negative
    revision: str  # each import gives a new one, which outdates the features, the detectors and experiments' caches


def new_revision() -> str:
    return uuid.uuid4().hex[:12]


class Imported(Extractor):
    scaling: Literal["unit", "standard", "none"] = "unit"
    given: Given | None = None  # a profile may name the channel before anything is imported

    is_partial: ClassVar[bool] = True
    source: ClassVar[Source] = "imported"
    filled_in: ClassVar[frozenset[str]] = frozenset({"given"})

    @property
    def values(self) -> Values:  # type: ignore[override]
        kinds: dict[str, Values] = {"unit": "direction", "standard": "moments", "none": "positions"}
        return kinds[self.scaling]

    @property
    def is_signed(self) -> bool:
        """Whether a kernel may meet negative values."""
        return self.scaling == "standard" or bool(self.given and self.given.is_signed)

    @property
    def blocks(self) -> list[int]:
        return [self.given.dimensions if self.given else 1]

    def resolved(self, folder: Path, built: Self | None = None) -> Self:
        if self.given:
            raise SettingError("`given` is filled in by `vidx import-features`. Leave it out.")
        return self

    def extract(self, picture: Picture) -> np.ndarray:
        """vidx cannot compute these vectors, so a picture from outside the index lacks them."""
        return np.zeros(self.width, np.float32)

    def encode(self, extracted: Sequence[Any] | np.ndarray, model: Model) -> Vectors:
        vectors = np.asarray(extracted, np.float32).reshape(len(extracted), self.width)
        if self.scaling != "unit":
            return vectors
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
        return np.asarray(vectors / np.where(lengths, lengths, 1)[:, None], np.float32)
