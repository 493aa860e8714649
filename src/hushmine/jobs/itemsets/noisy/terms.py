"""What is measured of an itemset: how far it departs from what its subsets predict.

Take two of its items, a and b, and call the others its rest. A basket's *term* is

    [holds the rest] x ([holds a] - p) x ([holds b] - q)

where p and q are about the shares of a and b among the baskets that hold the rest. Where items are
predictable, terms are small, so their totals need less noise than counts would. The count follows
from the total and from three subsets' counts. All that is here is worked out in whole numbers from
agreed counts, so every member has the same terms.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hushmine.compute import inlined, kernel
from hushmine.data import Array, Floats, Ints
from hushmine.jobs.itemsets.lattice import Lattice

WHOLE = 128
"""p and q are whole multiples of 1 / WHOLE."""
FULL_SKEW = 8


@dataclass(frozen=True, eq=False)
class Terms:
    """One term for each node of `tree`. The empty set's is 1, and a single item's is [a] - p."""

    tree: Lattice
    """Every subset of a node is a node. Its counts are not used."""
    corners: Array
    """For each node, the nodes of its rest, the rest with a, and the rest with b."""
    shares: Array
    """For each node, p and q times WHOLE."""
    usual: Floats
    """Each term's mass if a and b were unrelated. Mass is the sum of squares over the baskets."""

    def __len__(self) -> int:
        return len(self.usual)

    @property
    def newest(self) -> slice:
        return self.tree.level(self.tree.longest)

    @cached_property
    def skews(self) -> Array:
        """Up to FULL_SKEW either way: how each term tends to go in a basket that is unusual."""
        p, q = WHOLE - 2 * self.shares.T.astype(np.int32)
        skews: Array = ((p * q * FULL_SKEW + WHOLE**2 // 2) // WHOLE**2).astype(np.int8)
        return skews

    @classmethod
    def of_items(cls, rows: int, counts: Ints) -> "Terms":
        """For the empty set and single items, centered on these counts."""
        nodes = np.arange(len(counts) + 1, dtype=np.int32)
        items = np.maximum(nodes - 1, 0).astype(np.uint16)
        tree = Lattice.of(np.zeros_like(nodes), items, np.zeros(len(nodes), np.int64))
        corners = np.zeros((len(nodes), 3), np.int32)
        corners[:, 1] = nodes
        shares = np.zeros((len(nodes), 2), np.uint8)
        counts = counts.clip(0, rows)
        shares[1:, 0] = (counts * WHOLE + rows // 2) // rows
        return cls(tree, corners, shares, np.r_[rows, counts * (1 - counts / rows) + 1.0])

    def with_level(
        self, known: Lattice, nodes: Array, errors: Ints, items: Array, subsets: Array
    ) -> "Terms":
        """These terms, and then one for each candidate: its last item, and its `known` subsets.

        `nodes` gives each known itemset's node here, and `errors` about how wrong its count is.
        """
        corners, shares = np.empty((len(items), 3), np.int32), np.empty((len(items), 2), np.uint8)
        usual = np.empty(len(items))
        _choose(known.count, errors, *known.subsets, subsets, nodes, corners, shares, usual)
        tree = Lattice.of(
            np.concatenate([self.tree.parent, nodes[subsets[:, -1]]], dtype=np.int32),
            np.concatenate([self.tree.item, self.tree.item[nodes[items.astype(np.int64) + 1]]]),
            np.zeros(len(self) + len(items), np.int64),
        )
        corners, shares = np.vstack([self.corners, corners]), np.vstack([self.shares, shares])
        return Terms(tree, corners, shares, np.concatenate([self.usual, usual]))

    def only(self, kept: Array) -> "Terms":
        """Without some of the newest nodes, which must be longer than one item."""
        return Terms(self.tree.only(kept), self.corners[kept], self.shares[kept], self.usual[kept])

    def totals(self, counts: Floats) -> Floats:
        """Each term's total, if the itemsets had these counts."""
        totals = np.empty(len(self))
        _totals(self.corners, self.shares, counts, totals)
        return totals

    def counts(self, totals: Floats) -> Floats:
        """The inverse of `totals`."""
        counts = np.zeros(len(self))
        _counts(self.corners, self.shares, totals, 0, False, counts)
        return counts

    def possible_counts(self, totals: Floats) -> Floats:
        """The same, with each count kept near what its corners allow.

        More counts lie near their upper bound than their lower, so that would lower a length as a
        whole, and the next still more. So each length gets back what it lost on average.
        """
        counts = np.zeros(len(self))
        for length in range(self.tree.longest + 1):
            level = self.tree.level(length)
            upto = totals[: level.stop]
            lost = _counts(self.corners, self.shares, upto, level.start, length > 1, counts)
            counts[level] += lost / (level.stop - level.start)
        return counts

    def masses(self, counts: Floats, least: float = 0) -> Floats:
        """Each term's mass at these counts, with its own itemset's count raised to `least`."""
        masses = np.empty(len(self))
        _masses(self.corners, self.shares, self.usual, counts, float(least), masses)
        return masses


@inlined
def factors(shares: Array, node: int) -> tuple[float, float, float]:
    """A total is its itemset's count, plus these times the counts of its corners."""
    p, q = shares[node, 0] / WHOLE, shares[node, 1] / WHOLE
    return p * q, -q, -p


@inlined
def _share(part: int, whole: int) -> int:
    return min((part * WHOLE + whole // 2) // whole, WHOLE)


@inlined
def _mass(whole: int, a: int, b: int, slack_a: int, slack_b: int) -> int:
    """In 2^-24ths of a basket, if so many more baskets than counted lack each item."""
    lack_a, lack_b = (
        min(max(whole - a + slack_a, 0), whole),
        min(max(whole - b + slack_b, 0), whole),
    )
    of_a = ((a << 24) // whole) * ((lack_a << 24) // whole) >> 24
    of_b = ((b << 24) // whole) * ((lack_b << 24) // whole) >> 24
    return (whole * of_a >> 12) * (of_b >> 8) >> 4


@kernel
def _choose(
    count: Array,
    errors: Array,
    links: Array,
    starts: Array,
    subsets: Array,
    nodes: Array,
    corners: Array,
    shares: Array,
    usual: Array,
) -> None:
    """For each candidate, the two items whose term should have the least mass.

    A choice gives way only to one that is clearly better. Otherwise noise would choose, and would
    choose subsets whose counts are too high, an error that adds up from each length to the next.
    """
    for candidate in range(len(subsets)):
        to_beat = -1
        for second in range(1, subsets.shape[1]):
            with_a = subsets[candidate, second]
            for first in range(second):
                with_b, rest = subsets[candidate, first], links[starts[with_a] + first]
                whole = max(count[rest], 1)
                a, b = min(count[with_a], whole), min(count[with_b], whole)
                slack_a, slack_b = errors[with_a] + 1, errors[with_b] + 1
                mass = _mass(whole, a, b, slack_a, slack_b)
                if to_beat < 0 or mass < to_beat:
                    to_beat = _mass(whole, a, b, -2 * slack_a, -2 * slack_b) // 8 * 7
                    corners[candidate, 0] = nodes[rest]
                    corners[candidate, 1], corners[candidate, 2] = nodes[with_a], nodes[with_b]
                    shares[candidate, 0], shares[candidate, 1] = _share(a, whole), _share(b, whole)
                    usual[candidate] = mass * 2.0**-24 + 0.01


@kernel
def _totals(corners: Array, shares: Array, counts: Array, totals: Array) -> None:
    for node in range(len(totals)):
        on_rest, on_a, on_b = factors(shares, node)
        rest, a, b = counts[corners[node, 0]], counts[corners[node, 1]], counts[corners[node, 2]]
        totals[node] = counts[node] + on_rest * rest + on_a * a + on_b * b


@kernel
def _counts(
    corners: Array, shares: Array, totals: Array, first: int, bounded: bool, counts: Array
) -> float:
    """Returns what the bounds took off in all."""
    lost = 0.0
    for node in range(first, len(totals)):
        on_rest, on_a, on_b = factors(shares, node)
        rest, a, b = counts[corners[node, 0]], counts[corners[node, 1]], counts[corners[node, 2]]
        counts[node] = count = totals[node] - on_rest * rest - on_a * a - on_b * b
        if bounded:
            counts[node] = min(max(count, a + b - rest), a, b)
            lost += count - counts[node]
    return lost


@kernel
def _masses(
    corners: Array, shares: Array, usual: Array, counts: Array, least: float, masses: Array
) -> None:
    for node in range(len(masses)):
        p, q = shares[node, 0] / WHOLE, shares[node, 1] / WHOLE
        rest, own = max(counts[corners[node, 0]], 1.0), max(counts[node], least)
        a = min(max(own if corners[node, 1] == node else counts[corners[node, 1]], 0.0), rest)
        b = min(max(counts[corners[node, 2]], 0.0), rest)
        both = min(max(own, a + b - rest, 0.0), a, b)
        with_a = (1 - p) ** 2 * (both * (1 - q) ** 2 + (a - both) * q**2)
        without_a = p**2 * ((b - both) * (1 - q) ** 2 + (rest - a - b + both) * q**2)
        masses[node] = max(with_a + without_a, usual[node])
