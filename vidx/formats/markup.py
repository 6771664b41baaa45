"""Reading XML that others wrote. No DTD is loaded, nothing is fetched, and no entity is expanded."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from vidx.errors import FileError

if TYPE_CHECKING:
    from lxml import etree

Element: TypeAlias = "etree._Element"

_OPENING = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<")
_LATE_DECLARATION = re.compile(rb"\A(\s+)(<\?xml[^>]*>)")


def is_xml(content: bytes) -> bool:
    return _OPENING.match(content) is not None


def parse_xml(path: Path, content: bytes, *, intact_until: str | None = None) -> Element:
    """The root of a file, with no namespaces in its tags. Damage is forgiven after the element `intact_until`."""
    # Editors and templates leave blank lines above the declaration, which XML forbids.
    content = _LATE_DECLARATION.sub(rb"\2\1", content)
    root, faults = _parse(content)
    if faults and intact_until and (end := re.search(rb"</(\w+:)?%b\s*>" % intact_until.encode(), content)):
        root, faults = _parse(content[: end.end()])
        faults = [fault for fault in faults if fault.type_name != "ERR_TAG_NOT_FINISHED"]
    if faults or root is None:
        cause, line = (faults[0].message.strip(), faults[0].line) if faults else ("it is empty", 1)
        raise FileError(path, f"is not well-formed XML ({cause}). Repair it, or copy it again.", line)
    if (dtd := root.getroottree().docinfo.internalDTD) is not None and dtd.entities():
        line = content.partition(b"<!ENTITY")[0].count(b"\n") + 1
        raise FileError(path, "declares an XML entity, which vidx does not expand. Write its text out.", line)
    for element in root.iter("*"):
        name = str(element.tag).rpartition("}")[2].rpartition(":")[2]
        if name != element.tag and name.isidentifier():  # lxml refuses what is left of a name such as `a:-`.
            element.tag = name
    return root


def text_at(element: Element, path: str) -> str:
    """The text of the first element at a path such as `MediaTime/MediaDuration`, or an empty string."""
    return element.findtext(path, "").strip()


def _parse(content: bytes) -> tuple["Element | None", list["etree._LogEntry"]]:
    from lxml import etree  # Most commands that come here read only text files.

    parser = etree.XMLParser(
        resolve_entities=False, load_dtd=False, no_network=True, recover=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        root = None
    # A prefix that was never declared does no harm, as namespaces are ignored.
    errors = [fault for fault in parser.error_log.filter_from_errors() if fault.domain_name != "NAMESPACE"]
    # An entity that was never declared is only a warning to libxml2, but its text would be lost.
    return root, errors or [fault for fault in parser.error_log if fault.type_name == "WAR_UNDECLARED_ENTITY"]
