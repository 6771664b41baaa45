"""A neural ingest, beside two frames a second through transformers.

python -m benchmarks.neural.video CLIPS_DIR VIDEO WORK_DIR
"""

import argparse
import shutil
import sys
from itertools import islice
from pathlib import Path

import av
import numpy as np
from sklearn.metrics import average_precision_score

import vidx
from benchmarks.concepts.sets import read_labels
from benchmarks.neural import plain
from benchmarks.timing import clocked, print_head, print_row, timed
from vidx.features.neural.torch_encoder import dtype


def two_a_second(path):
    with av.open(path) as file:
        file.streams.video[0].codec_context.thread_type, due_s = "AUTO", 0.0
        for frame in file.decode(video=0):
            if frame.time >= due_s:
                due_s = (frame.time // 0.5 + 1) * 0.5
                yield frame.to_ndarray(format="rgb24")


def recipe(path, embed):
    frames = two_a_second(path)
    return np.concatenate([embed(batch) for batch in iter(lambda: list(islice(frames, plain.BATCH)), [])])


def speed(video, work, embed):
    """The recipe is not charged for loading its libraries and its model. vidx is."""
    shutil.rmtree(index := work / "neural-video", ignore_errors=True)
    ours = timed([[sys.executable, "-m", "vidx", "ingest", video, "--profile", "neural", "--index", index]]).wall_s
    theirs, _ = clocked(recipe, video, embed)
    print_head("`vidx ingest --profile neural`, s", "Two frames a second", "Speed")
    print_row(f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×")


def accuracy(clips, work, embed):
    """Both rank whole clips by their best score, with the same words."""
    labels = read_labels(clips / "test.csv")
    names, paths = sorted(labels), sorted({path for own in labels.values() for path in [*own[0], *own[1]]})
    words = [name.replace("_", " ") for name in names]
    (index := vidx.open(work / "clips-neural")).ingest(*paths, profile="neural")
    if not (kept := work / "clips-frames.npz").exists():
        np.savez(kept, *(recipe(path, embed) for path in paths))
    frames, texts = list(np.load(kept).values()), plain.embed_texts(words)

    def ours(text):
        best = dict(index.search(text=text, top=10**6, all_shots=True).aggregate("path, max(score)").fetchall())
        return [best[str(path)] for path in paths]

    def mean_ap(scores):
        shown = ([path in labels[name][1] for path in paths] for name in names)
        return float(np.mean([average_precision_score(*pair) for pair in zip(shown, scores, strict=True)]))

    print_head("Mean AP by name: vidx", "Two frames a second, by the best", "By their mean")
    pooled = (np.transpose([pool(own @ texts.T, axis=0) for own in frames]) for pool in (np.max, np.mean))
    print_row(mean_ap(map(ours, words)), *map(mean_ap, pooled))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", choices=["speed", "accuracy"])
    arguments = parser.parse_args()
    embed = plain.picture_loop(dtype("auto"))
    if arguments.only != "accuracy":
        speed(arguments.video, arguments.work, embed)
    if arguments.only != "speed":
        accuracy(arguments.clips, arguments.work, embed)


if __name__ == "__main__":
    main()
