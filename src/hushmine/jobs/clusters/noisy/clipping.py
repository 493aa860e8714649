"""A row's part in its cluster's totals, and the most that it can be.

Let v be the row's offset from its center, in radii and clipped to length 1. The row adds v,
1 - |v|^2 and a fixed weight that counts it. As |v|^2 + (1 - |v|^2)^2 <= 1, the squares come free.
"""

import math

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Array, Floats, Ints
from hushmine.lanes import WIDTH, lesser, load, load_first, splat, store, total, where_nan

UNIT = 2**20
COUNT, SLACK = -2, -1
"""The places of the last two totals. The offsets' sums come first, padded to whole vectors."""


def length_bound(width: int, *weights: float) -> float:
    """In integers: of (v, 1 - |v|^2) beside these other parts. Rounding moves each by a half."""
    return UNIT * math.hypot(1, *weights) + math.sqrt(width + 1 + len(weights))


@kernel
def add_offsets(
    centers: Floats,
    stretch: Floats,
    radii: Floats,
    points: Floats,
    labels: Array,
    totals: Ints,
) -> None:
    """Each coordinate of an offset is multiplied by `stretch` first. A gap pulls nothing."""
    columns, line = points.shape[1], totals.shape[1]
    stride = -(-columns // WIDTH) * WIDTH
    offset, encoded = np.zeros(stride), np.zeros(WIDTH, np.int64)
    shrinks = 1 / radii
    zero, far = splat(0.0), splat(1e100)
    for point in range(len(points)):
        label = labels[point]
        if label < 0:
            continue
        squares, shrink = zero, splat(shrinks[label])
        for at in range(0, columns, WIDTH):
            rest = columns - at
            v = load_first(points, point * columns + at, rest)
            v -= load_first(centers, label * columns + at, rest)
            v = v * load_first(stretch, at, rest) * shrink
            v = zero - lesser(zero - lesser(where_nan(v, zero, v), far), far)
            store(offset, at, v)
            squares += v * v
        square = total(squares)
        scale = splat(UNIT / np.sqrt(max(square, 1.0)))
        for at in range(0, columns, WIDTH):
            store(encoded, 0, load(offset, at) * scale)
            store(totals, label * line + at, load(totals, label * line + at) + load(encoded, 0))
        totals[label, line + COUNT] += 1
        totals[label, line + SLACK] += np.int64(UNIT * (1 - min(square, 1.0)) + 0.5)
