"""Choosing the shots to show in a round."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from vidx.concepts.gaussian_process import LABEL_NOISE
from vidx.teaching.similarities import Similarities

_AIM = 0.6  # a likely positive teaches more than a likely negative, since unlabelled shots stand in for those
_CANDIDATES = 300


def most_informative(
    shots: Similarities,
    covariance_of: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    probabilities: np.ndarray,
    allowed: np.ndarray,
    count: int,
) -> np.ndarray:
    """Shots whose answer is in doubt, each a separate occurrence, and unlike those already labelled or chosen."""
    doubt = probabilities**_AIM * (1 - probabilities) ** (1 - _AIM)
    candidates = best_shots(shots, doubt, allowed, _CANDIDATES)
    if not count or not len(candidates):
        return candidates[:0]
    alone, covariance = covariance_of(candidates)
    chosen: list[int] = []
    for _ in range(min(count, len(candidates))):
        worth = doubt[candidates] * np.maximum(covariance.diagonal(), 0) / alone
        worth[chosen] = -1
        chosen.append(best := int(worth.argmax()))
        covariance -= np.outer(covariance[best], covariance[best]) / (covariance[best, best] + LABEL_NOISE)
    return candidates[chosen]


def best_shots(shots: Similarities, values: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    """The allowed shots with the highest values, one for each occurrence, by the rule and order of a search."""
    rows = np.flatnonzero(allowed)
    if (enough := count * shots.longest_take) < len(rows):
        least = -np.partition(-values[rows], enough)[enough]
        rows = rows[np.isin(shots.takes[rows], shots.takes[rows[values[rows] >= least]])]
    pieces = {
        "shot_id": shots.shot_ids.take(rows),
        "take_id": shots.takes[rows],
        "position": rows,
        "score": values[rows],
    }
    with shots.connection.cursor() as cursor:
        query = f"SELECT position FROM best_pieces('pieces') ORDER BY score DESC, shot_id DESC LIMIT {count:d}"
        return np.asarray(cursor.register("pieces", pa.table(pieces)).execute(query).fetchnumpy()["position"])
