"""Embedding pictures, and the command `search --text`: python -m benchmarks.neural.speed VOC_DIR WORK_DIR"""

import argparse
import io
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.concepts.sets import unlabelled_copy
from benchmarks.neural import plain
from benchmarks.timing import clocked, print_head, print_row, timed
from vidx.features.describing import describe
from vidx.features.neural.torch_encoder import device, dtype
from vidx.profiles import load_profile
from vidx.workers import Workers

_TURNS = 3


def in_turns(*jobs):
    """Each job's median seconds. They take turns, so that a busy spell falls on all."""
    return np.median([[clocked(job)[0] for job in jobs] for _ in range(_TURNS)], axis=0)


def pictures(photographs, count):
    jpegs = [path.read_bytes() for path in sorted((photographs / "images").iterdir())[:count]]
    channel = load_profile("neural").channels["embedding"].extractor
    loops = {kind: plain.picture_loop(kind, device()) for kind in {torch.float32, torch.bfloat16, dtype("auto")}}

    def theirs(kind, some):
        return lambda: loops[kind]([Image.open(io.BytesIO(jpeg)).convert("RGB") for jpeg in some])

    trial = in_turns(*(theirs(kind, jpegs[: 2 if device() == "cpu" else 64]) for kind in loops))
    best = list(loops)[trial.argmin()]
    with Workers() as workers:
        describe(jpegs[:16], describers := {"embedding": (channel, None)}, workers)
        rates = count / in_turns(theirs(best, jpegs), lambda: describe(jpegs, describers, workers))
    print_head("Plain loop's best precision", "Its pictures a second", "vidx", "Ratio")
    print_row(f"{device()}, {best}", *(f"{rate:.2f}" for rate in rates), f"{rates[1] / rates[0]:.2f}×")


def command(photographs, work):
    search = ["-m", "vidx", "search", "--index", unlabelled_copy(photographs, "neural", work, "neural").folder]

    def process(*arguments):
        return lambda: timed([[sys.executable, *arguments]])

    words = "a boat at sunset"
    text, script, like = in_turns(
        process(*search, "--text", words), process(plain.__file__, words), process(*search, "--like", "shot1_1")
    )
    print_head("`vidx search --text`, s", "A transformers script", "Speed", "`--like SHOT`", "Cost")
    print_row(f"{text:.2f}", f"{script:.2f}", f"{script / text:.1f}×", f"{like:.2f}", f"{text / like:.1f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--pictures", type=int, default=96)
    parser.add_argument("--only", choices=["pictures", "command"])
    arguments = parser.parse_args()
    if arguments.only != "command":
        pictures(arguments.photographs, arguments.pictures)
    if arguments.only != "pictures":
        command(arguments.photographs, arguments.work)


if __name__ == "__main__":
    main()
