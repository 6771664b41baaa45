"""Write a seeded set of edited videos, and the truth about their transitions in `boundaries.csv`.

usage: python -m benchmarks.shots.splice DATA_DIR OUT_DIR --part train|test --videos N [--size 1280x720] [--decoys]

The columns are video, type (cut or gradual), first, last (frames from 0, both included; a cut is the new shot's
first frame) and kind. No encoder is allowed to put key frames at the cuts.
"""

import argparse
import csv
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.shots import effects
from benchmarks.shots.camera import SIZE, Scene, choose_scene, film, log_uniform
from benchmarks.shots.decoys import decoy
from benchmarks.shots.joins import JOINS
from benchmarks.shots.sources import Sources, colour
from tests.media.clips import write_video

FRAMES = 400
_LENGTHS = {"dissolve": (2, 120), "fade": (3, 80), "wipe": (5, 50)}


@dataclass
class Style:
    """What the shots of one video have in common."""

    shot_frames: float
    pace: float
    gradual_share: float
    gradual_frames: float
    busyness: float
    likeness: float
    """How far each shot is graded to look like the one before, from 0 to 1."""
    decoys: bool


def splice(sources, random, decoys=False):
    """The frames of one video, and its transitions as (kind, first, last)."""
    shot_frames = 70 if decoys else log_uniform(random, 7, 90)
    style = Style(
        shot_frames=shot_frames,
        pace=log_uniform(random, 0.3, 3),
        gradual_share=random.uniform(0.1, 0.85),
        gradual_frames=2.1 * np.sqrt(shot_frames) * log_uniform(random, 0.5, 2),
        busyness=0.1 if decoys else random.uniform(0.3, 2.2),
        likeness=random.choice([0, 0, random.uniform(0.5, 1)]),
        decoys=decoys,
    )
    frames, transitions = _edit(sources, random, style)
    if random.random() < 0.35:
        effects.grade(frames, random, 1)
    if random.random() < 0.25:
        effects.frame_in(frames, sources, random)
    if random.random() < 0.25:
        effects.caption(frames, random, lasting=True)
    for overlay, chance in [(effects.logo, 0.35), (effects.ticker, 0.15)]:
        if random.random() < chance:
            overlay(frames, random)
    frames, transitions = _convert_rate(frames, transitions, random)
    if random.random() < 0.2:
        grain = random.standard_normal((23, *frames.shape[1:3], 1), np.float32) * np.float32(random.uniform(1, 5))
        for frame in frames:
            frame += np.roll(grain[random.integers(len(grain))], random.integers(99), axis=1)
    return np.clip(frames, 0, 255, out=frames).astype(np.uint8), transitions


