"""`vidx experiment`: run grids, and keep each cell's result as soon as it is known."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from vidx.errors import UsageError
from vidx.evaluation.measures import single_measure
from vidx.evaluation.statistics import confidence_interval, randomisation_test
from vidx.experiments.grid import Cell, Grid, load_grids
from vidx.experiments.split import Split
from vidx.experiments.trials import Trials
from vidx.filters import Filter
from vidx.store.snapshot import Snapshot
from vidx.store.writer import Writer, open_writer
from vidx.text import path_text
from vidx.workers import Workers

CACHE = "cache"


def run_experiments(
    snapshot: Snapshot,
    sources: Sequence[str],
    train: Path,
    test: Path,
    *,
    train_collection: str | None = None,
    collection: str | None = None,
    measure: str | None = None,
    depth: int | None = None,
    topics: Path | None = None,
    jobs: int | None = None,
) -> pa.Table:
    grids = [grid for source in dict.fromkeys(sources) for grid in load_grids(source, snapshot.catalog.imported())]
    if not grids or len({grid.name for grid in grids}) < len(grids):
        raise UsageError("Name at least one grid, and no two with the same file name.")
    if measure is not None:
        grids = [replace(grid, measure=single_measure(measure)) for grid in grids]
    Filter(train_collection).check(snapshot.connection)
    split = Split(snapshot, train, test, (train_collection, collection), depth=depth, topics=topics)
    _rehearse(split, grids)
    trials = Trials(split, snapshot.folder / CACHE / f"experiments-{version('vidx')}")
    waiting = [(grid, cell) for grid in grids for cell in grid.cells]
    judged: dict[tuple[str, str], pa.Table] = {}
    with open_writer(snapshot.folder) as writer, Workers(jobs) as workers:
        for _ in trials.run([cell for _, cell in waiting], workers, writer.stage):
            ready = [
                (grid, cell) for grid, cell in waiting if (grid.name, cell.name) not in judged and trials.is_ready(cell)
            ]
            for grid, cell in ready:
                judged[grid.name, cell.name] = split.judge(trials.fused_scores(cell), grid.measure)
            _keep(writer, split, [(grid, cell, judged[grid.name, cell.name]) for grid, cell in ready])
    return pa.Table.from_pylist(
        [row for grid in grids for row in _summary(grid, [judged[grid.name, cell.name] for cell in grid.cells])]
    )


def _rehearse(split: Split, grids: Sequence[Grid]) -> None:
    """Labels or judgments that would fail at the end of hours of work fail now."""
    split.groups(grids[0].cells[0].profile)
    shots = (
        split.shots[split.training :]
        .select(["shot_id"])
        .append_column("score", [np.zeros(len(split.shots) - split.training)])
    )
    scores = pa.concat_tables(shots.append_column("concept", pa.repeat(name, len(shots))) for name in split.concepts)
    for measure in dict.fromkeys(grid.measure for grid in grids):
        split.judge(scores, measure)


def _keep(writer: Writer, split: Split, results: list[tuple[Grid, Cell, pa.Table]]) -> None:
    if not results:
        return
    files = {"train": path_text(split.train.resolve()), "test": path_text(split.test.resolve())}
    rows = []
    with writer.commit() as commit:
        for grid, cell, judged in results:
            how = {column: judged[column][0].as_py() for column in ("measure", "depth")}
            key = {"experiment": grid.name, "cell": cell.name, **how, **files}
            commit.delete("experiments", " AND ".join(f"{column} = ?" for column in key), *key.values())
            settings = json.dumps(cell.profile.model_copy(update={"channels": cell.channels}).model_dump(mode="json"))
            shared = key | {"settings": settings, "finished_at": datetime.now(UTC)}
            rows += [row | shared | {"concept": row["topic"]} for row in judged.to_pylist()]
        commit.append("experiments", pa.Table.from_pylist(rows))


def _summary(grid: Grid, judged: list[pa.Table]) -> list[dict[str, Any]]:
    """Each cell's mean over the concepts, and how sure it is to lie behind the best cell."""
    values = np.array([rows["value"].to_numpy() for rows in judged])
    means = values.mean(axis=1)
    best = values[means.argmax()]
    intervals, gaps, p_values = (
        confidence_interval(values),
        confidence_interval(best - values),
        randomisation_test(values, best),
    )
    return [
        {"experiment": grid.name, "title": grid.title, "cell": cell.name, "measure": judged[at]["measure"][0].as_py()}
        | {"value": means[at], "ci_low": intervals[at, 0], "ci_high": intervals[at, 1]}
        | {"behind_low": gaps[at, 0], "behind_high": gaps[at, 1], "p_value": p_values[at]}
        for at, cell in enumerate(grid.cells)
    ]
