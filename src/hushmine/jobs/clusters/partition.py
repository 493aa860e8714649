"""A rule that gives every point a cluster: the nearest center, or a leaf of a tree of splits."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hushmine.compute import read_only
from hushmine.data import Array, Floats, Ints
from hushmine.jobs.clusters.descent import descend, planes_of
from hushmine.jobs.clusters.geometry import Space
from hushmine.jobs.clusters.nearest import (
    NO_CLUSTER,
    Packed,
    distances_to,
    find_nearest,
    packed,
    search_cost,
)
from hushmine.jobs.columns.questions import require, whole
from hushmine.privacy.openings import Opening

NO_TREE = np.zeros((0, 2), np.int64)
FARTHEST = 1e125


@dataclass(frozen=True)
class Partition:
    space: Space
    nodes: Floats
    """The centers, as points. In a tree, one for each node: the root first, parents before
    their children."""
    children: Ints = field(default_factory=lambda: NO_TREE)
    """Each node's two children, or zeros for a leaf. Leaves are the clusters, in order."""

    @classmethod
    def heard(
        cls, space: Space, nodes: Floats, children: Floats, most: int, opening: Opening
    ) -> "Partition":
        """The requester's, if it is safe for the kernels and has no more than `most` clusters."""
        require(nodes.shape[1:] == (space.width,) and len(nodes) > 0, opening)
        require(np.abs(nodes).max() <= FARTHEST, opening)
        require(children.shape in ((0, 2), (len(nodes), 2)), opening)
        links = whole(children, 0, len(nodes) - 1, opening)
        require(not len(links) or is_tree(links), opening)
        partition = cls(space, nodes, links)
        require(len(partition) <= most, opening)
        return partition

    def __len__(self) -> int:
        return len(self.leaves)

    @property
    def is_tree(self) -> bool:
        return len(self.children) > 0

    @cached_property
    def leaves(self) -> Ints:
        if self.is_tree:
            return np.flatnonzero(self.children[:, 0] == 0)
        return np.arange(len(self.nodes))

    @cached_property
    def centers(self) -> Floats:
        return read_only(self.nodes[self.leaves])

    @property
    def cost(self) -> int:
        """About how many basic operations labelling a point takes."""
        if self.is_tree:
            return len(self).bit_length() * (self.space.width + 16)
        return search_cost(*self.nodes.shape)

    def label(self, points: Floats) -> Array:
        points, factors = read_only(points), self.space.factors
        labels = np.zeros(len(points), np.int32)
        if not self.is_tree:
            find_nearest(points, self.centers, factors, *self._packed, labels)
            return labels
        descend(points, self._planes, read_only(self.children), labels)
        return self._cluster_of_node.take(labels)

    def squares(self, points: Floats, labels: Array) -> Floats:
        """The squared straight line from each point to its center."""
        squares = np.empty(len(points))
        distances_to(read_only(points), self.centers, labels, self.space.factors, squares)
        return squares

    def moved_to(self, means: Floats, weights: Floats) -> "Partition":
        """With each cluster's center at its mean, and each inner node's at the mean of its rows.

        `weights` are the rows behind each cluster's mean, or behind each value of it.
        """
        if not self.is_tree:
            return Partition(self.space, self.space.projected(means))
        nodes, masses = np.zeros((2, *self.nodes.shape))
        nodes[self.leaves] = means
        masses[self.leaves] = weights.reshape(len(means), -1) + 1e-30
        for parents in reversed(self._levels):
            left, right = self.children[parents].T
            masses[parents] = masses[left] + masses[right]
            share = masses[right] / masses[parents]
            nodes[parents] = nodes[left] + (nodes[right] - nodes[left]) * share
        return Partition(self.space, self.space.projected(nodes), self.children)

    def keeping(self, is_kept: Array) -> tuple["Partition", Ints]:
        """With only these clusters, in the same order; and which nodes remain."""
        if not self.is_tree:
            return Partition(self.space, self.nodes[is_kept]), np.flatnonzero(is_kept)
        # A node with one child left gives way to that child.
        stand_in, children = np.arange(len(self.nodes)), self.children.copy()
        stand_in[self.leaves[~is_kept]] = NO_CLUSTER
        for parents in reversed(self._levels):
            children[parents] = pairs = stand_in[children[parents]]
            stand_in[parents] = np.where(pairs.min(axis=1) < 0, pairs.max(axis=1), parents)
        kept = np.flatnonzero(stand_in == np.arange(len(stand_in)))
        links = np.where(children[kept] > 0, np.searchsorted(kept, children[kept]), 0)
        return Partition(self.space, self.nodes[kept], links), kept

    def with_split(self, clusters: Ints) -> "Partition":
        """The tree with two children under each of these. They become its last clusters."""
        parents = self.leaves[clusters]
        children = np.concatenate([self.children, np.zeros((2 * len(parents), 2), np.int64)])
        children[parents] = np.arange(len(self.nodes), len(children)).reshape(-1, 2)
        nodes = np.concatenate([self.nodes, self.nodes[parents].repeat(2, axis=0)])
        return Partition(self.space, nodes, children)

    @cached_property
    def _levels(self) -> list[Ints]:
        """The inner nodes, by depth."""
        levels, nodes = [], np.zeros(1, np.int64)
        while len(parents := nodes[self.children[nodes, 0] > 0]):
            levels.append(parents)
            nodes = self.children[parents].ravel()
        return levels

    @cached_property
    def _planes(self) -> Floats:
        return planes_of(self.nodes, self.children, self.space.factors)

    @cached_property
    def _packed(self) -> Packed:
        return packed(self.centers, self.space.factors)

    @cached_property
    def _cluster_of_node(self) -> Array:
        clusters = np.full(len(self.nodes) + 1, NO_CLUSTER, np.int32)
        clusters[self.leaves] = np.arange(len(self))
        return clusters


def is_tree(children: Ints) -> bool:
    """Is every node but the first the child of exactly one earlier node?"""
    parents = np.flatnonzero(children.any(axis=1))
    links = children[parents]
    return bool((links > parents[:, None]).all()) and np.array_equal(
        np.sort(links, axis=None), np.arange(1, len(children))
    )


def links_of(splits: Ints) -> Ints:
    """The tree in which the i-th split gives a node the children 2i + 1 and 2i + 2."""
    children = np.zeros((2 * len(splits) + 1, 2), np.int64)
    children[splits] = np.arange(1, len(children)).reshape(-1, 2)
    return children
