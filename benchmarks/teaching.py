"""Interactive teaching: python -m benchmarks.teaching SHARED_DIR [--index DIR] [--only labels|speed]

labels: each VOC concept starts from three random positives of train.csv. One arm then answers 60 suggestions, 12 at
a time, and another 180 random pictures, all from train.csv. Both are trained by `vidx train` and judged on test.csv.

speed: a round of feedback (store labels, rank every shot, suggest 12) against training that concept, on 100,000
shots whose features are the VOC pictures' with noise. It needs a quiet machine.

--index names an index of the VOC pictures, which is copied. Without it they are ingested first.
"""

import argparse
import csv
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

import vidx
from benchmarks.service.generate import add_videos, batches, with_noise
from tests.stills import write_labels
from vidx.profiles import channel_of
from vidx.store.snapshot import Snapshot
from vidx.store.vectors import feature_rows, read_vectors
from vidx.store.writer import open_writer

Truth = dict[str, dict[str, int]]  # by concept, then shot

SUGGESTED, RANDOM, BATCH = 60, 180, 12


def read_truth(index: vidx.Index, file: Path) -> Truth:
    shots = dict(index.sql("SELECT parse_filename(path), shot_id FROM shots JOIN videos USING (video_id)").fetchall())
    truth: Truth = {}
    with file.open(newline="") as lines:
        for row in csv.DictReader(lines):
            truth.setdefault(row["concept"], {})[shots[Path(row["path"]).name]] = int(row["label"])
    return truth


def compare_labels(index: vidx.Index, known: Truth, judged: Truth, seeds: int) -> None:
    teacher, everything = index.teacher(), {shot for (shot,) in index.sql("SELECT shot_id FROM shots").fetchall()}
    results: dict[str, list[tuple[float, float]]] = {}
    for seed in range(seeds):
        random, arms = np.random.default_rng(seed), {}
        for number, (concept, truth) in enumerate(known.items()):
            order = random.permutation(list(truth)).tolist()
            first = random.choice([shot for shot in truth if truth[shot]], 3, replace=False).tolist()
            more = {"3 positives": [], f"+ {RANDOM} random": [shot for shot in order if shot not in first][:RANDOM]}
            for arm in [*more, f"+ {SUGGESTED} suggested"]:
                name = f"{seed} {arm} {number}"  # which tells a channel that reads text nothing
                teacher.mark(name, {shot: truth[shot] for shot in first + more.get(arm, [])})
                for _ in range(0 if arm in more else SUGGESTED // BATCH):
                    asked = teacher.round(name, suggest=BATCH, skip=everything - truth.keys()).suggestions
                    teacher.mark(name, {shot: truth[shot] for shot in asked})
                arms.setdefault(arm, {})[name] = concept
        report = index.train(*(name for names in arms.values() for name in names)).to_pylist()
        positives = {row["concept"]: row["positives"] for row in report}
        for arm, names in arms.items():
            found = statistics.mean(positives[name] for name in names)
            results.setdefault(arm, []).append((mean_ap(index, {name: judged[names[name]] for name in names}), found))
    print("| Labels | Mean AP | By seed | Positives |\n| --- | --- | --- | --- |")
    for arm, rows in results.items():
        precisions, found = zip(*rows, strict=True)
        each = " ".join(f"{value:.3f}" for value in precisions)
        print(f"| {arm} | {statistics.mean(precisions):.3f} | {each} | {statistics.mean(found):.1f} |")


def mean_ap(index: vidx.Index, judged: Truth) -> float:
    rows = ((shot, concept, label) for concept, truth in judged.items() for shot, label in truth.items())
    path = write_labels(index.folder.with_name("judgments.csv"), rows, ("shot_id", "concept", "label"))
    (row,) = index.eval(path, measures="map").to_pylist()
    return row["value"]


def grow(index: vidx.Index, sources: list[str], total: int) -> dict[str, str]:
    """Add videos until the index has this many shots. Returns the picture that each new shot is a noisy copy of."""
    snapshot, random, copies = Snapshot(index.folder), np.random.default_rng(0), {}
    states = snapshot.catalog.channels
    real = {
        name: read_vectors(snapshot, state, channel_of(state).extractor.width, pa.array(sources))
        for name, state in states.items()
    }
    with open_writer(index.folder) as writer:
        for count in batches(total - snapshot.count("shots")):
            with writer.commit() as commit:
                rows, origins = add_videos(commit, count), random.integers(len(sources), size=count)
                for name, state in states.items():
                    commit.append(*feature_rows(rows, state, with_noise(real[name][origins], random)))
            copies |= dict(zip(rows["shot_id"].to_pylist(), np.take(sources, origins).tolist(), strict=True))
    return copies


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def compare_speed(index: vidx.Index, pictures: dict[str, int], total: int) -> None:
    truth = pictures | {shot: pictures[source] for shot, source in grow(index, list(pictures), total).items()}
    others = {shot for (shot,) in index.sql("SELECT shot_id FROM shots").fetchall()} - truth.keys()
    teacher, asked = index.teacher(), [shot for shot in pictures if pictures[shot]][:3]

    def feedback(count: int) -> None:
        teacher.mark("taught", {shot: truth[shot] for shot in asked[:count]})
        asked[:] = teacher.round("taught", suggest=BATCH, top=300, skip=others).suggestions

    timings = {"First round, which reads the features": [timed(lambda: feedback(3))]}
    timings[f"Round of {BATCH} labels"] = [timed(lambda: feedback(BATCH)) for _ in range(SUGGESTED // BATCH)]
    timings["Round of 1 label"] = [timed(lambda: feedback(1)) for _ in range(5)]
    timings["Training"] = [timed(lambda: index.train("taught")) for _ in range(2)][1:]  # the first may compile
    train_wall, train_cpu = timings["Training"][0]
    print(f"\n| {total:,} shots, median | Wall s | CPU s | Share of training, wall | CPU |\n|{' --- |' * 5}")
    for name, rows in timings.items():
        wall, cpu = map(statistics.median, zip(*rows, strict=True))
        print(f"| {name} | {wall:.2f} | {cpu:.2f} | {wall / train_wall:.3f} | {cpu / train_cpu:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--index", type=Path)
    parser.add_argument("--only", choices=["labels", "speed"])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--shots", type=int, default=100_000)
    parser.add_argument("--validate", action="store_true", help="judge on a third of train.csv, to choose settings")
    options = parser.parse_args()
    data = options.shared / "data" / "voc"
    with tempfile.TemporaryDirectory() as work:
        base = vidx.open(Path(work, "base"))
        if options.index:
            shutil.copytree(options.index, base.folder)
        else:
            base.ingest(data / "images")
        if concepts := [name for (name,) in base.sql("SELECT DISTINCT concept FROM labels").fetchall()]:
            base.forget(concepts=concepts)
        known = read_truth(base, data / "train.csv")
        if options.only != "speed":
            index = vidx.open(shutil.copytree(base.folder, Path(work, "labels")))
            if options.validate:
                compare_labels(index, thirds(known, {1, 2}), thirds(known, {0}), options.seeds)
            else:
                compare_labels(index, known, read_truth(base, data / "test.csv"), options.seeds)
        if options.only != "labels":
            compare_speed(base, known["boat"], options.shots)


def thirds(truth: Truth, wanted: set[int]) -> Truth:
    def third(shot: str) -> int:
        return int(shot.removeprefix("shot").partition("_")[0]) % 3

    return {name: {shot: label for shot, label in own.items() if third(shot) in wanted} for name, own in truth.items()}


if __name__ == "__main__":
    main()
