"""How far apart clusters stand, estimated from the surveyed pieces.

`homes` gives each piece's cluster. Clusters count from 0, and none is skipped. `shape` is each
coordinate's share of the variance within a piece.
"""

import numpy as np

from hushmine.data import Array, Floats
from hushmine.jobs.clusters.pieces import Pieces

# In standard deviations along the line between two centers. The halves of a bell curve are 2.7
# apart, and those of evenly spread rows 3.5.
_CLEAR_GAP = 3.9
_NEIGHBORS = 8
_FEW_ROWS = 8
"""Two clusters with about this many rows between them often look tight by chance."""


def are_apart(pieces: Pieces, shape: Floats, homes: Array) -> bool:
    """Are most rows in a cluster that a gap separates from its neighbors?"""
    clusters = pieces.merged(homes)
    if len(clusters) == 1:
        return False
    centers = clusters.centers - clusters.centers[0]
    squares = _squared_distances(centers, centers)
    np.fill_diagonal(squares, np.inf)
    most = min(_NEIGHBORS, len(clusters) - 1)
    neighbors = np.argpartition(squares, most - 1, axis=1)[:, :most]

    # How each cluster's rows vary along its line to each neighbor, and to those that chose it.
    is_pair = np.zeros(squares.shape, bool)
    np.put_along_axis(is_pair, neighbors, True, axis=1)
    is_pair |= is_pair.T
    variances = np.zeros(squares.shape)
    for cluster, others in enumerate(map(np.flatnonzero, is_pair)):
        own = pieces.take(np.flatnonzero(homes == cluster))
        lines = clusters.centers[others] - clusters.centers[cluster]
        lines /= np.linalg.norm(lines, axis=1, keepdims=True).clip(1e-300)
        along = np.square((own.centers - clusters.centers[cluster]) @ lines.T)
        along += np.outer(own.variances, np.square(lines) @ shape)
        variances[cluster, others] = own.sizes @ along / clusters.sizes[cluster]

    first, second = np.nonzero(is_pair)
    pooled = (variances[first, second] + variances[second, first]) / 2
    doubt = 1 + _FEW_ROWS / (clusters.sizes[first] + clusters.sizes[second])
    gaps = squares[first, second] - clusters.noise[first] - clusters.noise[second]
    touching = np.unique(first[gaps <= _CLEAR_GAP**2 * doubt * pooled])
    return bool(clusters.sizes[touching].sum() < clusters.sizes.sum() / 2)


def silhouette(pieces: Pieces, homes: Array, points: Floats, weights: Floats) -> float | None:
    """The mean silhouette of points that stand in for the rows. One cluster has none."""
    if not homes.any():
        return None
    origin = pieces.centers[0]
    squares = _squared_distances(pieces.centers - origin, points - origin)
    distances = _by_cluster(np.sqrt(squares + pieces.variances[:, None]), pieces, homes)
    own = homes[squares.argmin(axis=0)], np.arange(len(points))
    within = distances[own]
    distances[own] = np.inf
    beyond = distances.min(axis=0)
    larger = np.maximum(within, beyond)
    scores = (beyond - within) / np.where(larger > 0, larger, 1)
    return round(float(np.average(scores, weights=weights)), 3)


def _squared_distances(first: Floats, second: Floats) -> Floats:
    lengths = np.add.outer(np.square(first).sum(axis=1), np.square(second).sum(axis=1))
    return np.asarray(np.maximum(lengths - 2 * first @ second.T, 0))


def _by_cluster(values: Floats, pieces: Pieces, homes: Array) -> Floats:
    """From a line of values for each piece, their mean over each cluster's rows."""
    order = np.argsort(homes, kind="stable")
    starts = np.searchsorted(homes[order], np.arange(homes.max() + 1))
    totals = np.add.reduceat((values * pieces.sizes[:, None])[order], starts)
    return np.asarray(totals / np.bincount(homes, pieces.sizes)[:, None])
