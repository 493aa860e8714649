"""How far to trust a clustering, judged from the surveyed pieces. It opens nothing more.

Made-up rows are drawn around the pieces and clustered afresh. Clusters that the data holds come
out the same each time; cuts through one cloud do not.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from hushmine.data import Array, Floats
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.separation import are_apart

Label = Callable[[Floats], Array]
"""The cluster of each point, under the clustering that is judged."""
Search = Callable[[Floats, Floats, int, Generator], Array]
"""Labels for weighted points in k clusters, by the job's own algorithm."""

_MOST_RESAMPLES = 8
_RESAMPLED_CLUSTERS = 100
"""In all. Many clusters average out their own luck, so they take fewer resamples."""
_UNSURVEYED_VARIANCE = 3
"""From given centers, each cluster is one piece. Draws around it would look like a clump even
where clusters touch, so there they are spread wider."""
_LEAST_DRAWS = 300
_DRAWS_PER_CLUSTER = 8
_REGION_CLUSTERS = 64
"""More clusters than this are judged a region at a time, so that time grows only as k does."""


@dataclass(frozen=True)
class Assessment:
    stability: float
    """The mean adjusted Rand index between the clustering and its resamples, from 0 to 1."""
    cluster_stability: list[float]
    """Each cluster's mean overlap (Jaccard index) with the most similar one of a resample."""
    is_clear: bool
    """Most rows are in clusters that gaps in the data set apart."""


def assess(
    pieces: Pieces, shape: Floats, label: Label, k: int, search: Search, random: Generator
) -> Assessment:
    """`shape` is each coordinate's share of the variance within a piece."""
    # A cluster that holds no piece is in no region, and keeps a stability of 0.
    numbers, homes = np.unique(label(pieces.centers), return_inverse=True)
    is_clear = are_apart(pieces, shape, homes)
    if len(pieces) <= k and not is_clear:
        pieces = replace(pieces, variances=_UNSURVEYED_VARIANCE * pieces.variances)
    resamples = min(max(_RESAMPLED_CLUSTERS // k, 2), _MOST_RESAMPLES)
    overlaps, agreement = np.zeros(k), 0.0
    for neighbors in _regions(pieces.merged(homes).centers):
        region = pieces.take(np.flatnonzero(np.isin(homes, neighbors)))
        clusters = numbers[neighbors]
        for shared in _resamples(region, shape, label, clusters, search, random, resamples):
            overlaps[clusters] += _best_overlaps(shared) / resamples
            agreement += _adjusted_rand(shared) * region.sizes.sum() / resamples
    stability = float(np.clip(agreement / pieces.sizes.sum(), 0, 1))
    return Assessment(round(stability, 3), overlaps.round(3).tolist(), is_clear)


def draw(pieces: Pieces, shape: Floats, k: int, random: Generator) -> tuple[Floats, Floats]:
    """Weighted points that stand in for the rows: some of each piece, but no more than it has."""
    each = max(_LEAST_DRAWS, _DRAWS_PER_CLUSTER * k) / len(pieces)
    counts = np.ceil(np.minimum(pieces.sizes, each)).astype(int)
    owners = np.repeat(np.arange(len(pieces)), counts)
    errors = random.normal(size=pieces.centers.shape) * np.sqrt(np.outer(pieces.noise, shape))
    offsets = random.normal(size=(len(owners), len(shape)))
    offsets *= np.sqrt(np.outer(pieces.variances, shape))[owners]
    weights = (pieces.sizes / counts)[owners] * random.exponential(size=len(owners))
    return (pieces.centers + errors)[owners] + offsets, weights


def _resamples(
    pieces: Pieces,
    shape: Floats,
    label: Label,
    clusters: Array,
    search: Search,
    random: Generator,
    count: int,
) -> Iterator[Floats]:
    """For each resample, the weight that each of `clusters` shares with each cluster found."""
    k = len(clusters)
    middle = np.average(pieces.centers, axis=0, weights=pieces.sizes)
    directions = _telling_directions((pieces.centers - middle) * np.sqrt(pieces.sizes)[:, None], k)
    for _ in range(count):
        points, weights = draw(pieces, shape, k, random)
        before, after = label(points), search((points - middle) @ directions, weights, k, random)
        inside = np.isin(before, clusters)
        cells = np.searchsorted(clusters, before[inside]) * k + after[inside]
        yield np.bincount(cells, weights[inside], k * k).astype(float).reshape(k, k)


def _telling_directions(offsets: Floats, k: int) -> Floats:
    """k centers span few directions. Real rows average out the others; a few draws would not."""
    if offsets.shape[1] <= k + 1:
        return np.eye(offsets.shape[1])
    return np.linalg.svd(offsets, full_matrices=False).Vh[: k + 1].T


def _regions(centers: Floats) -> Iterator[Array]:
    """The centers' places, in sorted groups of neighbors."""
    waiting = [np.arange(len(centers))]
    while waiting:
        group = waiting.pop()
        if len(group) <= _REGION_CLUSTERS:
            yield np.sort(group)
        else:
            widest = centers[group].std(axis=0).argmax()
            waiting += np.array_split(group[np.argsort(centers[group, widest], kind="stable")], 2)


def _best_overlaps(shared: Floats) -> Floats:
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.asarray((shared / np.where(either > 0, either, 1)).max(axis=1))


def _adjusted_rand(shared: Floats) -> float:
    """Of a table of weights, which stand for so many rows that a row's pair with itself is moot."""
    shares = shared / (shared.sum() or 1)
    first, second = np.square(shares.sum(axis=1)).sum(), np.square(shares.sum(axis=0)).sum()
    chance, most = first * second, (first + second) / 2
    return float((np.square(shares).sum() - chance) / (most - chance)) if most > chance else 1.0
