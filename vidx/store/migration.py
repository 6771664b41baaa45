"""Files of an earlier format. A reader sees them with today's columns, and the first writer stores them so.

Both use the same query, so a migration changes no result.
"""

from collections.abc import Callable, Sequence

from vidx.store.catalog import FORMAT, Catalog, Part

# For each table that format 2 changed: the table of format 1 that held its rows, and the query that selects them.
# Columns that are new are NULL.
_FROM_FORMAT_1 = {
    "videos": ("videos", "FROM {}"),
    "files": ("files", "FROM {}"),
    "labels": ("labels", "FROM {}"),
    "fusion_weights": ("fusion_weights", "FROM {}"),
    "vectors": ("features", "SELECT * EXCLUDE (words, bits) FROM {} WHERE words IS NULL AND bits IS NULL"),
    "signs": ("features", "SELECT * EXCLUDE (vector, words) FROM {} WHERE bits IS NOT NULL"),
    "bags": ("features", "SELECT * EXCLUDE (bits) RENAME (vector AS weights) FROM {} WHERE words IS NOT NULL"),
}


def new_tables(part: Part) -> list[str]:
    """The tables that a file's rows belong in, if it must be migrated."""
    return [table for table, (old, _) in _FROM_FORMAT_1.items() if part.format == 1 and part.table == old]


def needs_migration(catalog: Catalog) -> bool:
    return catalog.vidx_format < FORMAT or any(map(new_tables, catalog.parts))


def in_current_format(table: str, parts: Sequence[Part], scan: Callable[[Sequence[Part]], str]) -> str:
    """A query for a table's rows in any of these files. `scan` gives the SQL that reads files with the same columns."""
    current = [part for part in parts if part.table == table and not new_tables(part)]
    # Some files of vectors have codes too, which are made anew whenever rows are written.
    columns = "shot_id, video_id, channel, version, vector" if table == "vectors" else "*"
    query = f"SELECT {columns} FROM {scan(current) if current else f'layout.{table}'}"
    if table in _FROM_FORMAT_1 and (outdated := [part for part in parts if table in new_tables(part)]):
        query += f" UNION ALL BY NAME {_FROM_FORMAT_1[table][1].format(scan(outdated))}"
    return query
