"""The neural profile's accuracy and throughput: python -m benchmarks.concepts.neural SET_DIR WORK_DIR"""

import argparse
import io
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

from benchmarks.concepts.sets import mean_ap, read_labels, unlabelled_copy
from benchmarks.timing import print_head, print_row
from tests.stills import write_labels
from vidx.features import encoders
from vidx.features.describing import describe
from vidx.profiles import load_profile
from vidx.workers import Workers


def accuracy(photographs, work, draws):
    labels, test = read_labels(photographs / "train.csv"), photographs / "test.csv"

    def trained(file, **options):
        index = unlabelled_copy(photographs, "neural", work, "neural")
        if file:
            index.label(file)
        index.train(**options)
        return mean_ap(index, test)

    def five(seed):
        random = np.random.default_rng(seed)
        rows = [(path, name, 1) for name, own in labels.items() for path in random.choice(own[1], 5, replace=False)]
        return trained(write_labels(work / "five.csv", rows))

    few = [five(seed) for seed in range(draws)]
    print_head("Names alone", f"Five positives (mean and worst of {draws} draws)", "All training labels")
    names = trained(None, texts={name: name.replace("_", " ") for name in labels})
    print_row(names, f"{np.mean(few):.3f}, {min(few):.3f}", trained(photographs / "train.csv"))


def throughput(photographs, profile, count):
    channel = load_profile(profile).channels["embedding"].extractor
    jpegs = [path.read_bytes() for path in sorted((photographs / "images").iterdir())[:count]]
    kind, device = encoders.dtype("auto"), encoders.device()
    model = AutoModel.from_pretrained(channel.model, dtype=kind).to(device).eval()
    processor = AutoImageProcessor.from_pretrained(channel.model)

    def plain(some):
        with torch.inference_mode():
            for start in range(0, len(some), 32):
                pictures = [Image.open(io.BytesIO(jpeg)).convert("RGB") for jpeg in some[start : start + 32]]
                model.get_image_features(
                    **processor(pictures, return_tensors="pt").to(device, kind)
                ).pooler_output.cpu()

    def ours(some):
        describe(some, {"embedding": (channel, None)}, workers)

    rates = {plain: [], ours: []}
    with Workers() as workers:
        for some in (jpegs[:8], jpegs, jpegs, jpegs):  # the first turn warms up
            for method, own in rates.items():
                start = time.perf_counter()
                method(some)
                own.append(len(some) / (time.perf_counter() - start))
    theirs, mine = (np.median(own[1:]) for own in rates.values())
    print_head("Device and precision", "Plain loop, pictures a second", "vidx", "Ratio")
    print_row(f"{device}, {kind}", f"{theirs:.2f}", f"{mine:.2f}", f"{mine / theirs:.2f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", choices=["accuracy", "throughput"])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--pictures", type=int, default=64)
    parser.add_argument("--profile", default="neural", help="for throughput: one that names another model")
    arguments = parser.parse_args()
    if arguments.only != "throughput":
        accuracy(arguments.photographs, arguments.work, arguments.draws)
    if arguments.only != "accuracy":
        throughput(arguments.photographs, arguments.profile, arguments.pictures)


if __name__ == "__main__":
    main()
