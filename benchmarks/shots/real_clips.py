"""The real clips of the test data: which part each belongs to, and where it holds transitions of its own.

`real_transitions.csv` is model-labelled, from contact sheets of every place where a detector had any doubt, so it may
lack a subtle transition. An `unclear` stretch could be a jump cut or lost frames, and is neither trained on nor scored.
"""

import csv
from pathlib import Path

# Frames this near a gradual transition may still hold a trace of the other shot.
_MARGIN = 6


def clip_truth(data, part):
    """The transitions (kind, first, last) of each clip in 'train' or 'test'. No recording is in both."""
    with (data / "actions" / f"{part}.csv").open(newline="") as file:
        actions = sorted({data / "actions" / row["path"] for row in csv.DictReader(file)})
    truth = {path: [] for path in actions + share_of(sorted(data.glob("clips/videos/*.mp4")), part, 4)}
    with Path(__file__).with_name("real_transitions.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            truth.get(data / row["video"], []).append((row["kind"], int(row["first"]), int(row["last"])))
    return truth


def share_of(items, part, every):
    """One item in `every` for 'test', and the rest for 'train'."""
    return [item for n, item in enumerate(items) if (n % every == 0) == (part == "test")]


def runs_between(transitions):
    """The start and end of each run of frames that holds no transition. The last has no end."""
    starts = [0] + [last if kind == "cut" else last + _MARGIN for kind, _, last in transitions]
    ends = [first if kind == "cut" else max(first - _MARGIN, 0) for kind, first, _ in transitions]
    return list(zip(starts, [*ends, None], strict=True))
