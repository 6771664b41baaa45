"""Profiles: TOML files that list channels and their settings."""

import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, SerializeAsAny

from vidx import bundled
from vidx.concepts.channel import LEARNING, Channel, Fusion, Kernel, Learning
from vidx.cues.track import Track
from vidx.errors import FileError, suggest
from vidx.features.colour import Colour
from vidx.features.embedding import Embedding
from vidx.features.extractor import Extractor
from vidx.features.fisher import Fisher
from vidx.features.imported import Imported
from vidx.features.layout import Layout
from vidx.features.motion import Motion
from vidx.features.texture import Texture
from vidx.features.visual_words import VisualWords
from vidx.paths import user_path
from vidx.settings import SettingError, Settings, checked
from vidx.store.catalog import Catalog, ChannelState
from vidx.text import read_text

DEFAULT = "default"
KINDS: dict[str, type[Extractor]] = {
    "words": VisualWords,
    "colour": Colour,
    "texture": Texture,
    "layout": Layout,
    "fisher": Fisher,
    "motion": Motion,
    "embedding": Embedding,
    "imported": Imported,
}
TRACKS: dict[str, type[Track]] = {}


class _OfImported(Learning):
    """Users' vectors may be of any sort, so every kernel is open to them. The defaults suit a network's embeddings."""

    kernel: Kernel = "linear"
    learner: Literal["svm", "ridge"] = "ridge"


class Profile(Settings):
    name: str
    fusion: Fusion = "average"
    max_shot_s: float = Field(10.0, ge=0.5)
    split_master_shots: bool = False
    # A kernel matrix grows with the square of these; beyond them, labels are sampled.
    max_positives: int = Field(2000, ge=1, le=20_000)
    max_negatives: int = Field(5000, ge=10, le=40_000)
    channels: dict[str, Channel]
    tracks: dict[str, SerializeAsAny[Track]] = Field(default_factory=dict)

    @property
    def limits(self) -> tuple[int, int]:
        return self.max_positives, self.max_negatives


def built_in() -> list[str]:
    return sorted(path.stem for path in (bundled.ROOT / "ingest").glob("*.toml"))


def load_profile(source: str | Path, built: Profile | None = None, imported: Collection[str] = ()) -> Profile:
    """A built-in profile by name, or a user's file. It is checked whole, before any work starts.

    `built` is the profile of an index that is to keep its models, where this one leaves them open.
    """
    name = str(source).casefold()
    if name not in built_in() and not user_path(source).is_file() and not name.endswith(".toml"):
        raise SettingError(f"There is no profile or file {str(source)!r}. {suggest(name, built_in())}")
    path = _built_in_path(name) if name in built_in() else user_path(source)
    try:
        # A user's default.toml must not pass for the built-in profile.
        own = path.name if name not in built_in() and path.stem in built_in() else path.stem
        return derive_profile({"name": own, **read_toml(path)}, path.parent, built, imported)
    except SettingError as error:
        raise SettingError(f"{source}: {error}") from None


def built_in_definition(name: str) -> Profile:
    """A built-in profile as it is written, without fetching any model."""
    return parse_profile(_extended({"name": name, "extends": name}))


def derive_profile(
    settings: Mapping[str, Any], folder: Path, built: Profile | None = None, imported: Collection[str] = ()
) -> Profile:
    """A profile from the settings of a file in `folder`, laid over the built-in profile that they extend.

    `imported` names the index's imported channels, whose tables need no `kind`.
    """
    settings = _extended(settings)
    if isinstance(tables := settings.get("channels"), dict):
        kinds = {name: {"kind": "imported"} for name in imported if name in tables}
        settings["channels"] = tables | {name: overlay(kinds, tables)[name] for name in kinds}
    profile = parse_profile(settings)
    known = {(name, each.extractor.kind): each.extractor for name, each in (built.channels if built else {}).items()}
    channels = {}
    for name, channel in profile.channels.items():
        extractor = channel.extractor.resolved(folder, known.get((name, channel.extractor.kind)))
        channels[name] = channel.model_copy(update={"extractor": extractor})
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
    tables, track_tables = settings.get("channels", {}), settings.get("tracks", {})
    if not isinstance(tables, dict) or not isinstance(track_tables, dict):
        raise SettingError("channels and tracks must be tables, such as [channels.words].")
    channels = {name: parse_channel(name, table) for name, table in tables.items() if table is not False}
    if unknown := track_tables.keys() - TRACKS.keys():
        raise SettingError(f"tracks.{min(unknown)}: there is no such track.")
    tracks = {name: checked(TRACKS[name], table, f"tracks.{name}.") for name, table in track_tables.items()}
    profile = checked(Profile, {**settings, "channels": channels, "tracks": tracks})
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
    learning = {key: value for key, value in settings.items() if key in Learning.model_fields}
    extracting = {key: value for key, value in settings.items() if key not in learning} | {"kind": kind}
    extractor = checked(KINDS[kind], extracting, f"channels.{name}.", Learning.model_fields)
    model = _OfImported if isinstance(extractor, Imported) else LEARNING[extractor.values]
    channel = Channel(extractor=extractor, learning=checked(model, learning, f"channels.{name}."))
    if isinstance(extractor, Imported) and extractor.is_signed and learning.get("kernel") in ("chi2", "intersection"):
        cause = 'scaling = "standard" makes some' if extractor.scaling == "standard" else "the vectors have some"
        raise SettingError(f"channels.{name}.kernel: {learning['kernel']} takes no negative values, and {cause}.")
    return channel


def with_imported(profile: Mapping[str, Any], imported: Mapping[str, Mapping[str, Any] | None]) -> dict[str, Any]:
    """A stored profile with these imported channels. Each has the profile's settings for it, or else the defaults."""
    tables = dict(profile["channels"])
    for name, given in imported.items():
        if (table := tables.get(name, {"kind": "imported"}))["kind"] != "imported":
            how = f"Give the profile's another name, or remove the imported one with `vidx forget --channel {name}`."
            raise SettingError(f"channels.{name}: the index has imported vectors under this name. {how}")
        tables[name] = parse_channel(name, table | {"given": given}).model_dump()
    return {**profile, "channels": tables}


def profile_of(catalog: Catalog) -> Profile:
    return parse_profile(catalog.profile or {})


def channel_of(state: ChannelState) -> Channel:
    return parse_channel(state.name, state.settings)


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
