"""A row's part in its cluster's totals, and the most that it can be.

Let v be the row's offset from its center, in radii and clipped to length 1. The row adds v,
1 - |v|^2 and a fixed weight that counts it. As |v|^2 + (1 - |v|^2)^2 <= 1, the squares come free.
"""

import math

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Array, Floats, Ints
from hushmine.lanes import (
    WIDTH,
    lesser,
    load,
    load_first,
    rounded,
    splat,
    store,
    total,
    where_less,
    where_nan,
)

UNIT = 2**20
_BATCH = 16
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
    (count, columns), line = points.shape, totals.shape[1]
    stride = -(-columns // WIDTH) * WIDTH
    offsets, scales = np.zeros(_BATCH * stride), np.zeros(_BATCH)
    shrinks = 1 / radii
    zero, far, far_back = splat(0.0), splat(1e100), splat(-1e100)
    # In batches, so that no row waits for its own square root.
    for first in range(0, count, _BATCH):
        batch = min(_BATCH, count - first)
        for row in range(batch):
            label, squares = max(labels[np.uintp(first + row)], 0), zero
            shrink = splat(shrinks[np.uintp(label)])
            for at in range(0, columns, WIDTH):
                rest = columns - at
                v = load_first(points, (first + row) * columns + at, rest)
                v -= load_first(centers, label * columns + at, rest)
                v = v * load_first(stretch, at, rest) * shrink
                v = lesser(where_nan(v, zero, v), far)
                v = where_less(far_back, v, v, far_back)
                store(offsets, row * stride + at, v)
                squares += v * v
            scales[row] = total(squares)
        for row in range(batch):
            label = labels[np.uintp(first + row)]
            if label >= 0:
                slack = np.int64(UNIT * (1 - min(scales[row], 1.0)) + 0.5)
                totals[np.uintp(label), np.uintp(line + COUNT)] += 1
                totals[np.uintp(label), np.uintp(line + SLACK)] += slack
        for row in range(batch):
            scales[row] = UNIT / np.sqrt(scales[row] if scales[row] > 1 else 1.0)
        for row in range(batch):
            label, scale = labels[np.uintp(first + row)], splat(scales[row])
            for at in range(0, columns if label >= 0 else 0, WIDTH):
                encoded = rounded(load(offsets, row * stride + at) * scale)
                store(totals, label * line + at, load(totals, label * line + at) + encoded)
