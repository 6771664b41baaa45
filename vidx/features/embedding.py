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
    weights: str | None = None  # their fingerprint, by which the model is known at any path; format 1 has none
    precision: Precision = "auto"
    reads_text: bool = True

    values = "direction"
    filled_in: ClassVar[frozenset[str]] = frozenset({"revision", "weights", "precision", "reads_text"})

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
        given = self.model_dump(include=self.model_fields_set)
        if given.get("precision") == "auto":
            del given["precision"]
        if "model" in given and (local := folder / user_path(self.model)).is_dir():
            given["model"] = str(local.resolve())
        kept = built if built and given.get("model", built.model) == built.model else None
        own = (kept or self).model_copy(update=given)
        if kept and own.model_dump() == kept.model_dump():
            return own
        files = model_files(own.model, own.revision, own.precision)
        found = {
            "revision": files.commit,
            "weights": files.fingerprint,
            "reads_text": own.reads_text and files.reads_text,
        }
        if kept and not kept.weights and kept.revision == files.commit:  # it is still known by its name
            found["weights"] = None
        if "precision" not in given:
            is_same = kept or (built and built.weights == files.fingerprint)
            found["precision"] = built.precision if built and is_same else best_precision(files)
        own = own.model_copy(update=found)
        own._encoder("pictures").check(own.reads_text)  # a model that cannot run must not become the index's
        return own

    def settings_for(self, step: Step) -> dict[str, Any]:
        """Vectors of any floating precision can be mixed, but those of 8 bits lie a little apart from them."""
        return {
            "kind": self.kind,
            "model": self.weights or [self.model, self.revision],
            "int8": self.precision == "int8",
        }

    def extract(self, picture: Picture) -> np.ndarray:
        """On torch, the work waits for a batch."""
        return picture.full if self.uses_all_cores else self._encoder("pictures").embed_pictures([picture.full])[0]

    def encode(self, extracted: Sequence[np.ndarray], model: Model) -> Vectors:
        vectors = self._encoder("pictures").embed_pictures(extracted) if self.uses_all_cores else np.array(extracted)
        # Half precision holds all that was computed, and stores in half the space.
        return unit(vectors).astype(np.float16).astype(np.float32)

    def _encoder(self, half: Literal["pictures", "texts"]) -> Encoder:
        return encoder(self.model, self.revision, self.weights, self.precision, half)
