"""`catalog.json`: the one file of an index that changes. Replacing it is the commit."""

import errno
import json
import os
import time
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from vidx.errors import FileError

FORMAT = 2
CATALOG = "catalog.json"
DATA, HISTORY, STAGING = "data", "history", "staging"
_MARK = "vidx_format"
_ESSENTIAL = {"generation", "next_video_id", "next_label", "channels", "drafts", "detectors", "replaced", "parts"}


class DamagedFile(FileError):
    """A file of the index is not as it was written."""


class StoredFile(TypedDict):
    name: str
    bytes: int
    checksum: str


class Part(StoredFile):
    """A Parquet file that holds some rows of one table."""

    table: str
    rows: int
    key: str | None  # the concept or channel version of all its rows, if it was set apart for one
    format: NotRequired[int]  # that it was written in; format 1 did not record it


class ChannelState(TypedDict):
    name: str
    version: str  # of its features: rows of two versions never meet
    settings: dict[str, Any]
    training: NotRequired[dict[str, Any]]  # the profile's settings that its detectors were trained with
    model: StoredFile | None  # what it learned from keyframes, such as a vocabulary
    learned_from: int  # how many shots the index had then
    frozen: bool


class Catalog(TypedDict):
    vidx_format: int
    generation: int
    next_video_id: int
    next_label: int
    next_import: int
    excludes: list[str]  # the patterns of paths that ingest leaves out
    profile: dict[str, Any] | None
    channels: dict[str, ChannelState]  # every shot has features for each of these
    drafts: dict[str, ChannelState]  # channels being built, which queries do not see
    detectors: dict[str, dict[str, StoredFile]]  # by concept, then channel; every shot has scores from each
    trained_to: dict[str, int]  # by concept: its detectors have seen the labels before this sequence number
    replaced: list[int]  # video ids
    parts: list[Part]
    superseded: dict[str, float]  # files kept for running queries, with the time they left the catalog


def empty_catalog() -> Catalog:
    return Catalog(
        vidx_format=FORMAT,
        generation=0,
        next_video_id=1,
        next_label=1,
        next_import=1,
        excludes=[],
        profile=None,
        channels={},
        drafts={},
        detectors={},
        trained_to={},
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
        if not (folder / CATALOG).is_file():
            return False
        with (folder / CATALOG).open("rb") as file:
            return _MARK.encode() in file.read(64)
    except OSError:
        return False


def read_catalog(folder: Path) -> Catalog:
    if not folder.exists():
        raise FileError(folder, "there is no index here. Make one with `vidx ingest`, or name yours with --index.")
    catalog = parse_catalog(folder / CATALOG)
    if catalog is None and history(folder) and (folder / DATA).is_dir():
        raise DamagedFile(folder / CATALOG, "is damaged or missing. `vidx check` restores it from its copy.")
    if catalog is None:
        cause = f"its {CATALOG} is not one of vidx's" if (folder / CATALOG).exists() else f"it has no {CATALOG}"
        raise FileError(folder, f"is not a vidx index ({cause}). Name the index folder with --index.")
    return catalog


def parse_catalog(path: Path) -> Catalog | None:
    """None if there is no sound catalog at this path."""
    try:
        catalog = json.loads(path.read_bytes())
        newer = catalog[_MARK] > FORMAT
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, KeyError, TypeError):
        return None
    if newer:
        problem = f"has index format {catalog[_MARK]}, and this vidx reads up to {FORMAT}. Upgrade vidx."
        raise FileError(path.parent, problem)
    return cast(Catalog, {**empty_catalog(), **catalog}) if catalog.keys() >= _ESSENTIAL else None


def history_path(folder: Path, generation: int) -> Path:
    """A copy of one catalog. A reader holds it, which keeps the files that it names."""
    return folder / HISTORY / f"{generation}.json"


def history(folder: Path) -> list[Path]:
    """The copies of catalogs, oldest first."""
    copies = (path for path in (folder / HISTORY).glob("*.json") if path.stem.isdecimal())
    return sorted(copies, key=lambda path: int(path.stem))


def write_catalog(folder: Path, catalog: Catalog) -> None:
    """Replace the catalog in one step that survives a crash or a power cut. The caller holds the commit lock."""
    text, draft = json.dumps(catalog), folder / f"{CATALOG}.new"
    for path in (history_path(folder, catalog["generation"]), draft):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    sync(draft)
    for delay_s in (0.01, 0.05, 0.2, 1.0, 3.0):
        try:
            draft.replace(folder / CATALOG)
            break
        except PermissionError:  # Windows cannot replace a file while a reader has it open
            time.sleep(delay_s)
    else:
        draft.replace(folder / CATALOG)
    sync(folder)


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    is_folder = path.is_dir()
    if os.name == "nt" and is_folder:
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if not (is_folder and error.errno in (errno.EINVAL, errno.ENOTSUP)):  # network shares flush no folders
            raise
    finally:
        os.close(descriptor)
