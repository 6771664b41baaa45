"""The whole job beside the plain baseline: python -m benchmarks.concepts.job SHARED_DIR WORK_DIR [CASE...]

vidx's time is that of four processes: ingest, label, train and eval. numba's cache is warm.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

import vidx
from benchmarks.timing import VIDX, print_head, print_row, timed

# The photographs, the baseline's vocabulary size, and the profiles to run beside it.
CASES = {
    "voc": ("voc", 1000, ["civr07", "default"]),
    "scenes": ("scenes", 1000, ["civr07", "default"]),
    "voc-10000": ("voc", 10_000, ["civr07-10000"]),
}


def run_job(photographs, profile, work):
    """Wall seconds, mean AP, and bytes of features a shot. The index, before its labels, stays for other benchmarks."""
    folder, kept = work / "job", work / f"{photographs.name}-{Path(profile).stem}-unlabelled"
    for old in (folder, kept):
        shutil.rmtree(old, ignore_errors=True)
    index = ["--index", folder]
    ingest = timed([[*VIDX, "ingest", photographs / "images", "--profile", profile, *index]])
    shutil.copytree(folder, kept)
    learn = timed([[*VIDX, "label", photographs / "train.csv", *index], [*VIDX, "train", *index]])
    judge = timed([[*VIDX, "eval", photographs / "test.csv", "--format", "json", *index]])
    [(shots,)] = vidx.open(folder).sql("SELECT count(*) FROM shots").fetchall()
    size = vidx.open(folder).status()["disk_bytes"]["features"] / shots
    return [step.wall_s for step in (ingest, learn, judge)], json.loads(judge.output)[0]["value"], size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    arguments = parser.parse_args()
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    (large := work / "civr07-10000.toml").write_text('extends = "civr07"\n[channels.words]\nwords = 10000\n')
    shutil.rmtree(work / "demo", ignore_errors=True)
    timed([[*VIDX, "demo", work / "demo"]])
    print_head("Set", "Method", "Mean AP", "Wall s (ingest + train + eval)", "Speed against the baseline", "kB a shot")
    for name, words, profiles in map(CASES.get, arguments.cases):
        photographs = arguments.shared / "data" / name
        plain = timed([[sys.executable, arguments.shared / "baseline/plain_concepts.py", photographs, words]])
        print_row(
            name, f"baseline, {words} words", json.loads(plain.output)["map"]["fused"], f"{plain.wall_s:.1f}", "", ""
        )
        for profile in profiles:
            steps, value, size = run_job(photographs, large if profile == large.stem else profile, work)
            wall = f"{sum(steps):.1f} ({' + '.join(f'{step:.1f}' for step in steps)})"
            print_row(name, f"`{profile}`", value, wall, f"{plain.wall_s / sum(steps):.2f}×", f"{size / 1000:.1f}")


if __name__ == "__main__":
    main()
