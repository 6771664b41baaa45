"""Are scores probabilities? python -m benchmarks.concepts.calibration SET_DIR WORK_DIR

Expected calibration error is over all test judgments, in 15 equal bins. For the last column each concept is trained
again, in an index from which the test photographs that show it have been removed.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.concepts.sets import read_labels, unlabelled_copy
from benchmarks.timing import print_head, print_row


def scores(index, concept, paths):
    found = {row[2]: row[5] for row in index.search(concept, top=10**6).fetchall()}
    return np.array([found[str(path)] for path in paths])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--profile", default="default")
    arguments = parser.parse_args()
    test = read_labels(arguments.photographs / "test.csv")

    def labelled():
        index = unlabelled_copy(arguments.photographs, arguments.profile, arguments.work, "calibration")
        index.label(arguments.photographs / "train.csv")
        return index

    index = labelled()
    index.train()
    negatives, positives = (
        np.concatenate([scores(index, name, own[label]) for name, own in test.items()]) for label in (0, 1)
    )
    everything, truth = np.append(negatives, positives), np.repeat([0, 1], [len(negatives), len(positives)])
    error = np.abs(np.bincount(np.minimum(everything * 15, 14).astype(int), everything - truth)).sum() / len(truth)
    absent = []
    for name, own in test.items():
        index = labelled()
        index.forget(*own[1])
        index.train(name)
        absent.append(scores(index, name, own[0]))
    print_head("Profile", "Calibration error", "Positives at 0.5 or more", "Negatives", "Negatives, concept removed")
    shares = (f"{np.mean(values >= 0.5):.2%}" for values in (positives, negatives, np.concatenate(absent)))
    print_row(f"`{arguments.profile}`", error, *shares)


if __name__ == "__main__":
    main()
