"""From many small pooled clusters to k starting centers, with no further exchange."""

import numpy as np

from hushmine.compute import kernel, read_only
from hushmine.data import Floats, Ints
from hushmine.jobs.clusters.frame import Totals
from hushmine.jobs.clusters.nearest import squared_distance


def merged(pieces: Totals, weights: Floats, k_values: range, resolution: float) -> list[Floats]:
    """For each k, the means that remain after Ward's merging of the pieces."""
    size = len(weights)
    pairs, costs = np.zeros((size - 1, 2), np.int64), np.zeros(size - 1)
    means, ones = pieces.means, read_only(np.ones(pieces.sums.shape[1]))
    _ward(means, read_only(means), weights.copy(), ones, resolution**2, pairs, costs)

    order = np.argsort(costs, kind="stable")
    distinct = 1 + int(np.count_nonzero(costs))
    starts = []
    for k in k_values:
        absorbed = pairs[order[: size - min(k, distinct)]]
        roots = np.arange(size)
        roots[absorbed[:, 1]] = absorbed[:, 0]
        while not np.array_equal(roots, roots := roots[roots]):
            pass
        sums = np.zeros_like(pieces.sums)
        np.add.at(sums, roots, pieces.sums)
        counts = np.bincount(roots, pieces.counts, size)
        starts.append(sums[counts > 0] / counts[counts > 0, None])
    return starts


@kernel
def _ward(
    means: Floats,
    same_means: Floats,
    weights: Floats,
    ones: Floats,
    indistinct: float,
    pairs: Ints,
    costs: Floats,
) -> None:
    """Every merge and its rise in SSE, by the nearest-neighbor chain. The first of a pair stays.

    `same_means` is a read-only view of `means`, the type that `squared_distance` is compiled for.
    """
    size = len(means)
    chain, alive = np.zeros(size, np.intp), np.zeros(size, np.intp)
    for piece in range(size):
        alive[piece] = piece
    length = 0
    for merge in range(size - 1):
        if length == 0:
            chain[0], length = alive[0], 1
        while True:
            last, before = chain[length - 1], chain[length - 2] if length > 1 else -1
            partner, lowest, partner_place = -1, np.inf, 0
            for place in range(size - merge):
                other = alive[place]
                gap = squared_distance(same_means, last, same_means, other, ones)
                weight = weights[last] * weights[other] / (weights[last] + weights[other])
                cost = gap * weight if gap > indistinct else 0.0
                if other != last and (cost < lowest or (cost == lowest and other == before)):
                    partner, lowest, partner_place = other, cost, place
            if partner == before:
                break
            chain[length], length = partner, length + 1
        length -= 2
        share = weights[partner] / (weights[last] + weights[partner])
        for column in range(means.shape[1]):
            means[last, column] += share * (means[partner, column] - means[last, column])
        weights[last] += weights[partner]
        alive[partner_place] = alive[size - merge - 1]
        pairs[merge, 0], pairs[merge, 1], costs[merge] = last, partner, lowest
