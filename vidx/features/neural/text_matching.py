"""From a text to the log odds that a picture shows it."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vidx.features.neural.encoder import Encoder
from vidx.features.neural.siglip_shape import generation


class _Rule(NamedTuple):
    prompt: str
    slope: float


class _Rules(NamedTuple):
    """Log odds are `slope × temperature × (the text's cosine − share × that of "something") + offset`."""

    for_names: _Rule
    for_phrases: _Rule
    share: float
    offset: float


# A model's own sigmoid was trained on whole captions, and gives a word far too little. These are fitted to the training
# labels of PASCAL VOC, by SigLIP's generation. An English prompt would cost the second much in other languages. It
# takes a lone word for English, unless a word that many other languages share stands beside it.
_FITTED = {
    1: _Rules(_Rule("a photo of {0}.", 0.6), _Rule("a photo of {0}.", 0.6), 0.5, -2.9),
    2: _Rules(_Rule("{0}, {0} foto", 1.2), _Rule("{0}", 0.75), 0.5, -6.3),
}
# Models differ in how near any text lies to any picture, and the whole difference between two texts cancels that. What
# is left is the model's own evidence for the text, which is added to odds of 1 to 19.
_UNFITTED = _Rules(_Rule("a photo of {0}.", 1.0), _Rule("a photo of {0}.", 1.0), 1.0, -2.94)
_NAME_WORDS, _NAME_CHARACTERS = 2, 20  # at most


@dataclass(frozen=True)
class TextMatching:
    load: Callable[[], Encoder]

    @property
    def offset(self) -> float:
        return _rules(self.load()).offset

    def directions(self, texts: Sequence[str]) -> np.ndarray:
        return np.array([_direction(self.load(), text.lower()) for text in texts], np.float32)


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def _direction(encoder: Encoder, text: str) -> np.ndarray:
    rules, is_name = _rules(encoder), len(text.split()) <= _NAME_WORDS and len(text) <= _NAME_CHARACTERS
    prompt, slope = rules.for_names if is_name else rules.for_phrases
    own, neutral = _vector(encoder, prompt, text), _vector(encoder, prompt, "something")
    return np.asarray(slope * encoder.temperature * (own - rules.share * neutral))


@functools.lru_cache(maxsize=4)
def _rules(encoder: Encoder) -> _Rules:
    return _FITTED.get(generation(encoder.files), _UNFITTED)


@functools.lru_cache(maxsize=256)
def _vector(encoder: Encoder, prompt: str, text: str) -> np.ndarray:
    return unit(unit(encoder.embed_texts(_prompts(encoder, prompt, text))).mean(axis=0))


def _prompts(encoder: Encoder, prompt: str, text: str) -> list[str]:
    """A text that is too long for the model is halved, between words if it has any, until each part fits."""
    if encoder.fits(prompt.format(text)) or len(text) < 2:
        return [prompt.format(text)]
    middle = len(text) // 2
    cut = text.rfind(" ", middle // 2 + 1, middle + 1)
    cut = middle if cut < 0 else cut
    return _prompts(encoder, prompt, text[:cut].strip()) + _prompts(encoder, prompt, text[cut:].strip())
