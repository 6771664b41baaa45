"""Profiles: TOML files that list channels and their settings."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, SerializeAsAny, ValidationError

from vidx import bundled
from vidx.errors import FileError, UsageError, suggest
from vidx.features.channel import Channel, Fusion, Settings
from vidx.features.colour import Colour
from vidx.features.embedding import Embedding
from vidx.features.fisher import Fisher
from vidx.features.layout import Layout
from vidx.features.texture import Texture
from vidx.features.words import Words
from vidx.paths import user_path
from vidx.text import read_text

DEFAULT = "default"
KINDS: dict[str, type[Channel]] = {
    "words": Words,
    "colour": Colour,
    "texture": Texture,
    "layout": Layout,
    "fisher": Fisher,
    "embedding": Embedding,
}

S = TypeVar("S", bound=BaseModel)


class SettingError(UsageError):
    """A setting is mistyped or impossible."""


class Profile(Settings):
    name: str
    fusion: Fusion = "average"
    max_shot_s: float = Field(10.0, ge=0.5)
    # A kernel matrix grows with the square of these; beyond them, labels are sampled.
    max_positives: int = Field(2000, ge=1, le=20_000)
    max_negatives: int = Field(5000, ge=10, le=40_000)
    channels: dict[str, SerializeAsAny[Channel]]


def built_in() -> list[str]:
    return sorted(path.stem for path in (bundled.ROOT / "ingest").glob("*.toml"))


def load_profile(source: str | Path) -> Profile:
    """A built-in profile by name, or a user's file. It is checked whole, before any work starts."""
    name = str(source).casefold()
    if name not in built_in() and not user_path(source).is_file() and not name.endswith(".toml"):
        raise SettingError(f"There is no profile or file {str(source)!r}. {suggest(name, built_in())}")
    path = _built_in_path(name) if name in built_in() else user_path(source)
    try:
        return derive_profile({"name": path.stem, **read_toml(path)}, path.parent)
    except SettingError as error:
        raise SettingError(f"{source}: {error}") from None


def derive_profile(settings: Mapping[str, Any], folder: Path) -> Profile:
    """A profile from the settings of a file in `folder`, laid over the built-in profile that they extend."""
    profile = parse_profile(_extended(settings))
    channels = {name: channel.resolved(folder) for name, channel in profile.channels.items()}
    return profile.model_copy(update={"channels": channels})


def _extended(settings: Mapping[str, Any]) -> dict[str, Any]:
    settings, inherited = dict(settings), {}
    if (parent := settings.pop("extends", None)) is not None:
        if str(parent).casefold() not in built_in():
            raise SettingError(f"extends: there is no built-in profile {parent!r}. {suggest(str(parent), built_in())}")
        inherited = _extended(read_toml(_built_in_path(str(parent))))
    tables, known = settings.get("channels"), inherited.get("channels", {})
    for name, table in tables.items() if isinstance(tables, dict) else ():
        if table is False and name not in known:
            hint = suggest(name, known) if known else "Only a profile that `extends` another has any."
            raise SettingError(f"channels.{name}: there is no such channel to leave out. {hint}")
    return overlay(inherited, settings)


def _built_in_path(name: str) -> Path:
    return bundled.ROOT / "ingest" / f"{name.casefold()}.toml"


def parse_profile(settings: Mapping[str, Any]) -> Profile:
    tables = settings.get("channels", {})
    if not isinstance(tables, dict):
        raise SettingError("channels must be tables, such as [channels.words].")
    channels = {name: parse_channel(name, table) for name, table in tables.items() if table is not False}
    profile = checked(Profile, {**settings, "channels": channels})
    if not channels:
        raise SettingError('there are no channels. Add one, such as [channels.colour], or extends = "default".')
    return profile


def parse_channel(name: str, settings: Any) -> Channel:
    if not isinstance(settings, dict):
        raise SettingError(f"channels.{name} must be a table of settings, or false to leave the channel out.")
    if name.lower() == "fused" or not re.fullmatch(r"[\w-]+", name):
        raise SettingError(f"channels.{name}: name a channel with letters, digits, - and _, and not `fused`.")
    kind = str(settings.get("kind", name))
    if kind not in KINDS:
        raise SettingError(f"channels.{name}: there is no kind of channel {kind!r}. {suggest(kind, KINDS)}")
    return checked(KINDS[kind], {**settings, "kind": kind}, f"channels.{name}.")


def checked(model: type[S], settings: Mapping[str, Any], prefix: str = "") -> S:
    """Settings as a model, or an error that names the first wrong one and its valid choices."""
    try:
        return model.model_validate(settings)
    except ValidationError as errors:
        error = errors.errors()[0]
        key = ".".join(part for part in error["loc"] if isinstance(part, str))
        if error["type"] == "extra_forbidden":
            problem = f"no such setting. {suggest(key, model.model_fields)}"
        elif error["type"] == "value_error":
            problem = f"{error['ctx']['error']}."
        elif error["type"] == "missing":
            problem = "is missing."
        elif error["type"] == "too_short":
            problem = "is empty. Give at least one."
        else:
            problem = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r}."
        raise SettingError(f"{(prefix + key).rstrip('.')}: {problem}") from None


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = overlay(base[key], value) if nested else value
    return merged


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(path, f"is not valid TOML: {error}. Correct it and try again.") from error
