"""Are brief moments in uncut takes found, and how many shots does that cost?

usage: python -m benchmarks.moments SHARED_DIR WORK_DIR [--seeds SEED...] [--photographs DIR] [--sets NAME...]

A moment is found if a search by its picture puts first a shot whose keyframe lies inside it. It needs the ffmpeg
program. An evenly split set has as many shots as its takes need to be no longer than 10 s each.
"""

import argparse
import csv
import math
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import vidx
from benchmarks.timing import print_head, print_row

VIDEOS = ("pan", "passing", "slides")


def fresh_index(folder, videos):
    shutil.rmtree(folder, ignore_errors=True)
    index = vidx.open(folder)
    index.ingest(videos)
    return index


def count_moments(index, folder):
    """How many moments there are in each video, how many hold a keyframe, and how many a search finds."""
    rows = index.sql("SELECT shot_id, path, keyframe_s FROM shots JOIN videos USING (video_id)").fetchall()
    keyframes = {shot_id: (Path(path).stem, keyframe_s) for shot_id, path, keyframe_s in rows}
    moments, held, found = Counter(), Counter(), Counter()
    with (folder / "moments.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            video, start_s, end_s = Path(row["path"]).stem, float(row["start_s"]), float(row["end_s"])
            inside = {shot for shot, (name, at_s) in keyframes.items() if name == video and start_s <= at_s < end_s}
            ((first,),) = index.search(like=folder / row["picture"], top=1).select("shot_id").fetchall()
            moments[video] += 1
            held[video] += bool(inside)
            found[video] += first in inside
    return moments, held, found


def print_moments(shared, work, photographs, seeds):
    print_head("Seed", "Shots", "With a keyframe", *VIDEOS, "Found first")
    for seed in seeds:
        folder = work / f"moments-{photographs.parent.name}-{seed}"
        if not (folder / "moments.csv").exists():
            shutil.rmtree(folder, ignore_errors=True)
            subprocess.run([sys.executable, shared / "make_moments.py", photographs, folder, seed], check=True)
        index = fresh_index(work / "moments-index", folder / "videos")
        moments, held, found = count_moments(index, folder)
        ((shots,),) = index.sql("SELECT count(*) FROM shots").fetchall()
        each = (f"{found[video]} of {moments[video]}" for video in VIDEOS)
        print_row(seed, shots, held.total(), *each, f"{found.total()} of {moments.total()}")


def print_growth(shared, work, names):
    print_head("Set", "Takes", "Shots if split evenly", "Shots", "Ratio")
    for name in names:
        index = fresh_index(work / "moments-index", shared / "data" / name)
        takes = index.sql("SELECT max(end_s) - min(start_s), count(*) FROM shots GROUP BY take_id").fetchall()
        even, shots = sum(math.ceil(length_s / 10 - 1e-6) for length_s, _ in takes), sum(count for _, count in takes)
        print_row(name, len(takes), even, shots, f"{shots / even:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seeds", nargs="*", default=["1", "2", "3"])
    parser.add_argument("--photographs", type=Path, help="at least 47 JPEG files, wider than they are tall")
    parser.add_argument("--sets", nargs="*", default=["footage", "shots", "clips", "actions"], metavar="NAME")
    arguments = parser.parse_args()
    shared, work = arguments.shared, arguments.work
    if arguments.seeds:
        print_moments(shared, work, arguments.photographs or shared / "data/voc/images", arguments.seeds)
    if arguments.sets:
        print_growth(shared, work, arguments.sets)


if __name__ == "__main__":
    main()
