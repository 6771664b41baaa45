"""Files of an earlier format. A reader sees them with today's columns, and the first writer stores them so.

Both use the same query, so a migration changes no result.
"""

from collections.abc import Callable, Sequence

from vidx.store.catalog import FORMAT, Catalog, Part

# The format that last changed each table. Format 2 only added columns, which are NULL in the rows of format 1.
_CHANGED_IN = {"videos": 2, "files": 2, "labels": 2}


def is_outdated(part: Part) -> bool:
    return part.get("format", 1) < _CHANGED_IN.get(part["table"], 1)


def needs_migration(catalog: Catalog) -> bool:
    return catalog["vidx_format"] < FORMAT or any(map(is_outdated, catalog["parts"]))


def in_current_format(table: str, parts: Sequence[Part], scan: Callable[[Sequence[Part]], str]) -> str:
    """A query for the rows of these files. `scan` gives the SQL that reads some files with the same columns."""
    current, outdated = ([part for part in parts if is_outdated(part) == old] for old in (False, True))
    query = f"FROM {scan(current) if current else f'layout.{table}'}"
    return f"{query} UNION ALL BY NAME FROM {scan(outdated)}" if outdated else query
