"""Every published figure, beside its peer or baseline: python -m benchmarks SHARED_DIR WORK_DIR [NAME...]

It needs the `bench` and `neural` extras, the ffmpeg program, PySceneDetect in an environment of its own, a quiet
machine, and about two hours on two cores.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path


def benchmarks(shared, work, scenedetect):
    """The arguments to `python -m` for each, in an order in which later ones reuse earlier ones' indexes."""
    voc, scenes, footage, shots = (shared / "data" / name for name in ("voc", "scenes", "footage", "shots"))
    papers = {
        f"papers-{each.name}": [
            *("vidx", "experiment", "civr07", "lip06", "--train", each / "train.csv", "--test", each / "test.csv"),
            *("--index", work / f"{each.name}-civr07-unlabelled"),
        ]
        for each in (voc, scenes)
    }
    return {
        "job": ["benchmarks.concepts.job", shared, work],
        "kernels": ["benchmarks.concepts.kernels", voc, work],
        "video": ["benchmarks.concepts.video", scenes, work],
        "few-labels": ["benchmarks.concepts.few_labels", scenes, work],
        "calibration": ["benchmarks.concepts.calibration", scenes, work],
        "by-example": ["benchmarks.concepts.by_example", voc, work],
        "neural": ["benchmarks.concepts.neural", voc, work],
        "paper-size": ["benchmarks.concepts.paper_size", voc, work],
        "teaching": ["benchmarks.teaching", shared, "--index", work / "voc-default-unlabelled"],
        "shots": ["benchmarks.shots.accuracy", shots],
        "shots-speed": ["benchmarks.shots.speed", work / "videos", footage, "--scenedetect", scenedetect],
        "keypoints": ["benchmarks.keypoints.speed", voc / "images"],
        "evaluation": ["benchmarks.evaluation", shared],
        "scale": ["benchmarks.service.scale"],
        "faults": ["benchmarks.service.faults"],
        "growth": ["benchmarks.service.growth", scenes],
        **papers,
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
        print(f"\n## {name}", flush=True)
        if name == "shots-speed" and not (work / "videos").exists():
            subprocess.run(["bash", shared / "make_benchmark_videos.sh", work / "videos"], check=True)
        if subprocess.run([sys.executable, "-m", *known[name]]).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
