"""One concept's training examples: how much each counts, and its cross-validation fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# An unlabelled shot may well show the concept. At this weight none of them holds the boundary on its own.
PRESUMED_WEIGHT = 0.05
# The first "no" is usually a near miss, and at full weight would push the positives' look-alikes down with it.
_NEGATIVES_FOR_FULL_WEIGHT = 5


@dataclass(frozen=True)
class Examples:
    rows: np.ndarray  # into the matrix that all concepts share
    positive: np.ndarray
    presumed: np.ndarray  # unlabelled, and standing in for a negative
    groupings: Sequence[np.ndarray]  # widest first (video, take, shot): a random but lasting number for each group

    @cached_property
    def weights(self) -> np.ndarray:
        negative = min(1.0, np.sum(~self.positive & ~self.presumed) / _NEGATIVES_FOR_FULL_WEIGHT)
        return np.select([self.positive, self.presumed], [1.0, PRESUMED_WEIGHT], negative)

    @property
    def prior(self) -> float:
        """The share of positives, by weight."""
        return float(np.average(self.positive, weights=self.weights))

    @property
    def occurrences(self) -> int:
        """How many takes the positives come from."""
        return len(np.unique(self.groupings[:2][-1][self.positive]))

    def among(self, kept: np.ndarray) -> "Examples":
        return Examples(
            self.rows[kept], self.positive[kept], self.presumed[kept], [each[kept] for each in self.groupings]
        )

    @cached_property
    def folds(self) -> list[np.ndarray]:
        """Masks of held-out examples; none if a class is too small to split.

        Shots of one video look alike, so they stay in one fold where there are enough videos. One more negative
        moves no other example.
        """
        wanted = 3 if self.positive.sum() >= 30 else 5
        for least in (3, 2):
            for groups in self.groupings:
                with_positives = np.unique(groups[self.positive])
                count = min(wanted, len(with_positives))
                if count < least:
                    continue
                dealt = np.isin(groups, with_positives)
                fold = np.where(dealt, np.searchsorted(with_positives, groups), groups % 2**31).astype(int) % count
                if len(np.unique(fold[~self.positive])) > 1:
                    return [fold == number for number in range(count)]
        return self._folds_of_few()

    def _folds_of_few(self) -> list[np.ndarray]:
        if min(self.positive.sum(), (~self.positive).sum()) < 2:
            return []
        odd = np.where(self.positive, self.positive.cumsum(), (~self.positive).cumsum()) % 2 == 1
        return [odd, ~odd]


@dataclass(frozen=True)
class TrainingSet:
    """What one concept is learned from."""

    concept: str
    examples: Examples
    unlabelled: np.ndarray  # rows of a random sample of the shots that have no label for it
    wants_blank: bool = False
