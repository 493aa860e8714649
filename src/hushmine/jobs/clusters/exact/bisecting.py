"""Bisecting k-means on exact totals. The requester runs this, on opened values alone.

A cluster's best split does not depend on when it is made. So all the clusters that could be next
are tried together, sharing their round trips, and the splits are then taken in the usual order.
"""

import heapq
from dataclasses import dataclass

import numpy as np

from hushmine.data import Floats, Ints
from hushmine.jobs.clusters.advice import Candidate, choose, solution
from hushmine.jobs.clusters.exact.kmeans import candidate
from hushmine.jobs.clusters.exact.lloyd import Asking, Lloyd
from hushmine.jobs.clusters.exact.questions import MAX_VALUES, Question
from hushmine.jobs.clusters.exact.totals import Totals
from hushmine.jobs.clusters.partition import Partition, links_of
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.sample import ALL_ROWS
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.clusters.solution import Solution

_TRIAL_ITERATIONS, _TRIAL_TOLERANCE = 10, 1e-3
_MOST_ITERATIONS = 100
_SAMPLED_ROWS = 400
"""Trials run on a sample that has this many rows of each cluster. The best then runs on all."""
_RETRIES = 4


@dataclass
class _Node:
    totals: Totals
    """Of this one cluster."""
    children: tuple[int, int] | None = None
    is_tried: bool = False
    iterations: int = 0


