"""The search on the surveyed pieces for each k, the choice among them, and its stability."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hushmine.data import Array, Floats
from hushmine.jobs.clusters.choice import suggest
from hushmine.jobs.clusters.partition import Partition, links_of
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.result import KScore
from hushmine.jobs.clusters.search import bisect, bisect_in_doubt, kmeans_labels, labels_after
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.clusters.solution import Advice, Solution
from hushmine.jobs.clusters.stability import assess

_RESAMPLE_TRIALS = 3


class Candidate(NamedTuple):
    partition: Partition
    clusters: Pieces
    sse: float


class Choice(NamedTuple):
    best: Candidate
    k: int | None = None
    curve: list[KScore] | None = None
    is_clear: bool | None = None


def search(pool: Pool, pieces: Pieces, random: Generator) -> dict[int, Candidate]:
    """The job's algorithm on the weighted pieces, for each k that it asks for."""
    job, points, weights = pool.job, pieces.centers, pieces.sizes
    if job.algorithm == "kmeans":
        found = kmeans_labels(points, weights, job.k_values, random, job.starts)
        return {k: _candidate(pool, pieces.merged(labels)) for k, labels in found.items()}
    splits, nodes = bisect_in_doubt(points, weights, job.k, random, job.trials, job.split)
    return {
        k: _candidate(pool, pieces.merged(labels_after(splits, nodes, k - 1)), splits[: k - 1])
        for k in job.k_values
    }


def choose(
    pool: Pool, pieces: Pieces, candidates: Mapping[int, Candidate], random: Generator
) -> Choice:
    if pool.job.k_from is None:
        return Choice(candidates[pool.job.k])
    labels = {k: partial(_label, pool, one.partition) for k, one in candidates.items()}
    choice = suggest(pieces, _shape(pool, pieces), labels, partial(_search_again, pool.job), random)
    curve = [
        KScore(
            k,
            one.sse,
            _calinski_harabasz(one.clusters),
            choice.assessments[k].stability,
            choice.silhouettes[k],
        )
        for k, one in candidates.items()
    ]
    return Choice(candidates[choice.k], choice.k, curve, choice.is_clear)


def solution(
    pool: Pool,
    pieces: Pieces,
    partition: Partition,
    choice: Choice,
    iterations: int,
    random: Generator,
) -> Solution:
    label, again = partial(_label, pool, partition), partial(_search_again, pool.job)
    found = assess(pieces, _shape(pool, pieces), label, len(partition), again, random)
    advice = Advice(
        iterations,
        found.stability,
        found.cluster_stability,
        found.is_clear if choice.is_clear is None else choice.is_clear,
        choice.curve,
        choice.k,
    )
    return Solution(partition, advice)


def _candidate(pool: Pool, clusters: Pieces, splits: Array | None = None) -> Candidate:
    means = pool.points_at(clusters.centers)
    partition = Partition(pool.space, means)
    if splits is not None:
        children = links_of(splits)
        partition = Partition(pool.space, np.zeros((len(children), means.shape[1])), children)
    sse = float(clusters.sizes @ pool.space.errors(clusters.variances))
    return Candidate(partition.moved_to(means, clusters.sizes), clusters, sse)


def _shape(pool: Pool, pieces: Pieces) -> Floats:
    variances = np.square(pool.spreads_within(pieces))
    return variances / (variances.sum() or 1)


def _label(pool: Pool, partition: Partition, places: Floats) -> Array:
    return partition.label(pool.points_at(places))


def _search_again(
    job: ClusterJob, points: Floats, weights: Floats, k: int, random: Generator
) -> Array:
    if job.algorithm == "kmeans":
        return kmeans_labels(points, weights, [k], random, 1)[k]
    splits, nodes = bisect(points, weights, k, random, min(job.trials, _RESAMPLE_TRIALS), job.split)
    return labels_after(splits, nodes, k - 1)


def _calinski_harabasz(clusters: Pieces) -> float | None:
    k, rows, within = len(clusters), clusters.sizes.sum(), clusters.errors.sum()
    middle = clusters.merged(np.zeros(k, np.int64)).centers
    between = clusters.sizes @ np.square(clusters.centers - middle).sum(axis=1)
    if not (1 < k < rows and within > between * 2.0**-60):
        return None
    return float(between / (k - 1) / (within / (rows - k)))
