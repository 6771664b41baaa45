"""Cross-validated AP of each channel and of their fusion, by the same SQL that fuses and scores everything else."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from scipy.special import expit

from vidx import database
from vidx.concepts.combining import Concept
from vidx.concepts.estimator import FUSED
from vidx.concepts.examples import TrainingSet
from vidx.concepts.fusion import Probabilities, fuse, with_scores

_ENOUGH_NEGATIVES = 10


def cross_validated_ap(
    training_sets: Sequence[TrainingSet], concepts: Mapping[str, Concept], weights: pa.Table
) -> dict[tuple[str, str], float]:
    """By concept and channel. A concept with too few labels to hold any out has none."""
    training_sets = [training_set for training_set in training_sets if training_set.examples.folds]
    held_out: Probabilities = {
        training_set.concept: {name: expit(fit.held_out) for name, fit in concepts[training_set.concept].fits.items()}
        for training_set in training_sets
    }
    for concept, fused in list(fuse(held_out, weights)):
        held_out[concept][FUSED] = fused
    keys, judged = list[tuple[str, str]](), []
    for training_set in training_sets:
        positive, presumed = training_set.examples.positive, training_set.examples.presumed
        # Presumed negatives hide positives, so they count only where there is little else to rank against.
        counted = ~presumed | (np.sum(~positive & ~presumed) < _ENOUGH_NEGATIVES)
        rows = pa.table({"shot_id": np.flatnonzero(counted), "judgment": positive[counted].astype(int)})
        # Each channel is a topic of its own, judged on the shots that have it.
        for name, scores in held_out[training_set.concept].items():
            judged.append(with_scores(rows, scores[counted], run="", topic=str(len(keys))).drop_null())
            keys.append((training_set.concept, name))
    if not judged:
        return {}
    with database.connect("measures") as connection:
        connection.register("runs", pa.concat_tables(judged).drop_columns("judgment"))
        connection.register("judgments", pa.concat_tables(judged).drop_columns(["run", "score"]))
        found = connection.execute("SELECT topic, map FROM run_measures('runs', 'judgments', 1000000)").fetchall()
    return {keys[int(topic)]: value for topic, value in found if topic.isdigit()}
