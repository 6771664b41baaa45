"""Scores in the layout and under the names that NIST's scorers print."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from vidx.errors import UsageError

_NIST_NAMES = {"xinfAP": "infAP", "AP": "map"}


def nist_lines(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    """`measure topic value`, a topic at a time and `all` last. Several runs each open with a `runid` line."""
    measures = {row["measure"] for row in rows}
    for ours, theirs in _NIST_NAMES.items():
        if {ours, theirs} <= measures:
            raise UsageError(
                f"NIST's layout calls both {ours} and {theirs} {theirs!r}. Ask for one, or another format."
            )
    sample_eval = "xinfAP" in measures
    several = len({row["run"] for row in rows}) > 1
    for run, own in groupby(rows, lambda row: row["run"]):
        if several:
            yield _line("runid", "all", run, sample_eval)
        by_topic: dict[str, list[dict[str, Any]]] = {}
        for row in own:
            if row["topic"] == "all" or not row["measure"].startswith("iprec"):
                by_topic.setdefault(row["topic"], []).append(row)
        for topic in sorted(by_topic, key=lambda topic: topic == "all"):
            for row in by_topic[topic]:
                name = _NIST_NAMES.get(row["measure"], row["measure"])
                if "AP" in measures:  # TRECVID's fork of trec_eval has the older names.
                    name = re.sub("^P_", "P", name).replace("Rprec", "R-prec")
                yield _line(name, topic, f"{row['value']:.{0 if name.startswith('num_') else 4}f}", sample_eval)


def _line(measure: str, topic: str, value: str, sample_eval: bool) -> str:
    # Scripts split these lines at white space.
    topic, value = ("_".join(field.split()) for field in (topic, value))
    return f"{measure}\t\t{topic}\t\t{value}" if sample_eval else f"{measure:<22}\t{topic}\t{value}"
