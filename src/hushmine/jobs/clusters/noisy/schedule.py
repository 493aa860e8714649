"""How a noisy job shares its budget among its steps, and how many rows each step reads."""

import math
from typing import NamedTuple

import numpy as np

from hushmine import limits
from hushmine.data import Floats
from hushmine.jobs.clusters.nearest import search_cost
from hushmine.jobs.clusters.noisy.asking import Round, center_noise
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.sample import ALL_ROWS, TIERS

# Of what the columns left. The choice among several k rests on the survey alone.
_SURVEY_SHARE, _SURVEY_SHARE_FOR_RANGE, _FINAL_SHARE = 0.43, 0.68, 0.17
_SURVEY_TOLERANCE, _REFINE_TOLERANCE = 0.15, 0.06
_MOST_GROWING, _REFINING, _MOST_FROM_GIVEN = 7, 4, 13
_LEAST_SIGNAL = 9
"""There are no more pieces than leave each this many times its noise, were it measured once."""


class _Pace(NamedTuple):
    pieces: int
    """For each cluster."""
    growth: float
    settling: int
    """Rounds after the pieces have stopped growing in number."""
    rows: int
    signal: int
    """A sample gives each piece at least so many rows, and so many times its noise."""


_THOROUGH = _Pace(pieces=4, growth=2.4, settling=2, rows=100, signal=8)
# A pass over a large and wide table takes long, and with many columns pieces settle sooner.
_BRISK = _Pace(pieces=3, growth=4, settling=1, rows=60, signal=5)
_WIDE = 8
_CHEAP = 0.08
"""Of the time that labelling every row takes."""


def surveying(pool: Pool) -> list[tuple[int, Round]]:
    """Each round with its number of pieces. Later ones have more, and so cost more."""
    k, budget = pool.job.k, _survey_share(pool) * pool.joint.accountant.left
    pace = _BRISK if pool.sample.rate and pool.space.width >= _WIDE else _THOROUGH
    most = min(pace.pieces * k + 8, max(limits.MAX_CENTER_VALUES // pool.space.width, k + 1))
    target = int(np.clip(pool.count / _LEAST_SIGNAL / center_noise(pool, 2 * budget), k + 1, most))
    growing = min(math.ceil(math.log(target, pace.growth)), _MOST_GROWING)
    settling = pace.settling if target == most else _THOROUGH.settling
    powers = np.arange(1, growing + settling + 1) / growing
    numbers = np.minimum(np.ceil(target**powers), target).astype(int)
    shares = numbers**0.8
    shares[-1] *= settling
    return [
        (number, Round(cost, _tiers(pool, number, cost, pace.rows, pace.signal), _SURVEY_TOLERANCE))
        for number, cost in zip(numbers.tolist(), _costs(budget, shares), strict=True)
    ]


def refining(pool: Pool) -> list[Round]:
    """Once the survey, if there is one, has spent its share. The last step reads all the rows."""
    job, left = pool.job, pool.joint.accountant.left
    budget, steps = left * (1 - _FINAL_SHARE / (1 - _survey_share(pool))), _REFINING
    if job.init:
        signal = pool.count / job.k / center_noise(pool, budget)
        steps = int(np.clip(math.sqrt(signal) + 1, _REFINING + 1, _MOST_FROM_GIVEN))
    costs = _costs(budget, np.linspace(1, 2.5, min(steps, job.max_iterations or steps)))
    tiers = [*(_tiers(pool, job.k, cost, 400, 16) for cost in costs[:-1]), ALL_ROWS]
    return [Round(cost, part, _REFINE_TOLERANCE) for cost, part in zip(costs, tiers, strict=True)]


def sharp(pool: Pool, round: Round, clusters: Pieces) -> Round:
    """On enough rows to tell the smallest cluster from one that noise made up."""
    rows = 20 * pool.joint.noise_at(round.cost) * pool.count / clusters.sizes.min()
    tiers = pool.sample.tiers_for(0, rows)
    return round._replace(tiers=min(tiers, round.tiers) and max(tiers, round.tiers))


def at_once(rounds: list[Round]) -> Round:
    """The last round, with the budget of them all."""
    return rounds[-1]._replace(cost=sum(round.cost for round in rounds))


def _survey_share(pool: Pool) -> float:
    if pool.job.init:
        return 0.0
    return _SURVEY_SHARE_FOR_RANGE if pool.job.k_from else _SURVEY_SHARE


def _costs(budget: float, shares: Floats) -> list[float]:
    return list((budget * shares / shares.sum()).tolist())


def _tiers(pool: Pool, pieces: int, cost: float, rows: float, signal: float) -> int:
    """Enough of the sample that each piece has so many rows, and so many times its noise."""
    above_noise = pieces * signal * center_noise(pool, cost)
    tiers = pool.sample.tiers_for(max(pieces * rows, 10_000), above_noise)
    # More rows show smaller clusters, and are cheap while the pieces are few.
    width = pool.space.width
    cheap = _CHEAP * pool.count * search_cost(pool.job.k, width) / search_cost(pieces, width)
    return tiers and max(tiers, pool.sample.tiers_for(0, cheap) or TIERS)