def bisecting(lloyd: Lloyd) -> Asking[Solution]:
    pool, job = lloyd.pool, lloyd.pool.job
    pieces = yield from lloyd.survey(pool.sample.tiers_for(max(3000, 200 * job.k)))
    everything = yield Question(
        lloyd.grid, [pool.space.projected(pool.summary.mean[None])], ALL_ROWS
    )
    nodes = [_Node(everything)]
    at_once = max(1, MAX_VALUES // (2 * job.trials * pool.space.width))
    splits, waiting = _next_splits(nodes, job)
    while waiting:
        pool.joint.feedback.progress(f"Bisecting: {len(splits) + 1} of {job.k} clusters")
        yield from _try_splits(lloyd, nodes, splits, waiting[:at_once])
        splits, waiting = _next_splits(nodes, job)
    found = {k: _candidate(pool, nodes, splits[: k - 1]) for k in job.k_values}
    choice = choose(pool, pieces, found, lloyd.random)
    iterations = sum(nodes[node].iterations for node in splits[: (choice.k or job.k) - 1])
    return solution(pool, pieces, choice.best.partition, choice, iterations, lloyd.random)


def _next_splits(nodes: list[_Node], job: ClusterJob) -> tuple[list[int], list[int]]:
    """The clusters to split, in order; and those among them that have yet to be tried.

    An untried cluster is counted as splitting into halves, only to guess what comes after it.
    """
    by_size = job.split == "largest"

    def weight_of(node: int) -> float:
        totals = nodes[node].totals
        return -float((totals.counts if by_size else totals.scatter)[0])

    splits, waiting, guessed = list[int](), list[int](), 0
    queue = [(weight_of(0), 0)]
    while queue and len(splits) + guessed < job.k - 1:
        weight, node = heapq.heappop(queue)
        if node < 0 or not nodes[node].is_tried:
            guessed += 1
            if node >= 0:
                waiting.append(node)
            for _ in range(2):
                heapq.heappush(queue, (weight / (2 if by_size else 3), -1))
        elif children := nodes[node].children:
            splits.append(node)
            for child in children:
                heapq.heappush(queue, (weight_of(child), child))
    return splits, waiting


def _try_splits(
    lloyd: Lloyd, nodes: list[_Node], splits: list[int], chosen: list[int]
) -> Asking[None]:
    """Run 2-means `trials` times on each chosen leaf, and give it its best pair of children."""
    pool, job = lloyd.pool, lloyd.pool.job
    tree, leaves = _tree(pool, nodes, splits)
    halved = np.array([leaves.index(node) for node in chosen])
    parents = Totals.joined([nodes[node].totals for node in chosen])
    tiers = pool.sample.tiers_for(max(3000, _SAMPLED_ROWS * pool.count / parents.counts.min()))
    most = job.max_iterations or _MOST_ITERATIONS

    starts = np.array([_pairs(lloyd, parents) for _ in range(job.trials)])
    tried, _ = yield from _two_means(
        lloyd, tree, halved, starts, tiers, min(most, _TRIAL_ITERATIONS), _TRIAL_TOLERANCE
    )
    least = job.min_cell * pool.sample.share(tiers)
    gains = np.where(_smaller(tried) >= least, _gains(pool, tried), -1).reshape(job.trials, -1)
    best = gains.argmax(axis=0) * len(chosen) + np.arange(len(chosen))
    start = pool.space.projected(tried.means[(2 * best[:, None] + [0, 1]).ravel()])
    halves, iterations = yield from _two_means(
        lloyd, tree, halved, start[None], ALL_ROWS, most, lloyd.tolerance
    )

    is_split = _smaller(halves) >= job.min_cell
    for place, node in enumerate(chosen):
        nodes[node].is_tried = True
        if is_split[place] and _are_distinct(pool, halves, place):
            nodes[node].children, nodes[node].iterations = (len(nodes), len(nodes) + 1), iterations
            nodes += [_Node(halves.take([2 * place + side])) for side in (0, 1)]


def _two_means(
    lloyd: Lloyd,
    tree: Partition,
    halved: Ints,
    starts: Floats,
    tiers: int,
    most: int,
    tolerance: float,
) -> Asking[tuple[Totals, int]]:
    """Lloyd's algorithm on every pair of centers at once. A side that draws no row starts anew."""
    centers, iteration, retries = starts.reshape(-1, starts.shape[2]), 0, 0
    while True:
        totals = yield Question(lloyd.grid, np.split(centers, len(starts)), tiers, tree, halved)
        iteration += 1
        asked, centers = centers, lloyd.centers_of(totals, centers)
        empty = np.flatnonzero(totals.counts == 0)
        empty = empty[totals.scatter[empty ^ 1] > 0]
        if len(empty) and retries < _RETRIES:
            retries += 1
            pairs = (2 * (empty // 2)[:, None] + [0, 1]).ravel()
            centers[pairs] = _pairs(lloyd, totals.take(empty ^ 1))
        elif (
            iteration >= most
            or np.array_equal(centers, asked)
            or lloyd.gains_little(totals, asked, tolerance)
        ):
            return totals, iteration


def _pairs(lloyd: Lloyd, totals: Totals) -> Floats:
    """Two centers for each cluster, on either side of its mean."""
    sides = np.stack(np.split(lloyd.halves(totals), 2), axis=1)
    return lloyd.pool.space.projected(sides.reshape(-1, sides.shape[2]))


def _smaller(halves: Totals) -> Ints:
    return np.minimum(halves.counts[::2], halves.counts[1::2])


def _gains(pool: Pool, halves: Totals) -> Floats:
    """The SSE that each split removes. That keeps digits which the SSE left would lose."""
    left, right = halves.present[::2].astype(np.float64), halves.present[1::2]
    apart = (halves.means[::2] - halves.means[1::2]) * pool.space.factors
    gains: Floats = (left * right / np.maximum(left + right, 1) * np.square(apart)).sum(axis=1)
    return gains


def _are_distinct(pool: Pool, halves: Totals, place: int) -> bool:
    left, right = halves.means[2 * place : 2 * place + 2]
    return bool(np.abs(left - right).max() > 2.0**-46 * pool.space.on_sphere)


def _tree(pool: Pool, nodes: list[_Node], splits: list[int]) -> tuple[Partition, list[int]]:
    """The tree of these splits alone, and its leaves."""
    kept = [0, *(child for node in splits for child in nodes[node].children or ())]
    place = {node: at for at, node in enumerate(kept)}
    children = links_of(np.array([place[node] for node in splits], np.int64))
    means = np.concatenate([nodes[node].totals.means for node in kept])
    tree = Partition(pool.space, pool.space.projected(means), children)
    return tree, [kept[leaf] for leaf in tree.leaves]


def _candidate(pool: Pool, nodes: list[_Node], splits: list[int]) -> Candidate:
    tree, leaves = _tree(pool, nodes, splits)
    totals = Totals.joined([nodes[leaf].totals for leaf in leaves])
    return candidate(pool, totals)._replace(partition=tree)
