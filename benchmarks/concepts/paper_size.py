"""`vidx train` at the size of TRECVID 2006: python -m benchmarks.concepts.paper_size SET_DIR WORK_DIR

First, on real photographs, what sampling the negatives costs in AP. Then time and peak memory on generated features:
61,901 training and 79,484 test shots, each of the first labelled for 20 concepts, with 10,000 words and the paper's
235 keypoints a shot.
"""

import argparse
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

import vidx
from benchmarks.concepts.sets import mean_ap, unlabelled_copy
from benchmarks.service.generate import add_videos
from benchmarks.timing import VIDX, print_head, print_row
from tests.stills import write_labels
from vidx.profiles import derive_profile
from vidx.store.catalog import ChannelState
from vidx.store.vectors import feature_rows
from vidx.store.writer import create_index, open_writer

TRAIN, TEST, WORDS, VOTES = 61_901, 79_484, 10_000, 4 * 235
SHARES = np.geomspace(0.002, 0.2, 20)  # of the shots that show each concept
BATCH = 5000


def sampling_cost(photographs, work):
    print_head("`max_negatives`", "Mean AP")
    for limit in (5000, 700, 350, 120):
        index = unlabelled_copy(photographs, "civr07", work, "sampled")
        (profile := work / "sampled.toml").write_text(f'extends = "civr07"\nmax_negatives = {limit}')
        index.ingest(profile=profile)
        index.label(photographs / "train.csv")
        index.train()
        print_row(limit, mean_ap(index, photographs / "test.csv"))


def generated(shown, random):
    """Each concept that a shot shows moves its colour and texture a little, and turns a few of its words to its own."""
    count, fixed = len(shown), np.random.default_rng(0)
    words = random.integers(WORDS, size=(count, VOTES))
    for number in range(len(SHARES)):
        own, rows = fixed.choice(WORDS, 200), np.flatnonzero(shown[:, number])
        words[rows, 20 * number : 20 * number + 20] = random.choice(own, (len(rows), 20))
    votes = np.tile(0.5 ** np.arange(4), (count, VOTES // 4)) * random.uniform(0.7, 1, words.shape)
    votes /= votes.sum(axis=1, keepdims=True)
    vectors = {"words": csr_array((votes.ravel(), (np.arange(count).repeat(VOTES), words.ravel())), (count, WORDS))}
    for name, width in (("colour", 225), ("texture", 81)):
        vectors[name] = random.normal(size=(count, width)) + shown @ fixed.normal(0, 0.12, (len(SHARES), width))
    return {name: values.astype(np.float32) for name, values in vectors.items()}


def build(folder, train, test):
    """Writes the index, with training labels, and returns the test judgments."""
    profile = derive_profile({"name": "large", "extends": "civr07", "channels": {"words": {"words": WORDS}}}, folder)
    random, ids = np.random.default_rng(1), []
    shown = random.random((train + test, len(SHARES))) < SHARES
    create_index(folder)
    with open_writer(folder) as writer:
        for start in range(0, len(shown), BATCH):
            with writer.commit() as commit:
                commit.catalog.profile = profile.model_dump(mode="json")
                rows = add_videos(commit, len(shown[start : start + BATCH]))
                for name, vectors in generated(shown[start : start + BATCH], random).items():
                    state = ChannelState(name, name, profile.channels[name].model_dump(), None, train, frozen=True)
                    commit.catalog.channels[name] = state
                    commit.append(*feature_rows(rows, state, vectors))
                commit.append("keyframes", rows.append_column("jpeg", pa.repeat(b"", len(rows))))
                ids += rows["shot_id"].to_pylist()

    def labels(name, shots):
        rows = (
            (ids[shot], f"concept{number:02}", int(label)) for shot in shots for number, label in enumerate(shown[shot])
        )
        return write_labels(folder.with_name(name), rows, ("shot_id", "concept", "label"))

    vidx.open(folder).label(labels("large-train.csv", range(train)))
    return labels("large-test.csv", range(train, train + test))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="of the full size")
    arguments = parser.parse_args()
    sampling_cost(arguments.photographs, arguments.work)
    shutil.rmtree(folder := arguments.work / "large", ignore_errors=True)
    train, test = round(TRAIN * arguments.share), round(TEST * arguments.share)
    judgments = build(folder, train, test)
    # A child starts with its parent's peak, so a fresh, small process stands between them.
    measure = "import os, sys; _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)\n"
    measure += "print(usage.ru_maxrss, usage.ru_utime + usage.ru_stime); sys.exit(status != 0)"
    start = time.perf_counter()
    output = subprocess.check_output([VIDX[0], "-c", measure, *VIDX, "train", "--index", os.fspath(folder)], text=True)
    wall_s, (peak_kb, cpu_s) = time.perf_counter() - start, map(float, output.split()[-2:])
    print_head("Training shots", "Test shots", "Wall s", "CPU s", "Peak GB", "Mean AP")
    print_row(
        train,
        test,
        f"{wall_s:.0f}",
        f"{cpu_s:.0f}",
        f"{peak_kb * 1024 / 1e9:.2f}",
        mean_ap(vidx.open(folder), judgments),
    )


if __name__ == "__main__":
    main()
