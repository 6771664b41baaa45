"""Every published figure, beside its peer or baseline: python -m benchmarks SHARED_DIR WORK_DIR [NAME...]

It needs the `bench` and `neural` extras, the ffmpeg program, PySceneDetect in an environment of its own, a quiet
machine, and about three hours on two cores.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import get_args

from benchmarks.keypoints.methods import OPENCV
from vidx.features.keypoints import Detector


def benchmarks(shared, work, scenedetect):
    """For each, the arguments of its `python -m` commands. Later ones reuse earlier ones' indexes."""
    data = shared / "data"
    voc, scenes, footage, shots, actions = (data / name for name in ("voc", "scenes", "footage", "shots", "actions"))
    tried = {each: work / f"{each.name}-civr07-unlabelled" for each in (voc, scenes)}
    grids = ["vidx", "experiment", "civr07", "lip06", "--index"]
    papers = [[*grids, to, "--train", each / "train.csv", "--test", each / "test.csv"] for each, to in tried.items()]
    splice, accuracy = ["benchmarks.shots.splice", data, "--part", "test"], "benchmarks.shots.accuracy"
    small, large = work / "spliced", work / "spliced-720"
    keypoints, counts = "benchmarks.keypoints.accuracy", "benchmarks.concepts.counts"
    return {
        "job": [["benchmarks.concepts.job", shared, work]],
        "kernels": [["benchmarks.concepts.kernels", voc, work]],
        "video": [["benchmarks.concepts.video", scenes, work]],
        "actions": [["benchmarks.motion.actions", actions, work, "--profile", name] for name in ("default", "neural")],
        "cameras": [["benchmarks.motion.cameras", voc / "images", work]],
        "few-labels": [["benchmarks.concepts.few_labels", scenes, work]],
        "calibration": [["benchmarks.concepts.calibration", scenes, work]],
        "counts": [[counts, scenes, work, "--draws", "2"], [counts, voc, work, "--profile", "neural"]],
        "by-example": [["benchmarks.concepts.by_example", voc, work]],
        "neural": [["benchmarks.neural.accuracy", voc, work]],
        "neural-speed": [["benchmarks.neural.speed", voc, work]],
        "neural-video": [["benchmarks.neural.video", data / "clips", work / "videos/720p.mp4", work]],
        "neural-scale": [["benchmarks.neural.scale", voc, work]],
        "importing": [["benchmarks.importing"]],
        "paper-size": [["benchmarks.concepts.paper_size", voc, work]],
        "teaching": [["benchmarks.teaching", shared, "--index", work / "voc-default-unlabelled"]],
        "shots": [
            [accuracy, shots],
            [accuracy, data, "--clips"],
            [*splice, small, "--videos", "150"],
            [accuracy, small],
            [*splice, large, "--videos", "16", "--size", "1280x720"],
            *([accuracy, large, *options] for options in ([], ["--every-frame"], ["--scenedetect", scenedetect])),
        ],
        "moments": [["benchmarks.moments", shared, work]],
        "shots-speed": [
            ["benchmarks.shots.speed", work / "videos", footage, "--clips", actions, "--scenedetect", scenedetect]
        ],
        "interfaces": [["benchmarks.interfaces", shared, work / "videos", work]],
        "keypoints": [["benchmarks.keypoints.speed", voc / "images"]],
        "keypoints-quality": [
            [keypoints, scenes / "train.csv", OPENCV, *(f"{each}+sift" for each in get_args(Detector))],
            [keypoints, scenes / "train.csv", "dog+rootsift", "dog+pca-sift"],
            [keypoints, voc / "train.csv", OPENCV],
            *([keypoints, voc / "train.csv", "dog+sift", "--budget", budget] for budget in ("500", "800", "1200")),
            ["benchmarks.keypoints.repeatability", voc / "images", "--pictures", "20"],
            ["benchmarks.keypoints.eigenspace", "check", voc / "images"],
        ],
        "evaluation": [["benchmarks.evaluation", shared]],
        "scale": [["benchmarks.service.scale"]],
        "faults": [["benchmarks.service.faults"]],
        "growth": [["benchmarks.service.growth", scenes]],
        "papers": [*papers, ["benchmarks.concepts.claims", *tried.values()]],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(benchmarks(Path(), Path(), "")))
    parser.add_argument("--scenedetect", default="scenedetect", metavar="PROGRAM")
    arguments = parser.parse_args()
    shared, work = arguments.shared.resolve(), arguments.work.resolve()
    known = benchmarks(shared, work, arguments.scenedetect)
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark {min(unknown)}; choose from {', '.join(known)}")
    # An installed package runs from bytecode, and so must a checkout that is timed against one.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    work.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in arguments.names or known:
        print(f"\n## {name} ({time.strftime('%H:%M')})", flush=True)
        if name in ("shots-speed", "interfaces", "neural-video") and not (work / "videos").exists():
            subprocess.run(["bash", shared / "make_benchmark_videos.sh", work / "videos"], check=True)
        if any(subprocess.run([sys.executable, "-m", *command]).returncode for command in known[name]):
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
