"""`catalog.json`: the one file of an index that changes. Replacing it is the commit."""

import errno
import json
import os
import time
from pathlib import Path

from vidx.errors import FileError
from vidx.store.catalog import FORMAT, Catalog

CATALOG = "catalog.json"
DATA, HISTORY, STAGING = "data", "history", "staging"
_MARK = "vidx_format"


class DamagedFile(FileError):
    """A file of the index is not as it was written."""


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
        held = json.loads(path.read_bytes())
        if held[_MARK] > FORMAT:
            problem = f"has index format {held[_MARK]}, and this vidx reads up to {FORMAT}. Upgrade vidx."
            raise FileError(path.parent, problem)
        return Catalog.from_json(held)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, KeyError, TypeError, AttributeError):
        return None


def history_path(folder: Path, generation: int) -> Path:
    """A copy of one catalog. A reader holds it, which keeps the files that it names."""
    return folder / HISTORY / f"{generation}.json"


def history(folder: Path) -> list[Path]:
    """The copies of catalogs, oldest first."""
    copies = (path for path in (folder / HISTORY).glob("*.json") if path.stem.isdecimal())
    return sorted(copies, key=lambda path: int(path.stem))


def write_catalog(folder: Path, catalog: Catalog) -> None:
    """Replace the catalog in one step that survives a crash or a power cut. The caller holds the commit lock."""
    text, draft = catalog.to_json(), folder / f"{CATALOG}.new"
    for path in (history_path(folder, catalog.generation), draft):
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
