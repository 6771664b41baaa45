"""Output files appear whole or not at all, and never replace one unasked."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vidx.errors import FileError


def check_free(path: Path, *, overwrite: bool) -> None:
    if path.is_dir():
        raise FileError(path, "is a folder. Name a file to write.")
    if (path.exists() or path.is_symlink()) and not overwrite:
        raise FileError(path, "exists already. Choose another name, or replace it with --overwrite.")


@contextmanager
def new_file(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """A draft to write, with the same extensions, which takes the path's place if nothing goes wrong."""
    check_free(path, overwrite=overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}{''.join(path.suffixes[-2:])}")
    try:
        yield draft
        check_free(path, overwrite=overwrite)  # one may have appeared meanwhile
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
