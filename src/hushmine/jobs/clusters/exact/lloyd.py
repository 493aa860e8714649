"""Lloyd's algorithm on exact totals, and the survey that gives it somewhere to start."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from hushmine import limits
from hushmine.data import Floats, Ints
from hushmine.jobs.clusters.exact.questions import Question
from hushmine.jobs.clusters.exact.totals import Grid, Totals
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.settings import DEFAULT_TOLERANCE
from hushmine.jobs.clusters.splitting import split, with_children

T = TypeVar("T")
Asking = Generator[Question, Totals, T]

_GROWTH = 2.2
_PATIENCE = 3
_SETTLED_FULLY = 20_000
"""Up to this many rows, iterations go on until no row moves, unless a tolerance was asked for."""


class Settled(NamedTuple):
    totals: Totals
    iterations: int


@dataclass(frozen=True)
class Lloyd:
    pool: Pool
    grid: Grid
    random: np.random.Generator

    @property
    def tolerance(self) -> float:
        job = self.pool.job
        is_cheap = self.pool.count <= _SETTLED_FULLY and job.tolerance == DEFAULT_TOLERANCE
        return 0.0 if job.init or is_cheap else job.tolerance

    @property
    def lean(self) -> Floats:
        """Leaning further, a narrow column's part in a distance would be rounded away."""
        spread = self.pool.spread
        return np.where(spread > 0, spread.clip(spread.max() / 256), 0)

    def survey(self, tiers: int) -> Asking[Pieces]:
        """Cut the rows into several pieces for each cluster, splitting the widest first."""
        pool = self.pool
        target = min(4 * pool.job.k + 24, limits.MAX_CENTER_VALUES // pool.space.width + 1)
        pieces, most, stalled = pool.whole(), 1, 0
        while stalled < (_PATIENCE if len(pieces) >= pool.job.k else 4 * _PATIENCE):
            pool.joint.feedback.progress(f"Surveying: {len(pieces)} of {target} pieces")
            number = min(int(_GROWTH * len(pieces)) + 2, target)
            pieces = split(pieces, number, pieces.errors, self.lean, self.random)
            totals = yield Question(self.grid, [pool.points_at(pieces.centers)], tiers)
            if not totals.counts.any():
                return pool.whole()
            pieces = totals.take(totals.counts > 0).pieces(pool.space)
            is_growing = most < min(len(pieces), 0.9 * target)
            most, stalled = max(most, len(pieces)), 0 if is_growing else stalled + 1
            if not (pieces.errors.any() or totals.gains.any()) or (
                stalled and most >= 0.9 * target
            ):
                break
        sizes = pieces.sizes / pool.sample.share(tiers)
        return Pieces(pieces.centers, sizes, pieces.variances, pieces.noise)

    def settle(
        self, starts: list[Floats], tiers: int, most: int, *, refill: bool = True
    ) -> Asking[list[Settled]]:
        """Iterate from every start at once, each until its centers stop, or all but stop."""
        moving, settled = dict(enumerate(starts)), dict[int, Settled]()
        for iteration in range(1, most + 1):
            self.pool.joint.feedback.progress(f"Lloyd's algorithm, iteration {iteration}")
            answer = yield Question(self.grid, list(moving.values()), tiers)
            end = 0
            for start, asked in list(moving.items()):
                totals = answer.take(slice(end, end + len(asked)))
                end += len(asked)
                settled[start] = Settled(totals, iteration)
                moving[start] = centers = self.centers_of(totals, asked)
                empty = np.flatnonzero(totals.counts == 0)
                if refill and len(empty) and totals.scatter.any():
                    moving[start] = self.refilled(totals, empty)
                elif np.array_equal(centers, asked) or self.gains_little(
                    totals, asked, self.tolerance
                ):
                    del moving[start]
            if not moving:
                break
        return [settled[start] for start in range(len(starts))]

    def centers_of(self, totals: Totals, asked: Floats) -> Floats:
        return np.where(totals.counts[:, None] > 0, self.pool.space.projected(totals.means), asked)

    def refilled(self, totals: Totals, vacant: Ints) -> Floats:
        """The means, but each vacant center shares one of the widest clusters."""
        widest = np.argsort(-totals.scatter, kind="stable")
        widest = widest[(totals.scatter[widest] > 0) & ~np.isin(widest, vacant)][: len(vacant)]
        centers = totals.means.copy()
        halves = self.halves(totals.take(widest))
        centers[widest], centers[vacant[: len(widest)]] = np.split(halves, 2)
        return self.pool.space.projected(centers)

    def halves(self, totals: Totals) -> Floats:
        """A center on one side of each mean, and then one on the other side of each."""
        pieces = totals.pieces(self.pool.space)
        pieces = with_children(pieces, np.arange(len(pieces)), self.lean, self.random)
        return self.pool.points_at(pieces.centers)

    def gains_little(self, totals: Totals, asked: Floats, tolerance: float) -> bool:
        moves = (self.centers_of(totals, asked) - asked) * self.pool.space.factors
        gain = (totals.present * np.square(moves)).sum()
        return bool(gain < tolerance * totals.scatter.sum())
