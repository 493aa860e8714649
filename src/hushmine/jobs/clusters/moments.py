"""Each column's pooled mean and variance, from one wide exact sum."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hushmine import limits
from hushmine.data import Array, Floats
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint, impossible
from hushmine.secure.reals import Blur, to_fixed

# Enough for the blurred last bit of the smallest magnitude allowed.
_FRACTION = 460
_LARGEST = to_fixed(2 * limits.MAX_MAGNITUDE, _FRACTION)
_BOUND = limits.MAX_ROWS * _LARGEST**2

COLUMN_MOMENTS = Opening("column moments", "The rows' number, and each column's mean and variance.")
DIRECTION_MOMENTS = Opening("direction moments", "On a sphere, the same of the rows' directions.")


class PartMoments(NamedTuple):
    rows: int
    origin: Floats
    offset: Floats
    """The mean less `origin`: together they hold more digits than one float."""
    scatter: Floats
    """The squares about the mean, added up."""
    secret: bytes
    """Depends on all the rows."""


@dataclass(frozen=True)
class Moments:
    """Exact sums and sums of squares, in fixed point."""

    rows: int
    sums: Array
    squares: Array

    @classmethod
    def of_parts(cls, parts: Iterable[PartMoments]) -> "Moments":
        rows, sums, squares = 0, np.zeros(1, object), np.zeros(1, object)
        for part in parts:
            blur, totals, scatters = Blur(part.secret), [], []
            for origin, offset, scatter in zip(*part[1:4], strict=True):
                mean = to_fixed(origin, _FRACTION) + to_fixed(offset, _FRACTION)
                spread = to_fixed(abs(offset) + math.sqrt(scatter / part.rows), _FRACTION)
                # Blurred after multiplying, or the member's row count would divide its share.
                noise = blur.below(part.rows * spread) - blur.below(part.rows * spread)
                totals.append(part.rows * mean + noise)
                fixed = to_fixed(scatter, 2 * _FRACTION)
                scatters.append(fixed + blur.below(fixed))
            total = np.array(totals, object)
            rows += part.rows
            sums = sums + total
            # Rounded up, so that no variance falls below zero.
            squares = squares - (-total * total // part.rows) + np.array(scatters, object)
        return cls(rows, sums, squares)

    def pooled(self, joint: Joint, opening: Opening, places: list[int]) -> "Moments":
        """`places` puts the columns in the job's order, for the transcript."""

        def unpack(total: Array) -> Moments:
            moments = Moments(int(total[0]), *np.split(total[1:], 2))
            if (
                not self.rows <= moments.rows <= limits.MAX_ROWS
                or max(moments.squares) > moments.rows * _LARGEST**2
                or any(moments.rows * moments.squares < moments.sums**2)
            ):
                raise impossible(opening.name)
            return moments

        def describe(total: Array) -> dict[str, object]:
            moments = unpack(total)
            mean, variance = moments.mean[places], moments.variance[places]
            return {"rows": moments.rows, "means": mean, "variances": variance}

        own = np.concatenate([np.array([self.rows], object), self.sums, self.squares])
        return unpack(joint.sum(own, bound=_BOUND, signed=True, opening=opening, describe=describe))

    def without(self, own: "Moments") -> "Moments":
        return Moments(self.rows - own.rows, self.sums - own.sums, self.squares - own.squares)

    @property
    def mean(self) -> Floats:
        return np.array(self.sums / (self.rows << _FRACTION), np.float64)

    @property
    def variance(self) -> Floats:
        exact = self.rows * self.squares - self.sums**2
        return np.array(exact / (self.rows**2 << 2 * _FRACTION), np.float64).clip(0)

    @property
    def spread(self) -> Floats:
        return np.sqrt(self.variance)

    def mean_less(self, origin: Floats) -> Floats:
        fixed = np.array([to_fixed(value, _FRACTION) for value in origin], object)
        return np.array((self.sums - self.rows * fixed) / (self.rows << _FRACTION), np.float64)


def divisors_from(spread: Floats) -> Floats:
    """What scaling divides by. A constant column is left as it is."""
    return np.where(spread > 0, spread, 1.0)
