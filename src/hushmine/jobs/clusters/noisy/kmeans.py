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
from hushmine.jobs.clusters.noisy.vacancies import is_under, refilled, vacant
from hushmine.jobs.clusters.partition import Partition
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.solution import Solution
from hushmine.jobs.clusters.splitting import split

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
        kept = np.flatnonzero(~is_under(step, 0, 0.5))
        pieces, noise = step.pieces.take(kept), step.size_noise[kept]
    # An empty piece can show a size and stray far. At full weight it could take a center.
    return replace(pieces, sizes=np.maximum(pieces.sizes - 0.3 * noise, 0.2 * pieces.sizes))


def refine(
    pool: Pool, start: Candidate, drift: float, random: Random
) -> Asking[tuple[Partition, Pieces, int]]:
    """Lloyd's algorithm: each center, or each node of a tree, moves to the mean of its rows."""
    (partition, clusters, _), rounds, steps = start, schedule.refining(pool), 0
    doubt = drift * clusters.sizes + center_noise(pool, rounds[0].cost)
    # A tree keeps its weights. Clipped rows that cross a split would add weight in the wrong
    # place, and draw more rows after them.
    weights = clusters.sizes
    while rounds:
        steps += 1
        pool.joint.feedback.progress(f"Refining: step {steps}")
        round = schedule.sharp(pool, rounds.pop(0), clusters)
        step = yield question(pool, partition, clusters, doubt, round)
        clusters, is_vacant = step.pieces, vacant(step, len(rounds))
        doubt = np.hypot(step.size_noise, _WHILE_REFINING * clusters.sizes)
        if is_vacant.any() and rounds and not pool.job.follows:
            partition, clusters = refilled(pool, partition, clusters, is_vacant, random)
            doubt, weights = np.hypot(doubt.mean(), _AFTER_SPLIT * clusters.sizes), clusters.sizes
        elif rounds and pool.sample.rate and step.gain < _SETTLED * clusters.errors.sum():
            rounds = [schedule.at_once(rounds)]
        means = pool.points_at(clusters.centers)
        if pool.job.follows:  # Its clusters keep their numbers, so a vacant one stays as it began.
            means[is_vacant] = start.partition.centers[is_vacant]
        partition = partition.moved_to(means, weights)
    is_kept = ~is_vacant | bool(pool.job.follows)
    return partition.keeping(is_kept)[0], clusters.take(np.flatnonzero(is_kept)), steps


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


def _at_least_k(pool: Pool, pieces: Pieces, random: Random) -> Pieces:
    while len(pieces) < pool.job.k:
        pieces = split(pieces, pool.job.k, pieces.errors, pool.spreads_within(pieces), random)
    return pieces
