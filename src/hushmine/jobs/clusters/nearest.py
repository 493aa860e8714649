"""Each point's nearest center: found in float32, with near-ties settled in float64.

The answer is always that of float64, so it depends on neither the CPU nor the thread count.
Distances are taken after multiplying each column by its factor.
"""

import numpy as np

from hushmine.compute import kernel, over_spans, read_only
from hushmine.data import Array, Floats
from hushmine.lanes import (
    WIDTH,
    least,
    lesser,
    load,
    load_first,
    multiply_add,
    splat,
    store,
    total,
    unless_above,
)

# One tile scores four points against one panel of centers, all in registers.
_TILE = 4
_PANEL = 2 * WIDTH
# Added to each center's number, so that one float32 sum tells one candidate from several.
_TAG = 2**20


def nearest(points: Floats, centers: Floats, factors: Floats) -> Array:
    labels = np.empty(len(points), np.int32)
    points, centers, factors = read_only(points), read_only(centers), read_only(factors)
    over_spans(
        lambda start, stop: find_nearest(points[start:stop], centers, factors, labels[start:stop]),
        len(points),
        search_cost(*centers.shape),
    )
    return labels


def search_cost(k: int, columns: int) -> int:
    return (k + _PANEL) * (columns + 8) // WIDTH


@kernel
def squared_distance(
    points: Floats, point: int, centers: Floats, center: int, factors: Floats
) -> float:
    columns = points.shape[1]
    squares = splat(0.0)
    for at in range(0, columns, WIDTH):
        rest = columns - at
        gap = load_first(points, point * columns + at, rest)
        gap -= load_first(centers, center * columns + at, rest)
        gap *= load_first(factors, at, rest)
        squares += gap * gap
    distance: float = total(squares)
    return distance


@kernel
def _pack(
    centers: Floats, factors: Floats, origin: Floats, scales: Floats, panels: Array, norms: Array
) -> None:
    """Shift and scale the centers into float32's comfortable range, in panels by column."""
    k, columns = centers.shape
    reach = 1e-300
    for center in range(k):
        for column in range(columns):
            origin[column] += centers[center, column] / k
    for center in range(k):
        for column in range(columns):
            reach = max(reach, abs(centers[center, column] - origin[column]) * factors[column])
    for column in range(columns):
        scales[column] = factors[column] / reach
    for center in range(len(norms)):
        norm = 0.0 if center < k else np.inf
        for column in range(columns if center < k else 0):
            value = (centers[center, column] - origin[column]) * scales[column]
            panels[center // _PANEL, column, center % _PANEL] = -2 * value
            norm += value * value
        norms[center] = norm


@kernel
def find_nearest(points: Floats, centers: Floats, factors: Floats, labels: Array) -> None:
    count, columns = points.shape
    k = len(centers)
    slots = -(-k // _PANEL) * _PANEL
    stride = -(-columns // WIDTH) * WIDTH
    origin, scales = np.zeros(stride), np.zeros(stride)
    panels = np.zeros((slots // _PANEL, columns, _PANEL), np.float32)
    norms, tags = np.zeros(slots, np.float32), np.zeros(slots, np.float32)
    tile, scores = np.zeros(_TILE * stride, np.float32), np.zeros(_TILE * slots, np.float32)
    _pack(centers, factors, origin, scales, panels, norms)
    for center in range(k):
        tags[center] = _TAG + center
    zero = splat(np.float32(0))
    # Twice the worst rounding error of a score, for each unit of the squared lengths involved.
    doubt = np.float32((columns + 4) * 10 * 2.0**-24)

    for first in range(0, count, _TILE):
        rows = min(_TILE, count - first)
        for row in range(rows):
            for at in range(0, columns, WIDTH):
                values = load_first(points, (first + row) * columns + at, columns - at)
                store(tile, row * stride + at, (values - load(origin, at)) * load(scales, at))

        for slot in range(0, slots, _PANEL):
            a0 = a1 = a2 = a3 = load(norms, slot)
            b0 = b1 = b2 = b3 = load(norms, slot + WIDTH)
            for column in range(columns):
                a = load(panels, slot * columns + column * _PANEL)
                b = load(panels, slot * columns + column * _PANEL + WIDTH)
                x = splat(tile[np.uintp(column)])
                a0, b0 = multiply_add(x, a, a0), multiply_add(x, b, b0)
                x = splat(tile[np.uintp(column + stride)])
                a1, b1 = multiply_add(x, a, a1), multiply_add(x, b, b1)
                x = splat(tile[np.uintp(column + 2 * stride)])
                a2, b2 = multiply_add(x, a, a2), multiply_add(x, b, b2)
                x = splat(tile[np.uintp(column + 3 * stride)])
                a3, b3 = multiply_add(x, a, a3), multiply_add(x, b, b3)
            store(scores, slot, a0)
            store(scores, slot + WIDTH, b0)
            store(scores, slot + slots, a1)
            store(scores, slot + slots + WIDTH, b1)
            store(scores, slot + 2 * slots, a2)
            store(scores, slot + 2 * slots + WIDTH, b2)
            store(scores, slot + 3 * slots, a3)
            store(scores, slot + 3 * slots + WIDTH, b3)

        for row in range(rows):
            lowest, squares, marks = load(scores, row * slots), zero, zero
            for slot in range(WIDTH, k, WIDTH):
                lowest = lesser(lowest, load(scores, row * slots + slot))
            for at in range(0, columns, WIDTH):
                x = load(tile, row * stride + at)
                squares = multiply_add(x, x, squares)
            best, length = least(lowest), total(squares)
            limit = best + doubt * (length + abs(length + best)) + np.float32(1e-30)
            for slot in range(0, k, WIDTH):
                marks += unless_above(
                    load(scores, row * slots + slot), splat(limit), load(tags, slot)
                )
            label = int(total(marks)) - _TAG
            if not 0 <= label < k:
                label, shortest = 0, np.inf
                for center in range(k):
                    if not scores[row * slots + center] > limit:
                        exact = squared_distance(points, first + row, centers, center, factors)
                        if exact < shortest:
                            label, shortest = center, exact
            labels[first + row] = label


@kernel
def descend(
    points: Floats, centers: Floats, children: Array, factors: Floats, nodes: Array
) -> None:
    """Move each point from its node down to a leaf, always to the nearer child."""
    for point in range(len(points)):
        node = nodes[point]
        while children[node, 0] > 0:
            left = squared_distance(points, point, centers, children[node, 0], factors)
            right = squared_distance(points, point, centers, children[node, 1], factors)
            node = children[node, int(right < left)]
        nodes[point] = node


@kernel
def distances_to(
    points: Floats, centers: Floats, labels: Array, factors: Floats, squares: Floats
) -> None:
    for point in range(len(points)):
        squares[point] = squared_distance(points, point, centers, labels[point], factors)
