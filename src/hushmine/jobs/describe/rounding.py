"""Round numbers. They are found in decimal, so that every machine finds the same."""

import math
from decimal import Decimal

import numpy as np

from hushmine.data import Floats


def roundest(low: float, high: float) -> float:
    """The number of fewest digits from `low` to `high`."""
    if low <= 0 <= high:
        return 0.0
    middle = (low + high) / 2
    if not low < high:
        return middle
    # No two numbers with so few digits fit between the ends.
    fewest = max(Decimal(middle).adjusted() - Decimal(high - low).adjusted(), 1)
    rounded = (float(f"{middle:.{digits}g}") for digits in range(fewest, 18))
    return next((number for number in rounded if low <= number <= high), middle)


def with_margin(value: float, low: float, high: float) -> tuple[float, float]:
    """A value with the digits that it deserves, and a margin that covers `low` to `high`."""
    place = Decimal(max(high - value, value - low)).adjusted() - 2
    value = round(value, -place) + 0.0
    steps = math.ceil(Decimal(max(high - value, value - low)).scaleb(-place))
    return value, float(Decimal(steps).scaleb(place))


def round_edges(low: float, high: float, most_bins: int, *, logged: bool = False) -> Floats:
    """Rising edges from `low` to past `high`: at most `most_bins` + 3, and at least two."""
    if logged and high > 10 * (low + 1):
        powers = range(Decimal(high).adjusted() + 2)
        ladder = [0.0, *(float(f"{times}e{power}") for power in powers for times in (1, 2, 5))]
        first, last = np.searchsorted(ladder, [max(low, 0), high], "right")
        edges = np.array(ladder[first - 1 : last + 1])
        return np.unique(np.r_[edges[:: -(-len(edges) // most_bins)], edges[-1]])
    least = Decimal(max((high - low) / most_bins, max(abs(low), abs(high)) * 1e-13) or 1)
    steps = (Decimal(times).scaleb(least.adjusted()) for times in (1, 2, 5, 10))
    step = next(step for step in steps if step >= least)
    places = range(math.floor(Decimal(low) / step), math.floor(Decimal(high) / step) + 2)
    return np.array([float(place * step) for place in places])
