"""k-means on the pooled blocks, seeded from pooled sums only."""

import math
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np

from hushmine import limits
from hushmine.data import Floats
from hushmine.jobs.clusters.frame import Frame, Totals
from hushmine.jobs.clusters.merging import merged
from hushmine.jobs.clusters.queries import MAX_VALUES, Algorithm, Nearest
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.clusters.solution import Solution

_MAX_ITERATIONS = 40
_PIECES_PER_CLUSTER = 5
_GROWTH = 1.6
_MAX_STARTS = 8
# Extra starts are tried while rows x centers x (columns + 14) stays under this.
_WORK_FOR_STARTS = 2 * 10**8

Progress = Callable[[str], None]


def kmeans(
    job: ClusterJob, frame: Frame, rows: int, progress: Progress
) -> Algorithm[list[Solution]]:
    """The best solution found for each k."""
    rng = np.random.default_rng(job.seed)
    pieces = yield from _pieces(job, frame, rows, rng, progress)

    work = max(rows, 2000) * sum(job.k_values) * (len(frame.origin) + 14)
    attempts = job.starts or min(max(_WORK_FOR_STARTS // work, 1), _MAX_STARTS)
    starts = []
    for attempt in range(attempts):
        # Later attempts merge as if the pieces had other weights, which leads to other centers.
        weights = rng.lognormal(0, min(attempt, 1), len(pieces.counts)) * pieces.counts
        starts += merged(pieces, weights, job.k_values, frame.resolution)
    starts = [frame.projected(centers) for centers in starts]

    found = yield from _settle(job, starts, frame, rng, progress)
    ks = len(job.k_values)
    return [min(found[at::ks], key=lambda solution: solution.error) for at in range(ks)]


def lloyd(
    job: ClusterJob, centers: Floats, frame: Frame, progress: Progress
) -> Algorithm[list[Solution]]:
    """Plain Lloyd iterations until no assignment changes. A center with no rows stays put."""
    for iteration in range(1, (job.max_iterations or limits.MAX_ITERATIONS) + 1):
        progress(f"Lloyd's algorithm, iteration {iteration}")
        totals = yield Nearest.of([centers])
        moved = np.where(totals.counts[:, None] > 0, frame.centers(totals), centers)
        if np.array_equal(moved, centers):
            break
        centers = moved
    # A center that no block moved is just where the requester put it. Counting the rows nearest
    # to it would show whether some member has a row there.
    kept = np.flatnonzero((totals.counts > 0) | (job.min_cell == 1))
    return [Solution(centers[kept], totals.take(kept), iteration)]


def _pieces(
    job: ClusterJob, frame: Frame, rows: int, rng: np.random.Generator, progress: Progress
) -> Algorithm[Totals]:
    """Cut the pooled data into several pieces for each cluster, splitting the widest first."""
    wanted = min(_PIECES_PER_CLUSTER * job.k + 32, max(2 * job.k, rows // (2 * job.min_cell)))
    room = MAX_VALUES // len(frame.origin)
    wanted = min(wanted, room)
    usual_steps = math.log(wanted, _GROWTH) + 2
    centers, most, stalled = frame.reach * rng.normal(0, 0.01, (4, len(frame.origin))), 0, 0
    for step in count():
        totals = yield Nearest.of([centers])
        pieces = totals.take(np.flatnonzero(totals.counts))
        size = len(pieces.counts)
        progress(f"Seeding from pooled sums: {size} of {wanted} pieces")
        most, stalled = max(most, size), 0 if size > most else stalled + 1
        if size >= 0.95 * wanted or stalled == 2 or (step > usual_steps and size >= 2 * job.k):
            break
        splits = min(math.ceil(size * (_GROWTH - 1)), wanted - size)
        if stalled:  # The widest may all be single blocks.
            splits = min(size, room - size)
        centers = _split_widest(pieces, pieces.means, splits, frame, rng)
    return pieces


def _split_widest(
    totals: Totals, centers: Floats, splits: int, frame: Frame, rng: np.random.Generator
) -> Floats:
    """Put two centers close either side of each of the widest, so a plane cuts its cluster."""
    rounding = totals.energies * 2.0**-48 + totals.counts / frame.energy_unit
    errors = np.maximum(totals.errors(totals.means) - rounding, 0)
    widest = np.lexsort((-totals.counts, -errors))[:splits]
    radius = np.sqrt(errors[widest] / totals.counts[widest])
    nudges = frame.directions(rng, len(widest))
    nudges *= np.maximum(radius / 16, 4 * frame.resolution)[:, None]
    split = np.concatenate([centers, centers[widest] + nudges])
    split[widest] -= nudges
    return split


def _settle(
    job: ClusterJob,
    starts: Sequence[Floats],
    frame: Frame,
    rng: np.random.Generator,
    progress: Progress,
) -> Algorithm[list[Solution]]:
    """Lloyd iterations from every start at once, each until its SSE all but stops falling."""
    moving, solutions, errors = dict(enumerate(starts)), {}, dict[int, float]()
    for iteration in range(1, (job.max_iterations or _MAX_ITERATIONS) + 1):
        progress(f"k-means, iteration {iteration}")
        answer = yield Nearest.of(list(moving.values()))
        end = 0
        for start, asked in list(moving.items()):
            totals = answer.take(slice(end, end := end + len(asked)))
            if lost := len(asked) - int(np.count_nonzero(totals.counts)):
                totals = totals.take(np.flatnonzero(totals.counts))
            solutions[start] = solution = Solution(frame.centers(totals), totals, iteration)
            before, errors[start] = errors.get(start, math.inf), solution.error
            if errors[start] >= before * (1 - job.tolerance):
                del moving[start]
            elif lost:
                split = _split_widest(totals, solution.centers, lost, frame, rng)
                moving[start] = frame.projected(split)
            else:
                moving[start] = solution.centers
        if not moving:
            break
    return [solutions[start] for start in range(len(starts))]
