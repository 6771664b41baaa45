"""How a shot's subjects move. Ingest measures it from the video, and this channel takes it from there."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from vidx.features.extractor import Extractor, Model, Source, Vectors
from vidx.features.picture import Picture
from vidx.media.footage import SIGNATURE_BITS


class Motion(Extractor):
    values = "signs"
    is_partial: ClassVar[bool] = True
    source: ClassVar[Source] = "signatures"

    @property
    def blocks(self) -> list[int]:
        return [SIGNATURE_BITS]

    def extract(self, picture: Picture) -> None:
        """A picture has no motion."""

    def encode(self, extracted: Sequence[bytes | None], model: Model) -> Vectors:
        none = bytes(SIGNATURE_BITS // 8)
        return np.frombuffer(bytearray().join(each or none for each in extracted), np.uint8).reshape(-1, len(none))
