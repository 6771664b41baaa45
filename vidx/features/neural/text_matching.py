"""From a text to the log odds that a picture shows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from vidx.features.neural.encoder import Encoder

_PROMPT, _ANYTHING, _ANYTHING_SHARE = "a photo of {}.", "something", 0.5
_SLOPE = 0.6


@dataclass(frozen=True)
class TextMatching:
    load: Callable[[], Encoder]

    offset: ClassVar[float] = -2.9

    def directions(self, texts: Sequence[str]) -> np.ndarray:
        encoder = self.load()
        vectors = np.array([_vector(encoder, text) for text in [*texts, _ANYTHING]])
        return np.asarray(_SLOPE * encoder.temperature * (vectors[:-1] - _ANYTHING_SHARE * vectors[-1]), np.float32)


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def _vector(encoder: Encoder, text: str) -> np.ndarray:
    return unit(unit(encoder.embed_texts(_prompts(encoder, text.lower()))).mean(axis=0))


def _prompts(encoder: Encoder, text: str) -> list[str]:
    """A text that is too long for the model is halved, between words if it has any, until each part fits."""
    if len(text) < 2 or encoder.fits(_PROMPT.format(text)):
        return [_PROMPT.format(text)]
    middle = len(text) // 2
    cut = text.rfind(" ", middle // 2 + 1, middle + 1)
    cut = middle if cut < 0 else cut
    return _prompts(encoder, text[:cut].strip()) + _prompts(encoder, text[cut:].strip())
