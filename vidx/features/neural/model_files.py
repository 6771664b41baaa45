"""A model's files: in a folder of the user's, or in Hugging Face's cache. Only a missing file causes a request."""

import functools
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import xxhash

from vidx.errors import VidxError

log = logging.getLogger(__name__)

_SETTINGS = ["config.json", "preprocessor_config.json"]
_VOCABULARIES = ["tokenizer.json", "*.model", "vocab.*", "merges.txt"]
# In order of preference. A large model has several files and an index of them.
_WEIGHTS = [("model.safetensors", "model*.safetensors"), ("pytorch_model.bin", "pytorch_model*.bin")]
_REFUSED = "Check its name and any revision. A private or gated model needs `hf auth login`."
_OUT_OF_REACH = (
    "Without a connection, run `hf download NAME --local-dir DIR` elsewhere, copy DIR here, and set "
    'model = "DIR" under [channels.embedding] in a profile that extends "neural".'
)
_ANSWER_S = 10
_PIECES, _PIECE_BYTES = 128, 4096


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        return self._json("config.json")

    @functools.cached_property
    def preprocessing(self) -> dict[str, Any]:
        return self._json("preprocessor_config.json")

    @property
    def reads_text(self) -> bool:
        return "text_config" in self.config

    @property
    def commit(self) -> str | None:
        """The hub's cache keeps each commit's files in a folder of that name."""
        return None if self.folder == Path(self.name) else self.folder.name

    @functools.cached_property
    def fingerprint(self) -> str:
        """Of the weights, wherever they lie. It reads evenly spaced pieces, since all of them would take seconds."""
        digest = xxhash.xxh3_64()
        for path in self._weights():
            with path.open("rb") as file:
                for start in range(0, size := path.stat().st_size, max(1, size // _PIECES)):
                    file.seek(start)
                    digest.update(file.read(_PIECE_BYTES))
        return digest.hexdigest()

    def missing(self, with_texts: bool) -> str | None:
        """What the folder lacks, as after a download that was cut short."""
        for name in _SETTINGS:
            if not (self.folder / name).is_file():
                return name
        if with_texts and self.reads_text and not any(any(self.folder.glob(pattern)) for pattern in _VOCABULARIES):
            return "tokenizer"
        return None if self._weights() else "model.safetensors"

    def _weights(self) -> list[Path]:
        """None of them, unless all are there."""
        for whole, _ in _WEIGHTS:
            names = [whole]
            if (self.folder / f"{whole}.index.json").is_file():
                names = self._json(f"{whole}.index.json")["weight_map"].values()
            if all(map(Path.is_file, paths := sorted({self.folder / name for name in names}))):
                return paths
        return []

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise unusable(self.name, f"its {name} cannot be read ({error})") from error


def find_model(name: str, revision: str | None, with_texts: bool, check: Callable[[ModelFiles], None]) -> ModelFiles:
    """Without a revision, the one that was downloaded before. `check` may refuse a model before its weights come."""
    files = ModelFiles(name, Path(name)) if (is_folder := Path(name).is_absolute()) else _cached(name, revision)
    if not files or (not is_folder and files.missing(with_texts)):
        files = _download(name, revision, check, files.missing(with_texts) if files else None)
    if not files.folder.is_dir():
        raise unusable(name, "there is no such folder. If it has moved, name the new one in the profile")
    if missing := files.missing(with_texts):
        raise unusable(name, f"it has no {missing}. A whole copy comes from `hf download NAME --local-dir DIR`")
    check(files)
    return files


def unusable(name: str, cause: str) -> VidxError:
    return VidxError(f"The model {name} cannot be loaded: {cause.rstrip('.')}.")


def _cached(name: str, revision: str | None) -> ModelFiles | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
    except ValueError as error:
        raise unusable(name, "it is neither a folder nor a name on Hugging Face") from error
    return ModelFiles(name, Path(config).parent) if isinstance(config, str) else None


def _download(name: str, revision: str | None, check: Callable[[ModelFiles], None], missing: str | None) -> ModelFiles:
    from huggingface_hub import HfApi, hf_hub_download

    def fetch(file: str, commit: str | None) -> Path:
        return Path(hf_hub_download(name, file, revision=commit))

    try:
        # A download is tried again and again. This is tried once, so a hub that is out of reach costs only seconds.
        listing = HfApi().model_info(name, revision=revision, timeout=_ANSWER_S, files_metadata=True)
        sizes = {file.rfilename: file.size or 0 for file in listing.siblings or () if "/" not in file.rfilename}
        if not sizes.keys() >= set(_SETTINGS):
            raise VidxError(f"{name} is not a model of pictures for transformers: it has no {_SETTINGS[1]}.")
        files = ModelFiles(name, fetch(_SETTINGS[0], revision).parent)
        fetch(_SETTINGS[1], files.commit)
        check(files)
        weights = next((found for _, pattern in _WEIGHTS if (found := _matching(sizes, pattern))), [])
        # The weights come last, so that a folder that has them has everything.
        wanted = _matching(sizes, "*token*.json", "*.index.json", *_VOCABULARIES) + weights
        size = sum(sizes[file] for file in wanted if not (files.folder / file).exists())
        log.info("Downloading %s%s from Hugging Face, once.", name, f" ({size / 1e6:,.0f} MB)" if size else "")
        for file in wanted:
            fetch(file, files.commit)
    except VidxError:
        raise
    except Exception as error:  # the hub's client raises those of its HTTP library too, which differs by release
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        status = getattr(getattr(error, "response", None), "status_code", None)
        advice = _REFUSED if status in (401, 403, 404) else _OUT_OF_REACH
        problem = f"{f'its {missing}' if missing else 'it'} is not on this machine, and Hugging Face did not give it"
        raise unusable(name, f"{problem} ({cause}).\n{advice}") from error
    return files


def _matching(names: dict[str, int], *patterns: str) -> list[str]:
    return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]
