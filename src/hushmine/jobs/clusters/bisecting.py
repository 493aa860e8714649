"""Bisecting k-means on the pooled blocks.

A cluster's best split does not depend on when it is made. So all the clusters that could be next
are tried together, sharing their round trips, and the splits are then taken in the usual order.
"""

import heapq
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hushmine.data import Floats, Ints
from hushmine.jobs.clusters.frame import Frame, Totals
from hushmine.jobs.clusters.queries import MAX_VALUES, Algorithm, Nearest, Sides
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.clusters.solution import Solution, Tree

_MAX_ITERATIONS = 20
# A plane that cuts through a natural cluster creeps out of it. Moving it further is quicker.
_OVERSHOOT = 0.8


@dataclass
class _Node:
    center: Floats
    count: int
    sums: Floats
    energy: float
    error: float
    children: tuple[int, int] | None = None
    tried: bool = False
    iterations: int = 0


def bisecting(
    job: ClusterJob, frame: Frame, progress: Callable[[str], None]
) -> Algorithm[list[Solution]]:
    """One solution for each k; each tree is the one before with one more split."""
    rng = np.random.default_rng(job.seed)
    everything = yield Nearest.of([np.zeros((1, len(frame.origin)))])
    nodes = _nodes_of(everything, frame)
    at_once = max(1, MAX_VALUES // (2 * job.trials * (len(frame.origin) + 2)))
    while True:
        splits, waiting = _choose(nodes, job)
        if not waiting:
            yield from _recount(nodes)
            return [_solution(nodes, splits[: k - 1]) for k in job.k_values]
        progress(f"Bisecting: {len(splits) + 1} of {job.k} clusters")
        yield from _split(nodes, sorted(waiting[:at_once]), job, frame, rng)


def _choose(nodes: list[_Node], job: ClusterJob) -> tuple[list[int], list[int]]:
    """The clusters to split, in order; and those among them that have yet to be tried.

    An untried cluster is counted as splitting into halves, only to guess what comes after it.
    """
    by_size = job.split == "largest"
    splits: list[int] = []
    waiting: list[int] = []
    queue: list[tuple[float, int]] = [(0, 0)]
    guessed = 0
    while queue and len(splits) + guessed < job.k - 1:
        weight, index = heapq.heappop(queue)
        if index < 0 or not nodes[index].tried:
            guessed += 1
            if index >= 0:
                waiting.append(index)
                weight = -(nodes[index].count if by_size else nodes[index].error)
            heapq.heappush(queue, (weight / (2 if by_size else 3), -1))
            heapq.heappush(queue, (weight / (2 if by_size else 3), -1))
        elif children := nodes[index].children:
            splits.append(index)
            for child in children:
                heapq.heappush(
                    queue, (-(nodes[child].count if by_size else nodes[child].error), child)
                )
    return splits, waiting


def _split(
    nodes: list[_Node], chosen: list[int], job: ClusterJob, frame: Frame, rng: np.random.Generator
) -> Algorithm[None]:
    """Run 2-means `trials` times on each chosen node, and give it its best pair of children."""
    trials = job.trials
    owners = np.repeat(chosen, trials)
    means = np.repeat([nodes[index].sums / nodes[index].count for index in chosen], trials, axis=0)
    normals = frame.directions(rng, len(owners))
    planes, unsplit = _planes(normals, means), frame.projected(means)

    halves = Totals(
        np.zeros((len(owners), 2), np.int64),
        np.zeros((len(owners), 2, means.shape[1])),
        np.zeros((len(owners), 2)),
    )
    gains, iterations = np.full(len(owners), -np.inf), np.zeros(len(owners), np.int64)
    moving = np.arange(len(owners))
    tree = _arrays(nodes)
    for iteration in range(1, (job.max_iterations or _MAX_ITERATIONS) + 1):
        first_plane = np.searchsorted(owners[moving], np.arange(len(nodes) + 1))
        totals = yield Sides.of(planes, first_plane, tree if iteration == 1 else None)
        if iteration == 1:
            counts, sums, _ = (field[:: 2 * trials] + field[1 :: 2 * trials] for field in totals)
        centers = frame.centers(totals)
        normals = centers[1::2] - centers[::2]
        is_split = (totals.counts[::2] > 0) & (totals.counts[1::2] > 0)
        is_split &= np.square(normals).sum(axis=1) > frame.resolution**2
        removed = totals.gains(np.repeat(unsplit[moving], 2, axis=0), centers)
        latest = np.where(is_split, removed[::2] + removed[1::2], -np.inf)

        is_better = latest > gains[moving]
        is_gaining = latest * (1 - job.tolerance) > gains[moving]
        kept = moving[is_better]
        gains[kept], iterations[kept] = latest[is_better], iteration
        for stored, found in zip(halves, totals, strict=True):
            stored[kept] = found.reshape(-1, *stored.shape[1:])[is_better]
        moving = moving[is_gaining]
        if not len(moving):
            break
        between = _planes(normals, (centers[1::2] + centers[::2]) / 2)
        planes = (between + _OVERSHOOT * (iteration > 1) * (between - planes))[is_gaining]

    best = gains.reshape(-1, trials).argmax(axis=1) + np.arange(len(chosen)) * trials
    children = _nodes_of(Totals(*(np.concatenate(field[best]) for field in halves)), frame)
    for place, (index, trial) in enumerate(zip(chosen, best, strict=True)):
        node = nodes[index]
        node.tried = True
        if gains[trial] > -np.inf:
            node.children = (len(nodes), len(nodes) + 1)
            node.iterations = int(iterations[trial])
            nodes += children[2 * place : 2 * place + 2]
        elif 0 < counts[place] != node.count:
            # Blocks moved since its last count, so the planes missed its mean. Try again.
            node.count, node.sums, node.tried = int(counts[place]), sums[place], False


def _recount(nodes: list[_Node]) -> Algorithm[None]:
    """Bring every node's totals up to date: a split's centers moved after its last count."""
    is_leaf = np.array([node.children is None for node in nodes])
    keep_all = np.zeros((is_leaf.sum(), len(nodes[0].center) + 1))
    totals = yield Sides.of(keep_all, np.append(0, np.cumsum(is_leaf)), _arrays(nodes))
    leaves = list(zip(*totals.take(slice(0, None, 2)), strict=True))
    for node in reversed(nodes):
        if node.children:
            left, right = (nodes[child] for child in node.children)
            node.count, node.sums = left.count + right.count, left.sums + right.sums
            node.energy = left.energy + right.energy
        else:
            node.count, node.sums, node.energy = leaves.pop()


def _planes(normals: Floats, through: Floats) -> Floats:
    return np.column_stack([normals, np.einsum("ij,ij->i", normals, through)])


def _nodes_of(totals: Totals, frame: Frame) -> list[_Node]:
    centers = frame.centers(totals)
    fields = (totals.counts.tolist(), totals.sums, totals.energies, totals.errors(centers).tolist())
    return [_Node(*values) for values in zip(centers, *fields, strict=True)]


def _arrays(nodes: list[_Node]) -> tuple[Floats, Ints]:
    centers = np.array([node.center for node in nodes])
    return centers, np.array([node.children or (0, 0) for node in nodes])


def _solution(nodes: list[_Node], splits: list[int]) -> Solution:
    """The tree of these splits alone, with its nodes in the order that they were made."""
    kept = [0, *(child for index in splits for child in nodes[index].children or ())]
    place = {index: at for at, index in enumerate(kept)}
    children = np.zeros((len(kept), 2), np.int64)
    children[[place[index] for index in splits]] = np.arange(1, len(kept)).reshape(-1, 2)
    leaves = np.flatnonzero(children[:, 0] == 0)
    centers = np.array([nodes[index].center for index in kept])
    ends = [nodes[kept[leaf]] for leaf in leaves]
    totals = Totals(
        np.array([node.count for node in ends]),
        np.array([node.sums for node in ends]),
        np.array([node.energy for node in ends]),
    )
    iterations = sum(nodes[index].iterations for index in splits)
    return Solution(centers[leaves], totals, iterations, Tree(centers, children, leaves))
