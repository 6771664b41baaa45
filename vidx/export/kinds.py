"""The kinds of file that a result can become."""

from pathlib import Path

from vidx.errors import UsageError, suggest

# The first extension of each is the usual one. Clips go into a folder.
EXTENSIONS = {
    "clips": (),
    "sheet": (".jpg", ".jpeg", ".png"),
    "otio": (".otio",),
    "edl": (".edl",),
    "csv": (".csv",),
    "json": (".json",),
    "parquet": (".parquet",),
}
TABLES = ("csv", "json", "parquet")


def kind_of(to: Path, kind: str | None) -> str:
    """The kind that was asked for, or else the one that the name implies."""
    if kind is not None:
        if kind not in EXTENSIONS:
            raise UsageError(f"There is no export as {kind!r}. {suggest(kind, EXTENSIONS)}")
        if kind == "sheet" and to.suffix.lower() not in EXTENSIONS[kind]:
            raise UsageError("A contact sheet is a picture. Name a file ending in .jpg or .png.")
        return kind
    for name, extensions in EXTENSIONS.items():
        if to.suffix.lower() in extensions:
            return name
    if to.suffix[1:2].isalpha() and len(to.suffix) <= 7 and not to.is_dir():
        known = ", ".join(extensions[0] for extensions in EXTENSIONS.values() if extensions)
        raise UsageError(f"vidx writes no {to.suffix} files. Name a folder for clips, or a file ending in {known}.")
    return "clips"
