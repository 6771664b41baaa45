"""What running writers are doing. Each keeps a small note in its staging folder, for other processes to show."""

import json
import math
import os
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypedDict

from vidx.progress import progress_bar
from vidx.store.catalog_file import STAGING
from vidx.store.holds import is_held

ALIVE = "alive"  # the file that a writer holds
_NOTE = "activity.json"
_EVERY_S = 1.0


class Activity(TypedDict):
    step: str
    detail: str
    fraction: float | None  # of this step
    left_s: float | None
    host: str
    pid: int


def running(folder: Path) -> list[Activity]:
    found = []
    for note in sorted((folder / STAGING).glob(f"*/{_NOTE}")):
        with suppress(OSError, ValueError):
            if is_held(note.with_name(ALIVE)):
                found.append(json.loads(note.read_bytes()))
    return found


def announce(
    stage: Path, step: str, detail: str = "", fraction: float | None = None, left_s: float | None = None
) -> None:
    note = Activity(step=step, detail=detail, fraction=fraction, left_s=left_s, host=platform.node(), pid=os.getpid())
    with suppress(OSError):  # the work matters more than the news of it
        (draft := stage / f"{_NOTE}.new").write_text(json.dumps(note))
        draft.replace(stage / _NOTE)


@contextmanager
def progress(stage: Path, step: str, total: float) -> Iterator[Callable[..., None]]:
    """A progress bar that other processes can see. Call what it yields with how much more is done, and any detail."""
    began, announced, done = time.monotonic(), -math.inf, 0.0

    def advance(amount: float, detail: str = "") -> None:
        nonlocal announced, done
        done += amount
        bar.set_postfix_str(detail, refresh=False)
        bar.update(amount)
        if (now := time.monotonic()) - announced >= _EVERY_S:
            announced, fraction = now, min(1.0, done / total) if total else 0.0
            announce(stage, step, detail, fraction, (now - began) * (1 / fraction - 1) if fraction else None)

    try:
        with progress_bar(step, total) as bar:
            advance(0)
            yield advance
    finally:
        with suppress(OSError):
            (stage / _NOTE).unlink()