def _edit(sources, random, style):
    pieces, transitions, length = [], [], 0
    scene, tail, kind, was_flat, burst = None, None, None, True, False
    while length < FRAMES:
        next_kind, overlap = _choose_join(random, style)
        head = 0 if tail is None else len(tail)
        body = int(np.clip(style.shot_frames * random.lognormal(0, 0.7), 2, 150))
        # Shots of a few frames come in bursts.
        if burst := random.random() < (0.6 if burst else 0.04):
            body, next_kind, overlap = random.choice([1, 2, 2, 3, 3, 4, 5, 6, 7]), "cut", 0
        body = max(body, 4) if head or overlap else body
        flat = not was_flat and not head and not overlap and body > 5 and random.random() < 0.06
        jump = random.integers(12, 50) if body > 16 and not (flat or style.decoys) and random.random() < 0.1 else 0
        for attempt in range(99):
            if style.decoys:
                scene = Scene([], [])
            elif not scene or attempt or random.random() > (0.25 if head else 0.14) or body < 6:
                scene = choose_scene(sources, random)
            count, pace = head + body + overlap + jump, style.pace * log_uniform(random, 0.5, 2)
            shot = decoy(sources, count, random) if style.decoys else film(scene, count, random, pace)
            effects.grade(shot, random, random.choice([0.05, 0.05, 0.4]))
            if pieces and style.likeness and not (was_flat or scene.drawn):
                effects.match_colours(shot, pieces[-1][-1], style.likeness)
            if flat:
                shot[:] = colour(random)
            if not pieces or _differ(pieces[-1], shot[head:], 0.4 if head else 0.3):
                break
        shot, jump_at = _jump_cut(shot, head + body // 2, jump)
        if not (flat or jump_at or style.decoys) and body > 20 and random.random() < 0.13:
            effects.pass_by(shot, sources, random)
        if not flat:
            effects.disturb(shot, sources, random, style.busyness, scene.drawn)
        if head:
            shot[:head] = JOINS[kind](tail, shot[:head], random)
        elif pieces and body > 2 and random.random() < 0.08:
            # A cut between the two fields of an interlaced frame.
            shot[0] += (pieces[-1][-1] - shot[0]) * random.uniform(0.1, 0.5)
        if pieces:
            transitions.append((kind, length, length + max(head - 1, 0)))
        if jump_at:
            transitions.append(("cut", length + jump_at, length + jump_at))
        pieces.append(shot[: head + body])
        tail, kind, was_flat, length = shot[head + body :], next_kind, flat, length + head + body
    return np.concatenate(pieces), transitions


def _choose_join(random, style):
    if random.random() > style.gradual_share:
        return "cut", 0
    kind = str(random.choice(list(JOINS), p=[0.67, 0.2, 0.13]))
    return kind, int(np.clip(style.gradual_frames * random.lognormal(0, 0.7), *_LENGTHS[kind]))


def _jump_cut(shot, at, frames):
    """The shot made shorter by some frames: from its middle if the jump would show, and where, else from its end."""
    if frames:
        pairs = [(at - 2, at - 1), (at - 1, at + frames), (at + frames, at + frames + 1)]
        before, across, after = (np.abs(shot[a] - shot[b]).mean() for a, b in pairs)
        if across > max(3 * before, 3 * after, 0.18 * shot[at].std() + 1):
            return np.delete(shot, slice(at, at + frames), axis=0), at
    return shot[: len(shot) - frames], None


def _differ(old, new, least):
    """Whether a viewer could tell two shots apart: another view of one scene may be nearly the same picture."""
    last, first = (cv2.resize(frame, (32, 24), interpolation=cv2.INTER_AREA) for frame in (old[-1], new[0]))
    step = np.abs((last - last.mean()) - (first - first.mean())).mean()
    return step > least * max(last.std(), first.std()) + 1 or not (last.std() or first.std())


def _convert_rate(frames, transitions, random):
    """Repeat, drop or blend frames, as a change of frame rate does."""
    ratio = random.choice([1, 0.8, 5 / 6, 0.5, 0.4, 1 / 3, 1.2], p=[0.68, 0.1, 0.07, 0.07, 0.02, 0.02, 0.04])
    if ratio == 1:
        return frames, transitions
    places = np.arange(0, len(frames) - 1, ratio)[: FRAMES + 150]
    shown = places.round().astype(int)
    if 0.8 <= ratio < 1 and random.random() < 0.35:
        before, share = places.astype(int), (places % 1).astype(np.float32)[:, None, None, None]
        return frames[before] * (1 - share) + frames[before + 1] * share, retime(transitions, shown)
    return frames[shown], retime(transitions, shown)


def retime(transitions, shown):
    """The transitions of a video whose frame n is frame `shown[n]` of the original."""
    moved = {}
    for kind, first, last in transitions:
        start, end = np.searchsorted(shown, [first, last + 1]).tolist()
        if 0 < start < len(shown):
            moved[start] = ("cut", start, start) if kind == "cut" or end == start else (kind, start, end - 1)
    return list(moved.values())


def encode(path, frames, size, random):
    def pictures():
        for frame in frames:
            sized = frame if size == SIZE else cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC)
            yield av.VideoFrame.from_ndarray(cv2.cvtColor(sized, cv2.COLOR_RGB2YUV_I420), format="yuv420p")

    group = str(random.choice([12, 15, 30, 60, 250]))
    if size == SIZE and random.random() < 0.25:
        quantiser = str(random.integers(2, 7))
        codec, options = "mpeg2video", {"qmin": quantiser, "qmax": quantiser, "bf": "2", "sc_threshold": "1000000000"}
    else:
        # Thumbnails of a larger video hide most of its artefacts, so a small one needs a higher quality to match.
        quality = random.integers(10, 27) if size == SIZE else random.integers(20, 32)
        codec, options = "libx264", {"preset": "superfast", "crf": str(quality), "sc_threshold": "0"}
    write_video(path, pictures(), int(random.choice([24, 25, 30])), codec, options=options | {"g": group})


def write_set(data, folder, part, videos, size=SIZE, decoys=False):
    cv2.setNumThreads(1)
    sources = Sources(data, part)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "boundaries.csv").open("w", newline="", buffering=1) as file:
        truth = csv.writer(file)
        truth.writerow(["video", "type", "first", "last", "kind"])
        for number in range(videos):
            random = np.random.default_rng([part == "test", number, decoys])
            frames, transitions = splice(sources, random, decoys)
            encode(folder / (name := f"{number:04}.mp4"), frames, size, random)
            for kind, first, last in transitions:
                truth.writerow([name, "cut" if kind == "cut" else "gradual", first, last, kind])


def read_truth(folder):
    """Each video's transitions, as (kind, first, last). A set that does not name kinds has 'cut' and 'gradual'."""
    truth = {path: [] for path in sorted(folder.iterdir()) if path.suffix != ".csv"}
    with (folder / "boundaries.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            truth[folder / row["video"]].append((row.get("kind", row["type"]), int(row["first"]), int(row["last"])))
    return truth


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--part", choices=["train", "test"], required=True)
    parser.add_argument("--videos", type=int, required=True)
    parser.add_argument("--size", type=lambda text: tuple(map(int, text.split("x"))), default=SIZE)
    parser.add_argument("--decoys", action="store_true", help="fill the shots with what only looks like a transition")
    arguments = parser.parse_args()
    write_set(arguments.data, arguments.out, arguments.part, arguments.videos, arguments.size, arguments.decoys)


if __name__ == "__main__":
    main()
