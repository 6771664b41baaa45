"""What every way of searching has. Clauses import heavy libraries late, because the command line lists them all."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from vidx.filters import Filter

if TYPE_CHECKING:
    import numpy as np

    from vidx.derive.derivation import Derivation
    from vidx.store.catalog import ChannelState
    from vidx.store.snapshot import Snapshot

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lead:
    """A clause's best hits are among the shots whose vectors have the largest products with this direction."""

    channel: "ChannelState"
    direction: "np.ndarray"
    others: "Sequence[ChannelState]" = ()  # further channels that its scores read
    spare: int = 0  # how many more takes to look at, because those can change the order
    finds_blank: bool = True  # if not, a blank shot scores 0


@dataclass(frozen=True)
class Clause(ABC):
    value: Any

    metavar: ClassVar[str] = "WORDS"
    help: ClassVar[str] = ""
    is_stored: ClassVar[bool] = False  # its hits cost less to read twice than to keep
    is_likeness: ClassVar[bool] = False  # its scores are cosines, not probabilities

    @classmethod
    def of(cls, values: Sequence[Any]) -> list[Self]:
        """The clauses for an option that was given once or several times."""
        return [cls(value) for value in values]

    @abstractmethod
    def hits(self, snapshot: "Snapshot", within: Filter) -> str:
        """A query for the hits that pass the filter: `shot_id, video_id, start_s, end_s, score`, from 0 to 1.

        It reads features from `searched_vectors`, `searched_signs` and `searched_bags`, which may be a shortlist.
        """

    def lead(self, snapshot: "Snapshot") -> Lead | None:
        """What spares a large index a full scan, if anything does. It is asked for after `hits`."""
        return None


def shot_hits(scores: str, within: Filter) -> str:
    """Hits that are whole shots, from a source of `shot_id, video_id, score`."""
    return f"""
        SELECT shot_id, video_id, NULL::DOUBLE AS start_s, NULL::DOUBLE AS end_s, score
        FROM {scores} WHERE {within.condition}
    """


def warn_of_gaps(snapshot: "Snapshot", kind: "type[Derivation]", subjects: Sequence[str]) -> None:
    """Say so, if a clause cannot see every video yet."""
    for subject, videos in kind.of(snapshot).uncovered(snapshot).items():
        if subject in subjects:
            log.warning("The %s does not cover every video yet (%d are left). See `vidx status`.", subject, videos)
