"""The threshold test: does a pooled count reach the threshold? One bit is opened, no more.

Members A and B learn the pooled count plus a random offset that only member C knows. C deals them
XOR shares of tables about the offset, with which they compare the two numbers digit by digit, and
then merge the digits' answers. C sees none of their messages.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain
from itertools import pairwise as pairs
from typing import NamedTuple

import numpy as np

from hushmine.data import Array, Ints
from hushmine.secure import gates, pairwise
from hushmine.secure.party import VectorParty, peers_of
from hushmine.secure.planes import PADDING, from_plane, to_planes
from hushmine.secure.protocols import SumProtocol

A, B, C = 0, 1, 2

# A table doubles with each bit. These widths compare 20 bits in one exchange between A and B.
DIGIT_BITS = 4
MERGED_DIGITS = 5


def bits_needed(threshold: int, bound: int) -> int:
    """Room for any count up to `bound` less the threshold, and its sign."""
    return max(threshold, bound).bit_length() + 1


def padded(length: int) -> int:
    return -(-length // PADDING) * PADDING


def steps(protocol: SumProtocol, members: int, bits: int) -> int:
    """The longest chain of messages. On a bus, C can deal only after its part in the sum."""
    dealing = protocol.name != "pairwise"
    return protocol.steps(members) + dealing + len(list(_merges(bits))) + 1


def at_least(
    party: VectorParty, protocol: SumProtocol, counts: Array, threshold: int, bits: int
) -> Array:
    """One flag for each count."""
    entered = np.zeros(party.length, f"<u{party.ring.width}")
    entered[: len(counts)] = counts
    if party.seat == A:
        entered -= threshold
    add_up = _offset_sum if protocol.name == "pairwise" else _offset_sum_on_bus
    number = add_up(party, protocol, entered)
    wires = _Wires(party, words=party.length // PADDING)

    if party.seat in (A, B):
        # C could recognize its own tables in a bare share of the sign.
        sign = _sign_share(wires, to_planes(number, bits)) ^ wires.draw(wires.partner, 1)[0]
        for peer in peers_of(party):
            wires.send(peer, sign)
        sign ^= wires.receive(wires.partner, 1)[0]
    else:
        if party.seat == C:
            _deal(wires, to_planes(number, bits))
        sign = wires.receive(A, 1)[0] ^ wires.receive(B, 1)[0]
    return from_plane(~sign)[: len(counts)]


def _offset_sum(party: VectorParty, _: SumProtocol, value: Array) -> Array:
    """For A and B, the total plus an offset; for C, the offset. C just withholds its message."""
    value = pairwise.masked(party, value)
    if party.seat == C:
        return np.negative(value, out=value)
    for peer in {A, B} - {party.seat}:
        party.send(peer, value)
    if party.seat in (A, B):
        for peer in peers_of(party):
            if peer != C:
                value += party.receive(peer)
    return value


def _offset_sum_on_bus(party: VectorParty, protocol: SumProtocol, value: Array) -> Array:
    """The same. A bus tells everyone its total, so A and B add a mask of their own against C."""
    if party.seat == C:
        offset = party.random()
        protocol.total(party, value + offset)
        return offset
    if party.seat not in (A, B):
        return protocol.total(party, value)
    mask = party.shared_random(B if party.seat == A else A)
    total: Array = protocol.total(party, value + mask if party.seat == A else value) - mask
    return total


@dataclass(frozen=True)
class _Wires:
    """Sends, receives and draws stacks of bit planes."""

    party: VectorParty
    words: int

    @property
    def partner(self) -> int:
        return B if self.party.seat == A else A

    @property
    def one(self) -> np.uint64:
        """This member's share of a word of ones."""
        return gates.ONES if self.party.seat == A else np.uint64(0)

    def draw(self, peer: int, planes: int) -> Array:
        return self._stack(self.party.shared[peer].read(planes * self.words * 8))

    def draw_privately(self, planes: int) -> Array:
        return self._stack(self.party.private.read(planes * self.words * 8))

    def send(self, peer: int, planes: Array) -> None:
        self.party.channels.send(peer, planes.view(np.uint8).ravel().data)

    def receive(self, peer: int, planes: int) -> Array:
        return self._stack(self.party.channels.receive(peer, planes * self.words * 8))

    def dealt(self, planes: int) -> Array:
        return self.draw(C, planes) if self.party.seat == A else self.receive(C, planes)

    def _stack(self, buffer: memoryview) -> Array:
        return np.frombuffer(buffer, np.uint64).reshape(-1, self.words)


