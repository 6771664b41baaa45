"""Compare keypoints by the mean AP of their bags of words, cross-validated within one training set.

usage: python -m benchmarks.keypoints.accuracy TRAIN.csv [METHOD...] [--budget N]

TRAIN.csv has the columns path, concept and label. A method is `opencv` or `DETECTOR+DESCRIPTOR`.
The recipe is 1,000 words, soft weighting and a χ² RBF SVM, in five folds. The words are learned once, without labels.
"""

import argparse
import csv
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from benchmarks.keypoints.methods import OPENCV, extract
from benchmarks.keypoints.pictures import read_grey
from vidx.features.vocabulary import Vocabulary, learn_words, weigh

Labels = dict[str, dict[int, int]]  # concept, then picture number


def mean_ap(descriptors: list[NDArray[np.float32]], labels: Labels, words: int = 1000) -> float:
    pool = np.concatenate(descriptors)
    vocabulary = Vocabulary(learn_words(pool[np.random.default_rng(0).permutation(len(pool))[:80_000]], words))
    bags = normalize([weigh(*vocabulary.nearest(rows, 4), "soft", np.ones(words)) for rows in descriptors], "l1")
    distances = -additive_chi2_kernel(bags.astype(np.float32))
    kernel = np.exp(-distances / distances.mean())
    svm, folds = SVC(C=2, kernel="precomputed", class_weight="balanced"), StratifiedKFold(shuffle=True, random_state=0)
    precisions = []
    for known in labels.values():
        rows, truth = list(known), np.array(list(known.values()))
        scores = cross_val_predict(svm, kernel[np.ix_(rows, rows)], truth, cv=folds, method="decision_function")
        precisions.append(average_precision_score(truth, scores))
    return float(np.mean(precisions))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("methods", nargs="*", default=[OPENCV, "dog+sift"])
    parser.add_argument("--budget", type=int, default=800)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    numbers: dict[str, int] = {}
    labels: Labels = {}
    with arguments.labels.open(newline="") as file:
        for row in csv.DictReader(file):
            labels.setdefault(row["concept"], {})[numbers.setdefault(row["path"], len(numbers))] = int(row["label"])
    pictures = [read_grey(arguments.labels.parent / path) for path in numbers]
    print("| Method | Keypoints | Mean AP |\n| --- | --- | --- |")
    for method in arguments.methods:
        descriptors = [extract(grey, method, arguments.budget) for grey in pictures]
        count = np.mean([len(rows) for rows in descriptors])
        print(f"| {method} | {count:.0f} | {mean_ap(descriptors, labels):.3f} |", flush=True)


if __name__ == "__main__":
    main()
