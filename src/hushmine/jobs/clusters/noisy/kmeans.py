"""k-means and bisecting k-means under noise. The requester runs this, on opened values alone."""

import math
from collections.abc import Generator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from hushmine.data import Array
from hushmine.jobs.clusters.advice import Candidate, Choice, choose, search, solution
from hushmine.jobs.clusters.noisy import schedule
from hushmine.jobs.clusters.noisy.asking import center_noise, question
from hushmine.jobs.clusters.noisy.steps import Question, Step
from hushmine.jobs.clusters.partition import Partition
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.solution import Solution
from hushmine.jobs.clusters.splitting import split, with_children

T = TypeVar("T")
Asking = Generator[Question, Step, T]
Random = np.random.Generator

# How far off a size may be by the next step, as a share of it.
_AFTER_SPLIT, _AFTER_SEARCH, _WHILE_SETTLING, _WHILE_REFINING = 0.6, 0.3, 0.25, 0.08
_SETTLED = 2e-3
"""On a large table, a step that lowers SSE by less than this share is followed by the last."""


def kmeans(pool: Pool, random: Random) -> Asking[Solution]:
    """Survey the rows, search the survey for clusters, and refine those on the rows."""
    pieces = yield from survey(pool, random)
    choice = choose(pool, pieces, search(pool, _at_least_k(pool, pieces, random), random), random)
    partition, _, steps = yield from refine(pool, choice.best, _AFTER_SEARCH, random)
    return solution(pool, pieces, partition, choice, steps, random)


def survey(pool: Pool, random: Random) -> Asking[Pieces]:
    """Grow one piece into a few times k, splitting the widest, and let them settle."""
    pieces, noise = pool.whole(), np.zeros(1)
    for number, round in schedule.surveying(pool):
        pool.joint.feedback.progress(f"Surveying: {number} pieces")
        drift = _AFTER_SPLIT if number > 1.2 * len(pieces) else _WHILE_SETTLING
        pieces = split(pieces, number, _urgency(pool, pieces), pool.spreads_within(pieces), random)
        nearest = Partition(pool.space, pool.points_at(pieces.centers))
        doubt = np.hypot(drift * pieces.sizes, noise.mean())
        step = yield question(pool, nearest, pieces, doubt, round)
        kept = np.flatnonzero(~_is_empty(step, 0, 0.5))
        pieces, noise = step.pieces.take(kept), step.size_noise[kept]
    # An empty piece can show a size and stray far. At full weight it could take a center.
    return replace(pieces, sizes=np.maximum(pieces.sizes - 0.3 * noise, 0.2 * pieces.sizes))


def refine(
    pool: Pool, start: Candidate, drift: float, random: Random
) -> Asking[tuple[Partition, Pieces, int]]:
    """Lloyd's algorithm: each center, or each node of a tree, moves to the mean of its rows."""
    job, (partition, clusters, _), rounds = pool.job, start, schedule.refining(pool)
    doubt = drift * clusters.sizes + center_noise(pool, rounds[0].cost)
    # A tree keeps its weights. Clipped rows that cross a split would add weight in the wrong
    # place, and draw more rows after them.
    steps, weights = 0, clusters.sizes
    while rounds:
        steps += 1
        pool.joint.feedback.progress(f"Refining: step {steps}")
        step = yield question(
            pool, partition, clusters, doubt, schedule.sharp(pool, rounds.pop(0), clusters)
        )
        clusters, is_empty = step.pieces, _is_empty(step, job.min_cell, 0.8)
        doubt = np.hypot(step.size_noise, _WHILE_REFINING * clusters.sizes)
        if len(rounds) > 1 and not job.follows:
            is_empty |= _is_empty(step, 0, 2.5) & _is_needless(pool, clusters)
        if is_empty.any() and rounds and not job.follows:
            partition, clusters = _refilled(pool, partition, clusters, is_empty, random)
            doubt, weights = np.hypot(doubt.mean(), _AFTER_SPLIT * clusters.sizes), clusters.sizes
        elif rounds and pool.sample.rate and step.gain < _SETTLED * clusters.errors.sum():
            rounds = [schedule.at_once(rounds)]
        means = pool.points_at(clusters.centers)
        if job.follows:  # Its clusters keep their numbers, so an empty one stays where it began.
            means[is_empty], is_empty = start.partition.centers[is_empty], is_empty & False
        partition = partition.moved_to(means, weights)
    return partition.keeping(~is_empty)[0], clusters.take(np.flatnonzero(~is_empty)), steps


def from_given_centers(pool: Pool, random: Random) -> Asking[Solution]:
    centers, whole = pool.starting_centers(), pool.whole()
    places, k = centers * pool.space.factors, len(centers)
    # Before any step, a cluster might hold any of the rows.
    variances = whole.variances + np.square(places - whole.centers).sum(axis=1).min()
    clusters = Pieces(places, np.full(k, pool.count / k), np.repeat(variances, k), np.zeros(k))
    start = Candidate(Partition(pool.space, centers), clusters, math.inf)
    partition, clusters, steps = yield from refine(pool, start, k, random)
    return solution(pool, clusters, partition, Choice(start), steps, random)


def _urgency(pool: Pool, pieces: Pieces) -> Array:
    """Bisecting splits the largest cluster, so it needs pieces of more even size."""
    widths = pieces.variances / pieces.variances.max()
    return np.asarray(pieces.sizes * widths ** (0.5 if pool.job.algorithm == "bisecting" else 1.3))


def _is_empty(step: Step, rows: int, noises: float) -> Array:
    """Under so many rows, or so many times its noise. Never the largest."""
    sizes = step.pieces.sizes
    least = np.maximum(noises * step.size_noise, rows)
    return np.asarray(sizes < np.minimum(least, sizes.max()))


def _is_needless(pool: Pool, clusters: Pieces) -> Array:
    """Would giving a cluster's rows to its neighbor cost less than halving the widest gains?"""
    within = np.square(pool.spreads_within(clusters))
    gain = 0.6 * clusters.errors.max() * (within.max() / within.sum())
    centers = clusters.centers - clusters.centers.mean(axis=0)
    lengths = np.square(centers).sum(axis=1)
    squares = lengths[:, None] + lengths - 2 * centers @ centers.T
    np.fill_diagonal(squares, np.inf)
    return np.asarray(clusters.sizes * squares.min(axis=1) < gain)


def _at_least_k(pool: Pool, pieces: Pieces, random: Random) -> Pieces:
    while len(pieces) < pool.job.k:
        pieces = split(pieces, pool.job.k, pieces.errors, pool.spreads_within(pieces), random)
    return pieces


def _refilled(
    pool: Pool, partition: Partition, clusters: Pieces, is_empty: Array, random: Random
) -> tuple[Partition, Pieces]:
    """Each empty cluster takes a part of one of the widest; in a tree, of the next to be split."""
    full, empty = clusters.take(np.flatnonzero(~is_empty)), np.count_nonzero(is_empty)
    by_size = partition.is_tree and pool.job.split == "largest"
    parents = np.argsort(-(full.sizes if by_size else full.errors), kind="stable")[:empty]
    if not partition.is_tree:
        grown = with_children(full, np.resize(parents, empty), pool.spreads_within(full), random)
        return partition, grown.take(np.argsort(np.argsort(is_empty, kind="stable")))
    grown = with_children(full, parents, pool.spreads_within(full), random)
    pairs = np.column_stack([parents, np.arange(len(full), len(grown))])
    order = np.append(np.delete(np.arange(len(full)), parents), pairs)
    return partition.keeping(~is_empty)[0].with_split(parents), grown.take(order)
