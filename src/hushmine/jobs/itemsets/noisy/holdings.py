"""Which baskets hold which itemsets, as a matrix that is multiplied but never written out.

Each kind of block has the same two products, in exact integers. `by_basket` gives each basket the
sum of the values of the nodes that it holds. `by_node` adds to each node its baskets' weights,
which are 32-bit integers whose total over a block fits one too.
"""

from typing import Any, NamedTuple

import numpy as np

from hushmine import lanes
from hushmine.compute import inlined, kernel
from hushmine.data import Array, BasketPart, Ints
from hushmine.jobs.itemsets.bitsets import DenseBlock, Rows, lines_for, zeroed_lines
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.sparse import SparseBlock
from hushmine.jobs.itemsets.vectors import LINE_WORDS, intersect

_NONE = np.zeros(0, np.int64)


class Walk(NamedTuple):
    """The nodes of a tree that are wanted, with their ancestors, each before its children."""

    nodes: Array
    items: Array
    lengths: Array
    wanted: Array
    first_child: Array
    """Of the empty set and the single items, in the whole tree."""

    @classmethod
    def of(cls, tree: Lattice, wanted: Array) -> "Walk":
        nodes, lengths = np.empty(len(wanted), np.int32), np.empty(len(wanted), np.uint8)
        pending = np.empty((2, tree.longest + 2), np.int64)
        size = _depth_first(tree.parent, tree.first_child, wanted.copy(), pending, nodes, lengths)
        nodes = nodes[:size]
        first_child = tree.first_child[: tree.items + 2]
        return cls(nodes, tree.item[nodes], lengths[:size], wanted[nodes], first_child)

    @classmethod
    def of_all_pairs(cls, items: int) -> "Walk":
        """Only for a `ListBlock`, which needs no more than where each item's pairs begin."""
        first_child = np.cumsum([1, items, *range(items - 1, -1, -1)], dtype=np.int32)
        return cls(_NONE, _NONE, _NONE, _NONE, first_child)


class ListBlock(NamedTuple):
    """For a tree of single items, with all their pairs or none."""

    sizes: Array
    ranked: Array
    """Each basket's known items, one basket after another."""

    @classmethod
    def of(cls, part: BasketPart, ranks: Array, frequent: int) -> "ListBlock":
        sizes = np.empty(len(part.offsets) - 1, np.uint16)
        ranked = np.empty(part.offsets[-1] - part.offsets[0] + 1, np.uint16)
        return cls(sizes, ranked[: _keep_known(*part, ranks, frequent, sizes, ranked)])

    def pair_counts(self) -> Ints:
        sizes = self.sizes.astype(np.int64)
        return sizes * (sizes - 1) // 2

    def by_basket(self, walk: Walk, values: Ints) -> Ints:
        sums = np.full(len(self.sizes), values[0])
        _add_listed(*self, walk.first_child, values, sums)
        return sums

    def by_node(self, walk: Walk, weights: Array, totals: Ints) -> None:
        totals[0] += weights.sum()
        _weigh_listed(*self, walk.first_child, weights, totals)


class BitBlock(NamedTuple):
    """For any tree whose pairs are among those of `pairs`."""

    baskets: int
    source: Rows | SparseBlock
    """Rows that would take too much memory are made afresh for each product."""
    pairs: Lattice
    holders: Array
    """Under each first item, the basket that each bit stands for. Empty if bit b is basket b."""
    first_holder: Ints

    @classmethod
    def of(
        cls, part: BasketPart, ranks: Array, pairs: Lattice, dense: bool, allowance: float
    ) -> "BitBlock":
        baskets, roots = len(part.offsets) - 1, np.ones(pairs.items, np.bool_)
        if dense:
            rows = DenseBlock.of(part, ranks, pairs.items).rows(pairs, roots)
            return cls(baskets, rows, pairs, np.zeros(0, np.uint32), _NONE)
        block = SparseBlock.of(part, ranks, pairs.items)
        small = block.bytes_of_rows(pairs, roots) <= allowance * len(block.ranked)
        source = block.rows(pairs, roots) if small else block
        return cls(baskets, source, pairs, block.holders(), block.first_tail)

    def by_basket(self, walk: Walk, values: Ints) -> Ints:
        sums = self._for_each_bit(np.int64)
        sums += values[0]
        self._multiply(walk, values, sums, to_baskets=True)
        return sums[: self.baskets]

    def by_node(self, walk: Walk, weights: Array, totals: Ints) -> None:
        totals[0] += weights.sum()
        padded = self._for_each_bit(np.int32)
        padded[: self.baskets] = weights
        self._multiply(walk, totals, padded, to_baskets=False)

    def _for_each_bit(self, kind: type[np.integer[Any]]) -> Array:
        return zeroed_lines(64 * lines_for(self.baskets)).view(kind)

    def _multiply(self, walk: Walk, of_nodes: Ints, of_baskets: Array, *, to_baskets: bool) -> None:
        pairs, rows = self.pairs, self.source
        if isinstance(rows, SparseBlock):
            rows = rows.rows(pairs, np.ones(pairs.items, np.bool_))
        lines = int(rows.lines.max())
        stack = zeroed_lines((int(walk.lengths.max(initial=0)) + 1) * lines)
        _multiply_rows(
            (*rows, pairs.item, pairs.first_child),
            (self.holders, self.first_holder),
            (walk.nodes, walk.items, walk.lengths, walk.wanted),
            (np.empty(pairs.items, np.int64), stack, stack.view(np.uint16)),
            zeroed_lines(64 * lines).view(of_baskets.dtype)
            if len(self.first_holder)
            else of_baskets,
            of_nodes,
            of_baskets,
            to_baskets,
        )


