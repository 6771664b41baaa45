"""What a cell of a labels file says: a concept's name, a yes or a no, or a fingerprint."""

import re
from collections.abc import Iterable

from vidx.text import tidy

YES = {"1", "+1", "yes", "y", "true", "t", "x", "p", "pos", "positive", "ja", "wahr", "oui", "vrai"}
NO = {"0", "no", "n", "false", "f", "neg", "negative", "nein", "falsch", "non", "faux"}

_MAX_CONCEPT = 200
_JOINERS = dict.fromkeys([0x200C, 0x200D])  # unseen, but part of Persian and Indic spelling
_DITTO = re.compile(r"[-–\s]*[\"'`^\u00b4\u2018-\u201f\u2033\u3003\u00ab\u00bb\u2191]+[-–\s]*|ditto\.?", re.IGNORECASE)
_FINGERPRINT = re.compile(r"[0-9a-f]{32}(-[0-9a-f]{16})?")


def concept_name(text: str) -> str:
    name = tidy(text)
    if not 0 < len(name) <= _MAX_CONCEPT or not name.translate(_JOINERS).isprintable():
        raise ValueError(f"a concept needs a name of 1 to {_MAX_CONCEPT} printable characters, not {name[:40]!r}.")
    return name


def name_in(cell: str) -> str:
    """The name of a concept or a file."""
    if _DITTO.fullmatch(cell):
        raise ValueError(f"{cell} looks like a ditto mark. Write the name out.")
    # vidx's own CSV puts an apostrophe before text that a spreadsheet would take for a formula.
    return cell[1:] if cell.startswith(("'=", "'+", "'@", "'-")) else cell


def fingerprint_in(cell: str) -> str:
    if not _FINGERPRINT.fullmatch(cell.lower()):
        problem = f"{cell[:60]!r} is not one of vidx's fingerprints."
        raise ValueError(f"{problem} Clear the cell to go by the path, or pass --ignore-column fingerprint.")
    return cell.lower()


def fold_label(cell: str) -> str:
    return re.sub(r"[.,]0*$", "", cell.casefold().replace("−", "-"))


def label_meanings(cells: Iterable[str]) -> dict[str, int]:
    """The 1 or 0 of each cell of a label column that has a plain meaning."""
    folded = {cell: fold_label(cell) for cell in set(cells)}
    meanings = dict.fromkeys(YES, 1) | dict.fromkeys(NO, 0)
    # An empty cell and -1 mean different things to different people, so each counts only where it has no rival.
    if YES.isdisjoint(folded.values()):
        meanings[""] = 1
    if NO.isdisjoint(folded.values()):
        meanings["-1"] = 0
    return {cell: meanings[word] for cell, word in folded.items() if word in meanings}
