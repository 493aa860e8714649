"""Exact totals of clusters. Each row is rounded to a grid that all members share, then added.

So a total depends on the pooled rows alone: not on their order, nor on who holds which.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from hushmine.compute import kernel, read_only
from hushmine.data import Array, Floats, Ints
from hushmine.jobs.clusters.geometry import Space
from hushmine.jobs.clusters.nearest import distances_to
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.columns.exact import BOUND, digit_bits
from hushmine.lanes import WIDTH, load, load_first, padded, rounded, splat, store, where_nan


@dataclass(frozen=True)
class Totals:
    """For each of some clusters."""

    counts: Ints
    present: Ints
    """The rows that have each coordinate."""
    means: Floats
    """As points. Where no row has a coordinate, that of the center asked about."""
    scatter: Floats
    """The squared straight lines from the mean, added up; 0 if rounding could explain it."""
    gains: Floats
    """How much less that is than from the center asked about."""
    errors: Floats
    """The SSE about the center asked about."""

    def take(self, which: Any) -> "Totals":
        return Totals(*(getattr(self, field.name)[which] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence["Totals"]) -> "Totals":
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, columns))

    def pieces(self, space: Space) -> Pieces:
        """Of clusters that all hold rows."""
        variances = self.scatter / self.counts
        return Pieces(
            self.means * space.factors, self.counts.astype(np.float64), variances, 0 * variances
        )


@dataclass(frozen=True)
class Grid:
    space: Space
    count: int
    origin: Floats
    reach: Floats
    """Each coordinate's root mean square about the origin."""
    units: Floats
    """How many steps of the grid make one of each coordinate."""
    has_gaps: bool
    digits: int
    """A squared distance is added in this many parts, each finer than the last."""

    @classmethod
    def of(cls, pool: Pool) -> "Grid":
        """From the pooled moments alone, by steps that give every member the same bits.

        By Cauchy-Schwarz, no subset of N values adds up to more than N times their root mean
        square. The origin and units are round binary numbers, so whole numbers stay exact.
        """
        mean, spread, count = pool.summary.mean, pool.summary.spread, int(pool.count)
        step = _power_of_two_below(spread / 16)
        origin = np.where(spread > 0, np.rint(mean / step) * step, mean)
        reach = np.sqrt(np.square(spread) + np.square(mean - origin))
        units = _power_of_two_below(BOUND / 4 / count / np.maximum(reach, 2.0**-500))
        has_gaps = not pool.space.on_sphere and bool((pool.summary.present < 1).any())
        # Enough that the narrowest coordinate's squares keep their digits beside the widest's.
        powers = np.frexp((reach * pool.space.factors)[reach > 0])[1]
        digits = 3 + (2 * int(np.ptp(powers)) // digit_bits(count) if len(powers) else 0)
        units = np.where(reach > 0, units, 1)
        return cls(pool.space, count, origin, reach, units, has_gaps, min(digits, 16))

    @property
    def _tail(self) -> int:
        """After the sums come the digits of the squares, those of the errors, and the count."""
        return 2 * self.digits + 1

    @property
    def line(self) -> int:
        """How many totals a cluster has while they are added up."""
        return padded(self.space.width) * (1 + self.has_gaps) + self._tail

    def square_units(self, centers: Floats, is_nearest: bool) -> Floats:
        """Scales at which the squares about these centers, and the errors, cannot overflow."""
        lengths = np.abs((centers - self.origin) * self.space.factors).max(axis=1)
        farthest = lengths.min() if is_nearest else lengths.max()
        each = self.space.width * np.square(farthest + (self.reach * self.space.factors).max())
        most = each * np.array([1, 2**27 if self.space.distance == "geo" else 1])
        return _power_of_two_below(BOUND / 4 / self.count / np.maximum(most, 1e-280))

    def add(
        self, centers: Floats, units: Floats, points: Floats, labels: Array, totals: Ints
    ) -> None:
        squares, base = np.empty(len(points)), math.ldexp(1, digit_bits(self.count))
        distances_to(points, centers, labels, self.space.factors, squares)
        _add_sums(points, labels, self.origin, self.units, self.has_gaps, totals)
        first, second = self.line - self._tail, self.line - 1 - self.digits
        _add_digits(squares, labels, units[0], base, first, second, totals)
        if self.space.on_sphere:
            errors = self.space.errors(squares)
            _add_digits(errors, labels, units[1], base, second, self.line - 1, totals)

    def packed(self, totals: Ints) -> Ints:
        """Without the padding."""
        width = self.space.width
        gaps = totals[:, padded(width) : -self._tail][:, :width]
        return np.concatenate([totals[:, :width], gaps, totals[:, -self._tail :]], axis=1)

    def decoded(self, opened: Ints, centers: Floats, units: Floats) -> Totals:
        width, factors, counts = self.space.width, self.space.factors, opened[:, -1]
        gaps = opened[:, width : -self._tail] if self.has_gaps else np.zeros(width, np.int64)
        present = counts[:, None] - gaps
        whole, rest = np.divmod(opened[:, :width], np.maximum(present, 1))
        offsets = (whole + rest / np.maximum(present, 1)) / self.units
        weights = np.ldexp(1.0, -digit_bits(self.count) * np.arange(self.digits))
        digits = opened[:, -self._tail : -1].reshape(-1, 2, self.digits)
        squares, errors = ((digits * weights).sum(axis=2) / units).T

        moves = np.abs(offsets - (centers - self.origin)) * factors
        gains = (present * np.square(moves)).sum(axis=1)
        blur = (self.reach > 0) / self.units + 2.0**-51 * np.abs(offsets)
        blur = blur * factors + 2.0**-48 * self.space.on_sphere
        rounding = (present * blur * (2 * moves + blur)).sum(axis=1) + 2.0**-46 * squares
        rounding += counts * weights[-1] / units[0]
        return Totals(
            counts,
            present,
            np.where(present > 0, self.origin + offsets, centers),
            np.where(squares - gains > rounding, squares - gains, 0),
            gains,
            errors if self.space.on_sphere else squares,
        )


def _power_of_two_below(values: Floats) -> Floats:
    return read_only(np.ldexp(0.5, np.frexp(values)[1]))


@kernel
def _add_sums(
    points: Floats, labels: Array, origin: Floats, units: Floats, has_gaps: bool, totals: Ints
) -> None:
    columns, line = points.shape[1], totals.shape[1]
    stride = -(-columns // WIDTH) * WIDTH
    zero, one = splat(0.0), splat(1.0)
    for point in range(len(points)):
        if labels[point] < 0:
            continue
        start = labels[point] * line
        for at in range(0, columns, WIDTH):
            rest = columns - at
            x = load_first(points, point * columns + at, rest) - load_first(origin, at, rest)
            encoded = rounded(where_nan(x, zero, x * load_first(units, at, rest)))
            store(totals, start + at, load(totals, start + at) + encoded)
            if has_gaps:
                gaps = start + stride + at
                store(totals, gaps, load(totals, gaps) + rounded(where_nan(x, one, zero)))
        totals[labels[point], line - 1] += 1


@kernel
def _add_digits(
    values: Floats, labels: Array, unit: float, base: float, first: int, stop: int, totals: Ints
) -> None:
    for point in range(len(values)):
        if labels[point] >= 0:
            rest = values[point] * unit
            for digit in range(first, stop):
                whole = np.rint(rest)
                totals[labels[point], digit] += np.int64(whole)
                rest = (rest - whole) * base
