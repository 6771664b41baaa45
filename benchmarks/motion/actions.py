"""Learning actions: python -m benchmarks.motion.actions SET_DIR WORK_DIR [--profile NAME] [--cross-validate]

The set has `videos/`, `train.csv` and `test.csv`. With --cross-validate, the test side is not read at all.
"""

import argparse
import shutil
import subprocess
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

import vidx
from benchmarks.concepts.sets import mean_ap, read_labels
from benchmarks.timing import print_head, print_row
from tests.stills import write_labels

FOLDS = 6
# The pan's window drifts across the picture by a twentieth of its width a second, and turns back at the edge.
PAN = "scale=1280:960,crop=1024:768:'abs(mod(t*51,512)-256)':96,scale=320:240"
# Each fold estimates how common a concept is, which would shift its scores against the other folds'.
SCORES = """
    SELECT channel, concept, path, log_odds(score) - log_odds(prior)
    FROM (FROM scores UNION ALL BY NAME SELECT *, 'fused' AS channel FROM fused_scores)
    JOIN concepts USING (concept) JOIN shots USING (shot_id) JOIN videos USING (video_id)
"""
CHANGES = {"As given": None, "720p, 60 frames a second": "scale=-2:720,pad=1280:720:-1,fps=60", "A slow pan": PAN}


def labelled(judgments):
    return [
        (path, concept, label)
        for concept, by_label in read_labels(judgments).items()
        for label, paths in by_label.items()
        for path in paths
    ]


def trained(index, rows, work):
    """A copy of the index, trained on these labels. Its other clips serve as unlabelled footage."""
    shutil.rmtree(work / "actions-trained", ignore_errors=True)
    copy = vidx.open(shutil.copytree(index.folder, work / "actions-trained"))
    copy.label(write_labels(work / "actions-train.csv", rows))
    copy.train()
    return copy


def ingested(folder, rows, profile):
    index = vidx.open(folder)
    index.ingest(*sorted({path for path, *_ in rows}), profile=profile)
    return index


def changed(rows, filters, folder):
    """The same labels, for copies of the videos that are made once."""
    folder.mkdir(exist_ok=True)
    for path in {path for path, *_ in rows if not (folder / path.name).exists()}:
        options = ["-vf", filters, "-preset", "veryfast", "-an"]
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", path, *options, folder / path.name], check=True)
    return [(folder / path.name, *rest) for path, *rest in rows]


def test(actions, work, profile):
    training = labelled(actions / "train.csv")
    print_head("Profile", "Test clips", "Shots", "Mean AP")
    for number, (name, filters) in enumerate(CHANGES.items()):
        rows = labelled(actions / "test.csv")
        rows = changed(rows, filters, work / f"actions-{number}") if filters else rows
        shutil.rmtree(work / "actions-both", ignore_errors=True)
        index = trained(ingested(work / "actions-both", training + rows, profile), training, work)
        shots = index.sql("SELECT count(*) FROM shots").fetchall()[0][0]
        print_row(f"`{profile}`", name, shots, mean_ap(index, write_labels(work / "actions-test.csv", rows)))


def recordings(index, rows):
    """Each clip's number among its concept's recordings. Clips come in pairs from one, and those look most alike."""
    first = dict(index.sql("SELECT path, min(shot_id) FROM shots JOIN videos USING (video_id) GROUP BY 1").fetchall())
    hues = dict(index.sql("SELECT shot_id, vector FROM features WHERE channel = 'hues'").fetchall())
    numbers = {}
    for concept in sorted({concept for _, concept, _ in rows}):
        paths = sorted(path for path, own, label in rows if own == concept and label)
        vectors = np.array([hues[first[str(path)]] for path in paths])
        pairs = sorted((-vectors[i] @ vectors[j], i, j) for i in range(len(paths)) for j in range(i))
        groups = []
        for _, *pair in [*pairs, *((0, i) for i in range(len(paths)))]:
            groups += [] if any(i in group for group in groups for i in pair) else [pair]
        numbers |= {paths[i]: number for number, group in enumerate(groups) for i in group}
    return numbers


def cross_validate(actions, work, profile):
    """Each fold holds out one recording of each concept, and the folds' scores are ranked together."""
    rows = labelled(actions / "train.csv")
    index = ingested(work / f"actions-{profile}-folds", rows, profile)
    numbers, scores = recordings(index, rows), {}
    for fold in range(FOLDS):
        held = {path for path, number in numbers.items() if number % FOLDS == fold}
        own = trained(index, [row for row in rows if row[0] not in held], work)
        for channel, concept, path, score in own.sql(SCORES).fetchall():
            if Path(path) in held:
                scores.setdefault(channel, {}).setdefault(concept, []).append(((Path(path), concept, 1) in rows, score))
    print_head("Channel", "Cross-validated mean AP")
    for channel, by_concept in sorted(scores.items()):
        print_row(channel, np.mean([average_precision_score(*zip(*each, strict=True)) for each in by_concept.values()]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("actions", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--profile", default="default")
    parser.add_argument("--cross-validate", action="store_true")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    (cross_validate if arguments.cross_validate else test)(
        arguments.actions, arguments.work.resolve(), arguments.profile
    )


if __name__ == "__main__":
    main()
