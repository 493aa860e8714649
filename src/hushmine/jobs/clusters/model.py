"""Labelling rows from finished clusters, for `predict` and `apply`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hushmine.data import Array, Floats, Ints, Table
from hushmine.errors import InputError
from hushmine.jobs.clusters.geometry import GEO_ADVICE, Space, is_off_globe
from hushmine.jobs.clusters.nearest import NO_CLUSTER
from hushmine.jobs.clusters.partition import Partition
from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.columns.levels import recoded
from hushmine.jobs.columns.rows import in_runs
from hushmine.selection import select

__all__ = ["NO_CLUSTER", "Model"]

_LARGEST_SQUARE = 1e304


@dataclass(frozen=True)
class Model:
    found: Clusters
    job: ClusterJob

    def prepared(self, table: Table, note: Callable[[str], None] = lambda _text: None) -> Table:
        """The rows that the job's selection keeps, as the other methods take them."""
        every_row = self.job.selection.but(person=None, per_person=1)
        table = select(table, every_row, self.job.columns, note)
        return recoded(table, self.found.levels) if self.found.levels else table

    def label(self, rows: Floats) -> Array:
        """Each row's cluster. It is NO_CLUSTER for a row of gaps, and on a sphere for a row that
        has a gap or no direction."""
        return self._measure(rows)[0]

    def assign(self, rows: Floats) -> Array:
        """As `label`, for use within a job: no value raises an error."""
        return self._numbers.take(self._partition.label(self.space.points(rows)))

    def sse(self, rows: Floats) -> float:
        return math.fsum(self.space.errors(self._measure(rows)[1]))

    def points(self, rows: Floats) -> Floats:
        """With categories as 0/1 columns, or on the unit sphere. Euclidean ones are not scaled."""
        is_lenient = self.job.is_noisy and bool(self.found.size_margins)
        if self.job.distance == "geo" and not is_lenient and is_off_globe(rows):
            raise InputError(f"A place is not on the globe. {GEO_ADVICE}")
        return self.space.points(rows)

    def distances(self, rows: Floats) -> Floats:
        """From each row to every center: Euclidean, 1 - cos, or kilometers."""
        points = self.points(rows)
        squares = np.empty((len(self._numbers) - 1, len(rows)))
        for place, cluster in enumerate(self._numbers[:-1]):
            squares[cluster] = self._partition.squares(points, np.full(len(rows), place, np.int32))
        _require_measurable(squares)
        squares[:, np.isnan(points).all(axis=1)] = np.nan
        if self.job.distance == "cosine":
            squares[:, ~rows.any(axis=1)] = 2  # A row of zeros is at right angles to everything.
        return np.sqrt(self.space.errors(squares.T))

    @cached_property
    def space(self) -> Space:
        found = self.found
        return Space.of(
            self.job.distance,
            np.array([len(found.levels.get(name, ())) for name in self.job.columns], np.int64),
            None if found.divisors is None else np.array(found.divisors),
            np.isin(found.columns, found.logged),
            np.isin(found.columns, found.ignored),
        )

    def _measure(self, rows: Floats) -> tuple[Array, Floats]:
        labels, squares = np.empty(len(rows), np.int32), np.empty(len(rows))

        def label_run(run: slice, _totals: Ints) -> None:
            points = self.points(rows[run])
            places = self._partition.label(points)
            labels[run] = self._numbers.take(places)
            squares[run] = self._partition.squares(points, places)

        in_runs(label_run, (len(rows), self.space.width), (0,), self._partition.cost)
        _require_measurable(squares)
        return labels, squares

    @cached_property
    def _partition(self) -> Partition:
        if tree := self.found.tree:
            nodes = self.space.from_shown(np.array([node.center for node in tree], np.float64))
            children = np.array([node.children or (0, 0) for node in tree], np.int64)
            return Partition(self.space, nodes, children)
        centers = np.array(self.found.centers, np.float64)[self._numbers[:-1]]
        return Partition(self.space, self.space.from_shown(centers))

    @cached_property
    def _numbers(self) -> Array:
        """The result's number for each of the partition's clusters, and then NO_CLUSTER."""
        leaves = [node.cluster for node in self.found.tree or () if node.cluster is not None]
        numbers = leaves or self.found.tie_order or range(len(self.found.centers))
        return np.array([*numbers, NO_CLUSTER], np.int32)


def _require_measurable(squares: Floats) -> None:
    """Where squares overflow, every center would seem as near as the first."""
    if not squares.max(initial=0) < _LARGEST_SQUARE:
        raise InputError(
            "A row is too far from the centers to measure. Check its units, or give --na if an "
            "enormous value marks a missing one."
        )
