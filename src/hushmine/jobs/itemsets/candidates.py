"""The itemsets one item longer that could be frequent. They follow from opened values alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hushmine import limits
from hushmine.compute import kernel
from hushmine.data import Array, Ints
from hushmine.jobs.itemsets.lattice import Lattice, child_with
from hushmine.jobs.itemsets.support import too_much

# More candidates than this are counted and tested in several goes, to bound memory.
BATCH = 2**25
_GOLDEN = 0x9E3779B97F4A7C15


@dataclass(frozen=True)
class Pairs:
    """Each item from `first` on, with every later item. There are too many to list."""

    known: Lattice
    first: int
    starts: Ints
    """Where each of these items' pairs begin, and where the last one's end."""

    def __len__(self) -> int:
        return int(self.starts[-1])

    def take(self, places: Array) -> tuple[Array, Array]:
        """The parent node and the added item of some candidates."""
        row = np.searchsorted(self.starts, places, side="right") - 1
        parents = self.first + row + 1
        return parents, parents + places - self.starts[row]


@dataclass(frozen=True)
class Joins:
    known: Lattice
    parents: Array
    items: Array

    def __len__(self) -> int:
        return len(self.items)

    def take(self, places: Array) -> tuple[Array, Array]:
        return self.parents.take(places), self.items.take(places)


Candidates = Pairs | Joins


def candidates_above(known: Lattice, batch: int | None = None) -> Iterator[Candidates]:
    if known.longest < 2:
        return _pairs(known, batch or BATCH)
    return _joins(known, batch or BATCH // 4)  # These are listed, and so take more room.


def sample_of_joins(known: Lattice, size: int, unless_under: int) -> tuple[Joins, int] | None:
    """Some of the ways to join two of the longest itemsets, spread evenly, and their number."""
    if (ways := _ways_to_join(known)) < unless_under:
        return None
    level = known.level(known.longest)
    nodes = np.arange(level.start, level.stop, dtype=np.int32)
    later_siblings = known.first_child[known.parent[level] + 1] - nodes - 1
    ends = np.cumsum(later_siblings, dtype=np.int64)
    places = np.array(sorted(draw * _GOLDEN % 2**64 * ways >> 64 for draw in range(size)))
    chosen = np.searchsorted(ends, places, side="right")
    siblings = nodes[chosen] + ends[chosen] - places
    return Joins(known, nodes[chosen], known.item[siblings]), ways


def items_of(candidates: Candidates, places: Array) -> Array:
    parents, items = candidates.take(places)
    return np.column_stack([candidates.known.items_of(parents, candidates.known.longest), items])


def subsets_of(candidates: Candidates, places: Array) -> tuple[Array, Array]:
    """Of these candidates, those whose subsets are all known: their last items and subsets.

    A candidate less its `j`-th item is the `j`-th node of its row.
    """
    known = candidates.known
    parents, items = candidates.take(places)
    if isinstance(candidates, Pairs):
        return items, np.column_stack([items + 1, parents]).astype(np.int32)
    subsets = np.empty((len(items), known.longest + 1), np.int32)
    complete = np.empty(len(items), np.bool_)
    _look_up(known.item, known.first_child, *known.subsets, parents, items, subsets, complete)
    return items[complete], subsets[complete]


def _pairs(known: Lattice, batch: int) -> Iterator[Pairs]:
    starts = np.r_[0, np.cumsum(np.arange(known.items - 1, 0, -1))]
    _require_few(int(starts[-1]), 2)
    first = 0
    while first < known.items - 1:
        stop = int(np.searchsorted(starts, starts[first] + max(batch, known.items), "right")) - 1
        yield Pairs(known, first, starts[first : stop + 1] - starts[first])
        first = stop


def _joins(known: Lattice, batch: int) -> Iterator[Joins]:
    level = known.level(known.longest)
    room = min(batch, _ways_to_join(known)) + known.items
    first, made = level.start, 0
    while first < level.stop:
        parents, items = np.empty(room, np.int32), np.empty(room, np.uint16)
        marks = np.zeros(known.items, np.int32)
        first, size = _join(
            known.parent, known.item, known.first_child, first, marks, parents, items
        )
        made += size
        _require_few(made, known.longest + 1)
        if size:
            yield Joins(known, parents[:size], items[:size])


def _ways_to_join(known: Lattice) -> int:
    below = known.level(known.longest - 1)
    return _sibling_pairs(known.first_child[below.start : below.stop + 1])


def _require_few(candidates: int, length: int) -> None:
    if candidates > limits.MAX_CANDIDATES:
        what = f"more than {limits.MAX_CANDIDATES:,} sets of {length} items need counting"
        raise too_much(what, length_helps=length > 2)


@kernel
def _sibling_pairs(starts: Array) -> int:
    twice = 0
    for family in range(len(starts) - 1):
        size = np.int64(starts[family + 1] - starts[family])
        twice += int(size * (size - 1))
    return twice // 2


@kernel
def _join(
    parent: Array,
    item: Array,
    first_child: Array,
    first: int,
    marks: Array,
    parents: Array,
    items: Array,
) -> tuple[int, int]:
    """Extend the nodes from `first` while there is room. Returns the next node, and the number.

    P+x+a+b is a candidate if P+x+a, P+x+b and P+a+b are all frequent. Looking up its other subsets
    would cost more than testing the few candidates that they rule out.
    """
    # Unsigned indices spare numba its check for negative ones.
    one = np.uint64(1)
    family = uncle = family_end = np.uint64(0)
    size = 0
    for node in range(np.uint64(first), np.uint64(len(parent))):
        if size + len(marks) > len(items):
            return int(np.int64(node)), size
        if node >= family_end:
            family = uncle = np.uint64(parent[node])
            family_end = np.uint64(first_child[family + one])
            for sibling in range(node + one, family_end):
                marks[item[sibling]] = family
        if node + one == family_end:
            continue
        while item[uncle] != item[node]:
            uncle += one
        for cousin in range(np.uint64(first_child[uncle]), np.uint64(first_child[uncle + one])):
            added = item[cousin]
            parents[np.uint64(size)], items[np.uint64(size)] = node, added
            size += marks[added] == np.int32(family)
    return len(parent), size


@kernel
def _look_up(
    item: Array,
    first_child: Array,
    links: Array,
    starts: Array,
    parents: Array,
    items: Array,
    subsets: Array,
    complete: Array,
) -> None:
    last = subsets.shape[1] - 1
    for candidate, parent in enumerate(parents):
        subsets[candidate, last] = parent
        complete[candidate] = True
        for place in range(last):
            subset = child_with(item, first_child, links[starts[parent] + place], items[candidate])
            subsets[candidate, place] = subset
            complete[candidate] &= subset >= 0
