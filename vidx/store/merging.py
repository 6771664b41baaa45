"""Which small files to merge.

Files merge with others of about their size. So a row is rewritten a few times in all, however the index grows, and a
table has a few small files at most.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

from vidx.store.catalog import Part
from vidx.store.tables import TABLES

FAN_IN = 8
_TINY_BYTES = 2**16  # below this, size makes no difference to the cost of a merge


def next_merge(parts: Iterable[Part]) -> list[Part]:
    """Some files of one table that should become one, or none."""
    tiers: dict[tuple[str, str | None, int], list[Part]] = defaultdict(list)
    for part in parts:
        layout = TABLES[part.table]
        # A ranking opens every file of fused scores, so a concept's own ones merge as soon as there are two.
        full, enough = layout.file_bytes, 2 if layout.best_rows and part.key else FAN_IN
        if part.bytes < full / 2:
            tier = math.ceil(math.log(max(1, part.bytes / _TINY_BYTES), FAN_IN))
            group = tiers[part.table, part.key, tier]
            group.append(part)
            if len(group) == enough or sum(member.bytes for member in group) >= full:
                return group
    return []
