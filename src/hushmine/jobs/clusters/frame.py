"""The shared coordinates that a job works in, and their fixed-point encoding."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hushmine.data import Floats, Ints
from hushmine.jobs.clusters.geometry import unit_rows
from hushmine.jobs.clusters.moments import Moments

# Totals stay within half of this, whatever the data: see `Frame.fitted`.
TOTAL_BOUND = 2**62


class Totals(NamedTuple):
    """Pooled totals of clusters, in the frame's coordinates."""

    counts: Ints
    sums: Floats
    energies: Floats
    """The squared lengths of block means, times their counts."""

    def take(self, which: Ints | slice) -> "Totals":
        return Totals(self.counts[which], self.sums[which], self.energies[which])

    @property
    def means(self) -> Floats:
        return self.sums / np.maximum(self.counts, 1)[:, None]

    def errors(self, centers: Floats) -> Floats:
        """Each cluster's SSE about its center, with rows standing at their blocks' means."""
        pull = np.einsum("ij,ij->i", centers, 2 * self.sums - self.counts[:, None] * centers)
        errors: Floats = np.maximum(self.energies - pull, 0)
        return errors

    def gains(self, old: Floats, new: Floats) -> Floats:
        """How far each SSE falls as its center moves. Far more precise than `errors` twice."""
        means = self.means
        gains: Floats = self.counts * np.einsum(
            "ij,ij->i", new - old, (means - old) + (means - new)
        )
        return gains


@dataclass(frozen=True)
class Frame:
    """A point's coordinates are `(point - origin) * factors`: centered, with a spread near one."""

    origin: Floats
    factors: Floats
    reach: Floats
    """Each coordinate's root mean square."""
    units: Floats
    """How many fixed-point steps make one coordinate."""
    energy_unit: float
    on_sphere: bool

    @classmethod
    def fitted(cls, moments: Moments, factors: Floats, on_sphere: bool) -> "Frame":
        """Scales that cannot overflow, from the pooled mean and variance alone.

        By Cauchy-Schwarz, no subset of N values adds up to more than N times their root mean
        square. The origin and scales are round binary numbers, so whole numbers stay exact.
        """
        mean, spread = moments.mean, moments.spread
        grid = _power_of_two_below(spread / 16)
        origin = np.where(spread > 0, np.round(mean / grid) * grid, mean)
        reach = np.hypot(spread, moments.mean_less(origin)) * factors
        zoom = 1 / _power_of_two_below(max(reach.max(), 2.0**-60 if on_sphere else 0))
        reach *= zoom
        room = TOTAL_BOUND / 2 / moments.rows
        units = _power_of_two_below(room / np.maximum(reach, 2.0**-200))
        energy_unit = _power_of_two_below(room / max(np.square(reach).sum(), 1))
        return cls(origin, factors * zoom, reach, units, float(energy_unit), on_sphere)

    @cached_property
    def resolution(self) -> float:
        """Centers closer than this differ by rounding alone."""
        rounding = 2.0**-46 * (max(1, self.factors[0]) if self.on_sphere else 1)
        return float(2 * np.linalg.norm(1 / self.units) + rounding)

    def from_points(self, points: Floats) -> Floats:
        return (points - self.origin) * self.factors

    def to_points(self, coordinates: Floats) -> Floats:
        return coordinates / self.factors + self.origin

    def centers(self, totals: Totals) -> Floats:
        return self.projected(totals.means)

    def projected(self, coordinates: Floats) -> Floats:
        """The nearest places where a center may stand."""
        if not self.on_sphere:
            return coordinates
        points = self.to_points(coordinates)
        points[~points.any(axis=1), 0] = 1  # The mean of opposite rows: any direction serves.
        return self.from_points(unit_rows(points))

    def directions(self, rng: np.random.Generator, count: int) -> Floats:
        """Random unit vectors that lean toward the columns that vary most."""
        # Leaning further, a narrow column's part in a dot product would be rounded away.
        lean = np.where(self.reach > 0, self.reach.clip(self.reach.max() / 256), 2.0**-200)
        drawn = rng.standard_normal((count, len(self.reach))) * lean
        directions: Floats = drawn / np.linalg.norm(drawn, axis=1, keepdims=True)
        return directions

    def decode(self, encoded: Ints) -> Totals:
        return Totals(
            encoded[:, -2], encoded[:, :-2] / self.units, encoded[:, -1] / self.energy_unit
        )


def _power_of_two_below(values: Floats | float) -> Floats:
    powers: Floats = np.ldexp(0.5, np.frexp(values)[1])
    return powers
