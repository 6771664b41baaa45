"""Deleting what no one needs: superseded files, and what dead writers left. The caller holds the commit lock."""

import shutil
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from vidx.store.activity import ALIVE
from vidx.store.catalog import Catalog
from vidx.store.catalog_file import DATA, STAGING, history, history_path, parse_catalog
from vidx.store.holds import is_held

GRACE_S = 600  # how long superseded files stay for readers that hold nothing, such as other programs


def clear_unused(folder: Path, catalog: Catalog, spared: Container[str] = ()) -> int:
    """Delete the data that neither this catalog nor a running reader needs. Returns the bytes freed."""
    needed, freed = set(catalog.live_files()), 0
    for copy in history(folder):
        # The latest copy always counts, lest a flipped bit in the catalog condemn a live file.
        if copy != history_path(folder, catalog.generation) and not is_held(copy):
            _delete(copy)
        elif earlier := parse_catalog(copy):
            needed |= earlier.live_files().keys()
    for path in (folder / DATA).iterdir():
        if path.name not in needed and path.name not in spared:
            freed += _delete(path)
    return freed


def clear_dead_stages(folder: Path) -> int:
    """Delete what writers staged before they died. Returns the bytes freed."""
    freed = 0
    for stage in (folder / STAGING).glob("[0-9]*-*"):
        if not is_held(stage / ALIVE):
            freed += disk_bytes(stage)
            shutil.rmtree(stage, ignore_errors=True)
    return freed


def disk_bytes(folder: Path) -> int:
    """The size of the files directly in a folder, which may be changing."""
    size = 0
    with suppress(OSError):
        for path in folder.iterdir():
            with suppress(OSError):
                size += path.stat().st_size
    return size


def _delete(path: Path) -> int:
    """A file that will not go now goes at a later commit."""
    try:
        size = path.stat().st_size
        path.unlink()
    except OSError:
        return 0
    return size
