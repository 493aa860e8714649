"""Labelling rows one by one from finished clusters: for the job itself, `predict` and `apply`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hushmine.compute import kernel, over_spans, read_only
from hushmine.data import Array, Floats, Ints
from hushmine.errors import InputError
from hushmine.jobs.clusters.geometry import column_factors, squared_distances, to_points
from hushmine.jobs.clusters.nearest import descend, distances_to, find_nearest, search_cost
from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.settings import Distance

NO_CLUSTER = -1
SUM_FRACTION = 1074
"""Fraction bits that hold any float64 exactly."""

_VALUES_PER_RUN = 2**19
_LARGEST_SQUARE = 1e304


@dataclass(frozen=True)
class Model:
    found: Clusters
    distance: Distance

    def label(self, rows: Floats) -> Array:
        """Each row's cluster. Under cosine distance, a zero row has none."""
        return self.label_and_sum(rows)[0]

    def label_and_sum(self, rows: Floats) -> tuple[Array, int]:
        """The labels, and the exact SSE in fixed point, which no order of the rows can change."""
        labels = np.empty(len(rows), np.int32)
        run = max(_VALUES_PER_RUN // rows.shape[1], 8 * len(self._centers))

        def label_span(start: int, stop: int) -> Ints:
            digits = np.zeros((2048, 2), np.int64)
            for first in range(start, stop, run):
                own = slice(first, min(first + run, stop))
                points = to_points(read_only(rows[own]), self.distance, self._divisors)
                labels[own], squares = self.nearest_of(points)
                if self.distance == "cosine":
                    is_zero = ~points.any(axis=1)
                    labels[own][is_zero], squares[is_zero] = NO_CLUSTER, 0
                _add_by_exponent(squared_distances(squares, self.distance).view(np.int64), digits)
            return digits

        digits = np.sum(
            over_spans(label_span, len(rows), search_cost(*self._centers.shape)), axis=0
        )
        exact = sum(
            ((int(digits[exponent, 0]) << 26) + int(digits[exponent, 1])) << int(exponent)
            for exponent in np.flatnonzero(digits.any(axis=1))
        )
        return labels, exact

    def nearest_of(self, points: Floats) -> tuple[Array, Floats]:
        """Each point's cluster, and the squared straight line to its center."""
        labels, squares = np.zeros(len(points), np.int32), np.empty(len(points))
        if self._tree:
            centers, children, clusters = self._tree
            descend(points, centers, children, self._factors, labels)
            labels = clusters[labels]
        else:
            find_nearest(points, self._centers, self._factors, labels)
        distances_to(points, self._centers, labels, self._factors, squares)
        return labels, _measurable(squares)

    def distances(self, rows: Floats) -> Floats:
        """From each row to every center: Euclidean, 1 - cos, or kilometers."""
        points = to_points(read_only(rows), self.distance, self._divisors)
        squares = np.empty((len(self._centers), len(rows)))
        for center, line in enumerate(squares):
            labels = np.full(len(rows), center, np.int32)
            distances_to(points, self._centers, labels, self._factors, line)
        if self.distance == "cosine":
            squares[:, ~points.any(axis=1)] = 2  # At right angles to everything.
        return np.sqrt(squared_distances(_measurable(squares).T, self.distance))

    @cached_property
    def _divisors(self) -> Floats | None:
        return None if self.found.divisors is None else np.array(self.found.divisors)

    @cached_property
    def _factors(self) -> Floats:
        return column_factors(len(self.found.columns), self.distance, self._divisors)

    @cached_property
    def _centers(self) -> Floats:
        return self._as_points(self.found.centers)

    @cached_property
    def _tree(self) -> tuple[Floats, Ints, Array] | None:
        if not (tree := self.found.tree):
            return None
        children = read_only(np.array([node.children or (0, 0) for node in tree], np.int64))
        clusters = np.array([node.cluster or 0 for node in tree], np.int32)
        return self._as_points([node.center for node in tree]), children, clusters

    def _as_points(self, centers: list[list[float]]) -> Floats:
        return to_points(np.array(centers, np.float64), self.distance, None)


def _measurable(squares: Floats) -> Floats:
    """Where squares overflow, every center would seem as near as the first."""
    if not squares.max(initial=0) < _LARGEST_SQUARE:
        raise InputError(
            "A row is too far from the centers to measure. Check its units, or give --na if an "
            "enormous value marks a missing one."
        )
    return squares


@kernel
def _add_by_exponent(bits: Ints, digits: Ints) -> None:
    """Add non-negative floats exactly: each one's digits join those of equal weight."""
    for value in bits:
        exponent, fraction = (value >> 52) & 2047, value & (2**52 - 1)
        fraction += 2**52 if exponent else 0
        digits[max(exponent - 1, 0), 0] += fraction >> 26
        digits[max(exponent - 1, 0), 1] += fraction & (2**26 - 1)
