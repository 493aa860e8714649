"""Counting when a basket holds few of the frequent items, by visiting only what it holds."""

from typing import NamedTuple

import numpy as np

from hushmine.compute import kernel, over_spans
from hushmine.data import Array, BasketPart, Ints
from hushmine.itemsets.bitsets import LINE_WORDS, Rows, lines_for, zeroed_lines
from hushmine.itemsets.candidates import Pairs
from hushmine.itemsets.lattice import Lattice

_END = 0xFFFF
_COST_OF_A_VISIT = 16


class SparseBlock(NamedTuple):
    """Some baskets, with a way from each item to the later items of every basket that holds it."""

    ranked: Array
    """Each basket's frequent items in rising order, then `_END`."""
    tails: Array
    """For each occurrence of an item, the place in `ranked` that follows it."""
    first_tail: Ints
    """Where each item's occurrences begin in `tails`."""

    @classmethod
    def of(cls, part: BasketPart, ranks: Array, frequent: int) -> "SparseBlock":
        baskets = len(part.offsets) - 1
        occurrences, cursors = np.zeros(frequent + 1, np.int64), np.empty(baskets, np.uint32)
        _measure(*part, ranks, occurrences, cursors)
        occurrences[frequent] = 0
        first_tail = np.cumsum(occurrences) - occurrences
        tails = np.empty(first_tail[-1] + 1, np.uint32)
        ranked = np.full(first_tail[-1] + baskets, _END, np.uint16)
        _arrange(*part, ranks, first_tail.astype(np.uint32), cursors, ranked, tails)
        return cls(ranked, tails, first_tail)

    def count_pairs(self, pairs: Pairs, counts: Array) -> None:
        def count_span(start: int, stop: int) -> None:
            _count_pairs(*self, pairs.first + start, pairs.starts[start : stop + 1], counts)

        over_spans(count_span, len(pairs.starts) - 1, self._cost_of_an_item)

    def rows(self, known: Lattice) -> Rows:
        """Under each first item, rows have a bit only for the baskets that hold that item."""
        lines, starts = self._layout(known)
        rows = Rows(zeroed_lines(starts[-1] // LINE_WORDS), starts, lines)

        def fill_span(start: int, stop: int) -> None:
            pending = np.zeros(known.items, np.uint64)
            _fill_rows(*self, known.item, known.first_child, start, stop, pending, *rows)

        over_spans(fill_span, known.items, self._cost_of_an_item)
        return rows

    def bytes_of_rows(self, known: Lattice) -> int:
        return 8 * int(self._layout(known)[1][-1])

    @property
    def _cost_of_an_item(self) -> int:
        return _COST_OF_A_VISIT * len(self.tails) // len(self.first_tail)

    def _layout(self, known: Lattice) -> tuple[Ints, Ints]:
        # An item in fewer than two frequent pairs begins no longer itemset.
        begins_more = np.diff(known.first_child[1 : known.edges[2] + 1]) > 1
        lines = np.r_[0, lines_for(np.diff(self.first_tail)) * begins_more]
        sizes = np.r_[0, lines, lines[known.parent[known.level(2)]]]
        return lines, np.cumsum(sizes) * LINE_WORDS


@kernel
def _measure(
    offsets: Array, items: Array, ranks: Array, occurrences: Array, beginnings: Array
) -> None:
    infrequent, size = len(occurrences) - 1, 0
    for basket in range(len(beginnings)):
        beginnings[basket] = size + basket
        for place in range(np.uint64(offsets[basket]), np.uint64(offsets[basket + 1])):
            rank = ranks[np.uint32(items[place])]
            occurrences[rank] += 1
            size += rank != infrequent


@kernel
def _arrange(
    offsets: Array,
    items: Array,
    ranks: Array,
    next_tail: Array,
    cursors: Array,
    ranked: Array,
    tails: Array,
) -> None:
    """Listing the baskets by item, then the items by basket, sorts with no comparison."""
    infrequent = len(next_tail) - 1
    for basket in range(len(cursors)):
        for place in range(np.uint64(offsets[basket]), np.uint64(offsets[basket + 1])):
            rank = ranks[np.uint32(items[place])]
            tails[next_tail[rank]] = basket
            next_tail[rank] += rank != infrequent
    start = np.uint32(0)
    for rank in range(infrequent):
        for tail in range(start, next_tail[rank]):
            holder = tails[tail]
            ranked[cursors[holder]] = rank
            cursors[holder] += 1
            tails[tail] = cursors[holder]
        start = next_tail[rank]


@kernel
def _count_pairs(
    ranked: Array, tails: Array, first_tail: Array, first: int, starts: Array, counts: Array
) -> None:
    for row in range(len(starts) - 1):
        rank = first + row
        shift = starts[row] - rank - 1
        for tail in range(np.uint64(first_tail[rank]), np.uint64(first_tail[rank + 1])):
            place = np.uint64(tails[tail])
            while ranked[place] != _END:
                counts[np.uint64(shift + ranked[place])] += 1
                place += np.uint64(1)


@kernel
def _fill_rows(
    ranked: Array,
    tails: Array,
    first_tail: Array,
    item: Array,
    first_child: Array,
    start: int,
    stop: int,
    pending: Array,
    words: Array,
    starts: Array,
    lines: Array,
) -> None:
    """`pending` gathers one word for each item, from 64 baskets at a time."""
    for root in range(start + 1, stop + 1):
        if lines[root] == 0:
            continue
        first, last = first_tail[root - 1], first_tail[root]
        for word in range((last - first + 63) >> 6):
            for pair in range(first_child[root], first_child[root + 1]):
                pending[item[pair]] = 0
            bit = np.uint64(1)
            for tail in range(first + 64 * word, min(first + 64 * word + 64, last)):
                place = np.uint64(tails[tail])
                while ranked[place] != _END:
                    pending[ranked[place]] |= bit
                    place += np.uint64(1)
                bit += bit
            words[starts[root] + word] = ~np.uint64(0)
            for pair in range(first_child[root], first_child[root + 1]):
                words[starts[pair] + word] = pending[item[pair]]
