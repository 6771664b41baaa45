"""The videos that a command is confined to."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from vidx.errors import VidxError, suggest
from vidx.quoting import literal

if TYPE_CHECKING:
    from vidx.database import Connection


@dataclass(frozen=True)
class Filter:
    collection: str | None = None

    @property
    def condition(self) -> str:
        """SQL that holds for the rows, of any table with a `video_id`, that pass."""
        if self.collection is None:
            return "true"
        return f"video_id IN (SELECT video_id FROM videos WHERE collection = {literal(self.collection)})"

    def __str__(self) -> str:
        return "the index" if self.collection is None else f"collection {self.collection!r}"

    def check(self, connection: "Connection") -> None:
        if self.collection is not None:
            known = [name for (name,) in connection.execute("SELECT DISTINCT collection FROM videos").fetchall()]
            if self.collection not in known:
                raise VidxError(f"The index has no {self}. {suggest(self.collection, known)}")
