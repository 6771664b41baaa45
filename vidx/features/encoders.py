"""Running the picture and text halves of an image-text model, with torch and transformers."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download

from vidx.errors import VidxError

_BATCH = {"cpu": 8, "mps": 32, "cuda": 128}


def fetch(name: str, revision: str | None) -> str | None:
    """Make sure that the model is at hand, and return its commit if it has one."""
    _load(name, revision, "cpu", torch.float32)
    # The hub's cache keeps each commit's files in a folder of that name.
    return None if Path(name).is_dir() else Path(hf_hub_download(name, "config.json", revision=revision)).parent.name


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def dtype(precision: str) -> torch.dtype:
    """Half precision changes no ranking that matters, but is quicker only where the hardware has it."""
    if precision != "auto":
        return getattr(torch, precision)  # type: ignore[no-any-return]
    if device() != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def embed_pictures(name: str, revision: str | None, precision: str, pictures: Sequence[np.ndarray]) -> np.ndarray:
    """Unit vectors for RGB arrays."""
    model, processor = _load(name, revision, device(), dtype(precision)), _part("AutoImageProcessor", name, revision)
    # Resizing takes longer than a GPU's share. Where torchvision is installed, it can be done there too.
    resizing = {"device": "cuda"} if device() == "cuda" else {}
    size, vectors = _BATCH[device()], []
    with torch.inference_mode():
        for start in range(0, len(pictures), size):
            batch = list(pictures[start : start + size])
            inputs = processor(batch, return_tensors="pt", input_data_format="channels_last", **resizing)
            vectors.append(_unit(model.get_image_features(**inputs.to(model.device, model.dtype))))
    # Half precision holds all that was computed, and stores in half the space.
    return torch.cat(vectors).half().float().cpu().numpy()


def embed_texts(name: str, revision: str | None, texts: Sequence[str]) -> tuple[np.ndarray, float]:
    """Unit vectors for texts, and the model's temperature. Weights are mapped, so the picture half is never read."""
    model, tokenizer = _load(name, revision, "cpu", torch.float32), _part("AutoTokenizer", name, revision)
    # SigLIP takes its vector from the last position, so it needs the padding that it was trained with.
    length = model.config.text_config.max_position_embeddings
    vectors = []
    with torch.inference_mode():
        for start in range(0, len(texts), 32):
            batch = [text.lower() for text in texts[start : start + 32]]
            tokens = tokenizer(batch, padding="max_length", max_length=length, truncation=True, return_tensors="pt")
            vectors.append(_unit(model.get_text_features(**tokens)))
        return torch.cat(vectors).numpy(), float(model.logit_scale.exp())


def _unit(output: Any) -> torch.Tensor:
    return torch.nn.functional.normalize(output.pooler_output.float(), dim=1)


@functools.lru_cache(maxsize=2)
def _load(name: str, revision: str | None, on: str, kind: torch.dtype) -> Any:
    model = _from_pretrained("AutoModel", name, revision, dtype=kind)
    if not hasattr(model, "get_text_features") or not hasattr(model, "get_image_features"):
        raise VidxError(f"{name} is not an image-text model. Name one such as google/siglip-base-patch16-224.")
    return model.to(on).eval()


@functools.lru_cache(maxsize=4)
def _part(loader: str, name: str, revision: str | None) -> Any:
    return _from_pretrained(loader, name, revision)


def _from_pretrained(loader: str, name: str, revision: str | None, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        return getattr(transformers, loader).from_pretrained(
            name, revision=revision, trust_remote_code=False, **options
        )
    except (OSError, ValueError) as error:
        raise VidxError(
            f"The model {name} cannot be loaded: {str(error).splitlines()[0]}\n"
            f"Without a connection, run `hf download {name} --local-dir DIR` elsewhere, copy DIR here, and set "
            'model = "DIR" under [channels.embedding] in a profile that extends "neural".'
        ) from error