@cache
def _even_edges(length: int, most: int) -> Ints:
    """Cuts `length` things into the fewest runs of at most `most`, as evenly as can be."""
    count = -(-length // most)
    return np.array([length * place // count for place in range(count + 1)])


def _digits(bits: int) -> tuple[Ints, int]:
    """Where the digits below the sign begin, and the planes of all their tables."""
    edges = _even_edges(bits - 1, DIGIT_BITS)
    return edges, sum(2 ** (stop - start) - 1 for start, stop in pairs(edges.tolist()))


class _Merge(NamedTuple):
    """Neighboring digits whose answers become one. The highest comes first."""

    digits: slice
    lower: int
    """How many stand below the highest. Each has its "less" bit masked."""
    equals: int
    """How many "equal" bits are masked. The lowest digit's matters only to a later merge."""

    @property
    def planes(self) -> int:
        return int(2**self.equals + 2 ** (self.lower + 1) - 3)


def _merges(bits: int) -> Iterator[list[_Merge]]:
    """The merges of each exchange between A and B."""
    count = -(-(bits - 1) // DIGIT_BITS)
    while count > 1:
        runs = list(pairs(_even_edges(count, MERGED_DIGITS).tolist()))
        count = len(runs)
        yield [
            _Merge(slice(start, stop), stop - start - 1, stop - start - (count == 1))
            for start, stop in runs
        ]


def _deal(wires: _Wires, offset: Array) -> None:
    """A draws its shares from the stream that it has with C, so only B's are sent."""
    edges, planes = _digits(len(offset))
    shares = wires.draw(A, 1 + planes)
    shares[0] ^= offset[0]
    gates.deal_digits(offset[1:], edges, shares[1:])
    wires.send(B, shares)
    for merge in chain.from_iterable(_merges(len(offset))):
        shares = wires.draw(A, merge.planes)
        gates.deal_merge(wires.draw_privately(merge.equals + merge.lower), merge.equals, shares)
        wires.send(B, shares)


def _sign_share(wires: _Wires, number: Array) -> Array:
    """This member's XOR share of the top bit of the number less the offset."""
    edges, planes = _digits(len(number))
    tables = wires.dealt(1 + planes)
    less, equal = np.empty((2, len(edges) - 1, wires.words), np.uint64)
    gates.compare_digits(number[1:], edges, tables[1:], wires.one, less, equal)
    for merges in _merges(len(number)):
        less, equal = _exchange(wires, merges, less, equal)
    sign: Array = tables[0] ^ (number[0] & wires.one) ^ less[0]
    return sign


def _exchange(wires: _Wires, merges: list[_Merge], less: Array, equal: Array) -> Array:
    """A and B show each other their digits' answers under C's masks, and merge them."""
    tables = [wires.dealt(merge.planes) for merge in merges]
    edges = list(accumulate((merge.equals + merge.lower for merge in merges), initial=0))
    opened = np.empty((edges[-1], wires.words), np.uint64)
    spans = [opened[start:stop] for start, stop in pairs(edges)]
    for merge, table, own in zip(merges, tables, spans, strict=True):
        gates.mask_answers(less[merge.digits], equal[merge.digits], table, own)
    wires.send(wires.partner, opened)
    opened ^= wires.receive(wires.partner, len(opened))

    merged = np.empty((2, len(merges), wires.words), np.uint64)
    for place, (merge, table, own) in enumerate(zip(merges, tables, spans, strict=True)):
        gates.merge_answers(own, merge.equals, table, wires.one, *merged[:, place])
        merged[0, place] ^= less[merge.digits.start]
    return merged
