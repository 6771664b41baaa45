"""Train the shot networks on a spliced set, and write their weights. Needs PyTorch; vidx itself does not.

usage: python -m benchmarks.shots.train SET_DIR... [--out vidx/media/network.npz] [--steps N] [--refine]
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmarks.shots.splice import read_truth, retime
from vidx.arrays import read_arrays
from vidx.media.container import Container
from vidx.media.measures import cheap_measures, costly_measures
from vidx.media.network import CLASSES, DILATIONS, WEIGHTS, evidence, for_products, in_doubt, predict, standardise
from vidx.media.pyramid import Pyramid
from vidx.media.thumbnails import Thumbnails

CHANNELS = {"screen": 40, "judge": 64}
BATCH, LENGTH = 12, 256
STEPS = 18000


@dataclass
class Example:
    """One row for each frame of a video."""

    cheap: np.ndarray
    costly: np.ndarray
    classes: np.ndarray
    importance: np.ndarray
    screened: np.ndarray | None = None
    """The screen's chances, once it is trained."""


class Network(nn.Module):
    """The same layers as `vidx.media.network.predict`, with dropout."""

    def __init__(self, name, measures):
        super().__init__()
        channels = CHANNELS[name]
        self.first = nn.Conv1d(measures, 2 * channels, 1)
        self.second = nn.Conv1d(2 * channels, channels, 1)
        self.layers = nn.ModuleList(nn.Conv1d(channels, channels, 3, padding=d, dilation=d) for d in DILATIONS[name])
        self.last = nn.Conv1d(channels, len(CLASSES), 1)
        # Dropping a measure for a whole clip keeps the network from leaning on a quirk of spliced footage.
        self.drop = nn.Dropout1d(0.07)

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
    classes, importance = np.zeros(len(thumbnails), np.int8), np.ones(len(thumbnails), np.float32)
    for kind, first, last in transitions:
        classes[first : last + 1] = CLASSES.index(kind)
        if kind != "cut":
            # A short transition counts as much as a long one, but has few frames to be learnt from.
            importance[first : last + 1] = np.sqrt(16 / (last + 1 - first))
    pyramid = Pyramid(thumbnails)
    measures = cheap_measures(pyramid), costly_measures(pyramid, np.ones(pyramid.count, bool))
    return Example(*(each.astype(np.float16, order="C") for each in measures), classes, importance)


def load(folder):
    random = np.random.default_rng(0)
    return [each for path, truth in read_truth(folder).items() for each in examples(path, truth, random)]


def train(videos, steps, weights=None):
    """The weights of both networks. Given `weights`, only the judge is trained, and it starts from them."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    videos = [video for video in videos if len(video.classes) >= LENGTH]
    if not weights:
        weights = _scales(videos)
        weights |= _fit("screen", weights, videos, steps // 3)
    # The judge learns from the doubts of the very screen that it will work with.
    screen = for_products(weights)
    for video in videos:
        video.screened = predict(screen, "screen", standardise(weights, "cheap", video.cheap))
    return weights | _fit("judge", weights, videos, steps)


def _scales(videos):
    scales = {}
    for kind in ("cheap", "costly"):
        sample = np.concatenate([getattr(video, kind)[::7] for video in videos]).astype(np.float32)
        scales |= {f"{kind}.mean": sample.mean(axis=0), f"{kind}.deviation": sample.std(axis=0) + 1e-3}
    return scales


def _fit(name, weights, videos, steps):
    start = {key.partition(".")[2]: torch.tensor(value) for key, value in weights.items() if key.startswith(name)}
    random = np.random.default_rng([0, bool(start)])
    network = Network(name, _batch(name, weights, videos, random)[0].shape[1])
    network.load_state_dict(start or network.state_dict())
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3 if start else 3e-3, total_steps=steps, pct_start=0.1)
    losses = []
    for step in range(1, steps + 1):
        measures, classes, importance = _batch(name, weights, videos, random)
        loss = (_loss(network(measures), classes.long()) * importance).mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 1000 == 0:
            print(f"{name}, step {step}: loss {np.mean(losses[-1000:]):.3f}", flush=True)
    return {f"{name}.{key}": value.numpy().astype(np.float16) for key, value in network.state_dict().items()}


def _batch(name, scales, videos, random):
    clips = []
    for video in (videos[n] for n in random.integers(len(videos), size=BATCH)):
        # Some clips begin or end where their video does, as the network must cope with both.
        start = np.clip(random.integers(-40, len(video.classes) - LENGTH + 40), 0, len(video.classes) - LENGTH)
        part = slice(start, start + LENGTH)
        measures = standardise(scales, "cheap", _widened(video.cheap[part]))
        if name == "judge":
            # The screen will be less sure, or more, of footage that it has not seen.
            doubted = in_doubt(video.screened, np.exp(random.uniform(np.log(0.01), np.log(0.2))))[part]
            measures = evidence(measures, standardise(scales, "costly", _widened(video.costly[part])), doubted)
        clips.append((measures, video.classes[part], video.importance[part]))
    measures, classes, importance = (torch.from_numpy(np.stack(each)) for each in zip(*clips, strict=True))
    return measures.mT, classes, importance


def _widened(halves):
    """PyTorch turns half precision to single many times quicker than NumPy."""
    return torch.from_numpy(halves).float().numpy()


def _loss(logits, classes):
    """Finding a transition matters more than naming it, and a cut has only one frame to be counted in."""
    named = logits.contiguous().log_softmax(dim=1)
    found = torch.cat([named[:, :2], named[:, 2:].logsumexp(dim=1, keepdim=True)], dim=1)
    cuts = torch.stack([named[:, [0, 2, 3, 4]].logsumexp(dim=1), named[:, 1]], dim=1)
    loss = nn.NLLLoss(reduction="none")
    return 0.3 * loss(named, classes) + loss(found, classes.clamp(max=2)) + 4 * loss(cuts, (classes == 1).long())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--refine", action="store_true", help="go on training the judge that is in --out")
    arguments = parser.parse_args()
    videos = [video for folder in arguments.folders for video in load(folder)]
    start = read_arrays(arguments.out) if arguments.refine else None
    np.savez_compressed(arguments.out, **train(videos, arguments.steps, start))


if __name__ == "__main__":
    main()
