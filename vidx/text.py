"""Text files and file names as people have them."""

import gzip
import json
import os
import unicodedata
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

from vidx.errors import FileError, VidxError, suggest

MAX_TEXT_BYTES = 2**30


def read_bytes(path: Path) -> bytes:
    """The content of a user's file, unpacked if it is named `.gz`."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_TEXT_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise FileError(path, f"cannot be read ({cause}). Check the path and the file.") from error
    if len(content) > MAX_TEXT_BYTES:
        raise FileError(path, "is larger than the limit of 1 GiB for a text file. Split it.")
    return content


def read_text(path: Path) -> str:
    """The text of a user's UTF-8 or UTF-16 file, without its byte order mark."""
    return decode_text(path, read_bytes(path))


def decode_text(path: Path, content: bytes) -> str:
    """Like `read_text`, for content that has been read already."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        problem = 'is not UTF-8 or UTF-16 text. Save it as UTF-8 (in Excel, "CSV UTF-8").'
        raise FileError(path, problem, line) from error


def path_text(path: Path | str) -> str:
    """A path as valid Unicode. Bytes of its name that are not UTF-8 are spelt out, as in `caf\\xe9.mp4`."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def valid_text(text: str) -> str:
    """A message or a query, with any file name in it spelt as `path_text` spells it."""
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def tidy(name: str) -> str:
    """A name with its spacing and accents in one form."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def spelling(name: str, known: Iterable[str]) -> str | None:
    """The known name that differs from this one only in case, spacing or the form of its accents."""
    wanted = tidy(name).lower()
    return next((each for each in known if each.lower() == wanted), None)


def spellings(names: Iterable[str], known: Collection[str], unknown: str) -> list[str]:
    """The `spelling` of each name, once. `unknown` is the error for one that has none, with `{}` for the name."""
    found = {name: spelling(name, known) for name in names}
    for name, spelt in found.items():
        if spelt is None:
            raise VidxError(f"{unknown.format(repr(name))} {suggest(name, known) if known else ''}".strip())
    return list(dict.fromkeys(filter(None, found.values())))
