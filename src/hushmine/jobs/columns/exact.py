"""Each column's exact mean and spread.

Every value is rounded to a grid that all members share, and only then added. So a total depends on
the pooled rows alone, and its digits show no member's part.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from hushmine import limits
from hushmine.compute import kernel
from hushmine.data import Floats, Ints
from hushmine.errors import InputError
from hushmine.jobs.columns.magnitudes import MAGNITUDES, POWERS, TOPS, measure_magnitudes
from hushmine.jobs.columns.questions import require
from hushmine.jobs.columns.rows import Rows
from hushmine.jobs.columns.summary import Summary
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint

BOUND = 2**62

MOMENTS = Opening(
    "exact column moments", "For each column, the exact sums of its values and of their squares."
)
OPENINGS = (MAGNITUDES, MOMENTS)


def digit_bits(count: int) -> int:
    """So many bits of each of `count` numbers can be added within `BOUND`."""
    return min(61 - count.bit_length(), 50)


def summarize(
    joint: Joint, rows: Rows, names: Sequence[str], count: int, least: float = limits.MIN_MAGNITUDE
) -> Summary:
    """`count` is the pooled number of rows. Categories must be expanded already."""
    bins = measure_magnitudes(joint, rows, np.arange(len(names)), 0.0).values
    present = bins.sum(axis=1).astype(np.int64)
    require(bins.min() >= 0 and present.max() <= count, MAGNITUDES)
    is_used = bins[:, POWERS + 1 :] + bins[:, POWERS - 1 :: -1] > 0
    reach = np.where(is_used.any(axis=1), (is_used * TOPS).max(axis=1), 1)
    for name, top in zip(names, reach, strict=True):
        if not least < top < 4 * limits.MAX_MAGNITUDE:
            raise out_of_limits(name, top > 1)

    mean, variance = _moments(joint, rows, np.zeros(len(names)), reach, present)
    if ((variance < 2.0**-14 * mean**2) & (present > 0)).any():
        # Far from zero, the squares lost the spread in rounding. Measure again from the mean.
        farthest = np.sqrt(present * (variance + 2.0**-48 * reach**2))
        reach = np.minimum(2 * reach, np.ldexp(1.0, np.frexp(farthest)[1]))
        mean, variance = _moments(joint, rows, mean, reach, present)
    return Summary(count, mean, np.sqrt(variance), present / max(count, 1))


def _moments(
    joint: Joint, rows: Rows, origin: Floats, reach: Floats, present: Ints
) -> tuple[Floats, Floats]:
    """Whole numbers all the way to one division, so every member gets the same bits."""
    bits = digit_bits(int(present.max()))

    def decoded(totals: Ints) -> tuple[Floats, Floats]:
        high, low = totals.astype(object).reshape(2, 2, -1)
        sums, squares = high * 2**bits + low
        scale = np.maximum(present, 1).astype(object) * 4**bits
        mean = (sums / scale).astype(np.float64)
        variance = ((squares * scale - sums**2) / scale**2).astype(np.float64)
        return origin + reach * mean, reach**2 * variance.clip(0)

    def describe(totals: Ints) -> dict[str, object]:
        means, variances = decoded(totals)
        question = {"origin": origin, "reach": reach}
        return {"question": question, "present": present, "means": means, "variances": variances}

    add = partial(_add, origin, 1 / reach, math.ldexp(1, bits))
    own = rows.total(add, (4, len(origin)), 3 * len(origin))
    return decoded(joint.sum(own, bound=BOUND, opening=MOMENTS, signed=True, describe=describe))


def out_of_limits(name: str, is_large: bool) -> InputError:
    limit = f"past {limits.MAX_MAGNITUDE:g}" if is_large else f"only {limits.MIN_MAGNITUDE:g}"
    cause = f"the column {name!r} reaches {limit}"
    return InputError(
        f"Stopped, because {cause}. Change its units, or give --na if an enormous value marks a "
        "missing one.",
        public=cause,
    )


@kernel
def _add(origin: Floats, shrink: Floats, base: float, rows: Floats, totals: Ints) -> None:
    """Two digits of each value, and of its square. The high digits come first."""
    for row in range(len(rows)):
        for column in range(len(origin)):
            z = (rows[row, column] - origin[column]) * shrink[column]
            z = z if z == z else 0.0
            value, square = z * base, z * z * base
            high_value, high_square = np.rint(value), np.rint(square)
            totals[0, column] += np.int64(high_value)
            totals[1, column] += np.int64(high_square)
            totals[2, column] += np.int64(np.rint((value - high_value) * base))
            totals[3, column] += np.int64(np.rint((square - high_square) * base))
