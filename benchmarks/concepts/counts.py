"""Do few labels count a concept? python -m benchmarks.concepts.counts SET_DIR WORK_DIR

Labels come from `train.csv`, and shots are counted among the photographs of `test.csv`. A count is right if the shots
at 0.5 or more are within a factor of two of those that show the concept. It is judged where AP is above 0.8.

Positives are drawn at random, or picked from the top of the ranking that three others gave. Half of the trials also
have five negatives, chosen in the same way. A concept is made rare by removing most of its photographs from the index.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.concepts.sets import read_labels, unlabelled_copy
from benchmarks.timing import print_head, print_row
from tests.stills import write_labels

SIZES, NEGATIVES, LEAST_AP, COMMON = (3, 5, 10, 20), 5, 0.8, 0.3
RARE, RARE_SIZES, RARE_ROUNDS = 0.008, (3, 5), 4


@dataclass
class Trial:
    concept: str
    kind: str
    is_named: bool
    yes: list
    no: list
    scores: dict | None = None  # by path


def run(index, trials, work):
    """Each trial is a concept of its own, so that all of them share one training."""
    [(taken,)] = index.sql("SELECT count(*) FROM concepts").fetchall()
    named = {f"trial{taken + number}": trial for number, trial in enumerate(trials)}
    rows = [(path, name, label) for name, own in named.items() for label in (0, 1) for path in (own.no, own.yes)[label]]
    index.label(write_labels(work / "counts.csv", rows))
    index.train(texts={name: own.concept.replace("_", " ") if own.is_named else "" for name, own in named.items()})
    query = (
        "SELECT concept, list(path), list(score) FROM fused_scores NATURAL JOIN shots NATURAL JOIN videos GROUP BY 1"
    )
    for name, paths, scores in index.sql(query).fetchall():
        if name in named:
            named[name].scores = dict(zip(paths, scores, strict=True))
    return trials


def trials_of(concept, kind, is_named, ordered, sizes, random):
    """`ordered` gives the photographs of a label in the order that they are chosen."""
    with_no = random.permutation(len(sizes)) % 2
    return [
        Trial(concept, kind, is_named, ordered(1)[:size], ordered(0)[: NEGATIVES * some])
        for size, some in zip(sizes, with_no, strict=True)
    ]


def drawn(train, kind, sizes, namings, random):
    return [
        trial
        for concept, own in train.items()
        for is_named in namings
        for trial in trials_of(concept, kind, is_named, lambda k, own=own: random.permutation(own[k]), sizes, random)
    ]


def picked(train, first, random):
    def ordered(label):
        return sorted(train[first.concept][label], key=lambda path: -first.scores[str(path)])

    return trials_of(first.concept, "top", first.is_named, ordered, SIZES, random)


def made_rare(index, concepts, train, test, random):
    """Removes photographs, and returns the training labels that are left."""
    spared = {
        path
        for concept in concepts
        for side, count in ((train, max(RARE_SIZES)), (test, int(RARE * len(test[concept][0]))))
        for path in random.permutation(side[concept][1])[:count]
    }
    gone = {path for concept in concepts for side in (train, test) for path in side[concept][1]} - spared
    index.forget(*gone)
    return {name: {k: [path for path in train[name][k] if path not in gone] for k in (0, 1)} for name in concepts}


def judged(trial, test):
    no, yes = (
        np.array([trial.scores[path] for path in map(str, test[trial.concept][label]) if path in trial.scores])
        for label in (0, 1)
    )
    return {
        "ap": average_precision_score(np.repeat([0, 1], [len(no), len(yes)]), np.append(no, yes)),
        "ratio": (np.sum(yes >= 0.5) + np.sum(no >= 0.5)) / len(yes),
        "false": np.mean(no >= 0.5),
        "prevalence": len(yes) / (len(yes) + len(no)),
    }


def measure(photographs, profile, work, seed):
    random, trials = np.random.default_rng(seed), []
    train, test = (read_labels(photographs / f"{side}.csv") for side in ("train", "test"))
    index = unlabelled_copy(photographs, profile, work, "counts")
    namings = (True, False) if "embedding" in index.status()["channels"] else (False,)
    trials += run(index, drawn(train, "random", SIZES, namings, random), work)
    firsts = [trial for trial in trials if len(trial.yes) == min(SIZES)]
    trials += run(index, [trial for first in firsts for trial in picked(train, first, random)], work)
    for number in range(RARE_ROUNDS):
        index = unlabelled_copy(photographs, profile, work, "counts")
        left = made_rare(index, list(train)[number::RARE_ROUNDS], train, test, random)
        trials += run(index, drawn(left, "rare", RARE_SIZES, namings, random), work)
    return [vars(trial) | judged(trial, test) for trial in trials]


GROUPS = {
    "All": lambda row: True,
    "Drawn at random": lambda row: row["kind"] == "random",
    "Picked from the top": lambda row: row["kind"] == "top",
    "Rare": lambda row: row["kind"] == "rare",
    "Common, drawn at random": lambda row: row["kind"] == "random" and row["prevalence"] > COMMON,
    "Common, picked from the top": lambda row: row["kind"] == "top" and row["prevalence"] > COMMON,
    "3 positives": lambda row: len(row["yes"]) == 3,
    "20 positives": lambda row: len(row["yes"]) == 20,
    "Positives only": lambda row: not len(row["no"]),
    "With negatives": lambda row: len(row["no"]),
    "With the name": lambda row: row["is_named"],
    "Without the name": lambda row: not row["is_named"],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--profile", default="default")
    parser.add_argument("--draws", type=int, default=1)
    arguments = parser.parse_args()
    rows = [
        row
        for n in range(arguments.draws)
        for row in measure(arguments.photographs, arguments.profile, arguments.work, n)
    ]
    judging = f"AP above {LEAST_AP}", "Right counts", "Median count / truth"
    print_head("Trials", "Number", "Mean AP", *judging, "Negatives passed: mean", "worst")
    for name, belongs in GROUPS.items():
        own = [row for row in rows if belongs(row)]
        if len(ratios := np.array([row["ratio"] for row in own if row["ap"] > LEAST_AP])):
            right, false = np.mean((ratios >= 0.5) & (ratios <= 2)), [row["false"] for row in own]
            counts = len(ratios), f"{right:.0%}", np.median(ratios)
            mean_ap = np.mean([row["ap"] for row in own])
            print_row(name, len(own), mean_ap, *counts, f"{np.mean(false):.2%}", f"{max(false):.1%}")


if __name__ == "__main__":
    main()
