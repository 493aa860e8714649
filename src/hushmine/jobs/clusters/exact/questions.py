"""What the requester of an exact job asks, and a member's answer."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hushmine import limits
from hushmine.compute import read_only
from hushmine.data import Array, Floats, Ints
from hushmine.jobs.clusters.descent import descend, planes_of
from hushmine.jobs.clusters.exact.totals import Grid, Totals
from hushmine.jobs.clusters.nearest import NO_CLUSTER, search_cost
from hushmine.jobs.clusters.partition import FARTHEST, NO_TREE, Partition
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.sample import TIERS
from hushmine.jobs.columns.exact import BOUND
from hushmine.jobs.columns.questions import number, require, whole
from hushmine.privacy.openings import Opening

CLUSTER_TOTALS = Opening(
    "cluster totals",
    "At each step, for each working cluster: the exact count of its rows, their sums, their gaps "
    "and their squared distances from its center.",
)
QUESTION_ARRAYS = 6
MAX_VALUES = 2 * limits.MAX_CENTER_VALUES


@dataclass(frozen=True)
class Question:
    """The totals of the rows nearest to each center, for each of some sets of centers.

    With a tree, a set holds two centers for each of the `halved` leaves, which share its rows.
    """

    grid: Grid
    sets: list[Floats]
    tiers: int
    tree: Partition | None = None
    halved: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def arrays(self) -> list[ArrayLike]:
        tree = [self.tree.nodes, self.tree.children] if self.tree else [[], NO_TREE]
        return [self.centers, list(map(len, self.sets)), self.tiers, *tree, self.halved]

    @cached_property
    def centers(self) -> Floats:
        return np.concatenate(self.sets)

    @cached_property
    def units(self) -> Floats:
        units = [self.grid.square_units(centers, self.tree is None) for centers in self.sets]
        return np.asarray(np.min(units, axis=0))

    def add(self, points: Floats, totals: Ints) -> None:
        start = 0
        for centers, labels in zip(self.sets, self._labels(points), strict=True):
            own = totals[start : start + len(centers)]
            self.grid.add(read_only(centers), self.units, points, labels, own)
            start += len(centers)

    @cached_property
    def _partitions(self) -> list[Partition]:
        return [Partition(self.grid.space, centers) for centers in self.sets]

    def _labels(self, points: Floats) -> Iterator[Array]:
        if self.tree is None:
            yield from (partition.label(points) for partition in self._partitions)
            return
        root_of = np.full(len(self.tree) + 1, NO_CLUSTER, np.int32)
        root_of[self.halved] = np.arange(len(self.halved))
        starts, (children, planes) = root_of.take(self.tree.label(points)), self._forests
        for own in planes:
            nodes = starts.copy()
            descend(points, own, children, nodes)
            yield nodes - np.int32(len(self.halved))

    @cached_property
    def _forests(self) -> tuple[Ints, list[Floats]]:
        """A root for each halved leaf, above that leaf's two centers; and each set's planes."""
        roots, factors = len(self.halved), self.grid.space.factors
        pairs, children = np.arange(2 * roots).reshape(-1, 2), np.zeros((3 * roots, 2), np.int64)
        children[:roots] = pairs + roots
        return read_only(children), [planes_of(centers, pairs, factors) for centers in self.sets]


def answer(pool: Pool, grid: Grid, heard: list[Floats]) -> tuple[Question, Totals]:
    question = _checked(pool, grid, heard)
    centers, width = question.centers, grid.space.width
    cost = sum(
        search_cost(2 if question.tree else len(one), width) + width for one in question.sets
    )
    own = pool.sample.rows(question.tiers).total(question.add, (len(centers), grid.line), cost)

    def describe(opened: Ints) -> dict[str, object]:
        asked: dict[str, object] = {"centers": centers, "sets": list(map(len, question.sets))}
        asked["sample"] = pool.sample.share(question.tiers)
        if tree := question.tree:
            asked |= {"tree": tree.nodes, "children": tree.children, "halved": question.halved}
        return {"question": asked, **described(grid.decoded(opened, centers, question.units))}

    opened = pool.joint.sum(
        grid.packed(own), bound=BOUND, opening=CLUSTER_TOTALS, signed=True, describe=describe
    )
    totals = grid.decoded(opened, centers, question.units)
    require(totals.present.min() >= 0, CLUSTER_TOTALS)
    return question, totals


def described(totals: Totals) -> dict[str, object]:
    sums = totals.means * totals.present
    return {"counts": totals.counts, "sums": sums, "present": totals.present, "sse": totals.errors}


def _checked(pool: Pool, grid: Grid, heard: list[Floats]) -> Question:
    centers, lengths, tiers, nodes, children, halved = heard
    require(centers.shape[1:] == (grid.space.width,), CLUSTER_TOTALS)
    require(0 < centers.size <= MAX_VALUES and np.abs(centers).max() <= FARTHEST, CLUSTER_TOTALS)
    require(lengths.ndim == 1 and len(lengths) <= limits.MAX_TRIALS, CLUSTER_TOTALS)
    ends = np.cumsum(whole(lengths, 1, 8 * pool.job.k + 64, CLUSTER_TOTALS))
    require(len(ends) and ends[-1] == len(centers), CLUSTER_TOTALS)
    sets, part = np.split(centers, ends[:-1]), int(number(tiers, 0, TIERS, CLUSTER_TOTALS))
    if not nodes.size:
        return Question(grid, sets, part)
    tree = Partition.heard(grid.space, nodes, children, pool.job.k, CLUSTER_TOTALS)
    require(halved.ndim == 1 and (lengths == 2 * len(halved)).all(), CLUSTER_TOTALS)
    return Question(grid, sets, part, tree, whole(halved, 0, len(tree) - 1, CLUSTER_TOTALS))
