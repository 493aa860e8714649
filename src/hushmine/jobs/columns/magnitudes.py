"""How large each column's values are: a histogram by sign and power of four."""

import math
from functools import partial

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Floats, Ints
from hushmine.jobs.columns.rows import Binned, Rows
from hushmine.privacy.openings import Measurement, Opening
from hushmine.secure.joint import Joint

POWERS = 338
"""Bins on each side of zero's. They reach just past the limits on a value's size."""
TOPS = np.ldexp(1.0, 2 * np.arange(POWERS) - POWERS + 2)
"""Each bin's upper end. The last bin is open."""

MAGNITUDES = Opening(
    "column magnitudes",
    "For each column, how many values fall between one power of 4 and the next.",
    sensitivity=lambda columns: math.sqrt(len(columns)),  # A row adds 1 to one bin of each.
)


def measure_magnitudes(
    joint: Joint, rows: Rows | Binned, columns: Ints, cost: float
) -> Measurement:
    """For each of the columns: the negative bins from the largest down, zero, then the positive."""

    def describe(counts: Floats) -> dict[str, object]:
        return {"question": {"columns": columns}, "counts": counts}

    own = own_magnitudes(rows, columns)
    return joint.measure(MAGNITUDES, columns, own, cost=cost, describe=describe)


def own_magnitudes(rows: Rows | Binned, columns: Ints) -> Ints:
    if not isinstance(rows, Rows):
        edges = np.r_[np.nextafter(-TOPS[-2::-1], 0), 0, np.nextafter(0, 1), TOPS[:-1]]
        return rows(columns, np.tile(edges, (len(columns), 1)))
    return rows.total(partial(_add, columns), (len(columns), 2 * POWERS + 1), 4 * len(columns))


@kernel
def _add(columns: Ints, rows: Floats, counts: Ints) -> None:
    for row in range(len(rows)):
        for place in range(len(columns)):
            value = rows[row, columns[place]]
            bits = np.float64(value).view(np.int64)
            power = ((((bits >> 52) & 2047) - 1023 + POWERS) >> 1) + 1
            power = min(max(power, 1), POWERS) * (value != 0)
            counts[place, POWERS + power * (1 | (bits >> 63))] += value == value
