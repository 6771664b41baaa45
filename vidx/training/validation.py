"""Cross-validated AP of each channel and of their fusion, by the same SQL that fuses and scores everything else."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from scipy.special import expit

from vidx import database
from vidx.concepts.fitting import Lesson
from vidx.concepts.learning import Concept
from vidx.training.scoring import Probabilities, fuse

FUSED = "fused"
_ENOUGH_NEGATIVES = 10


def cross_validated_ap(
    lessons: Sequence[Lesson], concepts: Mapping[str, Concept], weights: pa.Table
) -> dict[tuple[str, str], float]:
    """By concept and channel. A concept with too few labels to hold any out has none."""
    lessons = [lesson for lesson in lessons if lesson.examples.folds]
    held_out: Probabilities = {
        lesson.concept: {name: expit(fit.held_out) for name, fit in concepts[lesson.concept].fits.items()}
        for lesson in lessons
    }
    for concept, fused in list(fuse(held_out, weights)):
        held_out[concept][FUSED] = fused
    runs, judgments = [], []
    for lesson in lessons:
        positive, presumed = lesson.examples.positive, lesson.examples.presumed
        # Presumed negatives hide positives, so they count only where there is little else to rank against.
        counted = ~presumed | (np.sum(~positive & ~presumed) < _ENOUGH_NEGATIVES)
        rows = pa.table({"topic": pa.repeat(lesson.concept, counted.sum()), "shot_id": np.flatnonzero(counted)})
        judgments.append(rows.append_column("judgment", [positive[counted].astype(int)]))
        for name, scores in held_out[lesson.concept].items():
            runs.append(rows.append_column("run", pa.repeat(name, len(rows))).append_column("score", [scores[counted]]))
    if not runs:
        return {}
    with database.connect("measures") as connection:
        connection.register("runs", pa.concat_tables(runs))
        connection.register("judgments", pa.concat_tables(judgments))
        found = connection.execute("SELECT topic, run, map FROM run_measures('runs', 'judgments', 1000000)").fetchall()
    return {(concept, channel): value for concept, channel, value in found}
