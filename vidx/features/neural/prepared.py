"""What is made from a model once and then kept, beside Hugging Face's own cache."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import xxhash

log = logging.getLogger(__name__)

_CHECKSUM_BYTES = 8


def prepared(source: Path, recipe: str, make: Callable[[], bytes]) -> bytes:
    """What `make` gives, from a file of weights. `recipe` must change whenever that would.

    A kept file ends with its checksum. So one that is half written or damaged is never used, and is made again.
    """
    from huggingface_hub.constants import HF_ASSETS_CACHE

    status = source.stat()
    key = xxhash.xxh3_64_hexdigest(repr((source.resolve(), status.st_size, status.st_mtime_ns, recipe)).encode())
    path = Path(HF_ASSETS_CACHE) / "vidx" / key
    if content := _read(path):
        return content
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):  # so that the other workers wait, instead of each making it
            if not (content := _read(path)):
                content = make()
                with path.open("wb") as file:
                    file.writelines([content, xxhash.xxh3_64_digest(content)])
    except OSError as error:
        log.info("The model is prepared anew in each run, as %s cannot be written (%s).", path.parent, error.strerror)
    return content or make()


def _read(path: Path) -> bytes | None:
    with suppress(OSError), path.open("rb", buffering=0) as file:
        content = file.read(max(0, path.stat().st_size - _CHECKSUM_BYTES))
        if xxhash.xxh3_64_digest(content) == file.read():
            return content
    return None
