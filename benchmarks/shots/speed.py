"""Time vidx beside PySceneDetect and a bare FFmpeg decode: whole processes, by the wall clock, on a quiet machine.

usage: python -m benchmarks.shots.speed VIDEOS_DIR FOOTAGE_DIR [--scenedetect PROGRAM] [--runs N]
           [--shots NAME...] [--ingest NAME...] [--clips DIR [--earlier CHECKOUT]]

Each file of VIDEOS_DIR is a row. FOOTAGE_DIR is one row: the sum of a process for each of its files.
A folder of small clips is ingested by one process, beside the vidx of an earlier checkout if one is given.
The programs take turns, and the median run is reported. Prints Markdown tables.
"""

import argparse
import os
import shutil
import statistics
import tempfile
from itertools import chain
from pathlib import Path

from benchmarks import timing
from benchmarks.timing import VIDX


def timed(commands):
    """Wall and CPU seconds of some commands, run in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        return timing.timed(commands, cwd=folder)[:2]


def print_row(name, runs, contestants):
    """One row for vidx and then its peers, each given as a list of commands."""
    rounds = [[timed(commands) for commands in contestants] for _ in range(runs)]
    ours, *peers = (statistics.median_low(results) for results in zip(*rounds, strict=True))
    cells = [f"{wall_s:.2f} ({cpu_s:.1f})" for wall_s, cpu_s in (ours, *peers)]
    timing.print_row(name, *cells, *(f"{wall_s / ours[0]:.2f}×" for wall_s, _ in peers))


def print_head(ours, peer):
    timing.print_head(
        "Input", f"`{ours}`", f"`{peer}`", "`ffmpeg -f null`", "Speed against PySceneDetect", "Against FFmpeg"
    )


def ingest(paths, vidx=VIDX):
    return [[*vidx, "ingest", *paths, "--index", "index"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("videos", type=Path)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--scenedetect", default="scenedetect", metavar="PROGRAM")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--shots", nargs="*", metavar="NAME", help="rows to time `vidx shots` on; all by default")
    parser.add_argument("--ingest", nargs="*", default=["720p.mp4", "1080p.mp4"], metavar="NAME", help="and ingest")
    parser.add_argument("--clips", type=Path, metavar="DIR", help="a folder of small clips to time ingest on")
    parser.add_argument("--earlier", type=Path, metavar="CHECKOUT", help="another vidx to ingest those clips with")
    arguments = parser.parse_args()
    scenedetect, ffmpeg = shutil.which(arguments.scenedetect), shutil.which("ffmpeg")
    if not (scenedetect and ffmpeg):
        parser.error("needs the ffmpeg program, and PySceneDetect in an environment of its own: see --scenedetect")

    def detect(path):
        return [Path(scenedetect).absolute(), "-q", "-i", path, "detect-adaptive"]

    def decode(path):
        return [ffmpeg, "-v", "error", "-i", path, "-an", "-f", "null", "-"]

    inputs = {path.name: [path] for path in sorted(arguments.videos.absolute().iterdir())}
    footage = f"{arguments.footage.name}/"
    inputs[footage] = sorted(arguments.footage.absolute().iterdir())
    shots = list(inputs) if arguments.shots is None else arguments.shots
    if unknown := {*shots, *arguments.ingest} - inputs.keys():
        parser.error(f"no input {min(unknown)}; choose from {', '.join(inputs)}")
    earlier = [["env", f"PYTHONPATH={arguments.earlier.absolute()}", *VIDX]] if arguments.earlier else []

    # Otherwise whichever program went first would pay for reading the disk, and for compiling its code.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for path in chain(*inputs.values(), arguments.clips.rglob("*") if arguments.clips else ()):
        if path.is_file():
            path.read_bytes()
    short = inputs[footage][0]
    timed([[*VIDX, "shots", short], detect(short)])
    for vidx in (VIDX, *earlier):
        timed(ingest([short], vidx))

    print(f"Wall seconds (CPU seconds) on {os.cpu_count()} cores, median of {arguments.runs}.")
    print_head("vidx shots", "scenedetect detect-adaptive")
    for name in shots:
        paths = inputs[name]
        ours = [[*VIDX, "shots", path] for path in paths]
        print_row(name, arguments.runs, [ours, list(map(detect, paths)), list(map(decode, paths))])
    print_head("vidx ingest", "scenedetect detect-adaptive save-images -n 1")
    for name in arguments.ingest:
        paths = inputs[name]
        peer = [[*detect(path), "save-images", "-n", "1"] for path in paths]
        print_row(name, arguments.runs, [ingest(paths), peer, list(map(decode, paths))])
    if arguments.clips:
        timing.print_head("Input", "`vidx ingest`", *(["The earlier `vidx ingest`", "Speed"] if earlier else []))
        contestants = [ingest([arguments.clips.absolute()], vidx) for vidx in (VIDX, *earlier)]
        print_row(f"{arguments.clips.name}/", arguments.runs, contestants)


if __name__ == "__main__":
    main()