@kernel
def _depth_first(
    parent: Array, first_child: Array, needed: Array, pending: Array, nodes: Array, lengths: Array
) -> int:
    for node in range(len(needed) - 1, 0, -1):
        needed[parent[node]] |= needed[node]
    following, ends = pending[0], pending[1]
    size, length = 0, 1
    following[1], ends[1] = first_child[0], first_child[1]
    while length > 0:
        node = following[length]
        if node == ends[length]:
            length -= 1
            continue
        following[length] += 1
        if needed[node]:
            nodes[size], lengths[size] = node, length
            size, length = size + 1, length + 1
            following[length], ends[length] = first_child[node], first_child[node + 1]
    return size


@kernel
def _keep_known(
    offsets: Array, items: Array, ranks: Array, frequent: int, sizes: Array, ranked: Array
) -> int:
    filled = 0
    for basket in range(len(sizes)):
        first = filled
        for place in range(np.uint64(offsets[basket]), np.uint64(offsets[basket + 1])):
            ranked[filled] = rank = ranks[np.uint32(items[place])]
            filled += rank != frequent
        sizes[basket] = filled - first
    return filled


@inlined
def _pair(first_child: Array, one: int, other: int) -> Any:
    low, high = np.int64(min(one, other)), np.int64(max(one, other))
    return np.uint64(first_child[np.uint64(low + 1)] + high - low - 1)


@kernel
def _add_listed(
    sizes: Array, ranked: Array, first_child: Array, values: Array, sums: Array
) -> None:
    has_pairs, end = len(values) > first_child[1], np.uint64(0)
    for basket in range(len(sizes)):
        start, end, total = end, end + np.uint64(sizes[basket]), 0
        for place in range(start, end):
            total += values[np.uint64(ranked[place] + 1)]
            if has_pairs:
                for earlier in range(start, place):
                    total += values[_pair(first_child, ranked[earlier], ranked[place])]
        sums[basket] += total


@kernel
def _weigh_listed(
    sizes: Array, ranked: Array, first_child: Array, weights: Array, totals: Array
) -> None:
    has_pairs, end = len(totals) > first_child[1], np.uint64(0)
    for basket in range(len(sizes)):
        start, end, weight = end, end + np.uint64(sizes[basket]), weights[basket]
        for place in range(start, end):
            totals[np.uint64(ranked[place] + 1)] += weight
            if has_pairs:
                for earlier in range(start, place):
                    totals[_pair(first_child, ranked[earlier], ranked[place])] += weight


@kernel
def _multiply_rows(
    rows: tuple[Array, Array, Array, Array, Array],
    holding: tuple[Array, Array],
    walk: tuple[Array, Array, Array, Array],
    scratch: tuple[Array, Array, Array],
    of_bits: Array,
    of_nodes: Array,
    of_baskets: Array,
    to_baskets: bool,
) -> None:
    """Row `d` of the stack holds the baskets of the latest node of length `d`."""
    words, starts, lines_under, item, first_child = rows
    holders, first_holder = holding
    nodes, items, lengths, wanted = walk
    row_of, stack, stack_by_lanes = scratch
    step = 0
    while step < len(nodes):
        root = nodes[step]
        lines = lines_under[root]
        size = lines * LINE_WORDS
        for pair in range(first_child[root], first_child[root + 1]):
            row_of[item[pair]] = starts[pair]
        own, bits = holders[:0], 64 * size
        if len(first_holder):
            own = holders[first_holder[root - 1] : first_holder[root]]
            bits = _whole_runs(len(own))
            of_bits[0 if to_baskets else len(own) : bits] = 0
        if not to_baskets:
            for bit in range(len(own)):
                of_bits[bit] = of_baskets[own[bit]]

        intersect(stack, size, words, starts[root], words, starts[root], lines)
        while step < len(nodes) and (nodes[step] == root or lengths[step] > 1):
            at = lengths[step] * size
            if lengths[step] > 1:
                intersect(stack, at, stack, at - size, words, row_of[items[step]], lines)
            if wanted[step] and to_baskets:
                _add_where_set(stack_by_lanes, 4 * at, bits, of_nodes[nodes[step]], of_bits)
            elif wanted[step]:
                of_nodes[nodes[step]] += _sum_where_set(stack_by_lanes, 4 * at, bits, of_bits)
            step += 1

        if to_baskets:
            for bit in range(len(own)):
                of_baskets[own[bit]] += of_bits[bit]


@inlined
def _whole_runs(bits: int) -> int:
    return -(-bits // lanes.WIDTH) * lanes.WIDTH


@inlined
def _add_where_set(flags: Array, at: int, bits: int, value: int, sums: Array) -> None:
    repeated = lanes.splat(sums.dtype.type(value))
    for run in range(bits // lanes.WIDTH):
        first = run * lanes.WIDTH
        added = lanes.where_set(flags[np.uint64(at + run)], repeated)
        lanes.store(sums, first, lanes.load(sums, first) + added)


@inlined
def _sum_where_set(flags: Array, at: int, bits: int, weights: Array) -> Any:
    sums = lanes.splat(weights.dtype.type(0))
    for run in range(bits // lanes.WIDTH):
        sums += lanes.where_set(flags[np.uint64(at + run)], lanes.load(weights, run * lanes.WIDTH))
    return lanes.total(sums)
