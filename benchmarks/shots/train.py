"""Train the shot network on a spliced set, and write its weights. Needs PyTorch; vidx itself does not.

usage: python -m benchmarks.shots.train SET_DIR [--out vidx/media/network.npz] [--steps N]
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmarks.shots.splice import read_truth, retime
from vidx.media.container import Container
from vidx.media.measures import Pyramid, measure
from vidx.media.network import CLASSES, DILATIONS, WEIGHTS
from vidx.media.thumbnails import Thumbnails

CHANNELS = 64
BATCH, LENGTH = 16, 256
STEPS = 8000


class Network(nn.Module):
    """The same layers as `vidx.media.network.classify`, with dropout."""

    def __init__(self, measures):
        super().__init__()
        self.first = nn.Conv1d(measures, 2 * CHANNELS, 1)
        self.second = nn.Conv1d(2 * CHANNELS, CHANNELS, 1)
        self.layers = nn.ModuleList(nn.Conv1d(CHANNELS, CHANNELS, 3, padding=d, dilation=d) for d in DILATIONS)
        self.last = nn.Conv1d(CHANNELS, len(CLASSES), 1)
        # Dropping a measure for a whole clip keeps the network from leaning on a quirk of spliced footage.
        self.drop = nn.Dropout1d(0.1)

    def forward(self, measures):
        state = self.second(self.first(self.drop(measures)).relu())
        for layer in self.layers:
            state = state + self.drop(layer(state.relu()))
        return self.last(state.relu())


def examples(path, transitions, random):
    """The measures and the classes of a video's frames: as it is, then backwards and perhaps skimmed."""
    with Container(path) as container:
        thumbnails = [each.pixels for each in Thumbnails(container, threads=1, skim=False)]
    count = len(thumbnails)
    yield _example(thumbnails, transitions)
    backwards = [
        (kind, count - first, count - first) if kind == "cut" else (kind, count - 1 - last, count - 1 - first)
        for kind, first, last in transitions
    ]
    shown = np.arange(count)
    if random.random() < 0.5:
        # As the first pass sees high definition: one or two frames at a time stood in for by the one before.
        skipped = (shown % random.choice([2, 2, 3]) != 0) & (random.random(count) < 0.9)
        for _, first, _ in backwards:
            skipped[max(first - 2, 0) : first] &= random.random() < 0.3
        shown = np.maximum.accumulate(np.where(skipped, 0, shown))
    yield _example([thumbnails[count - 1 - n] for n in shown], retime(backwards, shown))


def _example(thumbnails, transitions):
    classes = np.zeros(len(thumbnails), np.int8)
    for kind, first, last in transitions:
        classes[first : last + 1] = CLASSES.index(kind)
    return measure(Pyramid(thumbnails)).astype(np.float16), classes


def load(folder):
    random = np.random.default_rng(0)
    return [each for path, truth in read_truth(folder).items() for each in examples(path, truth, random)]


def train(videos, steps):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    videos = [video for video in videos if len(video[1]) >= LENGTH]
    sample = np.concatenate([measures[::7] for measures, _ in videos]).astype(np.float32)
    mean, deviation = sample.mean(axis=0), sample.std(axis=0)
    network = Network(len(mean))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        measures, classes = _batch(videos, random)
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(((measures - torch.from_numpy(mean)) / torch.from_numpy(deviation)).mT)
        loss = _loss(logits.float(), classes)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        if step % 1000 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    weights = {name: value.numpy().astype(np.float16) for name, value in network.state_dict().items()}
    return {"mean": mean, "deviation": deviation, **weights}


def _batch(videos, random):
    clips = []
    for measures, classes in (videos[n] for n in random.integers(len(videos), size=BATCH)):
        # Some clips begin or end where their video does, as the network must cope with both.
        start = np.clip(random.integers(-40, len(classes) - LENGTH + 40), 0, len(classes) - LENGTH)
        clips.append((measures[start : start + LENGTH], classes[start : start + LENGTH]))
    measures, classes = (torch.from_numpy(np.stack(each)) for each in zip(*clips, strict=True))
    return measures.float(), classes.long()


def _loss(logits, classes):
    """Finding a transition matters more than naming it, and a cut has only one frame to be counted in."""
    named = logits.log_softmax(dim=1)
    found = torch.cat([named[:, :2], named[:, 2:].logsumexp(dim=1, keepdim=True)], dim=1)
    cuts = torch.stack([named[:, [0, 2, 3, 4]].logsumexp(dim=1), named[:, 1]], dim=1)
    loss = nn.functional.nll_loss
    return 0.3 * loss(named, classes) + loss(found, classes.clamp(max=2)) + 4 * loss(cuts, (classes == 1).long())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--steps", type=int, default=STEPS)
    arguments = parser.parse_args()
    np.savez_compressed(arguments.out, **train(load(arguments.folder), arguments.steps))


if __name__ == "__main__":
    main()
