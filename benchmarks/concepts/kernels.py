"""Distances between real histograms, beside scikit-learn's: python -m benchmarks.concepts.kernels SET_DIR WORK_DIR

Both sides compare the same shots with the same 1,500 others. scikit-learn has no threads here, and vidx is timed
without and with them. Run benchmarks.concepts.job first, for its index of 10,000 words.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel
from threadpoolctl import threadpool_limits

from benchmarks.concepts.sets import unlabelled_copy
from benchmarks.timing import clocked, print_head, print_row
from vidx.concepts.distances import pairwise
from vidx.profiles import channel_of
from vidx.store.snapshot import Snapshot
from vidx.store.vectors import read_vectors
from vidx.workers import cores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    print_head("Words", "Distance", "scikit-learn's χ², s", "vidx on one core, s", "Speed", "On all cores, s", "Speed")
    for profile, rows in (("civr07", 2500), ("civr07-10000", 1000)):
        snapshot = Snapshot(unlabelled_copy(arguments.photographs, profile, arguments.work, "kernels").folder)
        shot_ids = snapshot.table("FROM shots ORDER BY shot_id")["shot_id"].combine_chunks()
        state = snapshot.catalog.channels["words"]
        bags = read_vectors(snapshot, state, channel_of(state).extractor.width, shot_ids)
        x, y = bags[:rows], bags[-1500:]
        with threadpool_limits(1), ThreadPoolExecutor(cores()) as threads:
            plain_s, expected = clocked(additive_chi2_kernel, x.toarray(), y.toarray())
            np.testing.assert_allclose(pairwise("chi2", x, y), -expected, atol=1e-4)
            strips = [y[part] for part in np.array_split(np.arange(y.shape[0]), cores())]
            for term in ("chi2", "minimum", "square", "absolute", "root"):
                one = partial(pairwise, term, x)
                alone = float(np.median([clocked(one, y)[0] for _ in range(3)]))
                shared = float(
                    np.median([clocked(lambda f, parts: list(threads.map(f, parts)), one, strips)[0] for _ in range(3)])
                )
                print_row(
                    x.shape[1], term, plain_s, alone, f"{plain_s / alone:.0f}×", shared, f"{plain_s / shared:.0f}×"
                )


if __name__ == "__main__":
    main()
