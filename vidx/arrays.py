"""Named arrays as `.npz` files, which hold numbers and never code."""

import io
import threading
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vidx.errors import FileError

# NumPy reads an array's header with `ast`, which early Python 3.11 and 3.12 cannot run in two threads at once.
_READING = threading.Lock()


def pack(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with _READING, path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            return dict(arrays)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(path, f"cannot be read as an .npz file of arrays ({cause}). Check the path.") from error
