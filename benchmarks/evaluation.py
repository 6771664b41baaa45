"""`vidx eval` against ir_measures on infAP, as whole processes: python -m benchmarks.evaluation SHARED_DIR

The judgments are NIST's for TRECVID 2021 ad-hoc search, without their strata. Each of the 20 runs is the real 2021
run (20 topics of 1,000 shots), reordered by seeded noise. The tenfold job repeats every topic under ten numbers.
It needs ir_measures, and a quiet machine.
"""

import argparse
import csv
import gzip
import math
import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import timed

RUNS = 20
# The quickest way to use ir_measures: one process that reads the judgments once. Its command takes one run at a time.
PEER = """
import sys, ir_measures
evaluator = ir_measures.pytrec_eval.evaluator([ir_measures.infAP], ir_measures.read_trec_qrels(sys.argv[1]))
for run in sys.argv[2:]:
    print(evaluator.calc_aggregate(ir_measures.read_trec_run(run))[ir_measures.infAP])
"""


def write_job(case: Path, folder: Path, copies: int) -> list[str]:
    """The paths of the judgments and of the runs."""
    folder.mkdir()
    qrels, run = (
        [line.split() for line in gzip.decompress((case / name).read_bytes()).decode().splitlines()]
        for name in ("qrels.txt.gz", "run.txt.gz")
    )
    offsets = [10_000 * copy for copy in range(copies)]
    files = {"qrels.txt": [f"{int(t) + offset} 0 {shot} {grade}" for offset in offsets for t, _, shot, grade in qrels]}
    for number in range(RUNS):
        noise = np.random.default_rng(number).normal(0, 20 * number, len(run))
        rows = sorted((int(row[0]), int(row[3]) + shift, row[2]) for row, shift in zip(run, noise, strict=True))
        files[f"run{number:02}.txt"] = [
            f"{topic + offset} 0 {shot} {at % 1000 + 1} {9999 - at % 1000} run{number:02}"
            for offset in offsets
            for at, (topic, _, shot) in enumerate(rows)
        ]
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    return [str(folder / name) for name in files]


def compare(title: str, files: list[str], repeats: int, environment: dict[str, str]) -> float:
    """Print both tools' median times, after checking that they agree. Returns vidx's wall time."""
    ours = [[sys.executable, "-m", "vidx", "eval", *files, "--depth", "1000", "--format", "csv"]]
    theirs = [[sys.executable, "-c", PEER, *files]]
    # They take turns, so that a busy spell slows both. The first turn fills the caches.
    turns = [(timed(ours, env=environment), timed(theirs, env=environment)) for _ in range(repeats + 1)][1:]
    values = [float(row["value"]) for row in csv.DictReader(turns[0][0].output.splitlines())]
    np.testing.assert_allclose(values, np.array(turns[0][1].output.split(), float), rtol=0, atol=1e-9)
    (our_wall, our_cpu), (their_wall, their_cpu) = (
        (statistics.median(t.wall_s for t in tool), statistics.median(t.cpu_s for t in tool))
        for tool in zip(*turns, strict=True)
    )
    print(
        f"{title}: vidx {our_wall:.2f} s ({our_cpu:.2f} CPU s), ir_measures {their_wall:.2f} s ({their_cpu:.2f} CPU s):"
        f" {their_wall / our_wall:.2f}× as fast ({their_cpu / our_cpu:.2f}× in CPU)"
    )
    return our_wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    case = arguments.shared / "data/trecvid/cases/real-tv21-infap"
    with tempfile.TemporaryDirectory() as scratch:
        # Both tools run from compiled bytecode, as they do once installed.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        environment["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        qrels, *runs = files = write_job(case, Path(scratch, "real"), 1)
        real_s = compare(f"{RUNS} runs of 20,000 lines", files, arguments.repeats, environment)
        one_by_one = timed(
            [[sys.executable, "-m", "ir_measures", qrels, run, "infAP"] for run in runs], env=environment
        )
        print(f"  the ir_measures command, once a run: {one_by_one.wall_s:.2f} s; {one_by_one.wall_s / real_s:.1f}×")
        files = write_job(case, Path(scratch, "tenfold"), 10)
        tenfold_s = compare(f"{RUNS} runs of 200,000 lines", files, min(arguments.repeats, 3), environment)
    lines = RUNS * 20_000
    sort_growth = 10 * math.log(10 * lines) / math.log(lines)
    print(f"Ten times the lines take {tenfold_s / real_s:.1f}× as long; a sort takes {sort_growth:.1f}×.")


if __name__ == "__main__":
    main()
