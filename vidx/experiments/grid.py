"""Grid files: a profile, and a `[grid]` of the settings to vary."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import Field

from vidx import bundled
from vidx.concepts.channel import Channel
from vidx.errors import UsageError, suggest
from vidx.evaluation.measures import single_measure
from vidx.paths import user_path
from vidx.profiles import Profile, derive_profile, overlay, parse_channel, read_toml
from vidx.settings import SettingError, Settings, checked

MAX_CELLS = 1000

Imports = Mapping[str, Mapping[str, Any]]  # what the index holds, by imported channel


class _Header(Settings):
    title: str = ""
    measure: str | None = None  # by default the one that the judgments call for
    fuse: list[str] | None = Field(None, min_length=1)  # by default all channels
    grid: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class Cell:
    choices: dict[str, str]  # its value on each axis, as text
    profile: Profile
    channels: dict[str, Channel]  # those that it fuses

    @property
    def name(self) -> str:
        return ", ".join(f"{axis}={value}" for axis, value in self.choices.items()) or "+".join(self.channels)


@dataclass(frozen=True)
class Grid:
    name: str
    title: str
    measure: str | None
    cells: list[Cell]


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted((bundled.ROOT / "experiments").glob("*.toml"))}


def load_grids(source: str, imported: Imports | None = None) -> list[Grid]:
    """A user's file, a built-in grid (`civr07-table2`), or all of one paper's (`civr07`). Every cell is checked.

    A cell has an imported channel only if the grid names it.
    """
    paths = [path for name, path in built_in().items() if source.casefold() in (name, name.partition("-")[0])]
    if not paths and not user_path(source).is_file() and not source.lower().endswith(".toml"):
        raise SettingError(f"There is no grid or file {source!r}. {suggest(source, built_in())}")
    try:
        return [_read(path, imported or {}) for path in paths or [user_path(source)]]
    except UsageError as error:
        raise SettingError(f"{source}: {error}") from None


def _read(path: Path, imported: Imports) -> Grid:
    settings = {"name": path.stem, **read_toml(path)}
    own = {key: settings.pop(key) for key in _Header.model_fields if key in settings}
    header = checked(_Header, own)
    measure = None if header.measure is None else single_measure(header.measure)
    axes = dict(_axes(header.grid))
    if (size := math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise SettingError(f"the grid has {size} cells, past the limit of {MAX_CELLS}. Split it.")
    cells = [
        _cell(dict(zip(axes, values, strict=True)), settings, own, path.parent, imported)
        for values in product(*axes.values())
    ]
    _refuse_idle_axes(axes, cells)
    return Grid(path.stem, header.title or path.stem, measure, list({cell.name: cell for cell in cells}.values()))


def _refuse_idle_axes(axes: Iterable[str], cells: list[Cell]) -> None:
    """Equal results along such an axis would read as a finding."""
    fused = {name for cell in cells for name in cell.channels}
    for axis in axes:
        if axis in ("max_shot_s", "split_master_shots"):
            raise SettingError(f"grid.{axis}: an experiment uses the index's shots as they are. Remove this axis.")
        if (channel := axis.rpartition(".")[0]) and channel not in fused:
            raise SettingError(f"grid.{axis}: no cell fuses {channel!r}. Add it to `fuse`, or remove this axis.")


def _axes(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, values in table.items():
        if isinstance(values, dict):  # TOML reads words.kernel as a table within a table
            yield from _axes(values, f"{prefix}{key}.")
        elif isinstance(values, list) and values:
            yield f"{prefix}{key}".removeprefix("channels."), values
        else:
            raise SettingError(f"grid.{prefix}{key}: give a list of the values to try, such as [500, 1000].")


def _cell(
    choices: dict[str, Any], settings: dict[str, Any], header: dict[str, Any], folder: Path, imported: Imports
) -> Cell:
    for axis, value in choices.items():
        channel, _, setting = axis.rpartition(".")
        if axis == "fuse":
            header = header | {"fuse": [value] if isinstance(value, str) else value}
        else:
            settings = overlay(settings, {"channels": {channel: {setting: value}}} if channel else {setting: value})
    named = checked(_Header, header).fuse or []
    settings = overlay({"channels": {name: {} for name in named if name in imported}}, settings)
    profile = derive_profile(settings, folder, imported=imported)
    fuse, channels = named or list(profile.channels), dict(profile.channels)
    for name in fuse:
        if name not in channels:
            raise SettingError(f"fuse: the profile has no channel {name!r}. {suggest(name, {*channels, *imported})}")
        if channels[name].extractor.source == "imported":
            if name not in imported:
                raise SettingError(f"channels.{name}: nothing is imported under this name. Run `vidx import-features`.")
            channels[name] = parse_channel(name, channels[name].model_dump() | {"given": imported[name]})
    shown = {
        axis: "+".join(map(str, value)) if isinstance(value, list) else str(value) for axis, value in choices.items()
    }
    return Cell(shown, profile, {name: channels[name] for name in fuse})
