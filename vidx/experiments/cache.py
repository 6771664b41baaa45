"""Arrays that outlast a run, in files named by all that they depend on."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vidx.arrays import pack, read_arrays
from vidx.errors import FileError
from vidx.files import new_file


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:20]


def is_kept(path: Path) -> bool:
    """Whether the file is there and whole. A damaged one is deleted, so that it is made again."""
    if path.exists():
        try:
            read_arrays(path)
        except FileError:
            path.unlink(missing_ok=True)
    return path.exists()


def keep(path: Path, arrays: Mapping[str, Any]) -> None:
    with new_file(path, overwrite=True) as draft:
        draft.write_bytes(pack(arrays))
