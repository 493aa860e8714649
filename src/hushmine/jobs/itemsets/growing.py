"""The lattice of an exact job while it is being mined."""

import numpy as np

from hushmine import limits
from hushmine.compute import kernel
from hushmine.data import Array, Ints
from hushmine.jobs.itemsets.candidates import Candidates, Pairs
from hushmine.jobs.itemsets.hopeless import most_to_come, sure_to_come
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.itemsets.support import too_many_itemsets
from hushmine.secure.joint import impossible

_FIRST_CAPACITY = 2**16
# Untouched memory costs nothing, and copying does.
_GROWTH = 16


class GrowingLattice:
    """A lattice that gains one length at a time, and checks all that it is given.

    Its newest itemsets hold this member's own counts, until `pool` replaces them.
    """

    def __init__(self, job: ItemsetJob, rows: int, item_counts: Ints) -> None:
        self._threshold = job.min_support.of(rows)
        self._longest = job.longest_mined
        items = len(item_counts)
        self._size = self._pooled = 1
        self._edges = [0, 1]
        self._arrays: list[Array] = [
            np.zeros(2, kind) for kind in (np.int32, np.uint16, np.int64, np.int32)
        ]
        self._arrays[2][0] = rows
        self._append(np.zeros(items, np.int32), np.arange(items, dtype=np.uint16), item_counts)
        self.finish_level()
        self.pool(item_counts)

    @property
    def waiting(self) -> int:
        """How many itemsets lack their pooled counts."""
        return self._size - self._pooled

    def own_counts(self) -> Ints:
        return self._arrays[2][self._pooled : self._size]

    def so_far(self) -> Lattice:
        parent, item, count, first_child = self._arrays
        size = self._edges[-1]
        edges = tuple(self._edges)
        return Lattice(parent[:size], item[:size], count[:size], first_child[: size + 1], edges)

    def _make_room(self, more: int) -> None:
        needed = self._size + more
        _require_few(needed - 1)
        if needed >= len(self._arrays[0]):
            capacity = min(max(needed * _GROWTH, _FIRST_CAPACITY), limits.MAX_ITEMSETS + 2)
            larger = _in_one_block([array.dtype for array in self._arrays], capacity)
            for old, new in zip(self._arrays, larger, strict=True):
                new[: self._size + 1] = old[: self._size + 1]
            self._arrays = larger

    def add(self, candidates: Candidates, own_counts: Array, passed: Ints) -> None:
        """Add the candidates at the places that passed."""
        if isinstance(candidates, Pairs):
            self._append(*candidates.take(passed), own_counts[passed])
            return
        self._make_room(len(passed))
        parent, item, count, _ = (array[self._size :] for array in self._arrays)
        _gather(passed, candidates.parents, candidates.items, own_counts, parent, item, count)
        self._size += len(passed)

    def _append(self, parents: Array, items: Array, counts: Array) -> None:
        self._make_room(len(counts))
        for array, values in zip(self._arrays, (parents, items, counts), strict=False):
            array[self._size :][: len(values)] = values
        self._size += len(counts)

    def finish_level(self) -> bool:
        """Whether any itemset was added since the last call."""
        below, start = self._edges[-2:]
        parent, _, _, first_child = self._arrays
        _adopt(parent, first_child, below, start, self._size)
        if self._size > start:
            self._edges.append(self._size)
        # Every subset of a frequent itemset is frequent.
        if 2 ** (len(self._edges) - 2) > self._size:
            raise impossible("frequent candidates")
        return self._size > start

    def pool(self, counts: Ints) -> None:
        """Take the pooled counts of the waiting itemsets, and stop if too many are sure to come."""
        parent, _, count, first_child = self._arrays
        count[self._pooled : self._size] = counts
        if not _are_sound(parent, count, self._pooled, self._size, self._threshold):
            raise impossible("itemset counts")
        self._pooled = self._size
        if len(self._edges) <= 2:
            return
        parents, limit = slice(*self._edges[-3:-1]), limits.MAX_ITEMSETS
        if self._size + most_to_come(first_child[parents.start : parents.stop + 1]) > limit:
            most_added = self._longest - (len(self._edges) - 3)
            to_come = sure_to_come(count, first_child, parents, self._threshold, most_added, limit)
            _require_few(self._size - 1 + int(to_come))


def _in_one_block(kinds: list[np.dtype], length: int) -> list[Array]:
    """Empty arrays. One large block gets huge pages, where several would fault page by page."""
    length += -length % 8  # Keeps each array aligned.
    edges = np.cumsum([length * kind.itemsize for kind in kinds])
    pieces = np.split(np.empty(edges[-1], np.uint8), edges[:-1])
    return [piece.view(kind) for piece, kind in zip(pieces, kinds, strict=True)]


def _require_few(itemsets: int) -> None:
    if itemsets > limits.MAX_ITEMSETS:
        raise too_many_itemsets()


@kernel
def _gather(
    places: Ints,
    parents: Array,
    items: Array,
    counts: Array,
    parent: Array,
    item: Array,
    count: Ints,
) -> None:
    for node in range(len(places)):
        place = np.uint64(places[node])
        parent[node], item[node], count[node] = parents[place], items[place], counts[place]


@kernel
def _adopt(parent: Array, first_child: Array, below: int, start: int, end: int) -> None:
    """Point the level from `below` at its children, the nodes from `start` to `end`."""
    first_child[below : end + 1] = end
    for node in range(end - 1, start - 1, -1):
        first_child[np.uint32(parent[np.uint32(node)])] = node
    following = end
    for node in range(start - 1, below - 1, -1):
        first_child[np.uint32(node)] = following = min(following, first_child[np.uint32(node)])


@kernel
def _are_sound(parent: Array, count: Array, start: int, end: int, threshold: int) -> bool:
    sound = True
    for node in range(np.uint64(start), np.uint64(end)):
        sound &= (count[node] >= threshold) & (count[node] <= count[np.uint32(parent[node])])
    return sound
