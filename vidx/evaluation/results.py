"""Each run's values by topic, their totals, and the table that users get."""

import math
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from vidx.evaluation.measures import Measure
from vidx.evaluation.scoring import Values
from vidx.evaluation.statistics import confidence_interval, randomisation_test

_COLUMNS = {
    "run": pa.string(),
    "measure": pa.string(),
    "depth": pa.int64(),
    "topic": pa.string(),
    "value": pa.float64(),
}
_COMPARISON = dict.fromkeys(("ci_low", "ci_high", "p_value"), pa.float64())


@dataclass(frozen=True)
class Results:
    names: list[str]  # Each run has one name.
    topics: list[list[str]]  # These topics count for each run.
    measures: list[Measure]
    depth: int
    values: Values

    def by_topic(self, run: int, measure: Measure) -> list[float]:
        return [self.values[run, measure.name][topic] for topic in self.topics[run]]

    def overall(self, run: int, measure: Measure) -> float:
        values = self.by_topic(run, measure)
        # This follows sample_eval.pl, which totals every judged topic, and counts a topic's lines before the cut.
        if measure.name == "inum_rel":
            values = list(self.values[run, measure.name].values())
        elif measure.name == "num_ret":
            values = [min(value, self.depth) for value in values]
        return math.fsum(values) / (1 if measure.is_count else len(values))

    def intervals(self, measure: Measure) -> dict[int, list[float]]:
        """The 95% interval of each run's mean, where it has several topics."""
        found: dict[int, list[float]] = {}
        for count in {len(topics) for topics in self.topics} - {1}:
            runs = [run for run, topics in enumerate(self.topics) if len(topics) == count]
            limits = confidence_interval([self.by_topic(run, measure) for run in runs])
            found |= dict(zip(runs, limits.tolist(), strict=True))
        return found

    def p_values(self, measure: Measure, baseline: int) -> dict[int, float]:
        """The p-value of each other run against this one, over the topics that count for both."""
        by_topics: dict[tuple[str, ...], list[int]] = {}
        counted = set(self.topics[baseline])
        for run, topics in enumerate(self.topics):
            if run != baseline and (shared := tuple(topic for topic in topics if topic in counted)):
                by_topics.setdefault(shared, []).append(run)
        found: dict[int, float] = {}
        for shared, runs in by_topics.items():
            base, *others = ([self.values[run, measure.name][topic] for topic in shared] for run in [baseline, *runs])
            found |= dict(zip(runs, randomisation_test(others, base).tolist(), strict=True))
        return found

    def table(self, *, per_topic: bool) -> pa.Table:
        """With several runs, each mean has its interval, and a p-value against the first run."""
        compared = [measure for measure in self.measures if not measure.is_count] if len(self.names) > 1 else []
        intervals = {measure: self.intervals(measure) for measure in compared}
        p_values = {measure: self.p_values(measure, 0) for measure in compared}
        rows: list[dict[str, Any]] = []
        for run, name in enumerate(self.names):
            for measure in self.measures:
                row = {"run": name, "measure": measure.name, "depth": self.depth}
                if per_topic and measure.name != "num_q":
                    values = zip(self.topics[run], self.by_topic(run, measure), strict=True)
                    rows += [row | {"topic": topic, "value": value} for topic, value in values]
                low, high = intervals.get(measure, {}).get(run, (None, None))
                comparison = {"ci_low": low, "ci_high": high, "p_value": p_values.get(measure, {}).get(run)}
                rows.append(row | {"topic": "all", "value": self.overall(run, measure)} | comparison)
        return pa.Table.from_pylist(rows, pa.schema(_COLUMNS | (_COMPARISON if len(self.names) > 1 else {})))
