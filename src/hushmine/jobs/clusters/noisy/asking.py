"""How the requester words a noisy question."""

import math
from typing import NamedTuple

import numpy as np

from hushmine.data import Floats
from hushmine.jobs.clusters.noisy.steps import COUNT_WEIGHT, Question
from hushmine.jobs.clusters.partition import Partition
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.columns.summary import sources_of

_RADII = (1.2, 8)
"""The least and the most, in a piece's spreads."""
_EVEN_SHARE = 0.08
"""Of the precision, this much is shared evenly among the coordinates."""


class Round(NamedTuple):
    cost: float
    tiers: int
    tolerance: float
    """The noise to allow in a center, over its piece's spread. More buys a wider radius."""


def question(
    pool: Pool, partition: Partition, expected: Pieces, doubt: Floats, round: Round
) -> Question:
    """About the rows that `partition` puts together, given a guess at their sizes and spreads."""
    spreads = np.sqrt(expected.variances).clip(1e-140, 1e140)
    rows = expected.sizes * pool.sample.share(round.tiers)
    widths = (round.tolerance * rows / center_noise(pool, round.cost)).clip(*_RADII)
    stretch, guesses = _stretch(pool, expected), np.array([expected.sizes, doubt, spreads])
    return Question(partition, spreads * widths, stretch, round.tiers, round.cost, guesses)


def center_noise(pool: Pool, cost: float) -> float:
    """In rows: a cluster of this size gets noise as long as its radius."""
    width = int(np.count_nonzero(pool.spread))
    return pool.joint.noise_at(cost, math.sqrt(width) * math.hypot(1, COUNT_WEIGHT))


def _stretch(pool: Pool, pieces: Pieces) -> Floats:
    """Wide coordinates get most of the precision, but narrow ones enough not to drown in noise."""
    spreads = pool.spreads_within(pieces)
    is_used = spreads > 0
    is_level = pool.space.levels[sources_of(pool.space.levels)] > 0
    if not pool.space.on_sphere:
        # The few rows of a rare level would all be clipped.
        spreads = np.where(is_level, spreads.max(), spreads)
    shares = (1 - _EVEN_SHARE) * spreads / spreads.sum() + _EVEN_SHARE / is_used.sum()
    stretch = np.sqrt(shares) / np.where(is_used, spreads, np.inf)
    # An offset of the usual size keeps its length.
    usual = pool.spreads_within(pieces)
    stretch *= np.linalg.norm(usual) / np.linalg.norm(usual * stretch)
    return np.where(is_used, (stretch * pool.space.factors).clip(1e-150, 1e150), 0)
