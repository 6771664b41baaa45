"""The judgments and runs of one evaluation, read and matched to each other."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from vidx.database import Connection
from vidx.errors import FileError, UsageError, VidxError
from vidx.evaluation import log
from vidx.evaluation.indexed import IndexedShots, judged_master_shots, require_trained
from vidx.evaluation.matching import JudgedTopics, name_apart, refuse_detected
from vidx.formats.columns import TEXT, distinct
from vidx.formats.qrels import read_qrels
from vidx.formats.runs import FEATURE_DEPTH, Run, read_runs
from vidx.formats.topics import read_topics

OpenIndex = Callable[[], Connection]


@dataclass(frozen=True)
class Inputs:
    path: Path
    judgments: pa.Table
    from_labels: bool
    topics: JudgedTopics
    runs: list[Run]
    depth: int | None  # None for text runs, which do not say what task they are for
    shots: IndexedShots | None


def read_inputs(
    path: Path,
    run_paths: Sequence[Path],
    index: OpenIndex | None,
    collection: str | None,
    depth: int | None,
    topic_list: Path | None,
) -> Inputs:
    if not run_paths and index is None:
        raise UsageError("Name a run file, or score an index's own rankings with vidx.open(folder).eval().")
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        judging, reading = pool.submit(_qrels_unless_labels, path), pool.map(read_runs, run_paths)
        qrels = judging.result()  # first, because its error explains swapped arguments
        runs = name_apart([run for in_file in reading for run in in_file])
    from_labels = qrels is None
    shots = None
    if qrels is None:
        from vidx.evaluation.labelled import read_judgments

        judgments, shots = read_judgments(path, runs, index, collection)
    else:
        judgments = qrels
        refuse_detected(runs)
        if not runs and index:
            shots = judged_master_shots(index(), qrels, collection)
    topics = JudgedTopics(distinct(judgments["topic"]), read_topics(topic_list) if topic_list else [])
    if shots and not runs:
        depth = depth or FEATURE_DEPTH
        runs = [_own_run(path, shots, judgments, topics, depth, from_labels)]
    aligned = [topics.align(run) for run in runs]
    return Inputs(path, judgments, from_labels, topics, aligned, depth or _task_depth(runs), shots)


def shots_to_show(inputs: Inputs, index: OpenIndex | None, collection: str | None) -> IndexedShots | None:
    """Run files are scored without an index, but a report shows keyframes if one has the shots."""
    if inputs.shots or inputs.from_labels or index is None:
        return inputs.shots
    try:
        return judged_master_shots(index(), inputs.judgments, collection)
    except VidxError as error:
        if collection is not None:
            raise
        log.info("The report has no keyframes. %s", error)
        return None


def _qrels_unless_labels(path: Path) -> pa.Table | None:
    try:
        return read_qrels(path)
    except FileError:
        from vidx.labels.reading import is_labels_file

        # A pipe cannot be read again.
        if path.is_fifo() or not is_labels_file(path):
            raise
        return None


def _own_run(
    path: Path, shots: IndexedShots, judgments: pa.Table, topics: JudgedTopics, depth: int, from_labels: bool
) -> Run:
    trained = require_trained(shots.connection)
    concepts = {topic: concept for concept in trained if (topic := topics.find(concept))}
    if not concepts:
        raise FileError(path, f"does not fit the index, which {topics.nothing_in_common(trained)}")
    pairs = judgments.select(["topic", "shot_id"]).to_pydict()
    shots.warn_of_training(pa.table(pairs | {"topic": pa.array(map(concepts.get, pairs["topic"]), TEXT)}))
    # Labels are matched before the cut, because each concept ranks only the shots labelled for it.
    return shots.as_run(shots.rankings(list(concepts.values()), len(judgments) if from_labels else depth))


def _task_depth(runs: Sequence[Run]) -> int | None:
    by_depth = {run.task_depth: run for run in runs if run.task_depth}
    if len(by_depth) > 1:
        tasks = " and ".join(f"{run.source} is of a task with depth {depth}" for depth, run in by_depth.items())
        raise UsageError(f"{tasks}. Score them apart, or choose one depth with --depth.")
    return next(iter(by_depth), None)
