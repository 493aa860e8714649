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
_PARTS_OF_A_PIECE = 8
_SETTLED = 2e-3
"""On a large table, a step that lowers SSE by less than this share is followed by the last."""


def kmeans(pool: Pool, random: Random) -> Asking[Solution]:
    """Survey the rows, search the survey for clusters, and refine those on the rows."""
    pieces = yield from survey(pool, random)
    choice = choose(pool, pieces, search(pool, _for_search(pool, pieces, random), random), random)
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
    steps = 0
    while rounds:
        steps += 1
        pool.joint.feedback.progress(f"Refining: step {steps}")
        step = yield question(
            pool, partition, clusters, doubt, schedule.sharp(pool, rounds.pop(0), clusters)
        )
        clusters, is_empty = step.pieces, _is_empty(step, job.min_cell, 0.8)
        doubt = np.hypot(step.size_noise, _WHILE_REFINING * clusters.sizes)
        if is_empty.any() and len(rounds) > 1 and not (partition.is_tree or job.follows):
            clusters = _refilled(pool, clusters, is_empty, random)
            doubt = np.hypot(doubt, _AFTER_SPLIT * clusters.sizes)
        elif rounds and pool.sample.rate and step.gain < _SETTLED * clusters.errors.sum():
            rounds = [schedule.at_once(rounds)]
        means = pool.points_at(clusters.centers)
        if job.follows:  # Its clusters keep their numbers, so an empty one stays where it began.
            means[is_empty], is_empty = start.partition.centers[is_empty], is_empty & False
        partition = partition.moved_to(means, clusters.sizes)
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


def _for_search(pool: Pool, pieces: Pieces, random: Random) -> Pieces:
    """With enough pieces for k clusters. A piece can straddle a split, so bisecting gets parts."""
    lean = pool.spreads_within(pieces)
    while len(pieces) < pool.job.k:
        pieces = split(pieces, pool.job.k, pieces.errors, lean, random)
    if pool.job.algorithm == "bisecting":
        parents = np.repeat(np.arange(len(pieces)), _PARTS_OF_A_PIECE - 1)
        pieces = with_children(pieces, parents, lean, random)
    return pieces


def _refilled(pool: Pool, clusters: Pieces, is_empty: Array, random: Random) -> Pieces:
    """Each empty cluster takes a part of one of the widest, and keeps its number."""
    full = clusters.take(np.flatnonzero(~is_empty))
    parents = np.resize(np.argsort(-full.errors, kind="stable"), np.count_nonzero(is_empty))
    grown = with_children(full, parents, pool.spreads_within(full), random)
    return grown.take(np.argsort(np.argsort(is_empty, kind="stable")))
