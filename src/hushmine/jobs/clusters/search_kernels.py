"""The inner loops of `search`. Centers are stored by column, so that loops over them vectorize."""

import numpy as np

from hushmine.compute import inlined, kernel
from hushmine.data import Floats, Ints
from hushmine.lanes import WIDTH, load, load_first, splat, store, total

_MOST_ITERATIONS = 30


@inlined
def _squares_from(place: Floats, by_column: Floats, count: int, squares: Floats) -> None:
    """`squares` has room for whole pairs of vectors."""
    stride = by_column.shape[1]
    for first in range(0, count, 2 * WIDTH):
        near = far = splat(0.0)
        for column in range(len(place)):
            value, at = splat(place[column]), column * stride + first
            gap, other = load(by_column, at) - value, load(by_column, at + WIDTH) - value
            near, far = near + gap * gap, far + other * other
        store(squares, first, near)
        store(squares, first + WIDTH, far)


def by_columns(points: Floats) -> Floats:
    """Transposed, and padded to whole pairs of vectors."""
    lines = np.zeros((points.shape[1], -(-len(points) // (2 * WIDTH)) * 2 * WIDTH + WIDTH // 2))
    lines[:, : len(points)] = points.T
    return lines


@kernel
def merge_nearest(
    means: Floats,
    weights: Floats,
    names: Ints,
    chain: Ints,
    pairs: Ints,
    costs: Floats,
    start: int,
    stop: int,
) -> None:
    """Ward's merges from `start` to `stop`, each with its rise in SSE, by a chain of neighbors.

    The clusters left stand first in `means`, `weights` and `names`. `chain` ends in its length.
    """
    width, size = len(means), len(weights)
    rises, place, length = np.zeros(means.shape[1]), np.zeros(width), int(chain[size])
    for merge in range(start, min(stop, size - 1)):
        left = size - merge
        if length == 0:
            chain[0], length = 0, 1
        while True:
            last = chain[length - 1]
            for column in range(width):
                place[column] = means[column, last]
            _squares_from(place, means, left, rises)
            weight = weights[last]
            for other in range(left):
                rises[other] *= weight * weights[other] / (weight + weights[other])
            rises[last] = np.inf
            # A tie goes to the one before in the chain, so that the chain ends.
            partner = before = chain[length - 2] if length > 1 else int(last == 0)
            lowest = rises[partner]
            for other in range(left):
                if rises[other] < lowest:
                    partner, lowest = other, rises[other]
            if length > 1 and (partner == before or length == left):
                partner = before
                break
            chain[length], length = partner, length + 1
        pairs[merge, 0], pairs[merge, 1], costs[merge] = names[last], names[partner], lowest
        share = weights[partner] / (weight + weights[partner])
        weights[last] += weights[partner]
        for column in range(width):
            means[column, last] += share * (means[column, partner] - means[column, last])
            means[column, partner] = means[column, left - 1]
        weights[partner], names[partner] = weights[left - 1], names[left - 1]
        # Rounding could bring a cluster into the chain twice, so the chain is cut at the first.
        for link in range(length):
            if chain[link] in (last, partner):
                length = link
                break
            if chain[link] == left - 1:
                chain[link] = partner
    chain[size] = length


@kernel
def move_points(
    points: Floats,
    weights: Floats,
    labels: Ints,
    centers: Floats,
    sizes: Floats,
    members: Ints,
    start: int,
    stop: int,
) -> int:
    """Move each point in turn to the cluster where SSE falls most, and count the moves."""
    width, k = len(centers), len(sizes)
    rises, moves = np.zeros(centers.shape[1]), 0
    for point in range(start, min(stop, len(points))):
        old, weight = labels[point], weights[point]
        rest = sizes[old] - weight
        if members[old] == 1 or rest < 1e-9 * weight:
            continue
        _squares_from(points[point], centers, k, rises)
        new, lowest = old, rises[old] * sizes[old] / rest * (1 - 1e-9)
        for other in range(k):
            rises[other] *= sizes[other] / (sizes[other] + weight)
        for other in range(k):
            if rises[other] < lowest and other != old:
                new, lowest = other, rises[other]
        if new != old:
            sizes[old], sizes[new] = rest, sizes[new] + weight
            for column in range(width):
                value = points[point, column]
                centers[column, old] -= (value - centers[column, old]) * weight / rest
                centers[column, new] += (value - centers[column, new]) * weight / sizes[new]
            labels[point], moves = new, moves + 1
            members[old] -= 1
            members[new] += 1
    return moves


@inlined
def _apart(points: Floats, point: int, centers: Floats, center: int) -> float:
    width = points.shape[1]
    squares = splat(0.0)
    for at in range(0, width, WIDTH):
        gap = load_first(points, point * width + at, width - at)
        gap -= load_first(centers, center * width + at, width - at)
        squares += gap * gap
    distance: float = total(squares)
    return distance


@inlined
def _drawn(masses: Floats, draw: float) -> int:
    """One place, with chances in proportion to the masses; -1 if they are all 0."""
    whole, chosen = 0.0, -1
    for mass in masses:
        whole += mass
    left = draw * whole
    for place in range(len(masses)):
        if masses[place] > 0 and left >= 0:
            chosen, left = place, left - masses[place]
    return chosen


@kernel
def _shift(centers: Floats, sizes: Floats, side: int, point: Floats, weight: float) -> None:
    """A side gains a point, or loses one if the weight is negative."""
    sizes[side] += weight
    share = weight / sizes[side]
    for column in range(len(point)):
        centers[side, column] += (point[column] - centers[side, column]) * share


@kernel
def best_halves(
    points: Floats,
    weights: Floats,
    nodes: Ints,
    node: int,
    left: int,
    draws: Floats,
    sizes_and_errors: Floats,
) -> bool:
    """Move a node's points to `left` and the next, by the best 2-means of one for each draw.

    Points move one at a time, as in `move_points`. That leaves heavy ones clear of the border.
    """
    width, count = points.shape[1], 0
    inside = np.zeros(len(points), np.int64)
    for point in range(len(points)):
        inside[count] = point
        count += nodes[point] == node
    centers, found = np.zeros((2, width)), np.zeros((2, 2))
    masses, sides, lowest = np.zeros(count), np.zeros(count, np.int64), np.inf
    for trial in range(len(draws)):
        for place in range(count):
            masses[place] = weights[inside[place]]
        first = inside[_drawn(masses, draws[trial, 0])]
        for place in range(count):
            masses[place] *= _apart(points, inside[place], points, first)
        drawn = _drawn(masses, draws[trial, 1])
        if drawn < 0:
            return False
        found.fill(0)
        centers.fill(0)
        for place in range(count):
            point = inside[place]
            near = _apart(points, point, points, first)
            far = _apart(points, point, points, inside[drawn])
            sides[place] = side = int(far < near)
            _shift(centers, found[0], side, points[point], weights[point])

        for _ in range(_MOST_ITERATIONS):
            moves = 0
            found[1, 0] = found[1, 1] = 0.0
            for place in range(count):
                point, side = inside[place], sides[place]
                weight, here, there = weights[point], found[0, side], found[0, 1 - side]
                own = _apart(points, point, centers, side)
                found[1, side] += weight * own
                rise = _apart(points, point, centers, 1 - side) * there / (there + weight)
                if here - weight > 1e-9 * here and rise * (here - weight) < own * here * (1 - 1e-9):
                    _shift(centers, found[0], side, points[point], -weight)
                    _shift(centers, found[0], 1 - side, points[point], weight)
                    sides[place], moves = 1 - side, moves + 1
            if not moves:
                break

        if found[1, 0] + found[1, 1] < lowest:
            lowest = found[1, 0] + found[1, 1]
            for place in range(count):
                nodes[inside[place]] = left + sides[place]
            for side in range(2):
                sizes_and_errors[0, side] = found[0, side]
                sizes_and_errors[1, side] = found[1, side]
    return bool(lowest < np.inf)
