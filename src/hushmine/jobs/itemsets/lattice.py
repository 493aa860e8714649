"""All the frequent itemsets and their pooled counts, as a prefix tree in a few arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hushmine import limits
from hushmine.compute import inlined, kernel
from hushmine.data import Array, Ints
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.itemsets.support import too_much
from hushmine.secure.joint import impossible

_FIRST_CAPACITY = 2**16
# Untouched memory costs nothing, and copying does.
_GROWTH = 16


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

    def count_of(self, items: Sequence[int]) -> int | None:
        """The count of a set of items in rising order, if it is frequent."""
        node = 0
        for item in items:
            start, stop = self.first_child[node : node + 2]
            node = start + np.searchsorted(self.item[start:stop], item)
            if node == stop or self.item[node] != item:
                return None
        return int(self.count[node])

    def up_to(self, length: int) -> "Lattice":
        """The lattice as it was when the itemsets of this length had just been found."""
        edges = self.edges[: length + 2]
        size = edges[-1]
        first_child = np.minimum(self.first_child[: size + 1], size)
        return Lattice(self.parent[:size], self.item[:size], self.count[:size], first_child, edges)

    @cached_property
    def subsets(self) -> tuple[Array, Ints]:
        """`(links, starts)`: a node less its `j`-th item is node `links[starts[node] + j]`."""
        lengths = np.repeat(np.arange(self.longest + 1), np.diff(self.edges))
        starts = np.r_[0, np.cumsum(lengths)]
        links = np.empty(starts[-1], np.int32)
        if not _link_subsets(self.parent, self.item, self.count, self.first_child, starts, links):
            raise impossible("itemset counts")
        return links, starts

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

    def extension_counts(self) -> Ints:
        """For each node, the highest count among its frequent supersets, or 0."""
        highest = np.zeros(len(self.count), np.int64)
        _raise_subsets(self.count, *self.subsets, highest)
        return highest


class GrowingLattice:
    """A lattice that gains one length at a time, and checks all that it is given."""

    def __init__(self, job: ItemsetJob, rows: int, item_counts: Ints) -> None:
        self._threshold = job.min_support.of(rows)
        self._longest = job.longest_mined
        self._items = items = len(item_counts)
        self._size = 1
        self._edges = [0, 1]
        self._arrays: list[Array] = [
            np.zeros(2, kind) for kind in (np.int32, np.uint16, np.int64, np.int32)
        ]
        self._arrays[2][0] = rows
        self.make_room(items)
        self.add(np.zeros(items, np.int32), np.arange(items, dtype=np.uint16), item_counts)
        self.finish_level()

    def so_far(self) -> Lattice:
        parent, item, count, first_child = self._arrays
        size = self._edges[-1]
        edges = tuple(self._edges)
        return Lattice(parent[:size], item[:size], count[:size], first_child[: size + 1], edges)

    def make_room(self, more: int) -> None:
        needed = self._size + more
        _require_few(needed - 1)
        if needed >= len(self._arrays[0]):
            capacity = min(max(needed * _GROWTH, _FIRST_CAPACITY), limits.MAX_ITEMSETS + 2)
            for place, array in enumerate(self._arrays):
                self._arrays[place] = np.empty(capacity, array.dtype)
                self._arrays[place][: self._size + 1] = array[: self._size + 1]

    def add(self, parents: Array, items: Array, counts: Ints) -> None:
        for array, values in zip(self._arrays, (parents, items, counts), strict=False):
            array[self._size :][: len(values)] = values
        self._size += len(counts)

    def finish_level(self) -> bool:
        """Whether any itemset was added since the last call."""
        below, start = self._edges[-2:]
        parent, _, count, first_child = self._arrays
        sure = np.zeros(self._items + 1, np.int64)
        sound = _adopt(parent, count, first_child, below, start, self._size, self._threshold, sure)
        if self._size > start:
            self._edges.append(self._size)
        # Every subset of a frequent itemset is frequent.
        if not sound or 2 ** (len(self._edges) - 2) > self._size:
            raise impossible("itemset counts")
        _require_few(self._size - 1 + self._sure_to_come(sure))
        return self._size > start

    def _sure_to_come(self, sure: Ints) -> int:
        """A floor under the number of longer itemsets, so that a hopeless job ends early."""
        most_added = self._longest - (len(self._edges) - 3)
        most_added = min(most_added, limits.MAX_ITEMSETS.bit_length())
        return sum(
            int(sure[children]) * math.comb(children, added)
            for children in np.flatnonzero(sure).tolist()
            for added in range(2, min(children, most_added) + 1)
        )


def _require_few(itemsets: int) -> None:
    if itemsets > limits.MAX_ITEMSETS:
        raise too_much(f"there are more than {limits.MAX_ITEMSETS:,} frequent itemsets")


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
def _adopt(
    parent: Array,
    count: Array,
    first_child: Array,
    below: int,
    start: int,
    end: int,
    threshold: int,
    sure: Array,
) -> bool:
    """Point the level from `below` at its children, the nodes from `start` to `end`.

    If some children together lose fewer baskets than their parent can spare, any combination of
    them is frequent. `sure[m]` counts the parents with `m` such children.
    """
    for node in range(below, end + 1):
        first_child[node] = end
    sound = True
    for node in range(end - 1, start - 1, -1):
        first_child[parent[node]] = node
        sound &= (count[node] >= threshold) & (count[node] <= count[parent[node]])
    following = end
    for node in range(start - 1, below - 1, -1):
        first = min(following, first_child[node])
        if following - first > 2:
            spare, children = count[node] - threshold, 0
            for child in range(following - 1, first - 1, -1):
                lost = count[node] - count[child]
                children += lost <= spare
                spare -= lost * (lost <= spare)
            sure[children] += 1
        first_child[node] = following = first
    return sound


@kernel
def _link_subsets(
    parent: Array, item: Array, count: Array, first_child: Array, starts: Array, links: Array
) -> bool:
    """False if a subset is missing, or is rarer than its superset."""
    for node in range(1, len(parent)):
        above, own = starts[parent[node]], starts[node]
        last = starts[node + 1] - own - 1
        for place in range(last):
            subset = child_with(item, first_child, links[above + place], item[node])
            if subset < 0 or count[subset] < count[node]:
                return False
            links[own + place] = subset
        links[own + last] = parent[node]
    return True


@kernel
def _raise_subsets(count: Array, links: Array, starts: Array, highest: Array) -> None:
    for node in range(len(count)):
        for place in range(starts[node], starts[node + 1]):
            highest[links[place]] = max(highest[links[place]], count[node])
