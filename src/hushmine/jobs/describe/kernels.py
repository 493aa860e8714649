"""The compiled loops behind `Cells`."""

import numpy as np

from hushmine.compute import inlined, kernel
from hushmine.data import Array, Floats, Ints

LOW_BITS = 26
"""A float's digits are added in two halves, so that neither total can overflow."""
_ROWS_PER_BLOCK = 512


@kernel
def scatter(rows: Floats, places: Ints, groups: Array, cursors: Ints, values: Floats) -> None:
    targets = np.empty(_ROWS_PER_BLOCK, np.uint64)
    for first in range(0, len(rows), _ROWS_PER_BLOCK):
        block = rows[first : first + _ROWS_PER_BLOCK]
        for row in range(len(block)):
            targets[row] = cursors[groups[first + row]]
            cursors[groups[first + row]] += 1
        for column in range(len(places)):
            line, source = values[column], block[:, places[column]]
            for row in range(len(block)):
                line[targets[row]] = source[row]


@kernel
def count_levels(rows: Floats, places: Ints, sizes: Ints, groups: Array, counts: Ints) -> None:
    for row in range(len(rows)):
        at = 0
        for column in range(len(places)):
            value = rows[row, places[column]]
            if 0 <= value < sizes[column]:
                counts[groups[row], at + int(value)] += 1
            at += sizes[column]


@kernel
def add_below(
    values: Floats, starts: Ints, present: Ints, edges: Floats, by_group: bool, counts: Ints
) -> None:
    for group in range(len(present) - by_group):
        line = group * by_group
        for column in range(len(values)):
            stretch = values[column, starts[group] : starts[group] + present[group, column]]
            low = 0
            for at in range(edges.shape[2]):
                # Edges mostly rise, and by little, so the search starts where the last ended.
                edge, step = edges[line, column, at], 1
                if low and not stretch[low - 1] < edge:
                    low = 0
                high = low
                while high < len(stretch) and stretch[high] < edge:
                    low, high, step = high + 1, min(high + step, len(stretch)), 8 * step
                while low < high:
                    middle = (low + high) >> 1
                    if stretch[middle] < edge:
                        low = middle + 1
                    else:
                        high = middle
                counts[line, column, at] += low


@kernel
def add_clipped(
    values: Floats,
    starts: Ints,
    present: Ints,
    bounds: Floats,
    unit: int,
    by_group: bool,
    sums: Ints,
    first: int,
    last: int,
) -> None:
    for group in range(len(present) - by_group):
        line = group * by_group
        for column in range(first, last):
            low, high = bounds[line, column, 0], bounds[line, column, 1]
            stretch = values[column, starts[group] : starts[group] + present[group, column]]
            shrink, linear, square = 2 / (high - low), np.int64(0), np.int64(0)
            for at in range(len(stretch)):
                z = (stretch[at] - low) * shrink - 1
                z = z if z > -1 else -1.0
                z = z if z < 1 else 1.0
                linear += np.int32(np.rint(unit * z))
                square += np.int32(np.rint(unit * (2 * z * z - 1)))
            sums[line, column, 0] += linear
            sums[line, column, 1] += square


@inlined
def _term_bits(value: float, origin: float, squared: bool) -> np.int64:
    term = value - origin
    return np.float64(term * term if squared else term).view(np.int64)


@kernel
def add_by_exponent(values: Floats, origin: float, squared: bool, digits: Ints) -> None:
    """Each term's digits join those of equal weight. Sorted values have long runs of one weight."""
    start = 0
    while start < len(values):
        weight, is_below = _term_bits(values[start], origin, squared) >> 52, values[start] < origin
        # Zeros of either sign sort as equals, so the least weight has no runs.
        stop, past = start + 1, len(values) if weight & 2047 else start
        while stop < past:
            middle = (stop + past) >> 1
            is_alike = _term_bits(values[middle], origin, squared) >> 52 == weight
            if is_alike and (values[middle] < origin) == is_below:
                stop = middle + 1
            else:
                past = middle
        run, high, low = values[start:stop], np.int64(0), np.int64(0)
        for at in range(len(run)):
            bits = _term_bits(run[at], origin, squared)
            high += (bits & (2**52 - 1)) >> LOW_BITS
            low += bits & (2**LOW_BITS - 1)
        high += (len(run) << (52 - LOW_BITS)) * (weight & 2047 != 0)
        digits[weight & 2047, 0] += -high if weight < 0 else high
        digits[weight & 2047, 1] += -low if weight < 0 else low
        start = stop
