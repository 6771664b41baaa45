"""From a text to the log odds that a picture shows it."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vidx.features.neural.encoder import Encoder
from vidx.features.neural.siglip_shape import generation


class _Rule(NamedTuple):
    """Log odds are `slope × temperature × (the text's cosine − share × that of "something") + offset`."""

    prompt: str
    share: float
    slope: float
    offset: float


# A model's own sigmoid was trained on whole captions, and gives a word far too little. These are fitted to the training
# labels of PASCAL VOC, by SigLIP's generation. An English prompt would cost the second much in other languages.
_FITTED = {1: _Rule("a photo of {}.", 0.5, 0.6, -2.9), 2: _Rule("{}", 0.5, 1.0, -6.2)}
# Models differ in how near any text lies to any picture, and the whole difference between two texts cancels that. What
# is left is the model's own evidence for the text, which is added to odds of 1 to 19.
_UNFITTED = _Rule("a photo of {}.", 1.0, 1.0, -2.94)


@dataclass(frozen=True)
class TextMatching:
    load: Callable[[], Encoder]

    @property
    def offset(self) -> float:
        return _rule(self.load()).offset

    def directions(self, texts: Sequence[str]) -> np.ndarray:
        rule = _rule(encoder := self.load())
        vectors = np.array([_vector(encoder, text.lower()) for text in [*texts, "something"]])
        return np.asarray(rule.slope * encoder.temperature * (vectors[:-1] - rule.share * vectors[-1]), np.float32)


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


@functools.lru_cache(maxsize=4)
def _rule(encoder: Encoder) -> _Rule:
    return _FITTED.get(generation(encoder.files), _UNFITTED)


@functools.lru_cache(maxsize=256)
def _vector(encoder: Encoder, text: str) -> np.ndarray:
    return unit(unit(encoder.embed_texts(_prompts(encoder, text))).mean(axis=0))


def _prompts(encoder: Encoder, text: str) -> list[str]:
    """A text that is too long for the model is halved, between words if it has any, until each part fits."""
    if encoder.fits(prompt := _rule(encoder).prompt.format(text)) or len(text) < 2:
        return [prompt]
    middle = len(text) // 2
    cut = text.rfind(" ", middle // 2 + 1, middle + 1)
    cut = middle if cut < 0 else cut
    return _prompts(encoder, text[:cut].strip()) + _prompts(encoder, text[cut:].strip())
