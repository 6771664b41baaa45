"""The process that `faults` kills: python -m benchmarks.service.victim PHASE INDEX FOLDER.

It prints `ready` as the work that is meant begins, so that no kill is wasted on imports.
"""

import sys
from pathlib import Path

import vidx
from vidx.ingest import passes
from vidx.store.writer import Writer

PHASES = ("first ingest", "label", "ingest", "train", "compaction")
LABELS = [(f"shot{video}_{shot}", "city", shot % 2) for video in range(1, 6) for shot in (1, 2)]


def work(phase: str, index: vidx.Index, folder: Path, say=lambda line: None) -> None:
    if phase == "label":  # ten commits, and so a merge
        for shot_id, concept, label in LABELS:
            (folder / "one.csv").write_text(f"shot_id,concept,label\n{shot_id},{concept},{label}\n")
            index.label(folder / "one.csv")
            say(shot_id)
    elif phase == "train":
        index.train(jobs=1)
    elif phase == "compaction":  # the eighth file of each table
        index.ingest(folder / "new" / "0.mp4", jobs=1)
    else:  # enough to outgrow the vocabulary, which is learned again, as are the detectors
        index.ingest(folder / "new", profile=folder / "cheap.toml", jobs=2)


def main() -> None:
    phase, index, folder = sys.argv[1:]

    def say(line: str) -> None:
        print(line, flush=True)

    passes.BATCH_SHOTS = 2  # a commit for each clip, as there would be for long videos
    if phase == "compaction":
        merge = Writer._merge
        Writer._merge = lambda *arguments: say("ready") or merge(*arguments)
    else:
        __import__("vidx.derive.train" if phase == "train" else "vidx.labels.importing")
        say("ready")
    work(phase, vidx.open(index), Path(folder), say)
    say("done")


if __name__ == "__main__":
    main()
