"""What every way of running a model has, and the choice between them."""

import functools
import importlib.metadata
import importlib.util
from collections.abc import Hashable, Sequence
from typing import Literal, Protocol

import numpy as np

from vidx.errors import VidxError
from vidx.features.neural.model_files import ModelFiles, find_model
from vidx.features.neural.siglip_shape import generation, has_siglip_weights, is_siglip_base

Precision = Literal["auto", "int8", "float32", "bfloat16", "float16"]

_INSTALL = 'Run pip install ".[neural]" in vidx\'s source folder, which adds torch and transformers.'


class Encoder(Hashable, Protocol):
    """Its vectors are float32, of any length."""

    files: ModelFiles

    @property
    def temperature(self) -> float:
        """What the model was trained to multiply a cosine by, for log odds."""

    def check(self, with_texts: bool) -> None:
        """Raise unless the model can run."""

    def embed_pictures(self, pictures: Sequence[np.ndarray]) -> np.ndarray: ...

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray: ...

    def fits(self, text: str) -> bool:
        """Whether the model reads all of a text."""


def runs_on_torch(precision: Precision) -> bool:
    return precision != "int8" and _has_torch()


def model_files(name: str, revision: str | None, precision: Precision, *, with_texts: bool = True) -> ModelFiles:
    """Downloaded if need be, unless the model cannot be run so."""

    def check(files: ModelFiles) -> None:
        if "image_mean" not in files.preprocessing:
            raise VidxError(f"{name} is not a model of pictures. Name one such as facebook/dinov2-small.")
        if not runs_on_torch(precision) and not is_siglip_base(files):
            raise _needs_torch(name, precision)

    return find_model(name, revision, with_texts, check)


def best_precision(files: ModelFiles) -> Precision:
    if not generation(files):
        return "auto"
    # Importing torch takes seconds, and a build for the CPU alone says so in its version.
    if _has_torch() and not importlib.metadata.version("torch").endswith("+cpu"):
        from vidx.features.neural.torch_encoder import device

        if device() != "cpu":
            return "auto"
    return "int8"


@functools.lru_cache(maxsize=4)
def encoder(
    name: str, revision: str | None, weights: str | None, precision: Precision, half: Literal["pictures", "texts"]
) -> Encoder:
    """Texts stay off torch if they can, because importing it takes longer than all the rest of a search."""
    files = model_files(name, revision, precision, with_texts=half == "texts")
    if weights and weights != files.fingerprint:
        raise VidxError(
            f"The weights in {files.folder} are not those that the index was built with. Put those back, or embed "
            "everything with these: `vidx ingest --profile PROFILE --relearn`."
        )
    if generation(files) if half == "texts" else has_siglip_weights(files) and not runs_on_torch(precision):
        from vidx.features.neural.onnx_encoder import OnnxEncoder

        return OnnxEncoder(files, is_int8=precision == "int8")
    if not runs_on_torch(precision):
        raise _needs_torch(name, precision)
    from vidx.features.neural.torch_encoder import TorchEncoder

    return TorchEncoder(files, precision)


def _needs_torch(name: str, precision: Precision) -> VidxError:
    if precision == "int8":
        return VidxError(f'precision = "int8" is for SigLIP base at 224 pixels, which {name} is not. Leave it out.')
    return VidxError(f"The model {name} needs vidx's `neural` extra. {_INSTALL}")


def _has_torch() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))
