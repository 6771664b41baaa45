"""An image-text embedding, such as SigLIP's or CLIP's: pictures and words become vectors of one space."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from vidx.errors import VidxError
from vidx.features.extractor import Extractor, Model, Step, Vectors
from vidx.features.picture import Picture
from vidx.paths import user_path

if TYPE_CHECKING:
    from types import ModuleType

INSTALL = 'pip install ".[neural]" in vidx\'s source folder (it adds torch, transformers, sentencepiece and protobuf)'
# The model's own sigmoid was trained on whole captions, and gives a word far too little. So a text's log odds come from
# its similarity less half that of any photograph. The constants are fitted to the training labels of PASCAL VOC.
_PROMPT, _ANYTHING, _ANYTHING_SHARE = "a photo of {}.", "something", 0.5
_TEXT_SLOPE, _TEXT_OFFSET = 0.6, -2.9


class Embedding(Extractor):
    model: str = "google/siglip-base-patch16-224"  # a name on Hugging Face, or a folder
    revision: str | None = None  # the model's commit; filled in, so that two releases of a model never meet
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"

    values = "direction"
    offset: ClassVar[float] = _TEXT_OFFSET
    uses_all_cores: ClassVar[bool] = True

    @property
    def blocks(self) -> list[int]:
        return [-1]  # as wide as the model makes it

    @property
    def text_encoder(self) -> Self:
        return self

    def resolved(self, folder: Path) -> Self:
        local = folder / user_path(self.model)
        model = str(local.resolve()) if local.is_dir() else self.model
        return self.model_copy(update={"model": model, "revision": _encoders().fetch(model, self.revision)})

    def settings_for(self, step: Step) -> dict[str, Any]:
        return {name: value for name, value in super().settings_for(step).items() if name != "precision"}

    def extract(self, picture: Picture) -> np.ndarray:
        return picture.full

    def encode(self, extracted: Sequence[np.ndarray], model: Model) -> Vectors:
        return np.asarray(_encoders().embed_pictures(self.model, self.revision, self.precision, extracted))

    def directions(self, texts: Sequence[str]) -> np.ndarray:
        prompts = [_PROMPT.format(text) for text in [*texts, _ANYTHING]]
        vectors, temperature = _encoders().embed_texts(self.model, self.revision, prompts)
        return np.asarray(_TEXT_SLOPE * temperature * (vectors[:-1] - _ANYTHING_SHARE * vectors[-1]), np.float32)


def _encoders() -> "ModuleType":
    if not all(importlib.util.find_spec(name) for name in ("torch", "transformers", "sentencepiece")):
        raise VidxError(f"The neural profile needs vidx's `neural` extra. Run {INSTALL}.")
    from vidx.features import encoders

    return encoders
