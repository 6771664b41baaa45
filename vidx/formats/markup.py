"""XML as a tree that remembers line numbers. No DTD is fetched and no entity is expanded."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from vidx.errors import FileError
from vidx.text import read_bytes, read_text

MAX_DEPTH = 64
_OPENINGS = (b"<", "\ufeff<".encode("utf-16-le"), "\ufeff<".encode("utf-16-be"))


@dataclass(slots=True)
class Element:
    tag: str  # without its namespace prefix
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    closed: bool = False

    def find(self, tag: str) -> Iterator["Element"]:
        """The elements of this name below this one, but not those nested in them."""
        for child in self.children:
            if child.tag == tag:
                yield child
            else:
                yield from child.find(tag)

    def text(self, *tags: str) -> str:
        """The text at the end of a path of child names, or nothing."""
        if not tags:
            return "".join(self.pieces).strip()
        return next((child.text(*tags[1:]) for child in self.children if child.tag == tags[0]), "")


def text_unless_xml(path: Path) -> str | None:
    """A file's text, or None if it is XML. Text is read only once, so that it can come through a pipe."""
    try:
        text = read_text(path)
    except FileError:
        if read_bytes(path).lstrip().startswith(_OPENINGS):
            return None
        raise
    return None if re.match(r"\s*<", text) else text


def read_xml(path: Path, *, enough: str | None = None) -> Element:
    """The root of a file. Damage is forgiven once the first element named `enough` has been closed."""
    # Bytes, because the file declares its own encoding; NIST's are often ISO-8859-1.
    content = read_bytes(path)
    parser = expat.ParserCreate()
    parser.buffer_text = True
    document = Element("", {}, 0)
    stack = [document]
    # Editors and templates leave blank lines above the declaration, which XML forbids.
    body = content.lstrip()
    skipped = content.count(b"\n", 0, len(content) - len(body))

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.rpartition(":")[2], attributes, parser.CurrentLineNumber + skipped)
        if len(stack) > MAX_DEPTH:
            raise FileError(path, f"is nested deeper than the limit of {MAX_DEPTH}. Check the file.", element.line)
        stack[-1].children.append(element)
        stack.append(element)

    def end(_: str) -> None:
        stack.pop().closed = True

    def refuse_entity(*_: object) -> None:
        problem = "declares an XML entity, which vidx does not expand. Write its text out."
        raise FileError(path, problem, parser.CurrentLineNumber + skipped)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda text: stack[-1].pieces.append(text)
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        needed = next(document.find(enough), None) if enough else None
        if not (needed and needed.closed):
            problem = f"is not well-formed XML ({expat.ErrorString(error.code)}). Repair it, or copy it again."
            raise FileError(path, problem, error.lineno + skipped) from error
    except (LookupError, ValueError) as error:
        raise FileError(path, f"declares an encoding that cannot be read ({error}). Save it as UTF-8.", 1) from error
    return document.children[0]
