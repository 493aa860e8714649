"""Each point's nearest center: found in float32, with near-ties settled in float64.

Each point has a lane of its own, and nothing in a lane depends on the others. Privacy rests on
that: one row must never change another's label, however extreme the centers.
Distances are over the coordinates that a point has, each multiplied by its factor. A point that
has none gets NO_CLUSTER.
"""

from typing import Any, NamedTuple

import numpy as np

from hushmine.compute import inlined, kernel
from hushmine.data import Array, Floats
from hushmine.lanes import (
    WIDTH,
    lesser,
    load,
    load_first,
    multiply_add,
    padded,
    splat,
    store,
    total,
    transpose,
    where_less,
    where_nan,
)

NO_CLUSTER = -1

# A tile of points, one to a lane, meets a panel of centers, all in registers.
_TILE = 2 * WIDTH
_PANEL = 4


class Packed(NamedTuple):
    """Centers c, shifted and scaled into float32's comfortable range."""

    origin: Floats
    scales: Floats
    panels: Array
    """For each panel: -2c by coordinate, and then -c^2 by coordinate."""
    norms: Array


def packed(centers: Floats, factors: Floats) -> Packed:
    k, columns = centers.shape
    slots = -(-k // _PANEL) * _PANEL
    origin, scales = np.zeros((2, padded(columns)))
    origin[:columns] = np.partition(centers, k // 2, axis=0)[k // 2]
    scales[:columns] = factors / max(np.abs((centers - origin[:columns]) * factors).max(), 1e-150)
    values = np.zeros((slots, columns))
    values[:k] = (centers - origin[:columns]) * scales[:columns]
    norms = np.square(values).sum(axis=1).astype(np.float32)
    norms[k:] = np.inf
    both = np.concatenate([-2 * values, -np.square(values)], axis=1).reshape(
        -1, _PANEL, 2 * columns
    )
    return Packed(origin, scales, both.transpose(0, 2, 1).astype(np.float32, order="C"), norms)


def search_cost(k: int, columns: int) -> int:
    return (k + _TILE) * (columns + 8) // WIDTH


@inlined
def squared_distance(
    points: Floats, point: int, centers: Floats, center: int, factors: Floats
) -> float:
    columns = points.shape[1]
    squares = zero = splat(0.0)
    for at in range(0, columns, WIDTH):
        rest = columns - at
        gap = load_first(points, point * columns + at, rest)
        gap -= load_first(centers, center * columns + at, rest)
        gap *= load_first(factors, at, rest)
        squares += where_nan(gap, zero, gap * gap)
    distance: float = total(squares)
    return distance


@inlined
def is_all_gaps(points: Floats, point: int) -> bool:
    column = 0
    while column < points.shape[1] and np.isnan(points[point, column]):
        column += 1
    return bool(column == points.shape[1])


@inlined
def _ranked(score: Any, number: Any, best: Any, second: Any, label: Any) -> tuple[Any, Any, Any]:
    second = lesser(second, where_less(score, best, best, score))
    return lesser(score, best), second, where_less(score, best, number, label)


@inlined
def _mark_gaps(tile: Array, columns: int, half: int) -> tuple[Any, Any]:
    """Make each gap 0, and follow the coordinates with a 1 for each gap, which takes the center's
    square there off again. A point without gaps so keeps its scores, bit for bit.

    Gives each point's squared length and its number of gaps.
    """
    length = gaps = zero = splat(np.float32(0))
    for column in range(columns):
        x = load(tile, column * _TILE + half)
        is_gap, x = where_nan(x, splat(np.float32(1)), zero), where_nan(x, zero, x)
        store(tile, (columns + column) * _TILE + half, is_gap)
        store(tile, column * _TILE + half, x)
        length, gaps = multiply_add(x, x, length), gaps + is_gap
    return length, gaps


@inlined
def _limit(best: Any, length: Any, gaps: Any, columns: int) -> Any:
    """The highest score that float32's rounding could have put behind the best."""
    doubt = splat(np.float32((columns + 4) * 10 * 2.0**-24))
    doubt = where_less(splat(np.float32(0)), gaps, doubt + doubt, doubt)
    return best + doubt * (length + length + best + gaps) + splat(np.float32(1e-30))


@kernel
def find_nearest(
    points: Floats,
    centers: Floats,
    factors: Floats,
    origin: Floats,
    scales: Floats,
    panels: Array,
    norms: Array,
    labels: Array,
) -> None:
    count, columns = points.shape
    k = len(centers)
    square = np.zeros(WIDTH * WIDTH, np.float32)
    tile = np.zeros((2 * columns + WIDTH) * _TILE, np.float32)
    scores = np.zeros(len(norms) * _TILE, np.float32)
    limits, chosen = np.zeros(_TILE, np.float32), np.zeros(_TILE, np.int32)
    zero, one, unsure = splat(np.float32(0)), splat(np.float32(1)), splat(np.float32(NO_CLUSTER))

    for first in range(0, count, _TILE):
        for half in range(0, _TILE, WIDTH):
            for at in range(0, columns, WIDTH):
                shift, scale = load(origin, at), load(scales, at)
                for row in range(WIDTH):
                    point = min(first + half + row, count - 1)
                    values = load_first(points, point * columns + at, columns - at)
                    store(square, row * WIDTH, (values - shift) * scale)
                transpose(square, tile, at * _TILE + half, _TILE)
        length_a = length_b = gaps_a = gaps_b = zero
        for column in range(columns):
            x, y = load(tile, column * _TILE), load(tile, column * _TILE + WIDTH)
            length_a, length_b = multiply_add(x, x, length_a), multiply_add(y, y, length_b)
        has_gaps = np.isnan(total(length_a + length_b))
        if has_gaps:
            length_a, gaps_a = _mark_gaps(tile, columns, 0)
            length_b, gaps_b = _mark_gaps(tile, columns, WIDTH)
        depth = 2 * columns if has_gaps else columns

        best_a = best_b = second_a = second_b = splat(np.float32(np.inf))
        label_a = label_b = number = zero
        for slot in range(0, len(norms), _PANEL):
            a0 = b0 = splat(norms[slot])
            a1 = b1 = splat(norms[slot + 1])
            a2 = b2 = splat(norms[slot + 2])
            a3 = b3 = splat(norms[slot + 3])
            panel = np.uintp(slot // _PANEL)
            for column in range(depth):
                x, y = load(tile, column * _TILE), load(tile, column * _TILE + WIDTH)
                c = splat(panels[panel, np.uintp(column), 0])
                a0, b0 = multiply_add(x, c, a0), multiply_add(y, c, b0)
                c = splat(panels[panel, np.uintp(column), 1])
                a1, b1 = multiply_add(x, c, a1), multiply_add(y, c, b1)
                c = splat(panels[panel, np.uintp(column), 2])
                a2, b2 = multiply_add(x, c, a2), multiply_add(y, c, b2)
                c = splat(panels[panel, np.uintp(column), 3])
                a3, b3 = multiply_add(x, c, a3), multiply_add(y, c, b3)
            at = slot * _TILE
            for a, b in ((a0, b0), (a1, b1), (a2, b2), (a3, b3)):
                store(scores, at, a)
                store(scores, at + WIDTH, b)
                best_a, second_a, label_a = _ranked(a, number, best_a, second_a, label_a)
                best_b, second_b, label_b = _ranked(b, number, best_b, second_b, label_b)
                number, at = number + one, at + _TILE

        limit = _limit(best_a, length_a, gaps_a, columns)
        store(limits, 0, limit)
        store(chosen, 0, where_less(limit, second_a, label_a, unsure))
        limit = _limit(best_b, length_b, gaps_b, columns)
        store(limits, WIDTH, limit)
        store(chosen, WIDTH, where_less(limit, second_b, label_b, unsure))

        for row in range(min(_TILE, count - first)):
            label = chosen[row]
            if has_gaps and is_all_gaps(points, first + row):
                label = NO_CLUSTER
            elif not 0 <= label < k:
                label, shortest = 0, np.inf
                is_sound = abs(limits[row]) < 1e30
                for center in range(k):
                    if not (is_sound and scores[center * _TILE + row] > limits[row]):
                        exact = squared_distance(points, first + row, centers, center, factors)
                        if exact < shortest:
                            label, shortest = center, exact
            labels[first + row] = label


@kernel
def distances_to(
    points: Floats, centers: Floats, labels: Array, factors: Floats, squares: Floats
) -> None:
    """Squared, from each point to its own center; 0 if it has none."""
    for point in range(len(points)):
        label = labels[point]
        squares[point] = (
            0 if label < 0 else squared_distance(points, point, centers, label, factors)
        )
