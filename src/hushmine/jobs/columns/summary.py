"""What is known of each column before a job's own work: its place, its spread and its gaps."""

from dataclasses import dataclass

import numpy as np

from hushmine.compute import kernel, read_only
from hushmine.data import Floats, Ints


@dataclass(frozen=True)
class Summary:
    """A number has one entry. A category has one for each level, as if that were a 0/1 column."""

    count: float
    mean: Floats
    spread: Floats
    """The standard deviation; 0 for a column that is constant, or under noise looks so."""
    present: Floats
    """The share of rows without a gap."""
    share_noise: float = 0.0
    """The standard deviation of the noise in a level's count, over all the rows."""


def sources_of(levels: Ints) -> Ints:
    """Each entry's column. `levels` holds each column's number of levels, or 0 for a number."""
    return np.repeat(np.arange(len(levels)), np.maximum(levels, 1))


def expanded(levels: Ints, rows: Floats) -> Floats:
    """Each category as 0/1 columns. A gap is a gap in all of them."""
    if not levels.any():
        return read_only(rows)
    entries = np.empty((len(rows), int(np.maximum(levels, 1).sum())))
    _expand(read_only(levels), read_only(rows), entries)
    return read_only(entries)


@kernel
def _expand(levels: Ints, rows: Floats, entries: Floats) -> None:
    for row in range(len(rows)):
        at = 0
        for column in range(len(levels)):
            value = rows[row, column]
            if levels[column] == 0:
                entries[row, at] = value
                at += 1
            gap = 0.0 * value
            for level in range(levels[column]):
                entries[row, at] = (value == level) + gap
                at += 1
