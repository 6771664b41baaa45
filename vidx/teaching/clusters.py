"""An overview of an index that has no labels yet: groups of shots that look alike."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from vidx.teaching.similarities import Similarities

_MOST_GROUPS = 30
_AXES = 40
_SAMPLE = 10_000


@dataclass(frozen=True)
class Clusters:
    group: np.ndarray  # each shot's, numbered from the largest; -1 for a blank shot
    typical: np.ndarray  # each shot's cosine to its group's centre


def cluster(shots: Similarities) -> Clusters:
    """k-means on the kernel's principal components, which are estimated from the background sample."""
    similar = shots.to_background - shots.to_background[:, shots.background].mean(axis=1, keepdims=True)
    similar -= similar.mean(axis=0)
    sample = shots.shuffled[: min(_SAMPLE, max(1, np.sum(~shots.blank)))]
    variances, axes = np.linalg.eigh(similar[:, shots.background])
    points = similar.T @ (axes[:, -_AXES:] / np.sqrt(np.maximum(variances[-_AXES:], 1e-3)))
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)
    distinct = len(np.unique(points[sample].round(3), axis=0))
    count = int(np.clip(np.sqrt(len(sample)), 1, min(_MOST_GROUPS, distinct)))
    centres = KMeans(count, n_init=3, random_state=0).fit(points[sample]).cluster_centers_
    cosines = points @ (centres / np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-9)).T
    nearest = cosines.argmax(axis=1)
    by_size = np.argsort(-np.bincount(nearest[~shots.blank], minlength=count), kind="stable").argsort()
    return Clusters(np.where(shots.blank, -1, by_size[nearest]), cosines.max(axis=1))
