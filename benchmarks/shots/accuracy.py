"""Score `vidx shots` on a folder of videos with a `boundaries.csv`, spliced or real.

usage: python -m benchmarks.shots.accuracy SET_DIR [--clips] [--every-frame] [--scenedetect PROGRAM] [--errors]

A shot start matches one true transition if it lies within it, give or take two frames. Cuts are matched first.
"""

import argparse
import csv
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.shots.real_clips import clip_truth
from benchmarks.shots.splice import read_truth
from vidx.media.scan import scan
from vidx.media.shots import takes

SLACK = 2


def match(truth, found):
    """Pairs of a true transition (kind, first, last) and a found one (kind, frame). Either may be None.

    A stretch whose kind is 'unclear' need not be found, and what is found in it is not counted.
    """
    unused, pairs = list(found), []
    for true in sorted(truth, key=lambda each: (each[0] == "unclear", each[0] != "cut", each[1])):
        _, first, last = true
        near = [each for each in unused if first - SLACK <= each[1] <= last + SLACK]
        if true[0] == "unclear":
            unused = [each for each in unused if each not in near]
            continue
        pairs.append((true, min(near, key=lambda each: abs(2 * each[1] - first - last), default=None)))
        if near:
            unused.remove(pairs[-1][1])
    return pairs + [(None, each) for each in unused]


def figures(pairs):
    hits = [(true, found) for true, found in pairs if true and found]
    wanted, caught = Counter(true[0] for true, _ in pairs if true), Counter(true[0] for true, _ in hits)
    reported = sum(found is not None for _, found in pairs)
    shares = {
        "f1": (2 * len(hits), reported + wanted.total()),
        "precision": (len(hits), reported),
        "recall": (len(hits), wanted.total()),
        **{f"{kind}_recall": (caught[kind], wanted[kind]) for kind in sorted(wanted)},
        "gradual_recall": (len(hits) - caught["cut"], wanted.total() - wanted["cut"]),
        "cuts_exact": (sum(true[0] == "cut" and true[1] == found[1] for true, found in hits), caught["cut"]),
    }
    if "gradual" not in wanted:
        shares["named_right"] = (sum(true[0] == found[0] for true, found in hits), len(hits))
    return {"transitions": wanted.total()} | {name: round(a / b, 3) for name, (a, b) in shares.items() if b}


def by_vidx(path, skim=True):
    return [(shot.transition, shot.start_frame) for shot in takes(scan(path, skim=skim))[1:]]


def by_scenedetect(program, path):
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "-q", "-i", path, "-o", folder, "detect-adaptive", "list-scenes", "-s", "-f", "list.csv"]
        subprocess.run(command, check=True)
        rows = list(csv.DictReader(Path(folder, "list.csv").read_text().splitlines()))
    return [("cut", int(row["Start Frame"]) - 1) for row in rows[1:]]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clips", action="store_true", help="the folder is the test data: score its held-out clips")
    parser.add_argument("--every-frame", action="store_true", help="decode high definition in full, for comparison")
    parser.add_argument("--scenedetect", metavar="PROGRAM", help="score PySceneDetect's adaptive detector instead")
    parser.add_argument("--errors", action="store_true", help="list every miss and false alarm")
    arguments = parser.parse_args()
    pairs = []
    truths = clip_truth(arguments.folder, "test") if arguments.clips else read_truth(arguments.folder)
    for path, truth in truths.items():
        peer = arguments.scenedetect
        pairs += (new := match(truth, by_scenedetect(peer, path) if peer else by_vidx(path, not arguments.every_frame)))
        for true, found in new:
            if arguments.errors and not (true and found):
                print(path.name, *(("missed", *true) if true else ("invented", *found)))
    print(json.dumps(figures(pairs)))


if __name__ == "__main__":
    main()
