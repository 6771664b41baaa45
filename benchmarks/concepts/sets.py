"""A labelled set of photographs: a folder with `images/`, `train.csv` and `test.csv`."""

import csv
import shutil
from collections import defaultdict
from pathlib import Path

import vidx


def read_labels(path):
    """Absolute paths, by concept and then label."""
    labels = defaultdict(lambda: {0: [], 1: []})
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            labels[row["concept"]][int(row["label"])].append((path.parent / row["path"]).resolve())
    return dict(labels)


def unlabelled_copy(photographs, profile, work, name):
    """A fresh index of the photographs. They are ingested once for each profile, and kept in `work`."""
    kept = work / f"{photographs.name}-{Path(profile).stem}-unlabelled"
    if not kept.exists():
        vidx.open(kept.with_suffix(".new")).ingest(photographs / "images", profile=profile)
        kept.with_suffix(".new").rename(kept)
    shutil.rmtree(work / name, ignore_errors=True)
    return vidx.open(shutil.copytree(kept, work / name))


def mean_ap(index, judgments):
    return index.eval(judgments)["value"][0].as_py()
