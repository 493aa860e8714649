"""One member's numbers, sorted within each group, so that a histogram is a few binary searches.

A cell is one column in one group. Questions and answers have a line for each group or, if they are
about all rows together, a single line. Every answer is a sum of integers over rows, which no order,
partition or thread count can change.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from hushmine.compute import over_spans, read_only
from hushmine.data import Array, Floats, Ints, Shard, Table
from hushmine.jobs.describe import kernels

EXACT_FRACTION = 1074
"""So many bits after the point hold any float."""


class _Part(NamedTuple):
    values: Floats
    """A line for each number. Each group has a stretch of it, sorted, with its gaps last."""
    starts: Ints
    """Where each group's stretch starts, and where the last ends."""
    present: Ints
    levels: Ints

    def for_kernels(self) -> tuple[Floats, Ints, Ints]:
        return read_only(self.values), read_only(self.starts), read_only(self.present)


@dataclass(frozen=True)
class Cells:
    """The counts have a line for each group, and a last one for the rows that have no group."""

    parts: Shard[_Part]
    rows: Ints
    present: Ints
    """For each number, and then each category."""
    levels: Sequence[Ints]

    @staticmethod
    def of(
        table: Table, numbers: Sequence[str], categories: Sequence[str], group: str | None
    ) -> "Cells":
        place = {name: at for at, name in enumerate(table.columns)}
        sizes = np.array([len(table.levels[name]) for name in categories], np.int64)
        groups = 0 if group is None else len(table.levels[group])
        arrange = partial(
            _arranged,
            np.array([place[name] for name in numbers], np.int64),
            np.array([place[name] for name in categories], np.int64),
            sizes,
            None if group is None else place[group],
            groups,
        )
        parts = table.rows.derive(arrange)
        ends = np.cumsum([1, len(numbers), *sizes])
        totals = sum(parts.map(_counts), np.zeros((groups + 1, ends[-1]), np.int64))
        rows, present, *levels = np.split(totals, ends[:-1], axis=1)
        present = np.column_stack([present, *(counts.sum(axis=1) for counts in levels)])
        return Cells(parts, rows[:, 0], present, levels)

    @property
    def groups(self) -> int:
        return len(self.rows) - 1

    def below(self, edges: Floats, *, by_group: bool) -> Ints:
        """For each line, each number and each of its edges: the values under that edge."""
        return self._total(partial(_below, read_only(edges), by_group), edges.shape)

    def histograms(self, edges: Floats, *, by_group: bool) -> Ints:
        """The values under the first edge, between each two, and from the last on. Edges rise."""
        present = self.present[:, : edges.shape[1]]
        totals = present[:-1] if by_group else present.sum(axis=0, keepdims=True)
        below = self.below(edges, by_group=by_group)
        return np.diff(below, axis=2, prepend=0, append=totals[..., None])

    def binned(self, columns: Ints, edges: Floats) -> Ints:
        """`histograms` of all rows, for some of the numbers."""
        asked = np.zeros((1, self.present.shape[1] - len(self.levels), edges.shape[1]))
        asked[0, columns] = np.sort(edges, axis=1)
        counts: Ints = self.histograms(asked, by_group=False)[0, columns]
        return counts

    def clipped_sums(self, bounds: Floats, unit: int, *, by_group: bool) -> Ints:
        """With each value put on a scale from -1 to 1 as z: the sums of z and of 2z^2 - 1."""
        return self._total(partial(_clipped, read_only(bounds), unit, by_group), bounds.shape)

    def exact_sums(self, origins: Floats, *, squared: bool) -> Array:
        """For each number, the sum of its values less an origin, or of the squares of those.

        `origins` has a line for all rows, and one for each group; NaN skips a cell. Each row's
        term is a float, and is added without rounding, with EXACT_FRACTION bits after the point.
        """
        zeros = np.zeros(origins.shape, object)
        return sum(self.parts.map(partial(_exact, origins, squared)), zeros)

    def _total(self, of_part: Callable[[_Part], Ints], shape: tuple[int, ...]) -> Ints:
        return sum(self.parts.map(of_part), np.zeros(shape, np.int64))


def _arranged(
    numbers: Ints, categories: Ints, sizes: Ints, group: int | None, groups: int, rows: Floats
) -> _Part:
    rows = read_only(rows)
    codes = np.zeros(len(rows)) if group is None else np.fmin(rows[:, group], groups)
    of_row = codes.astype(np.int32)
    starts = np.r_[0, np.cumsum(np.bincount(of_row, minlength=groups + 1))]
    values = np.empty((len(numbers), len(rows)))
    present = np.zeros((groups + 1, len(numbers)), np.int64)

    def arrange(first: int, last: int) -> None:
        kernels.scatter(
            rows, numbers[first:last].copy(), of_row, starts[:-1].copy(), values[first:last]
        )
        for at in np.flatnonzero(np.diff(starts)):
            stretches = values[first:last, starts[at] : starts[at + 1]]
            stretches.sort(axis=1)
            present[at, first:last] = [np.searchsorted(line, np.nan) for line in stretches]

    # Eight columns share a line of the cache, so fewer to a task would read the rows more often.
    over_spans(lambda a, b: arrange(8 * a, 8 * b), -(-len(numbers) // 8), 64 * len(rows))
    levels = np.zeros((groups + 1, sizes.sum()), np.int64)
    if len(categories):
        kernels.count_levels(rows, categories.copy(), sizes.copy(), of_row, levels)
    return _Part(values, starts, present, levels)


def _counts(part: _Part) -> Ints:
    return np.column_stack([np.diff(part.starts), part.present, part.levels])


def _below(edges: Floats, by_group: bool, part: _Part) -> Ints:
    counts = np.zeros(edges.shape, np.int64)
    kernels.add_below(*part.for_kernels(), edges, by_group, counts)
    return counts


def _clipped(bounds: Floats, unit: int, by_group: bool, part: _Part) -> Ints:
    sums = np.zeros(bounds.shape, np.int64)
    add = partial(kernels.add_clipped, *part.for_kernels(), bounds, unit, by_group, sums)
    over_spans(add, len(part.values), 4 * part.values.shape[1])
    return sums


def _exact(origins: Floats, squared: bool, part: _Part) -> Array:
    sums = np.zeros(origins.shape, object)

    def add_columns(first: int, last: int) -> None:
        for column in range(first, last):
            # Cells that have the same origin share their work, as all do for the plain sums.
            of_stretch = cache(partial(_exact_sum, part, column, squared))
            for line, origin in enumerate(origins[:, column].tolist()):
                groups = [line - 1] if line else np.flatnonzero(part.present[:, column]).tolist()
                if not math.isnan(origin):
                    sums[line, column] = sum(of_stretch(group, origin) for group in groups)

    over_spans(add_columns, len(part.values), 8 * part.values.shape[1])
    return sums


def _exact_sum(part: _Part, column: int, squared: bool, group: int, origin: float) -> int:
    values = part.values[column, part.starts[group] :][: part.present[group, column]]
    digits = np.zeros((2048, 2), np.int64)
    kernels.add_by_exponent(read_only(values), origin, squared, digits)
    used = np.flatnonzero(digits[:, 0] | digits[:, 1])
    return sum(
        ((high << kernels.LOW_BITS) + low) << max(exponent - 1, 0)
        for exponent, (high, low) in zip(used.tolist(), digits[used].tolist(), strict=True)
    )
