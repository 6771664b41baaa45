"""A pretrained model's vector for a picture. With an image-text model, words become vectors of the same space."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np

from vidx.features.extractor import Extractor, Model, Step, TextEncoder, Vectors
from vidx.features.neural.encoder import Encoder, Precision, best_precision, encoder, model_files, runs_on_torch
from vidx.features.neural.text_matching import TextMatching, unit
from vidx.features.picture import Picture
from vidx.paths import user_path


class Embedding(Extractor):
    model: str = "google/siglip2-base-patch16-224"  # a name on Hugging Face, or a folder
    revision: str | None = None  # the model's commit, so that two releases of a model never meet
    precision: Precision = "auto"
    reads_text: bool = True

    values = "direction"
    filled_in: ClassVar[frozenset[str]] = frozenset({"revision", "precision", "reads_text"})

    @property
    def blocks(self) -> list[int]:
        return [-1]  # as wide as the model makes it

    @property
    def uses_all_cores(self) -> bool:
        return runs_on_torch(self.precision)

    @property
    def text_encoder(self) -> TextEncoder | None:
        return TextMatching(lambda: self._encoder("texts")) if self.reads_text else None

    def resolved(self, folder: Path, built: Self | None = None) -> Self:
        given, local = self.model_dump(include=self.model_fields_set), folder / user_path(self.model)
        if "model" in given and local.is_dir():
            given["model"] = str(local.resolve())
        is_same_model = built and given.get("model", built.model) == built.model
        own = self.model_copy(update=(built.model_dump() if built and is_same_model else {}) | given)
        files = model_files(own.model, own.revision, own.precision)
        precision = best_precision(files) if own.precision == "auto" and not is_same_model else own.precision
        if is_same_model and built and given.get("precision") == "auto":
            precision = "int8" if built.precision == "int8" else "auto"
        found = {"revision": files.commit, "precision": precision, "reads_text": own.reads_text and files.reads_text}
        own = own.model_copy(update=found)
        if not is_same_model:  # a model that cannot run must not become the index's
            own.encode([own.extract(Picture(np.zeros((64, 64, 3), np.uint8)))], {})
            if own.text_encoder:
                own.text_encoder.directions(["a test"])
        return own

    def settings_for(self, step: Step) -> dict[str, Any]:
        """Vectors of any floating precision can be mixed, but those of 8 bits lie a little apart from them."""
        return super().settings_for(step) | {"precision": self.precision == "int8", "reads_text": None}

    def extract(self, picture: Picture) -> np.ndarray:
        """On torch, the work waits for a batch."""
        return picture.full if self.uses_all_cores else self._encoder("pictures").embed_pictures([picture.full])[0]

    def encode(self, extracted: Sequence[np.ndarray], model: Model) -> Vectors:
        vectors = self._encoder("pictures").embed_pictures(extracted) if self.uses_all_cores else np.array(extracted)
        # Half precision holds all that was computed, and stores in half the space.
        return unit(vectors).astype(np.float16).astype(np.float32)

    def _encoder(self, half: Literal["pictures", "texts"]) -> Encoder:
        return encoder(self.model, self.revision, self.precision, half)
