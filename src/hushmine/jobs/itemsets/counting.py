"""One member's own counts. They leave it only through `joint`."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hushmine.compute import in_parallel, kernel, read_only
from hushmine.data import Array, BasketPart, Baskets, Ints, Shard
from hushmine.jobs.itemsets.bitsets import DenseBlock, Rows
from hushmine.jobs.itemsets.candidates import Candidates, Joins, Pairs
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.sparse import SparseBlock

Block = DenseBlock | SparseBlock

# A block of about this many entries stays in the processor's cache.
_BLOCK_ENTRIES = 2**19
# A row of bits for each item is faster once a basket holds one in this many of them.
_DENSE_ONE_IN = 6
# Rows are kept if they take less than this in all, or no more than the blocks that they replace.
# Otherwise they are made afresh for each length.
_KEPT_ROW_BYTES = 2**28
_BLOCK_BYTES_PER_ENTRY = 6


class OwnItems(NamedTuple):
    counts: Ints
    ranks: Array
    """Each own item's rank among the frequent items; `frequent` if it is not one of them."""
    frequent: int


def item_counts(baskets: Baskets) -> Ints:
    items = len(baskets.keys)
    return sum(baskets.parts.map(partial(_count_items, items)), np.zeros(items, np.int64))


class LocalCounter:
    def __init__(self, baskets: Baskets, own: OwnItems) -> None:
        self._baskets = baskets
        self._own = own
        self._rows: Shard[list[Rows | SparseBlock]] | None = None

    def count(self, candidates: Candidates) -> Array:
        if isinstance(candidates, Pairs):
            return self._total(self._blocks.map(partial(_count_pairs, candidates)), len(candidates))
        if self._rows is None:
            allowance = _KEPT_ROW_BYTES / (self._entries + self._baskets.count)
            allowance = max(allowance, _BLOCK_BYTES_PER_ENTRY)
            self._rows = self._blocks.derive(partial(_keep_rows, candidates.known, allowance))
            del self._blocks
        return self._total(self._rows.map(partial(_count_joins, candidates)), len(candidates))

    @property
    def _entries(self) -> int:
        return int(self._own.counts[self._own.ranks < self._own.frequent].sum())

    @cached_property
    def _blocks(self) -> Shard[list[Block]]:
        _, ranks, frequent = self._own
        dense = _DENSE_ONE_IN * self._entries >= frequent * self._baskets.count
        kind = DenseBlock if dense else SparseBlock
        return self._baskets.parts.derive(partial(_cut_into_blocks, kind, ranks, frequent))

    def _total(self, parts: Iterator[Array], size: int) -> Array:
        total = next(parts, None)
        if total is None:
            return np.zeros(size, np.uint32)
        wide = self._baskets.count >= 2**32
        total = np.require(total, np.int64 if wide else np.uint32, "W")
        for counts in parts:
            total += counts
        return total


def _count_items(items: int, part: BasketPart) -> Ints:
    counts = np.zeros(items, np.int64)
    if len(part.offsets):
        _tally(read_only(part.items[part.offsets[0] : part.offsets[-1]], np.int32), counts)
    return counts


def _cut_into_blocks(
    kind: type[Block], ranks: Array, frequent: int, part: BasketPart
) -> list[Block]:
    offsets, items = read_only(part.offsets, np.int64), read_only(part.items, np.int32)
    baskets = len(offsets) - 1
    if baskets < 1:
        return []
    blocks = min(baskets, 1 + (len(items) + baskets) // _BLOCK_ENTRIES)
    edges = [baskets * block // blocks for block in range(blocks + 1)]
    pieces = [BasketPart(offsets[start : stop + 1], items) for start, stop in pairwise(edges)]
    return in_parallel(lambda piece: kind.of(piece, ranks, frequent), pieces)


def _count_pairs(pairs: Pairs, blocks: list[Block]) -> Array:
    counts = np.zeros(len(pairs), np.uint32)
    for block in blocks:
        block.count_pairs(pairs, counts)
    return counts


def _keep_rows(known: Lattice, allowance: float, blocks: list[Block]) -> list[Rows | SparseBlock]:
    """`allowance` is in bytes for each entry of a block."""
    return [
        block
        if isinstance(block, SparseBlock)
        and block.bytes_of_rows(known) > allowance * len(block.ranked)
        else block.rows(known)
        for block in blocks
    ]


def _count_joins(joins: Joins, blocks: list[Rows | SparseBlock]) -> Array:
    counts = np.zeros(len(joins), np.uint32)
    for block in blocks:
        (block if isinstance(block, Rows) else block.rows(joins.known)).count_joins(joins, counts)
    return counts


@kernel
def _tally(items: Array, counts: Array) -> None:
    for item in items:
        counts[np.uint32(item)] += 1
