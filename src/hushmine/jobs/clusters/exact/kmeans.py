"""k-means on exact totals. The requester runs this, on opened values alone."""

import numpy as np

from hushmine import limits
from hushmine.data import Floats
from hushmine.jobs.clusters.advice import Candidate, Choice, choose, search, solution
from hushmine.jobs.clusters.exact.lloyd import Asking, Lloyd, Settled
from hushmine.jobs.clusters.exact.totals import Totals
from hushmine.jobs.clusters.partition import Partition
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.sample import ALL_ROWS
from hushmine.jobs.clusters.solution import Solution

_MOST_ITERATIONS = 300
_SURPRISE = 1.05
"""All the rows have this much more error than a sample suggests if it missed some far ones."""


def kmeans(lloyd: Lloyd) -> Asking[Solution]:
    """Survey, search the pieces, and refine on the rows until the centers settle."""
    pool, most = lloyd.pool, lloyd.pool.job.max_iterations or _MOST_ITERATIONS
    tiers = pool.sample.tiers_for(max(10_000, 500 * pool.job.k))
    while True:
        pieces = yield from lloyd.survey(tiers)
        found = search(pool, pieces, lloyd.random)
        starts = [_padded(one.partition.centers, k) for k, one in found.items()]
        if tiers == ALL_ROWS:
            break
        sampled = yield from lloyd.settle(starts, tiers, most)
        starts = [pool.space.projected(one.totals.means) for one in sampled]
        (check,) = yield from lloyd.settle(starts[-1:], ALL_ROWS, 1)
        expected = sampled[-1].totals.scatter.sum() / pool.sample.share(tiers)
        if check.totals.scatter.sum() <= _SURPRISE * expected:
            starts[-1] = pool.space.projected(check.totals.means)
            break
        tiers = ALL_ROWS
    settled = yield from lloyd.settle(starts, ALL_ROWS, most)
    by_k = dict(zip(found, settled, strict=True))
    choice = choose(
        pool, pieces, {k: candidate(pool, one.totals) for k, one in by_k.items()}, lloyd.random
    )
    best = by_k[choice.k or pool.job.k]
    if choice.k:  # Members check the final centers against the last totals that they opened.
        (again,) = yield from lloyd.settle([choice.best.partition.centers], ALL_ROWS, 1)
        best = Settled(again.totals, best.iterations)
    best = yield from _without_small(lloyd, best, most)
    partition = candidate(pool, best.totals).partition
    return solution(pool, pieces, partition, choice, best.iterations, lloyd.random)


def from_given_centers(lloyd: Lloyd) -> Asking[Solution]:
    """Exactly Lloyd's algorithm, until no row changes its cluster."""
    pool, job = lloyd.pool, lloyd.pool.job
    start, most = pool.starting_centers(), job.max_iterations or limits.MAX_ITERATIONS
    (best,) = yield from lloyd.settle([start], ALL_ROWS, most, refill=not job.follows)
    if job.follows or job.min_cell == 1:
        is_shown = best.totals.counts[:, None] >= job.min_cell
        centers = np.where(is_shown, pool.space.projected(best.totals.means), start)
        partition = Partition(pool.space, centers)
    else:
        best = yield from _without_small(lloyd, best, most)
        partition = candidate(pool, best.totals).partition
    found = candidate(pool, best.totals)
    return solution(pool, found.clusters, partition, Choice(found), best.iterations, lloyd.random)


def candidate(pool: Pool, totals: Totals) -> Candidate:
    totals = totals.take(totals.counts > 0)
    sse = (totals.errors if pool.space.on_sphere else totals.scatter).sum()
    partition = Partition(pool.space, pool.space.projected(totals.means))
    return Candidate(partition, totals.pieces(pool.space), float(sse))


def _padded(centers: Floats, k: int) -> Floats:
    """A repeated center draws no row, and is then moved to where it helps, if anywhere does."""
    return np.concatenate([centers, np.repeat(centers[:1], k - len(centers), axis=0)])


def _without_small(lloyd: Lloyd, best: Settled, most: int) -> Asking[Settled]:
    """A cluster under min_cell cannot be shown. Its center gets one try elsewhere, then goes."""
    job, may_move = lloyd.pool.job, not lloyd.pool.job.init
    while True:
        totals = best.totals.take(best.totals.counts > 0)
        is_small = totals.counts < job.min_cell
        is_small[totals.counts.argmax()] = False
        if not is_small.any():
            return best
        if may_move:
            centers, may_move = lloyd.refilled(totals, np.flatnonzero(is_small)), False
        else:
            centers = lloyd.pool.space.projected(totals.means[~is_small])
        (again,) = yield from lloyd.settle([centers], ALL_ROWS, most, refill=False)
        best = Settled(again.totals, best.iterations + again.iterations)
