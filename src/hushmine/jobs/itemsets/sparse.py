"""Counting when a basket holds few of the frequent items, by visiting only what it holds."""

from typing import Any, NamedTuple

import numpy as np

from hushmine.compute import inlined, kernel, over_spans
from hushmine.data import Array, BasketPart, Ints
from hushmine.jobs.itemsets.bitsets import Rows, lines_for, zeroed_lines
from hushmine.jobs.itemsets.candidates import Pairs
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.vectors import LINE_WORDS, RUN_ITEMS, copy_run

_COST_OF_A_VISIT = 16


class SparseBlock(NamedTuple):
    """Some baskets, with a way from each item to the later items of every basket that holds it."""

    ranked: Array
    """Each basket's frequent items in rising order, then an end mark: the number of items."""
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
        ranked = np.full(first_tail[-1] + baskets + RUN_ITEMS, frequent, np.uint16)
        _arrange(*part, ranks, first_tail.astype(np.uint32), cursors, ranked, tails)
        return cls(ranked, tails, first_tail)

    def count_pairs(self, pairs: Pairs, counts: Array) -> None:
        def count_span(start: int, stop: int) -> None:
            starts = pairs.starts[start : stop + 1]
            _count_pairs(*self, pairs.first + start, starts, self._room_to_gather(), counts)

        over_spans(count_span, len(pairs.starts) - 1, self._cost_of_an_item)

    def rows(self, known: Lattice, roots: Array) -> Rows:
        """Under each item flagged in `roots`, rows have a bit only for the baskets that hold it."""
        lines, starts = self._layout(known, roots)
        rows = Rows(zeroed_lines(starts[-1] // LINE_WORDS), starts, lines)

        def fill_span(start: int, stop: int) -> None:
            scratch = self._room_to_gather(), np.zeros(known.items + 1, np.uint64)
            _fill_rows(*self, known.item, known.first_child, start, stop, *scratch, *rows)

        over_spans(fill_span, known.items, self._cost_of_an_item)
        return rows

    def bytes_of_rows(self, known: Lattice, roots: Array) -> int:
        return 8 * int(self._layout(known, roots)[1][-1])

    def holders(self) -> Array:
        """For each occurrence of an item, its basket."""
        ends_so_far = np.cumsum(self.ranked == len(self.first_tail) - 1, dtype=np.uint32)
        baskets: Array = ends_so_far[self.tails[:-1] - 1]
        return baskets

    @property
    def _cost_of_an_item(self) -> int:
        return _COST_OF_A_VISIT * len(self.tails) // len(self.first_tail)

    def _room_to_gather(self) -> Array:
        return np.empty(64 * len(self.first_tail) + RUN_ITEMS, np.uint16)

    def _layout(self, known: Lattice, roots: Array) -> tuple[Ints, Ints]:
        lines = np.r_[0, lines_for(np.diff(self.first_tail)) * roots]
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


@inlined
def _gather(
    ranked: Array, tails: Array, first: int, last: int, end_mark: int, marked: int, out: Array
) -> Any:
    """Lay up to 64 tails end to end, with their end marks if `marked` is 1. Returns the size.

    A loop over each short tail would spend most of its time on a wrong guess of where it ends.
    """
    size = 0
    for tail in range(np.uint64(first), np.uint64(min(first + 64, last))):
        place, run = np.int64(tails[tail]), RUN_ITEMS
        while run == RUN_ITEMS:
            run = copy_run(out, size, ranked, place, end_mark)
            size, place = size + run, place + RUN_ITEMS
        size += marked
    return np.uint64(size)


@kernel
def _count_pairs(
    ranked: Array,
    tails: Array,
    first_tail: Array,
    first_rank: int,
    starts: Array,
    gathered: Array,
    counts: Array,
) -> None:
    end_mark = len(first_tail) - 1
    for row in range(len(starts) - 1):
        rank = first_rank + row
        shift, last = starts[row] - rank - 1, first_tail[rank + 1]
        for first in range(first_tail[rank], last, 64):
            for place in range(_gather(ranked, tails, first, last, end_mark, 0, gathered)):
                counts[np.uint64(shift + gathered[place])] += 1


@kernel
def _fill_rows(
    ranked: Array,
    tails: Array,
    first_tail: Array,
    item: Array,
    first_child: Array,
    start: int,
    stop: int,
    gathered: Array,
    pending: Array,
    words: Array,
    starts: Array,
    lines: Array,
) -> None:
    """`pending` collects one word for each item, from 64 baskets at a time."""
    end_mark = len(first_tail) - 1
    for root in range(start + 1, stop + 1):
        if lines[root] == 0:
            continue
        pairs = np.uint64(first_child[root]), np.uint64(first_child[root + 1])
        last = first_tail[root]
        for word, first in enumerate(range(first_tail[root - 1], last, 64)):
            for pair in range(*pairs):
                pending[item[pair]] = 0
            bit = np.uint64(1)
            for place in range(_gather(ranked, tails, first, last, end_mark, 1, gathered)):
                rank = gathered[place]
                pending[rank] |= bit
                bit <<= np.uint64(rank == end_mark)
            words[starts[root] + word] = ~np.uint64(0)
            for pair in range(*pairs):
                words[np.uint64(starts[pair] + word)] = pending[item[pair]]
