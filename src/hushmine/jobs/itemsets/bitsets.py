"""Rows of bits, one for each basket: an itemset's count is the number that its rows share."""

from typing import Any, NamedTuple

import numpy as np

from hushmine.compute import kernel, over_spans
from hushmine.data import Array, BasketPart, Ints
from hushmine.jobs.itemsets.candidates import Joins, Pairs
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.vectors import LINE_WORDS, intersect, shared_bits


class Rows(NamedTuple):
    """What counts itemsets of three or more items. Under each first item it has a row for that
    item, and one for each item that makes a frequent pair with it."""

    words: Array
    starts: Ints
    """For the node of each item and each pair, the word at which its last item's row begins."""
    lines: Ints
    """For the node of each item, the length of the rows under it."""

    def count_joins(self, joins: Joins, counts: Array) -> None:
        known, longest_row = joins.known, int(self.lines.max())

        def count_span(start: int, stop: int) -> None:
            _count_joins(
                *self,
                known.parent,
                known.item,
                known.first_child,
                joins.parents[start:stop],
                joins.items[start:stop],
                np.zeros(known.longest + 1, np.int64),
                np.empty(known.items, np.int64),
                zeroed_lines((known.longest + 1) * longest_row),
                counts[start:stop],
            )

        over_spans(count_span, len(joins), 40 + 3 * int(self.lines.mean()))


class DenseBlock(NamedTuple):
    """Some baskets, as one row for each frequent item."""

    words: Array
    lines: int

    @classmethod
    def of(cls, part: BasketPart, ranks: Array, frequent: int) -> "DenseBlock":
        lines = lines_for(len(part.offsets) - 1)
        words = zeroed_lines(frequent * lines)
        _set_bits(*part, ranks, np.zeros(frequent + 1, np.uint64), words)
        return cls(words, lines)

    def count_pairs(self, pairs: Pairs, counts: Array) -> None:
        def count_span(start: int, stop: int) -> None:
            starts = pairs.starts[start : stop + 1]
            _count_pairs(self.words, self.lines, pairs.first + start, starts, counts)

        over_spans(count_span, len(pairs.starts) - 1, pairs.known.items * self.lines)

    def rows(self, known: Lattice, _roots: Array) -> Rows:
        starts = known.item[: known.edges[3]].astype(np.int64) * (self.lines * LINE_WORDS)
        return Rows(self.words, starts, np.full(known.edges[2], self.lines, np.int64))


def lines_for(bits: Any) -> Any:
    return -(-bits // (64 * LINE_WORDS))


def zeroed_lines(lines: int) -> Array:
    """Words that begin on a cache line, where vectors load twice as fast."""
    words = np.zeros((lines + 1) * LINE_WORDS, np.uint64)
    skipped = -words.ctypes.data // words.itemsize % LINE_WORDS
    return words[skipped:][: lines * LINE_WORDS]


@kernel
def _set_bits(offsets: Array, items: Array, ranks: Array, pending: Array, words: Array) -> None:
    """`pending` gathers a word for each rank, and a spare one for all infrequent items."""
    baskets, frequent = len(offsets) - 1, len(pending) - 1
    row_words = len(words) // frequent
    for first in range(0, baskets, 64):
        for basket in range(first, min(first + 64, baskets)):
            bit = np.uint64(1) << np.uint64(basket - first)
            for place in range(np.uint64(offsets[basket]), np.uint64(offsets[basket + 1])):
                pending[ranks[np.uint32(items[place])]] |= bit
        for rank in range(frequent):
            words[rank * row_words + (first >> 6)] = pending[rank]
            pending[rank] = 0


@kernel
def _count_pairs(words: Array, lines: int, first: int, starts: Array, counts: Array) -> None:
    row_words = lines * LINE_WORDS
    for row in range(len(starts) - 1):
        own = (first + row) * row_words
        for later in range(starts[row + 1] - starts[row]):
            other = own + (later + 1) * row_words
            counts[starts[row] + later] += shared_bits(words, own, words, other, lines)


@kernel
def _count_joins(
    words: Array,
    starts: Array,
    lines_under: Array,
    parent: Array,
    item: Array,
    first_child: Array,
    parents: Array,
    items: Array,
    path: Array,
    row_of: Array,
    stack: Array,
    counts: Array,
) -> None:
    """Row `d` of the stack holds the baskets of node `path[d]`, which neighbors mostly share."""
    length, lines = len(path) - 1, 0
    at = np.uint32  # Unsigned indices spare numba its check for negative ones.
    for candidate in range(len(items)):
        depth, node = length, parents[candidate]
        while path[at(depth)] != node:
            path[at(depth)] = node
            depth, node = depth - 1, parent[at(node)]
        if depth == 0:
            root = path[1]
            lines = lines_under[root]
            for pair in range(first_child[root], first_child[root + 1]):
                row_of[item[pair]] = starts[pair]
            intersect(stack, lines * LINE_WORDS, words, starts[root], words, starts[root], lines)
            depth = 1
        size = lines * LINE_WORDS
        for above in range(depth, length):
            row = row_of[item[at(path[at(above + 1)])]]
            intersect(stack, (above + 1) * size, stack, above * size, words, row, lines)
        counts[candidate] += shared_bits(
            stack, length * size, words, row_of[items[candidate]], lines
        )
