"""k-means and bisecting k-means on weighted points. They open nothing and take no round trip."""

from collections.abc import Iterable
from operator import itemgetter

import numpy as np
from numpy.random import Generator

from hushmine.data import Floats, Ints
from hushmine.jobs.clusters.pieces import totals_by
from hushmine.jobs.clusters.search_kernels import (
    best_halves,
    by_columns,
    merge_nearest,
    move_points,
)
from hushmine.jobs.clusters.settings import Split

_MOST_STARTS = 12
_WORK_FOR_STARTS = 2 * 10**6
# A kernel comes back after about this many operations, so that Ctrl-C need not wait.
_WORK_PER_CALL = 2**28
_MOST_SWEEPS = 30
_MOST_READINGS, _WORK_FOR_READINGS, _DOUBT = 20, 10**6, 0.12


def kmeans_labels(
    points: Floats, weights: Floats, k_values: Iterable[int], random: Generator, starts: int | None
) -> dict[int, Ints]:
    """For each k, the best of some starts. Each merges by Ward's rule, then moves single points.

    Labels count from 0 and skip none. There are fewer than k only if the points are not distinct.
    """
    points, weights = np.array(points, order="C"), np.array(weights)
    work = len(points) ** 2 * (points.shape[1] + 16)
    best: dict[int, tuple[float, Ints]] = {}
    for start in range(starts or min(max(_WORK_FOR_STARTS // work, 1), _MOST_STARTS)):
        # Later starts merge as if the points had other weights, which leads to other clusters.
        pairs = _merges(points, weights * random.lognormal(0, min(start, 1.5), len(points)))
        for k in k_values:
            labels = _after_merging(pairs, k, len(points))
            error = _improve(points, weights, labels)
            if k not in best or error < best[k][0]:
                best[k] = error, labels
    return {k: labels for k, (_, labels) in best.items()}


def bisect(
    points: Floats, weights: Floats, k: int, random: Generator, trials: int, rule: Split
) -> tuple[Ints, Ints]:
    """The node of each split in turn, and each point's leaf. See `partition.links_of`."""
    return _bisect(np.array(points, order="C"), np.array(weights), k, random, trials, rule, 0)[1:]


def bisect_in_doubt(
    points: Floats, weights: Floats, k: int, random: Generator, trials: int, rule: Split
) -> tuple[Ints, Ints]:
    """As `bisect`, for weights too rough to say which of two like clusters is the larger.

    Of a few readings of them, this keeps the one that leaves the least SSE.
    """
    points, weights = np.array(points, order="C"), np.array(weights)
    work = len(points) * (points.shape[1] + 16) * k.bit_length()
    readings = min(_WORK_FOR_READINGS // work, _MOST_READINGS)
    found = [_bisect(points, weights, k, random, trials, rule, 0)]
    found += (_bisect(points, weights, k, random, 2, rule, _DOUBT) for _ in range(readings))
    return min(found, key=itemgetter(0))[1:]


def _bisect(
    points: Floats,
    weights: Floats,
    k: int,
    random: Generator,
    trials: int,
    rule: Split,
    doubt: float,
) -> tuple[float, Ints, Ints]:
    nodes, splits = np.zeros(len(points), np.int64), list[int]()
    priority, errors, halves = np.zeros(2 * k), np.zeros(2 * k), np.zeros((2, 2))
    priority[0], misread = 1, random.lognormal(0, doubt, 2 * k)
    while len(splits) < k - 1 and priority[node := int(priority.argmax())] > 0:
        left, priority[node] = 2 * len(splits) + 1, 0
        if best_halves(points, weights, nodes, node, left, random.random((trials, 2)), halves):
            pair = slice(left, left + 2)
            priority[pair] = halves[int(rule == "sse")] * misread[pair]
            errors[pair], errors[node] = halves[1], 0
            splits.append(node)
    return float(errors.sum()), np.array(splits, np.int64), nodes


def labels_after(splits: Ints, nodes: Ints, count: int) -> Ints:
    """Each point's cluster, had `bisect` stopped after `count` splits."""
    ancestors = np.arange(2 * len(splits) + 1)
    for place in range(count, len(splits)):
        ancestors[2 * place + 1 : 2 * place + 3] = ancestors[splits[place]]
    return np.unique(ancestors[nodes], return_inverse=True)[1]


def _merges(points: Floats, weights: Floats) -> tuple[Ints, int]:
    """Every merge as (kept, absorbed), cheapest first; and how many points are distinct."""
    size, width = points.shape
    pairs, costs = np.zeros((size - 1, 2), np.int64), np.zeros(size - 1)
    by_column, names, chain = by_columns(points), np.arange(size), np.zeros(size + 1, np.int64)
    step = max(_WORK_PER_CALL // (size * (width + 16)), 1)
    for done in range(0, size - 1, step):
        merge_nearest(by_column, weights, names, chain, pairs, costs, done, done + step)
    return pairs[np.argsort(costs, kind="stable")], 1 + int(np.count_nonzero(costs))


def _after_merging(merges: tuple[Ints, int], k: int, size: int) -> Ints:
    pairs, distinct = merges
    kept, absorbed = pairs[: size - min(k, distinct)].T
    roots = np.arange(size)
    roots[absorbed] = kept
    for _ in range(size.bit_length()):
        roots = roots[roots]
    return np.asarray(np.cumsum(roots == np.arange(size)) - 1).take(roots)


def _improve(points: Floats, weights: Floats, labels: Ints) -> float:
    """Hartigan's method, in place. Returns the SSE."""
    sizes = totals_by(labels, weights)
    members = np.bincount(labels)
    centers = totals_by(labels, points * (weights / sizes[labels])[:, None])
    by_column = by_columns(centers)
    step = max(_WORK_PER_CALL // (by_column.size + 16), 1)
    for _ in range(_MOST_SWEEPS):
        moves = sum(
            move_points(points, weights, labels, by_column, sizes, members, first, first + step)
            for first in range(0, len(points), step)
        )
        if not moves:
            break
    return float(weights @ np.square(points - by_column.T[labels]).sum(axis=1))
