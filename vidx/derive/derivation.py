"""The one way in which derived data is kept current: find the videos that it does not cover, and compute it for them.

Coverage is read from the rows themselves, so it cannot disagree with them, whatever was interrupted or damaged.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

from vidx.store.snapshot import Snapshot

if TYPE_CHECKING:
    import pyarrow as pa

    from vidx.store.writer import Commit
    from vidx.workers import Pool

# Equal for two sets of rows only if they have the same shots, each as often. It needs no join, so it streams.
TALLY = "(count(*), sum(hash(shot_id)))"

Rows = Iterator[tuple[str, "Iterable[pa.Table]"]]  # by table
Advance = Callable[[float], object]  # is told how many more shots are done


class Output(NamedTuple):
    subject: str  # as users know it, such as "channel colour"
    version: object  # changes with the settings and models that its rows come from
    is_draft: bool = False  # queries do not see it yet, so nothing is amiss while it has gaps


class Gap(NamedTuple):
    """Some videos, and the outputs that each of them lacks."""

    keys: list[str]
    video_ids: list[int]
    shots: int


class Derivation(ABC):
    """One kind of derived data. It has several outputs, such as the channels, which may share their work."""

    step: ClassVar[str]  # names the work in progress
    tables: ClassVar[list[str]]
    key: ClassVar[str]  # the column of those tables that names an output
    shots_a_commit: ClassVar[int] = 4096
    needs_source: ClassVar[bool] = False  # if so, new videos are committed without it, and are searchable meanwhile

    def __init__(self, outputs: Mapping[str, Output]) -> None:
        self.outputs, self.versions = outputs, {key: output.version for key, output in outputs.items()}

    @classmethod
    @abstractmethod
    def of(cls, snapshot: Snapshot) -> Self:
        """With the outputs that this index should have."""

    @abstractmethod
    def covered(self) -> str:
        """A query for the `key` and `video_id` of what is whole and current."""

    @abstractmethod
    def compute(self, snapshot: Snapshot, keys: list[str], videos: str, pool: "Pool", advance: Advance) -> Rows:
        """The rows of some outputs, for the videos that meet a SQL condition. One that cannot be done gets none."""

    def seems_whole(self, snapshot: Snapshot, keys: Collection[str]) -> bool:
        """Whether the catalog's row counts rule out any gap in these outputs, which spares a query."""
        return False

    def shots_at_once(self, keys: Collection[str]) -> int:
        """How many shots to compute these outputs for in one commit."""
        return self.shots_a_commit

    def stored(self, commit: "Commit") -> None:  # noqa: B027
        """Called in each commit that fills a gap."""

    def gaps(self, snapshot: Snapshot, wanted: Collection[str], *, thorough: bool = False) -> Iterator[Gap]:
        """What is missing or out of date of some outputs, in amounts to commit at once."""
        if not wanted or (not thorough and self.seems_whole(snapshot, wanted)):
            return
        shots = "shots" if self.needs_source else "stored.shots"  # a replaced video has no source
        query = f"""
            SELECT keys, list((video_id, shots) ORDER BY video_id) FROM (
                SELECT video_id, shots, list(key ORDER BY key) AS keys
                FROM (SELECT video_id, count(*) AS shots FROM {shots} GROUP BY 1) CROSS JOIN unnest(?::VARCHAR[]) _(key)
                ANTI JOIN ({self.covered()}) USING (key, video_id)
                GROUP BY ALL
            ) GROUP BY keys ORDER BY keys
        """
        for keys, videos in snapshot.rows(query, list(wanted)):
            video_ids, total, most = list[int](), 0, self.shots_at_once(keys)
            for video_id, count in videos:
                if total and total + count > most:
                    yield Gap(keys, video_ids, total)
                    video_ids, total = [], 0
                video_ids.append(video_id)
                total += count
            yield Gap(keys, video_ids, total)

    def uncovered(self, snapshot: Snapshot, *, thorough: bool = False) -> dict[str, int]:
        """How many videos each subject lacks."""
        counts, serving = Counter[str](), [key for key, output in self.outputs.items() if not output.is_draft]
        for gap in self.gaps(snapshot, serving, thorough=thorough):
            counts.update({self.outputs[key].subject: len(gap.video_ids) for key in gap.keys})
        return counts


def with_every_shot(table: str, key: str, *more: str) -> str:
    """A query for the groups of a table's rows that have each shot of a video once."""
    return f"""
        FROM (SELECT {", ".join([f"{key} AS key", *more])}, video_id, {TALLY} AS tally FROM stored.{table} GROUP BY ALL)
        SEMI JOIN (SELECT video_id, {TALLY} AS tally FROM stored.shots GROUP BY 1) USING (video_id, tally)
    """
