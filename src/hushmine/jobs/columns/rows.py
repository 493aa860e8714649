"""Integer totals over a member's rows, which no order, partition or thread count can change."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from hushmine.compute import over_spans, read_only
from hushmine.data import Floats, Ints, Shard

Add = Callable[[Floats, Ints], object]
"""Adds some rows to the totals, in place."""
Binned = Callable[[Ints, Floats], Ints]
"""For a job that has sorted its values: some columns' histograms, from a line of edges for each."""

# A run is still in the cache when a second kernel reads it.
_VALUES_PER_RUN = 2**18
# Threads come back this often, a fraction of a second, so that Ctrl-C need not wait.
_WORK_PER_SLAB = 2**29


@dataclass(frozen=True)
class Rows:
    parts: Shard[Floats]
    transform: Callable[[Floats], Floats] = read_only
    """Applied to a run at a time, so that transformed rows are never all in memory."""

    def total(self, add: Add, shape: tuple[int, ...], cost: int) -> Ints:
        """`cost` is about how many basic operations a row takes."""
        totals = np.zeros(shape, np.int64)
        for found in self.parts.map(partial(_part_total, self.transform, add, shape, cost)):
            totals += found
        return totals


def _part_total(
    transform: Callable[[Floats], Floats], add: Add, shape: tuple[int, ...], cost: int, rows: Floats
) -> Ints:
    return in_runs(lambda run, totals: add(transform(rows[run]), totals), rows.shape, shape, cost)


def in_runs(
    add: Callable[[slice, Ints], object], size: tuple[int, ...], shape: tuple[int, ...], cost: int
) -> Ints:
    """The totals from calling `add` on every run of a table of this size, on several threads."""
    count, width = size
    length = max(64, min(_VALUES_PER_RUN // (width + 4), 2**24 // cost))

    def add_span(base: int, start: int, stop: int) -> Ints:
        totals = np.zeros(shape, np.int64)
        for first in range(base + start, base + stop, length):
            add(slice(first, min(first + length, base + stop)), totals)
        return totals

    totals, slab = np.zeros(shape, np.int64), max(length, _WORK_PER_SLAB // cost)
    for base in range(0, count, slab):
        for found in over_spans(partial(add_span, base), min(slab, count - base), cost):
            totals += found
    return totals
