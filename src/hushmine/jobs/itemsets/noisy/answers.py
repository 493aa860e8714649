"""One member's answers to the questions of a noisy job, and the most that a basket can move them.

Nothing here trusts the requester. A question is a gain for each term and a radius. Whatever they
are, the member works out the length of each basket's vector of terms, exactly, and scales the
basket down until that length is within the radius.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from hushmine.compute import in_parallel, kernel
from hushmine.data import Array, BasketPart, Baskets, Ints, Shard
from hushmine.jobs.itemsets.counting import OwnItems, is_dense, pieces_of, row_allowance
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.noisy.holdings import BitBlock, ListBlock, Walk
from hushmine.jobs.itemsets.noisy.terms import WHOLE, Terms
from hushmine.privacy.openings import Opening

MAX_GAIN = 31
"""With `limits.MAX_NOISY_CANDIDATES` terms, a squared length still fits in 60 bits."""
FULL_WEIGHT = 128
"""A basket that is not scaled down has this weight. Others have a whole number under it."""
UNIT = WHOLE * WHOLE
"""A term of 1 at a gain of 1, as an integer."""
LENGTHS = UNIT * np.outer(2.0 ** np.arange(16), [1.25, 1.5, 1.75, 2]).ravel()
"""The upper end of each bin in the histogram of lengths."""
TRIM_SHARE = 3
"""One basket moves the trimmed total this many times less far than it moves the terms."""

_UNIT_BITS = UNIT.bit_length() - 1
_SENT_BITS = 23
# Dense blocks are small enough for a sum for each basket to stay in the fastest cache.
_DENSE_ENTRIES = 2**16

Block = ListBlock | BitBlock


class Scaling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    radius: Annotated[int, msgspec.Meta(ge=1, le=2**31)]
    trim_unit: Annotated[int, msgspec.Meta(ge=0, le=2**48)]
    """If not 0, the total of all that scaling trimmed off is measured too, in these units."""

    @property
    def most_trimmed(self) -> int:
        """For one basket."""
        most = (FULL_WEIGHT * self.radius >> self.dropped_bits) // TRIM_SHARE
        return most if self.trim_unit else 0

    @property
    def dropped_bits(self) -> int:
        """Totals are sent without their last bits, which the noise would bury."""
        return max((FULL_WEIGHT * self.radius).bit_length() - _SENT_BITS, 0)


class TermsQuestion(msgspec.Struct, frozen=True):
    scaling: Scaling
    terms: int


def _most_moved(question: TermsQuestion) -> float:
    """Dropping bits can move each total by one more. 1e-9 covers the rounding of a length."""
    scaling = question.scaling
    length = FULL_WEIGHT * scaling.radius / 2**scaling.dropped_bits * (1 + 1e-9)
    rounding = math.sqrt(question.terms) if scaling.dropped_bits else 0
    return math.hypot(length + rounding, scaling.most_trimmed)


CONTRIBUTIONS = Opening(
    "basket contributions",
    "Before each measurement, a noisy histogram of how much the baskets would add to it.",
    sensitivity=lambda _question: 1,
)
TERMS = Opening(
    "itemset terms",
    "For each combination of those items that may be frequent, a noisy total from which its count "
    "is estimated. Rules follow from these estimates.",
    sensitivity=_most_moved,
)


class Holdings:
    """One member's baskets, under the items of a tree of terms that gains levels."""

    def __init__(self, baskets: Baskets, own: OwnItems) -> None:
        self._baskets = baskets
        self._own = own
        self._dense = is_dense(baskets, own)
        self._lists: Shard[list[ListBlock]] | None = None
        self._bits: Shard[list[BitBlock]] | None = None

    def answer(self, terms: Terms, gains: Array) -> "Answer":
        """`gains` has a whole number from 0 to MAX_GAIN for each term. 0 leaves it out."""
        squares, sums = np.zeros((2, len(terms)), np.int64)
        wanted = np.zeros(len(terms), np.bool_)
        _spread_over_corners(terms.corners, terms.shares, gains, terms.skews, squares, sums, wanted)
        walk = Walk.of(terms.tree, wanted)
        blocks = self._blocks(terms.tree).derive(partial(_with_lengths, walk, squares))
        return Answer(terms, gains, walk, sums, blocks)

    def answer_for_all_pairs(self) -> "PairAnswer":
        return PairAnswer(self._own.frequent, self._listed().derive(_with_pair_lengths))

    def _listed(self) -> Shard[list[ListBlock]]:
        if self._lists is None:
            _, ranks, items = self._own
            self._lists = self._baskets.parts.derive(partial(_as_lists, ranks, items))
        return self._lists

    def _blocks(self, tree: Lattice) -> Shard[Sequence[Block]]:
        """A tree's items never change, and its pairs only ever become fewer."""
        _, ranks, items = self._own
        all_pairs = tree.longest == 2 and len(tree) == items * (items + 1) // 2
        if tree.longest == 1 or (all_pairs and not self._dense):
            return self._listed()
        if self._bits is None:
            allowance = row_allowance(self._baskets, self._own)
            as_bits = partial(_as_bits, ranks, tree.up_to(2), self._dense, allowance)
            self._lists, self._bits = None, self._baskets.parts.derive(as_bits)
        return self._bits


