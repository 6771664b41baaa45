"""Running any model of pictures that transformers has, on the CPU or on a GPU."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers

from vidx.features.neural.model_files import ModelFiles, unusable

_BATCH = {"cpu": 8, "mps": 32, "cuda": 128}
_TEXTS_A_BATCH = 32


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def dtype(precision: str) -> torch.dtype:
    """Half precision changes no ranking that matters, but is quicker only where the hardware has it."""
    if precision != "auto":
        return getattr(torch, precision)  # type: ignore[no-any-return]
    if device() != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class TorchEncoder:
    def __init__(self, files: ModelFiles, precision: str) -> None:
        self.files, self._precision = files, precision

    @property
    def temperature(self) -> float:
        return float(self._for_texts.logit_scale.detach().exp())

    def check(self, with_texts: bool) -> None:
        try:
            self.embed_pictures([np.zeros((64, 64, 3), np.uint8)])
            if with_texts:
                self.embed_texts(["a test"])
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise unusable(self.files.name, f"it gives no vector for a picture or a text alone ({error})") from error

    @torch.inference_mode()
    def embed_pictures(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        # Resizing takes longer than a GPU's share. Where torchvision is installed, it can be done there too.
        resizing = {"device": "cuda"} if device() == "cuda" else {}
        model, size, vectors = self._for_pictures, _BATCH[device()], []
        for start in range(0, len(pictures), size):
            batch = list(pictures[start : start + size])
            inputs = self._processor(batch, return_tensors="pt", input_data_format="channels_last", **resizing)
            vectors.append(_pooled(getattr(model, "get_image_features", model)(**inputs.to(model.device, model.dtype))))
        return torch.cat(vectors).cpu().numpy()

    @torch.inference_mode()
    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """SigLIP takes its vector from the last position, so it needs the padding that it was trained with."""
        vectors = []
        for start in range(0, len(texts), _TEXTS_A_BATCH):
            batch = list(texts[start : start + _TEXTS_A_BATCH])
            tokens = self._tokenizer(batch, padding="max_length", max_length=self._most_tokens, return_tensors="pt")
            vectors.append(_pooled(self._for_texts.get_text_features(**tokens)))
        return torch.cat(vectors).numpy()

    def fits(self, text: str) -> bool:
        return len(self._tokenizer(text).input_ids) <= self._most_tokens

    @property
    def _most_tokens(self) -> int:
        return min(int(self._for_texts.config.text_config.max_position_embeddings), self._tokenizer.model_max_length)

    @functools.cached_property
    def _for_pictures(self) -> Any:
        return self._model(dtype(self._precision)).to(device())

    @functools.cached_property
    def _for_texts(self) -> Any:
        """Weights are mapped, so the picture half is never read."""
        model = self._model(torch.float32)
        if not hasattr(model, "get_text_features") or not hasattr(model, "logit_scale"):
            raise unusable(self.files.name, "it does not place texts and pictures in one space, as CLIP does")
        return model

    @functools.cached_property
    def _processor(self) -> Any:
        return self._load("AutoImageProcessor")

    @functools.cached_property
    def _tokenizer(self) -> Any:
        return self._load("AutoTokenizer")

    def _model(self, kind: torch.dtype) -> Any:
        """transformers fills in missing weights at random, which would give other vectors in each run."""
        model, report = self._load("AutoModel", dtype=kind, output_loading_info=True)
        if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
            raise unusable(self.files.name, f"its weights lack {missing[0]}")
        if report["missing_keys"]:  # a classifier's weights have no pooler
            model.pooler = None
        return model.eval()

    def _load(self, loader: str, **options: Any) -> Any:
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            return getattr(transformers, loader).from_pretrained(
                self.files.folder, local_files_only=True, trust_remote_code=False, **options
            )
        except Exception as error:  # each kind of file has a library of its own, with its own errors
            raise unusable(self.files.name, next(iter(str(error).strip().splitlines()), repr(error))) from error


def _pooled(output: Any) -> torch.Tensor:
    """The model's own summary, or else its class token."""
    pooled = getattr(output, "pooler_output", None)
    return torch.flatten(output.last_hidden_state[:, 0] if pooled is None else pooled, 1).float()
