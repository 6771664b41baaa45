"""Distances between real histograms, beside scikit-learn's: python -m benchmarks.concepts.kernels SET_DIR WORK_DIR

Both sides use one thread, and compare the same 1,000 shots with the same 1,000 others.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel
from threadpoolctl import threadpool_limits

from benchmarks.concepts.sets import unlabelled_copy
from benchmarks.timing import print_head, print_row
from vidx.features.distances import pairwise
from vidx.store.snapshot import Snapshot
from vidx.training.vectors import read_vectors


def clocked(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    snapshot = Snapshot(unlabelled_copy(arguments.photographs, "civr07", arguments.work, "kernels").folder)
    shot_ids = snapshot.table("FROM shots ORDER BY shot_id LIMIT 2000")["shot_id"].combine_chunks()
    bags = read_vectors(snapshot, snapshot.catalog["channels"]["words"], shot_ids)
    x, y = bags[::2], bags[1::2]
    pairwise("chi2", x[:1], y[:1])
    with threadpool_limits(1):
        plain_s, expected = clocked(additive_chi2_kernel, x.toarray(), y.toarray())
        np.testing.assert_allclose(pairwise("chi2", x, y), -expected, atol=1e-4)
        print_head("Distance", "Seconds", "Speed against scikit-learn's χ²")
        print_row("scikit-learn χ²", plain_s, "")
        for term in ("chi2", "minimum", "square", "absolute", "root"):
            seconds = float(np.median([clocked(pairwise, term, x, y)[0] for _ in range(3)]))
            print_row(term, seconds, f"{plain_s / seconds:.0f}×")


if __name__ == "__main__":
    main()