class _Measured(NamedTuple):
    block: Block
    lengths: Array


class Answer(NamedTuple):
    terms: Terms
    gains: Array
    walk: Walk
    sums: Ints
    """A basket's terms, each times its skew, add up to these over the nodes that it holds."""
    blocks: Shard[list[_Measured]]

    def histogram(self) -> Ints:
        """Each basket that adds anything is in one bin."""
        return sum(self.blocks.map(_histogram), np.zeros(len(LENGTHS), np.int64))

    def totals(self, scaling: Scaling) -> Ints:
        """Each term that has a gain, and last what was trimmed."""
        weighed = self.blocks.map(partial(_weigh, self.walk, self.sums, scaling))
        counts = sum(weighed, np.zeros(len(self.terms) + 1, np.int64))
        totals = np.empty(np.count_nonzero(self.gains) + 1, np.int64)
        _gather_from_corners(self.terms.corners, self.terms.shares, self.gains, counts, totals)
        totals >>= scaling.dropped_bits
        totals[-1] = counts[-1]
        return totals


class PairAnswer(NamedTuple):
    """A basket's vector has a 1 for each pair of items that it holds."""

    items: int
    blocks: Shard[list[_Measured]]

    def histogram(self) -> Ints:
        return sum(self.blocks.map(_histogram), np.zeros(len(LENGTHS), np.int64))

    def counts(self, scaling: Scaling) -> Ints:
        """Of weighted baskets, for each pair."""
        weighed = self.blocks.map(partial(_weigh_pairs, self.items, scaling))
        total = next(weighed, None)
        if total is None:
            return _weigh_pairs(self.items, scaling, [])
        return sum(weighed, total)


def _as_lists(ranks: Array, items: int, part: BasketPart) -> list[ListBlock]:
    return in_parallel(lambda piece: ListBlock.of(piece, ranks, items), pieces_of(part))


def _as_bits(
    ranks: Array, pairs: Lattice, dense: bool, allowance: float, part: BasketPart
) -> list[BitBlock]:
    pieces = pieces_of(part, _DENSE_ENTRIES) if dense else pieces_of(part)
    return in_parallel(lambda piece: BitBlock.of(piece, ranks, pairs, dense, allowance), pieces)


def _with_lengths(walk: Walk, squares: Ints, blocks: Sequence[Block]) -> list[_Measured]:
    return in_parallel(lambda one: _Measured(one, np.sqrt(one.by_basket(walk, squares))), blocks)


