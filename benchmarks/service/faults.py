"""`kill -9` at seeded random moments of ingest, labelling, training and compaction.

    python -m benchmarks.service.faults --kills 50

After each kill no worker may be left, and the index must open, hold only whole videos and every acknowledged label, and
pass `check`. Running the work again must then give the shots and labels of a run that was left alone.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import vidx
from benchmarks.service.victim import PHASES, work
from tests.ingest.archive import WORDS, assert_whole, group_members, label, profile, put, rows, tables, wait_for
from vidx.store.merging import FAN_IN

_COMPARED = ("videos", "files", "shots", "keyframes", "labels")


def kills(folder: Path, count: int, seed: int, settings: str = WORDS) -> Iterator[tuple[str, bool]]:
    """Each attempt's phase, and whether it died before it was done, until `count` have. Raises on any loss."""
    base, chance = _prepare(folder, settings), random.Random(seed)
    undisturbed: dict[str, tuple[float, dict]] = {}
    for number in range(count):
        phase, interrupted = PHASES[number % len(PHASES)], False
        if phase not in undisturbed:
            index = _copy(base, phase)
            undisturbed[phase] = _run(phase, index, None)[1], tables(index, _COMPARED)
        length_s, expected = undisturbed[phase]
        while not interrupted:
            index = _copy(base, phase)
            said, _ = _run(phase, index, chance.uniform(0, length_s))
            if (index.folder / "catalog.json").exists():
                _inspect(index, set(said) - {"ready", "done"}, had_scores=phase != "first ingest")
            work(phase, index, folder)
            assert tables(index, _COMPARED) == expected, f"the rerun of {phase} differs"
            assert_whole(index)
            assert index.status()["channels"], "the rerun left the channels unbuilt"
            interrupted, length_s = "done" not in said, 0.7 * length_s
            yield phase, interrupted


def _prepare(folder: Path, settings: str) -> vidx.Index:
    """A trained index in which every table is one file short of a merge."""
    base = vidx.open(folder / "base")
    for seed in range(4):
        put(folder / "new" / f"{seed}.mp4", 100 + seed, shots=4)
    for seed in range(FAN_IN - 1):
        base.ingest(put(folder / "old" / f"{seed}.mp4", seed), profile=profile(folder, settings), jobs=1)
    label(base, "shot1_1,boat,1", "shot2_1,boat,1", "shot3_1,boat,0")
    base.train(jobs=1)
    return base


def _copy(base: vidx.Index, phase: str) -> vidx.Index:
    shutil.rmtree(folder := base.folder.with_name("index"), ignore_errors=True)
    return vidx.open(folder if phase == "first ingest" else shutil.copytree(base.folder, folder))


def _run(phase: str, index: vidx.Index, kill_after_s: float | None) -> tuple[list[str], float]:
    """What the process said, and for how long it worked."""
    command = [sys.executable, "-m", "benchmarks.service.victim", phase, index.folder, index.folder.parent]
    options = {"stdout": subprocess.PIPE, "text": True, "cwd": Path(__file__).parents[2], "start_new_session": True}
    with subprocess.Popen(command, stderr=None if kill_after_s is None else subprocess.DEVNULL, **options) as victim:
        assert victim.stdout.readline() == "ready\n"
        began, said = time.monotonic(), []
        if kill_after_s is None:
            assert any(line == "done\n" for line in victim.stdout), f"{phase} failed with no kill"
        else:
            time.sleep(kill_after_s)
            victim.kill()  # the main process alone: its workers must leave by themselves
        length_s = time.monotonic() - began
        assert victim.wait() in (0, -9), f"{phase} failed before its kill"
        wait_for(lambda: not group_members(victim), patience_s=60)
        said = victim.stdout.read().split()
    return said, length_s


def _inspect(index: vidx.Index, acknowledged: set[str], *, had_scores: bool) -> None:
    assert_whole(index)
    assert acknowledged <= {shot_id for (shot_id,) in rows(index, "SELECT shot_id FROM labels WHERE concept = 'city'")}
    assert not had_scores or rows(index, "FROM top_shots('boat', 1)"), "the concept was lost"
    checked = vidx.open(shutil.copytree(index.folder, index.folder.with_name("checked")))  # the rerun gets no help
    assert checked.check().to_pylist() == []
    assert checked.status()["disk_bytes"]["temporary"] == 0
    shutil.rmtree(checked.folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        done = Counter(kills(Path(folder), options.kills, options.seed))
    for phase in PHASES:
        print(f"{phase}: {done[phase, True]} kills, and {done[phase, False]} more that came after its end")
    print("Nothing was lost.")


if __name__ == "__main__":
    main()
