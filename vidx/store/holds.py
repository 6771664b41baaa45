"""Marks of being alive. The system drops a process's holds however it ends, so none is ever stale."""

import os
import sys
import time
import weakref
from contextlib import suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_PRESUMED_S = 7 * 86_400  # how long a file counts as held where the file system has no locks


class Hold:
    """A shared lock on an existing file, until `release` or until this object goes. It needs no right to write."""

    def __init__(self, path: Path) -> None:
        descriptor = os.open(path, os.O_RDONLY)
        self.release = weakref.finalize(self, os.close, descriptor)
        if sys.platform != "win32":
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_SH)


def is_held(path: Path) -> bool:
    try:
        if sys.platform == "win32":
            path.rename(path)  # refused while anyone has it open
        else:
            # NFS gives an exclusive lock only on a file that is open for writing.
            with path.open("r+b" if os.access(path, os.W_OK) else "rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except (BlockingIOError, PermissionError):
        return True
    except OSError:
        return time.time() - path.stat().st_mtime < _PRESUMED_S
    return False