def _with_pair_lengths(blocks: list[ListBlock]) -> list[_Measured]:
    return [_Measured(one, UNIT * np.sqrt(one.pair_counts())) for one in blocks]


def _weights(lengths: Array, scaling: Scaling) -> Array:
    """Rounded down, so that no weight times its length passes FULL_WEIGHT times the radius."""
    most = float(FULL_WEIGHT * scaling.radius) / np.maximum(lengths, 1)
    return np.minimum(most, FULL_WEIGHT, out=most).astype(np.int32)


def _weigh_pairs(items: int, scaling: Scaling, blocks: list[_Measured]) -> Ints:
    walk = Walk.of_all_pairs(items)
    counts = np.zeros(walk.first_child[-1], np.int64)
    for block, lengths in blocks:
        block.by_node(walk, _weights(lengths, scaling), counts)
    return counts[items + 1 :]


def _histogram(blocks: list[_Measured]) -> Ints:
    bins = np.zeros(len(LENGTHS), np.int64)
    for _, lengths in blocks:
        _tally_lengths(lengths.view(np.int64), bins)
    return bins


def _weigh(walk: Walk, sums: Ints, scaling: Scaling, blocks: list[_Measured]) -> Ints:
    """Each node's count of weighted baskets, and last what was trimmed."""
    counts = np.zeros(len(sums) + 1, np.int64)
    for block, lengths in blocks:
        weights = _weights(lengths, scaling)
        block.by_node(walk, weights, counts[:-1])
        if scaling.trim_unit:
            trimmed = (FULL_WEIGHT - weights) * block.by_basket(walk, sums) // scaling.trim_unit
            counts[-1] += trimmed.clip(-scaling.most_trimmed, scaling.most_trimmed).sum()
    return counts


@kernel
def _tally_lengths(length_bits: Array, bins: Array) -> None:
    """A float's exponent and the next two bits are a logarithm that is the same on any machine."""
    first = (1023 + _UNIT_BITS) << 2
    for bits in length_bits:
        bins[min(max((bits >> 50) - first, 0), len(bins) - 1)] += bits > 0


@kernel
def _spread_over_corners(
    corners: Array,
    shares: Array,
    gains: Array,
    skews: Array,
    squares: Array,
    sums: Array,
    wanted: Array,
) -> None:
    """A term, and so its square, is a sum of one number for each corner that a basket holds."""
    for node in range(len(gains)):
        gain, p, q = np.int64(gains[node]), np.int64(shares[node, 0]), np.int64(shares[node, 1])
        if gain == 0:
            continue
        rest, with_a, with_b = corners[node, 0], corners[node, 1], corners[node, 2]
        neither, only_a, only_b = gain * p * q, gain * (p - WHOLE) * q, gain * p * (q - WHOLE)
        both = gain * (WHOLE - p) * (WHOLE - q)
        sums[rest] += skews[node] * neither
        sums[with_a] += skews[node] * (only_a - neither)
        sums[with_b] += skews[node] * (only_b - neither)
        sums[node] += skews[node] * (both - only_a - only_b + neither)
        squares[rest] += neither**2
        squares[with_a] += only_a**2 - neither**2
        squares[with_b] += only_b**2 - neither**2
        squares[node] += both**2 - only_a**2 - only_b**2 + neither**2
        wanted[rest] = wanted[with_a] = wanted[with_b] = wanted[node] = True


@kernel
def _gather_from_corners(
    corners: Array, shares: Array, gains: Array, counts: Array, totals: Array
) -> None:
    place = 0
    for node in range(len(gains)):
        gain, p, q = np.int64(gains[node]), np.int64(shares[node, 0]), np.int64(shares[node, 1])
        if gain == 0:
            continue
        rest, a, b = counts[corners[node, 0]], counts[corners[node, 1]], counts[corners[node, 2]]
        totals[place] = gain * (UNIT * counts[node] - WHOLE * (q * a + p * b) + p * q * rest)
        place += 1
