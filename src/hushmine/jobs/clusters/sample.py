"""A sample of a large table, for the questions that do not need every row.

A row is drawn by a hash of its values, so the sample depends on no order or partition, and a
row's part in a total still depends on that row alone. It is charged as if it were all the rows.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hushmine.compute import kernel, over_spans, read_only
from hushmine.data import Array, Floats, Ints, Shard
from hushmine.jobs.columns.rows import Rows
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint

TIERS = 16
"""The sample comes in equal tiers. A question asks about the first few, or about `ALL_ROWS`."""
ALL_ROWS = 0
MAX_RATE = 0.25

SAMPLE_SIZES = Opening(
    "sample sizes",
    "For a large table, how many rows fall in each part of a sample.",
    sensitivity=lambda _rate: 1,  # A row is in one tier at most.
)


class _Drawn(NamedTuple):
    rows: Floats
    ends: Ints
    """Where each tier ends."""


@dataclass(frozen=True)
class Sample:
    everything: Rows
    count: float
    rate: float = 0.0
    drawn: Shard[_Drawn] | None = None
    repeats: float = 1.0
    """Equal rows are drawn together, so about this many count for no more than one."""

    def rows(self, tiers: int) -> Rows:
        if tiers == ALL_ROWS or self.drawn is None:
            return self.everything
        return replace(self.everything, parts=self.drawn.view(partial(_first_tiers, tiers)))

    def share(self, tiers: int) -> float:
        return 1.0 if tiers == ALL_ROWS or self.drawn is None else self.rate * tiers / TIERS

    def tiers_for(self, distinct: float, rows: float = 0) -> int:
        """Enough to hold so many independent rows, and so many rows in all."""
        if self.drawn is None:
            return ALL_ROWS
        tiers = max(distinct * self.repeats, rows) / (self.count * self.rate) * TIERS
        return min(math.ceil(tiers), TIERS) if tiers <= 1.4 * TIERS else ALL_ROWS


def draw_sample(joint: Joint, rows: Rows, count: float, rate: float, cost: float) -> Sample:
    if not rate:
        return Sample(rows, count)
    drawn = rows.parts.derive(partial(draw, rate))
    own = sum(drawn.map(_tier_sizes), np.zeros(TIERS, np.int64))

    def describe(sizes: Floats) -> dict[str, object]:
        return {"question": {"rate": rate}, "counts": sizes}

    sizes, noise = joint.measure(SAMPLE_SIZES, rate, own, cost=cost, describe=describe)
    expected = max(count * rate / TIERS, 1)
    repeats = (np.square(sizes - expected).mean() - 2 * noise**2) / expected / 2
    return Sample(rows, count, rate, drawn, max(float(repeats), 1))


def draw(rate: float, part: Floats) -> _Drawn:
    part, tiers = read_only(part), np.empty(len(part), np.uint8)
    cost = 2 * part.shape[1] + 8
    over_spans(
        lambda start, stop: _deal(part[start:stop], rate, tiers[start:stop]), len(part), cost
    )
    chosen = np.flatnonzero(tiers < TIERS)
    tiers = tiers[chosen]
    rows = part.take(chosen[np.argsort(tiers, kind="stable")], axis=0)
    return _Drawn(rows, np.cumsum(np.bincount(tiers, minlength=TIERS)))


def _tier_sizes(drawn: _Drawn) -> Ints:
    return np.diff(drawn.ends, prepend=0)


def _first_tiers(tiers: int, drawn: _Drawn) -> Floats:
    return drawn.rows[: drawn.ends[tiers - 1]]


@kernel
def _deal(rows: Floats, rate: float, tiers: Array) -> None:
    """The hash only spreads rows evenly, and hides nothing."""
    scale = TIERS / rate * 2.0**-52
    for row in range(len(rows)):
        mixed, odd = np.uint64(0), np.uint64(0x9E3779B97F4A7C15)
        for column in range(rows.shape[1]):
            value = rows[row, column] + 0.0  # One kind of zero, and below, one kind of gap.
            bits = np.float64(value if value == value else np.inf).view(np.uint64)
            bits = (bits ^ (bits >> np.uint64(32)) ^ odd) * odd
            mixed += bits ^ (bits >> np.uint64(29))
            odd += np.uint64(0xD1B54A32D192ED02)
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x94D049BB133111EB)
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
        tiers[row] = int(min(np.int64(mixed >> np.uint64(12)) * scale, TIERS))
