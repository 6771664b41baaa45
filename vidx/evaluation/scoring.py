"""Runs and judgments in one database, and the values that the macros give for them."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from vidx import database
from vidx.evaluation.measures import INFERRED, PLAIN, Measure
from vidx.formats.runs import Run

Values = dict[tuple[int, str], dict[str, float]]
"""For a run's position and a measure's name, the value of every judged topic."""


class Scorer:
    """Adds the tables `judgments` and `runs` to a connection that has `measures.sql`. Runs are numbered from 0."""

    def __init__(self, connection: database.Connection, judgments: pa.Table, runs: Sequence[Run]) -> None:
        self.stratified = "stratum" in judgments.column_names
        self.connection = connection
        if self.stratified:
            database.load(connection, "measures_inferred")
        numbered = [run.rows.append_column("run", pa.repeat(at, len(run.rows))) for at, run in enumerate(runs)]
        self.connection.register("runs", pa.concat_tables(numbered))
        self.connection.register("judgments", judgments)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(query).fetchall()

    def headline(self) -> str:
        """The measure that these judgments were sampled for."""
        if self.stratified:
            return "xinfAP"
        return "infAP" if self.rows("SELECT min(judgment) < 0 FROM judgments")[0][0] else "AP"

    def rank_only_judged(self) -> None:
        self.connection.execute("CREATE TABLE covered AS FROM runs SEMI JOIN judgments USING (topic, shot_id)")
        self.connection.unregister("runs")
        self.connection.execute("ALTER TABLE covered RENAME TO runs")

    def score(self, measures: Sequence[Measure], depth: int) -> Values:
        values: Values = {}
        for macro in (PLAIN, INFERRED):
            chosen = [measure for measure in measures if measure.macro == macro]
            source = f"{macro}('runs', 'judgments', {int(depth)})"
            if levels := {
                measure.recall_tenths: measure.name for measure in chosen if measure.recall_tenths is not None
            }:
                self.connection.execute(f"CREATE OR REPLACE TABLE inferred AS FROM {source}")
                source = "inferred"
                for run, topic, tenths, precision in self.rows("FROM eleven_point_curve('inferred')"):
                    if tenths in levels:
                        values.setdefault((run, levels[tenths]), {})[topic] = precision
            if chosen := [measure for measure in chosen if measure.recall_tenths is None]:
                columns = ", ".join(f"({measure.value})::DOUBLE" for measure in chosen)
                for run, topic, *row in self.rows(f"SELECT run, topic, {columns} FROM {source}"):
                    for measure, value in zip(chosen, row, strict=True):
                        values.setdefault((run, measure.name), {})[topic] = value
        return values
