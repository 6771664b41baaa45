"""Time vidx beside PySceneDetect and a bare FFmpeg decode: whole processes, by the wall clock, on a quiet machine.

usage: python -m benchmarks.shots.speed VIDEOS_DIR FOOTAGE_DIR [--scenedetect PROGRAM] [--runs N] [--ingest NAME...]

Each file of VIDEOS_DIR is a row. FOOTAGE_DIR is one row: the sum of a process for each of its files.
The programs take turns, and the median run is reported. Prints Markdown tables.
"""

import argparse
import os
import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks import timing
from benchmarks.timing import VIDX


def timed(commands):
    """Wall and CPU seconds of some commands, run in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        return timing.timed(commands, cwd=folder)[:2]


def print_row(name, runs, contestants):
    """One row for vidx, PySceneDetect and FFmpeg, each given as a list of commands."""
    rounds = [[timed(commands) for commands in contestants] for _ in range(runs)]
    ours, peer, decode = (statistics.median_low(results) for results in zip(*rounds, strict=True))
    cells = [f"{wall_s:.2f} ({cpu_s:.1f})" for wall_s, cpu_s in (ours, peer, decode)]
    print(f"| {name} | {' | '.join(cells)} | {peer[0] / ours[0]:.2f}× | {decode[0] / ours[0]:.2f}× |", flush=True)


def print_head(ours, peer):
    print(f"\n| Input | `{ours}` | `{peer}` | `ffmpeg -f null` | Speed against PySceneDetect | Against FFmpeg |")
    print("| --- " * 6 + "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("videos", type=Path)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--scenedetect", default="scenedetect", metavar="PROGRAM")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--ingest", nargs="*", default=["720p.mp4"], metavar="NAME", help="files to time ingest on")
    arguments = parser.parse_args()
    scenedetect, ffmpeg = shutil.which(arguments.scenedetect), shutil.which("ffmpeg")
    if not (scenedetect and ffmpeg):
        parser.error("needs the ffmpeg program, and PySceneDetect in an environment of its own: see --scenedetect")

    def detect(path):
        return [Path(scenedetect).absolute(), "-q", "-i", path, "detect-adaptive"]

    def decode(path):
        return [ffmpeg, "-v", "error", "-i", path, "-an", "-f", "null", "-"]

    inputs = {path.name: [path] for path in sorted(arguments.videos.absolute().iterdir())}
    inputs[f"{arguments.footage.name}/"] = sorted(arguments.footage.absolute().iterdir())
    # Otherwise whichever program went first would pay for reading the disk.
    for paths in inputs.values():
        for path in paths:
            path.read_bytes()
    timed([[*VIDX, "shots", paths[0]], detect(paths[0])])

    print(f"Wall seconds (CPU seconds) on {os.cpu_count()} cores, median of {arguments.runs}.")
    print_head("vidx shots", "scenedetect detect-adaptive")
    for name, paths in inputs.items():
        ours = [[*VIDX, "shots", path] for path in paths]
        print_row(name, arguments.runs, [ours, list(map(detect, paths)), list(map(decode, paths))])
    print_head("vidx ingest", "scenedetect detect-adaptive save-images -n 1")
    for name in arguments.ingest:
        paths = inputs[name]
        peer = [[*detect(path), "save-images", "-n", "1"] for path in paths]
        ours = [[*VIDX, "ingest", *paths, "--index", "index"]]
        print_row(name, arguments.runs, [ours, peer, list(map(decode, paths))])


if __name__ == "__main__":
    main()
