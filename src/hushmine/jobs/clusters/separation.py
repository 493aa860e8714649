"""How far apart clusters stand, estimated from the surveyed pieces.

`homes` gives each piece's cluster. Clusters count from 0, and none is skipped.
"""

import numpy as np

from hushmine.data import Array, Floats
from hushmine.jobs.clusters.pieces import Pieces

# In standard deviations along the line between two centers. The halves of a bell curve are 2.7
# apart, and those of evenly spread rows 3.5.
_CLEAR_GAP = 3.9
_FEW_ROWS = 8
"""Two clusters with about this many rows between them often look tight by chance."""


def are_apart(pieces: Pieces, homes: Array) -> bool:
    """Are most rows in a cluster that a gap separates from every other?"""
    clusters = pieces.merged(homes)
    k, width = clusters.centers.shape
    centers = clusters.centers - clusters.centers[0]
    squares = _squared_distances(centers, centers)
    np.fill_diagonal(squares, 1)
    # How each cluster's rows vary along its line to each other cluster.
    along = (pieces.centers - clusters.centers[homes]) @ centers.T
    along -= along[np.arange(len(pieces)), homes, None]
    along = np.square(along / np.sqrt(np.where(squares > 0, squares, 1))[homes])
    variances = _by_cluster(along + pieces.variances[:, None] / width, pieces, homes)
    doubt = 1 + _FEW_ROWS / np.add.outer(clusters.sizes, clusters.sizes)
    is_apart = squares > _CLEAR_GAP**2 * doubt * (variances + variances.T) / 2
    np.fill_diagonal(is_apart, True)
    return k > 1 and bool(np.average(is_apart.all(axis=1), weights=clusters.sizes) > 0.5)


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
