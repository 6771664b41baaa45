"""Running SigLIP base on ONNX Runtime."""

import string
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from sentencepiece import SentencePieceProcessor

from vidx.features.neural.model_files import ModelFiles, unusable
from vidx.features.neural.prepared import prepared
from vidx.features.neural.runtime import Session, open_session
from vidx.features.neural.siglip_shape import PATCH, PATCHES, SIDE, TEXT_TOKENS, VOCABULARIES, generation

_SOURCES = ["graph.py", "merging.py", "siglip.py"]  # a graph that other code made is not used
_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)


class OnnxEncoder:
    """Each half is loaded when it is first needed."""

    def __init__(self, files: ModelFiles, *, is_int8: bool) -> None:
        self.files, self._is_int8 = files, is_int8
        self._weights_file = files.folder / "model.safetensors"
        self._generation = generation(files)

    @cached_property
    def temperature(self) -> float:
        with self._weights() as weights:
            return float(np.exp(weights.get_tensor("logit_scale")).item())

    def check(self, with_texts: bool) -> None:
        """This prepares the graphs, so that neither the workers nor the first search must."""
        self._graph("picture_graph")
        if with_texts and self.fits(""):
            self._graph("text_graph")

    def embed_pictures(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([self._pictures.run(None, {"input": self._patches(each)})[0] for each in pictures])

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return np.concatenate([self._texts.run(None, {"input": self._embeddings(text)})[0] for text in texts])

    def fits(self, text: str) -> bool:
        return len(self._tokens(text)) <= TEXT_TOKENS

    @cached_property
    def _pictures(self) -> Session:
        return open_session(self._graph("picture_graph"), threads=1)  # each worker has one

    @cached_property
    def _texts(self) -> Session:
        return open_session(self._graph("text_graph"), threads=0)

    def _graph(self, name: str) -> bytes:
        def make() -> bytes:
            from vidx.features.neural import siglip

            with self._weights() as weights:
                return bytes(getattr(siglip, name)(weights.get_tensor, self._is_int8))

        code = [Path(__file__).with_name(source).read_bytes() for source in _SOURCES]
        return prepared(self._weights_file, f"{name} {self._is_int8} {code}", make)

    def _patches(self, picture: np.ndarray) -> np.ndarray:
        from PIL import Image

        settings = self.files.preprocessing
        mean, deviation = (np.array(settings[name], np.float32) for name in ("image_mean", "image_std"))
        resized = Image.fromarray(picture).resize((SIDE, SIDE), settings.get("resample", Image.Resampling.BICUBIC))
        pixels = (np.asarray(resized, np.float32) / 255 - mean) / deviation
        return np.reshape(pixels.reshape(SIDE // PATCH, PATCH, SIDE // PATCH, -1).swapaxes(1, 2), (PATCHES, -1))

    def _embeddings(self, text: str) -> np.ndarray:
        """The model takes its vector from the last position, so it needs the padding that it was trained with."""
        tokens = self._tokens(text)
        padding = self._vocabulary.eos_id() if self._generation == 1 else self._vocabulary.pad_id()
        tokens += [padding] * (TEXT_TOKENS - len(tokens))
        with self._weights() as weights:
            table = weights.get_slice("text_model.embeddings.token_embedding.weight")
            return np.concatenate([table[token : token + 1] for token in tokens], dtype=np.float32)

    def _tokens(self, text: str) -> list[int]:
        if self._generation == 1:
            text = " ".join(text.translate(_WITHOUT_PUNCTUATION).split())
        return list(self._vocabulary.encode(text, add_eos=True))

    @cached_property
    def _vocabulary(self) -> SentencePieceProcessor:
        path = self.files.folder / VOCABULARIES[self._generation]
        try:
            return SentencePieceProcessor(model_proto=path.read_bytes())
        except (OSError, RuntimeError) as error:
            raise unusable(self.files.name, f"{path} is damaged ({error})") from error

    @contextmanager
    def _weights(self) -> Iterator[Any]:
        try:
            with safe_open(self._weights_file, "numpy") as weights:
                yield weights
        except (SafetensorError, OSError) as error:
            raise unusable(self.files.name, f"{self._weights_file} is damaged ({error})") from error
