"""One member's own counts. They leave it only through `joint`."""

from collections.abc import Iterator, Sequence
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

    @classmethod
    def of(cls, baskets: Baskets, counts: Ints, keys: Sequence[str]) -> "OwnItems":
        """`keys` are the frequent items' canonical names, by rank."""
        rank_of = {key: rank for rank, key in enumerate(keys)}
        ranks = np.array([rank_of.get(key, len(keys)) for key in baskets.keys], np.uint16)
        return cls(counts, ranks, len(keys))

    def by_rank(self) -> Ints:
        """This member's count of each frequent item."""
        counts = np.zeros(self.frequent + 1, np.int64)
        counts[self.ranks] = self.counts
        return counts[:-1]

    def spellings(self, baskets: Baskets, keys: Sequence[str]) -> list[str]:
        spellings = list(keys)
        for item in np.flatnonzero(self.ranks < self.frequent).tolist():
            spellings[self.ranks[item]] = baskets.spellings[item]
        return spellings

    @property
    def entries(self) -> int:
        return int(self.counts[self.ranks < self.frequent].sum())


def is_dense(baskets: Baskets, own: OwnItems) -> bool:
    return _DENSE_ONE_IN * own.entries >= own.frequent * baskets.count


def row_allowance(baskets: Baskets, own: OwnItems) -> float:
    """The bytes of rows that may be kept for each entry of a block."""
    return max(_KEPT_ROW_BYTES / (own.entries + baskets.count + 1), _BLOCK_BYTES_PER_ENTRY)


def pieces_of(part: BasketPart, entries: int = _BLOCK_ENTRIES) -> list[BasketPart]:
    """Runs of whole baskets, each of about so many entries. None is empty."""
    offsets, items = read_only(part.offsets, np.int64), read_only(part.items, np.int32)
    baskets = len(offsets) - 1
    if baskets < 1:
        return []
    blocks = min(baskets, 1 + (len(items) + baskets) // entries)
    edges = [baskets * block // blocks for block in range(blocks + 1)]
    return [BasketPart(offsets[start : stop + 1], items) for start, stop in pairwise(edges)]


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
            allowance = row_allowance(self._baskets, self._own)
            self._rows = self._blocks.derive(partial(_keep_rows, candidates.known, allowance))
            del self._blocks
        return self._total(self._rows.map(partial(_count_joins, candidates)), len(candidates))

    @cached_property
    def _blocks(self) -> Shard[list[Block]]:
        _, ranks, frequent = self._own
        kind = DenseBlock if is_dense(self._baskets, self._own) else SparseBlock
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
    return in_parallel(lambda piece: kind.of(piece, ranks, frequent), pieces_of(part))


def _count_pairs(pairs: Pairs, blocks: list[Block]) -> Array:
    counts = np.zeros(len(pairs), np.uint32)
    for block in blocks:
        block.count_pairs(pairs, counts)
    return counts


def _keep_rows(known: Lattice, allowance: float, blocks: list[Block]) -> list[Rows | SparseBlock]:
    roots = _growing_items(known)
    return [
        block
        if isinstance(block, SparseBlock)
        and block.bytes_of_rows(known, roots) > allowance * len(block.ranked)
        else block.rows(known, roots)
        for block in blocks
    ]


def _growing_items(known: Lattice) -> Array:
    """An item that begins fewer than two of the longest itemsets begins no longer one."""
    first_descendant = np.arange(1, known.edges[2] + 1)
    for _ in range(1, known.longest):
        first_descendant = known.first_child[first_descendant]
    return np.diff(first_descendant) > 1


def _count_joins(joins: Joins, blocks: list[Rows | SparseBlock]) -> Array:
    counts = np.zeros(len(joins), np.uint32)
    for block in blocks:
        if isinstance(block, SparseBlock):
            block.rows(joins.known, _growing_items(joins.known)).count_joins(joins, counts)
        else:
            block.count_joins(joins, counts)
    return counts


@kernel
def _tally(items: Array, counts: Array) -> None:
    for item in items:
        counts[np.uint32(item)] += 1
