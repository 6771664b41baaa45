"""`catalog.json`: the one file of an index that changes. Replacing it is the commit."""

import json
import os
from pathlib import Path
from typing import Any, TypedDict, cast

from vidx.errors import FileError

FORMAT = 1
CATALOG = "catalog.json"
_MARK = "vidx_format"


class StoredFile(TypedDict):
    name: str
    bytes: int
    checksum: str


class Part(StoredFile):
    """A Parquet file that holds some rows of one table."""

    table: str
    rows: int


class ChannelState(TypedDict):
    name: str
    version: str  # of its features: rows of two versions never meet
    settings: dict[str, Any]
    model: StoredFile | None  # what it learned from keyframes, such as a vocabulary
    learned_from: int  # how many shots the index had then
    frozen: bool


class Catalog(TypedDict):
    vidx_format: int
    generation: int
    next_video_id: int
    next_label: int
    profile: dict[str, Any] | None
    channels: dict[str, ChannelState]  # every shot has features for each of these
    drafts: dict[str, ChannelState]  # channels being built, which queries do not see
    detectors: dict[str, dict[str, StoredFile]]  # by concept, then channel; every shot has scores from each
    replaced: list[int]  # video ids
    parts: list[Part]
    superseded: dict[str, float]  # files kept for running queries, with the time they left the catalog


def empty_catalog() -> Catalog:
    return Catalog(
        vidx_format=FORMAT,
        generation=0,
        next_video_id=1,
        next_label=1,
        profile=None,
        channels={},
        drafts={},
        detectors={},
        replaced=[],
        parts=[],
        superseded={},
    )


def channel_versions(catalog: Catalog) -> dict[str, ChannelState]:
    """The channels and drafts, by version: all that a new shot must be described by."""
    return {state["version"]: state for state in [*catalog["drafts"].values(), *catalog["channels"].values()]}


def live_files(catalog: Catalog) -> dict[str, StoredFile]:
    models = [state["model"] for state in channel_versions(catalog).values()]
    detectors = [file for by_channel in catalog["detectors"].values() for file in by_channel.values()]
    return {file["name"]: file for file in [*catalog["parts"], *models, *detectors] if file}


def is_index(folder: Path) -> bool:
    try:
        with (folder / CATALOG).open("rb") as file:
            return _MARK.encode() in file.read(64)
    except OSError:
        return False


def read_catalog(folder: Path) -> Catalog:
    path = folder / CATALOG
    if not folder.exists():
        raise FileError(folder, "there is no index here. Make one with `vidx ingest`, or name yours with --index.")
    if not path.is_file():
        raise FileError(folder, f"is not a vidx index (it has no {CATALOG}). Name the index folder with --index.")
    try:
        catalog = json.loads(path.read_bytes())
        newer = catalog[_MARK] > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise FileError(path, "is damaged, or is not a vidx catalog. Check --index, or restore a backup.") from error
    if newer:
        raise FileError(folder, f"has index format {catalog[_MARK]}, and this vidx reads up to {FORMAT}. Upgrade vidx.")
    return cast(Catalog, catalog)


def write_catalog(folder: Path, catalog: Catalog) -> None:
    """Replace the catalog in one step that survives a crash or a power cut. The caller holds the commit lock."""
    draft = folder / f"{CATALOG}.new"
    draft.write_text(json.dumps(catalog), encoding="utf-8")
    sync(draft)
    draft.replace(folder / CATALOG)
    sync(folder)


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
