"""All the frequent itemsets and their pooled counts, as a prefix tree in a few arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hushmine.compute import inlined, kernel
from hushmine.data import Array, Ints
from hushmine.secure.joint import impossible

_NODES_PER_CALL = 2**20  # Ctrl-C cannot stop a kernel.


@dataclass(frozen=True, eq=False)
class Lattice:
    """Node 0 is the empty set, and any other is its `parent` with one `item` of higher rank.

    Nodes are in order of length, then of parent, then of item. So item `i` is node `i + 1`.
    """

    parent: Array
    item: Array
    count: Ints
    first_child: Array
    """A node's children end where the next node's begin."""
    edges: tuple[int, ...]
    """The itemsets of length `k` are the nodes from `edges[k]` up to `edges[k + 1]`."""

    @classmethod
    def of(cls, parent: Array, item: Array, count: Ints) -> "Lattice":
        """From nodes that are in order, the empty set first."""
        first_child = np.ones(len(parent) + 1, np.int32)
        first_child[1:] += np.cumsum(np.bincount(parent[1:], minlength=len(parent)), dtype=np.int32)
        edges = [0, 1]
        while edges[-1] < len(parent):
            edges.append(int(first_child[edges[-1]]))
        return cls(parent, item, count, first_child, tuple(edges))

    def __len__(self) -> int:
        return len(self.parent) - 1

    @property
    def rows(self) -> int:
        return int(self.count[0])

    @property
    def longest(self) -> int:
        return len(self.edges) - 2

    @property
    def items(self) -> int:
        return int(self.first_child[1]) - 1

    def level(self, length: int) -> slice:
        return slice(self.edges[length], self.edges[length + 1])

    def lengths(self, nodes: Array) -> Ints:
        return np.searchsorted(self.edges, nodes, side="right") - 1

    def items_of(self, nodes: Array, length: int) -> Array:
        """A row of items for each of these nodes, which all have the given length."""
        rows = np.empty((len(nodes), length), np.uint16)
        for place in reversed(range(length)):
            rows[:, place] = self.item[nodes]
            nodes = self.parent[nodes]
        return rows

    def node_of(self, items: Sequence[int]) -> int | None:
        """The node of a set of items in rising order, if it is frequent."""
        node = 0
        for item in items:
            start, stop = self.first_child[node : node + 2]
            node = start + np.searchsorted(self.item[start:stop], item)
            if node == stop or self.item[node] != item:
                return None
        return int(node)

    def up_to(self, length: int) -> "Lattice":
        """The lattice as it was when the itemsets of this length had just been found."""
        edges = self.edges[: length + 2]
        size = edges[-1]
        first_child = np.minimum(self.first_child[: size + 1], size)
        return Lattice(self.parent[:size], self.item[:size], self.count[:size], first_child, edges)

    def only(self, kept: Array) -> "Lattice":
        """The flagged nodes, which must include their subsets. Items keep their order."""
        renumbered = np.cumsum(kept, dtype=np.int32) - 1
        item = renumbered[self.item[kept].astype(np.int32) + (len(self) > 0)] - 1
        item[0] = 0
        return Lattice.of(renumbered[self.parent[kept]], item.astype(np.uint16), self.count[kept])

    @cached_property
    def subsets(self) -> tuple[Array, Ints]:
        """`(links, starts)`: a node less its `j`-th item is node `links[starts[node] + j]`."""
        lengths = np.repeat(np.arange(self.longest + 1), np.diff(self.edges))
        starts = np.r_[0, np.cumsum(lengths)]
        links = np.empty(starts[-1], np.int32)
        for first in range(1, len(self.parent), _NODES_PER_CALL):
            parents = self.parent[: first + _NODES_PER_CALL]
            if not _link_subsets(parents, self.item, self.first_child, first, starts, links):
                raise impossible("itemset counts")
        return links, starts

    def with_all_subsets(self, flags: Array) -> Array:
        """The flagged nodes all of whose subsets are flagged too."""
        return self._lowest_of_subsets(flags.astype(np.int64)) > 0

    def is_consistent(self) -> bool:
        """Whether no itemset is commoner than a subset."""
        return np.array_equal(self._lowest_of_subsets(self.count), self.count)

    def made_consistent(self) -> "Lattice":
        """Halfway between lowering each count to its subsets', and raising it to its supersets'."""
        highest = self.count.copy()
        _raise_subsets(highest, *self.subsets, highest)
        halfway = (self._lowest_of_subsets(self.count) + highest) // 2
        return replace(self, count=np.minimum(halfway, self.rows))

    def _lowest_of_subsets(self, values: Ints) -> Ints:
        lowest = values.copy()
        _lower_supersets(*self.subsets, lowest)
        return lowest

    def has_idle_item(self) -> Array:
        """For each node: is it as common as one of its subsets, the empty set aside?"""
        links, starts = self.subsets
        idle = np.zeros(len(self.count), np.bool_)
        for length in range(2, self.longest + 1):
            level = self.level(length)
            for subset in links[starts[level.start] : starts[level.stop]].reshape(-1, length).T:
                idle[level] |= self.count[subset] == self.count[level]
        return idle

    def sum_over_items(self, values: Ints) -> Ints:
        """For each node, the total of its items' values."""
        totals = np.zeros(len(self.count), np.int64)
        for level in map(self.level, range(1, self.longest + 1)):
            totals[level] = totals[self.parent[level]] + values[self.item[level]]
        return totals

    def highest_of_extensions(self, values: Ints) -> Ints:
        """For each node, the highest value among its supersets that are one item longer, or 0."""
        highest = np.zeros(len(self.count), np.int64)
        _raise_subsets(values, *self.subsets, highest)
        return highest


@inlined
def child_with(item: Array, first_child: Array, node: int, wanted: int) -> int:
    """The node's child that adds the wanted item, or -1."""
    low, span = np.int64(first_child[node]), np.int64(first_child[node + 1] - first_child[node])
    if span == 0:
        return -1
    while span > 1:
        half = span >> 1
        low += half * (item[low + half] <= wanted)
        span -= half
    return int(low) if item[low] == wanted else -1


@kernel
def _link_subsets(
    parent: Array, item: Array, first_child: Array, first: int, starts: Array, links: Array
) -> bool:
    """False if a subset is missing."""
    for node in range(first, len(parent)):
        above, own = starts[parent[node]], starts[node]
        last = starts[node + 1] - own - 1
        for place in range(last):
            subset = child_with(item, first_child, links[above + place], item[node])
            if subset < 0:
                return False
            links[own + place] = subset
        links[own + last] = parent[node]
    return True


@kernel
def _raise_subsets(count: Array, links: Array, starts: Array, highest: Array) -> None:
    for node in range(len(count) - 1, 0, -1):
        for place in range(starts[node], starts[node + 1]):
            highest[links[place]] = max(highest[links[place]], count[node])


@kernel
def _lower_supersets(links: Array, starts: Array, lowest: Array) -> None:
    for node in range(len(lowest)):
        for place in range(starts[node], starts[node + 1]):
            lowest[node] = min(lowest[node], lowest[links[place]])
