"""Three positives, with and without one negative: python -m benchmarks.concepts.few_labels SET_DIR WORK_DIR

The negative is a training photograph without the concept: one at random, or the one that ranks highest.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.concepts.sets import mean_ap, read_labels, unlabelled_copy
from benchmarks.timing import print_head, print_row
from tests.stills import write_labels


def trial(photographs, profile, work, seed):
    random, labels = np.random.default_rng(seed), read_labels(photographs / "train.csv")
    positives = [(path, name, 1) for name, own in labels.items() for path in random.choice(own[1], 3, replace=False)]

    def trained(rows):
        index = unlabelled_copy(photographs, profile, work, "few")
        index.label(write_labels(work / "few.csv", rows))
        index.train()
        return index

    alone, hardest = trained(positives), []
    for name, own in labels.items():
        negatives, ranked = set(map(str, own[0])), alone.search(name, top=10**6).fetchall()
        hardest.append((next(row[2] for row in ranked if row[2] in negatives), name, 0))
    values = [mean_ap(alone, photographs / "test.csv")]
    for negatives in ([(random.choice(own[0]), name, 0) for name, own in labels.items()], hardest):
        values.append(mean_ap(trained(positives + negatives), photographs / "test.csv"))
    return values


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--draws", type=int, default=5)
    arguments = parser.parse_args()
    print_head("Profile", "3 positives", "and a random negative", "and the hardest negative", "Worst change in a draw")
    for profile in ("civr07", "default"):
        values = np.array([trial(arguments.photographs, profile, arguments.work, n) for n in range(arguments.draws)])
        print_row(f"`{profile}`", *values.mean(axis=0), (values[:, 1:] - values[:, :1]).min())


if __name__ == "__main__":
    main()
