"""How far to trust a partial channel for one concept.

Motion says everything about some concepts and nothing about most. At a fixed weight it would either miss the first
kind or drown a few labels of the second in noise, so it must earn its weight on held-out examples.
"""

import numpy as np

LEAST_TRUST = 0.01
_DOUBT = 1.25  # standard errors
_FAIR = 0.5  # standard deviations; a channel that parts the examples by less has not earned much, whatever others do


def earned_trust(scores: np.ndarray, others: np.ndarray, positive: np.ndarray, occurrences: int) -> float:
    """Up to 1, which it has once its held-out scores surely part the examples as well as the other channels' do.

    `occurrences` is the number of positives that are independent of each other.
    """
    own, theirs = ((each[positive].mean() - each[~positive].mean()) / (each.std() + 1e-9) for each in (scores, others))
    return float(np.clip((max(own - _DOUBT / np.sqrt(occurrences), 0) / max(theirs, _FAIR)) ** 2, LEAST_TRUST, 1))
