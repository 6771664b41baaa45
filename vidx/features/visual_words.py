"""The bag of visual words: keypoints, their descriptors, and a histogram over a learned vocabulary."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from vidx.arrays import read_arrays
from vidx.errors import FileError
from vidx.features.extractor import Extractor, Model, Vectors
from vidx.features.keypoints import DIMENSIONS, Descriptor, Detector
from vidx.features.picture import Picture
from vidx.paths import user_path

BUDGET, MAX_BUDGET = 800, 10_000
_MIN_KEYFRAMES = 400


class VisualWords(Extractor):
    detector: tuple[Detector, ...] = Field(("dog",), min_length=1)  # each has its own vocabulary
    budget: int = Field(BUDGET, ge=1, le=MAX_BUDGET)  # keypoints a picture, for each detector
    descriptor: Descriptor = "sift"
    words: int = Field(1000, ge=2, le=100_000)
    sample_size: int = Field(80_000, ge=2, le=5_000_000)  # descriptors to cluster
    vocabulary: Path | None = None  # an exported one, to use instead of learning one
    vocabulary_hash: str | None = None  # filled in, since a file can change under the same name
    weighting: Literal["binary", "tf", "tf-idf", "soft"] = "soft"
    neighbours: int = Field(4, ge=1)  # N of soft weighting

    values = "histogram"
    after_extract: ClassVar[frozenset[str]] = frozenset({"words", "sample_size", "vocabulary", "vocabulary_hash"})
    after_learn: ClassVar[frozenset[str]] = frozenset({"weighting", "neighbours"})

    @field_validator("detector", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if len(set(self.detector)) < len(self.detector):
            raise ValueError("a detector is named twice")
        if self.weighting == "soft" and self.neighbours > self.words:
            raise ValueError(f"neighbours can be at most the number of words, {self.words}")
        if self.vocabulary is None and self.sample_size < self.words:
            raise ValueError(f"sample_size must be at least the number of words, {self.words}")
        return self

    @property
    def blocks(self) -> list[int]:
        return [self.words] * len(self.detector)

    @property
    def sample_keyframes(self) -> int:
        # The 2006 paper draws 850,000 descriptors from 1,500 keyframes.
        return 0 if self.vocabulary else max(_MIN_KEYFRAMES, self.sample_size * 1500 // 850_000)

    def resolved(self, folder: Path, built: Self | None = None) -> Self:
        if self.vocabulary is None:
            return self
        path = (folder / user_path(self.vocabulary)).absolute()
        content = hashlib.sha256(b"".join(array.tobytes() for array in self._read_vocabulary(path).values()))
        return self.model_copy(update={"vocabulary": path, "vocabulary_hash": content.hexdigest()[:16]})

    def extract(self, picture: Picture) -> list[np.ndarray]:
        """For each detector, its keypoints' descriptors."""
        from vidx.features.keypoints.descriptors import describe

        found = (picture.keypoints(detector, self.budget) for detector in self.detector)
        return [describe(picture.scale_space, keypoints, self.descriptor).astype(np.float16) for keypoints in found]

    def learn(self, samples: Sequence[list[np.ndarray]]) -> Model:
        from vidx.features.vocabulary import Vocabulary, learn_words

        if self.vocabulary:
            return self._read_vocabulary(self.vocabulary)
        model: Model = {}
        for number, detector in enumerate(self.detector):
            pictures = [sample[number] for sample in samples]
            pool = np.concatenate(pictures)
            chosen = np.random.default_rng(0).permutation(len(pool))[: self.sample_size]
            vocabulary = Vocabulary(learn_words(pool[chosen].astype(np.float32), self.words))
            name = self._name(detector)
            model |= {name: vocabulary.words, f"{name}.idf": vocabulary.idf(pictures)}
        return model

    def encode(self, extracted: Sequence[list[np.ndarray]], model: Model) -> Vectors:
        return self.encode_each([self], extracted, model)[0]

    @classmethod
    def encode_each(
        cls, extractors: Sequence[Self], extracted: Sequence[list[np.ndarray]], model: Model
    ) -> list[Vectors]:
        from scipy.sparse import csr_array

        from vidx.features.vocabulary import Vocabulary, weigh

        first = extractors[0]
        counts = [extractor.neighbours if extractor.weighting == "soft" else 1 for extractor in extractors]
        weights = np.zeros((len(extractors), len(extracted), len(first.detector), first.words), np.float32)
        for number, name in enumerate(map(first._name, first.detector)):
            vocabulary, idf = Vocabulary(model[name]), model[f"{name}.idf"]
            for row, descriptors in enumerate(extracted):
                found, cosines = vocabulary.nearest(descriptors[number], max(counts))
                for own, extractor, count in zip(weights, extractors, counts, strict=True):
                    own[row, number, : len(idf)] = weigh(found[:, :count], cosines[:, :count], extractor.weighting, idf)
        return [csr_array(own.reshape(len(extracted), sum(first.blocks))) for own in weights]

    def parts(self) -> list[Self]:
        return [self.model_copy(update={"detector": (detector,)}) for detector in self.detector]

    def _read_vocabulary(self, path: Path) -> Model:
        """An exported vocabulary, which must be of this channel's detectors, descriptor and size."""
        model = read_arrays(path)
        for name in map(self._name, self.detector):
            if name not in model or f"{name}.idf" not in model:
                held = ", ".join(key for key in model if not key.endswith(".idf")) or "nothing"
                raise FileError(
                    path, f"has no vocabulary for {name}; it holds {held}. Set detector and descriptor to match."
                )
            words, idf = model[name], model[f"{name}.idf"]
            shaped = words.shape[1:] == (DIMENSIONS[self.descriptor],) and idf.shape == words.shape[:1]
            if not shaped or not all(array.dtype.kind == "f" and np.isfinite(array).all() for array in (words, idf)):
                raise FileError(path, f"its vocabulary for {name} is damaged. Export it again.")
        # In a small index, one of two detectors may not have filled its vocabulary.
        if (size := max(len(idf) for name, idf in model.items() if name.endswith(".idf"))) != self.words:
            raise FileError(path, f"has {size} words, and the channel {self.words}. Set words = {size}.")
        return model

    def _name(self, detector: Detector) -> str:
        return f"{detector}.{self.descriptor}"
