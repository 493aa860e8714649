"""The threshold test: does a pooled count reach the threshold? One bit is opened, no more.

Members A and B learn the pooled count plus a random offset that only member C knows. C deals them
XOR shares of tables about the offset, with which they compare the two numbers digit by digit, and
then merge the digits' answers. C sees none of their messages.

A table holds the AND of every subset of some secret bits. With it, the AND of those bits, each
XORed with a known bit, is a local computation however many they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hushmine.data import Array
from hushmine.secure import pairwise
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
        sign = _sign_share(wires, to_planes(number, bits)[::-1]) ^ wires.draw(wires.partner, 1)[0]
        for peer in peers_of(party):
            wires.send(peer, sign)
        sign ^= wires.receive(wires.partner, 1)[0]
    else:
        if party.seat == C:
            _deal(wires, to_planes(number, bits)[::-1])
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

    def one(self) -> Array:
        """This member's share of a plane of ones."""
        return np.full((1, self.words), 2**64 - 1 if self.party.seat == A else 0, np.uint64)

    def draw(self, peer: int, planes: int) -> Array:
        return self._stack(self.party.shared[peer].read(planes * self.words * 8))

    def draw_privately(self, planes: int) -> Array:
        return self._stack(self.party.private.read(planes * self.words * 8))

    def send(self, peer: int, planes: Array) -> None:
        self.party.channels.send(peer, planes.view(np.uint8).ravel().data)

    def receive(self, peer: int, planes: int) -> Array:
        return self._stack(self.party.channels.receive(peer, planes * self.words * 8))

    def deal(self, secrets: Array) -> None:
        """A draws its shares from the stream that it has with C, so only B's are sent."""
        shares = self.draw(A, len(secrets))
        shares ^= secrets
        self.send(B, shares)

    def dealt(self, planes: int) -> Array:
        return self.draw(C, planes) if self.party.seat == A else self.receive(C, planes)

    def _stack(self, buffer: memoryview) -> Array:
        return np.frombuffer(buffer, np.uint64).reshape(-1, self.words)


class _Merge(NamedTuple):
    """Neighboring digits whose answers become one. The highest comes first."""

    digits: slice
    lower: int
    """How many stand below the highest. Each has its "less" bit masked."""
    equals: int
    """How many "equal" bits are masked. The lowest digit's matters only to a later merge."""

    @property
    def table_sizes(self) -> list[int]:
        return [2**self.equals - 1, *(2 ** (place + 1) for place in range(self.lower))]


def _even_slices(length: int, most: int) -> list[slice]:
    count = -(-length // most)
    return [slice(length * at // count, length * (at + 1) // count) for at in range(count)]


def _merges(bits: int) -> Iterator[list[_Merge]]:
    """The merges of each exchange between A and B."""
    count = len(_even_slices(bits - 1, DIGIT_BITS))
    while count > 1:
        runs = _even_slices(count, MERGED_DIGITS)
        count = len(runs)
        sizes = [run.stop - run.start for run in runs]
        yield [
            _Merge(run, size - 1, size - (count == 1))
            for run, size in zip(runs, sizes, strict=True)
        ]


def _table(secrets: Array) -> Array:
    """Row `s` is the AND of the planes that the binary digits of `s` choose."""
    table = np.empty((2 ** len(secrets), secrets.shape[1]), np.uint64)
    table[0] = 2**64 - 1
    for place, plane in enumerate(secrets):
        np.bitwise_and(table[: 2**place], plane, out=table[2**place : 2 ** (place + 1)])
    return table


def _deal(wires: _Wires, offset: Array) -> None:
    wires.deal(offset[:1])
    for digit in _even_slices(len(offset) - 1, DIGIT_BITS):
        wires.deal(_table(offset[1:][digit])[1:])
    for merges in _merges(len(offset)):
        for merge in merges:
            table = _table(wires.draw_privately(merge.equals))
            masks = enumerate(wires.draw_privately(merge.lower) if merge.lower else [], 1)
            wires.deal(np.concatenate([table[1:], *(table[: 2**at] & mask for at, mask in masks)]))


class _Answer(NamedTuple):
    """Shares of how some digits of A's and B's number compare with the same of the offset."""

    less: Array
    equal: Array


def _sign_share(wires: _Wires, number: Array) -> Array:
    """This member's XOR share of the top bit of the number less the offset."""
    top = wires.dealt(1)[0] ^ (number[0] & wires.one()[0])
    answers = [
        _compared(wires, number[1:][digit]) for digit in _even_slices(len(number) - 1, DIGIT_BITS)
    ]
    for merges in _merges(len(number)):
        answers = _exchange(wires, merges, answers)
    sign: Array = top ^ answers[0].less
    return sign


def _compared(wires: _Wires, digit: Array) -> _Answer:
    """A digit is less if, at the first bit that differs from the offset's, it has the 0."""
    table = np.concatenate([wires.one(), wires.dealt(2 ** len(digit) - 1)])
    less = np.zeros(wires.words, np.uint64)
    for is_zero in ~digit:
        equal_so_far = table[0]
        table = (table[0::2] & is_zero) ^ table[1::2]
        less ^= is_zero & (equal_so_far ^ table[0])
    return _Answer(less, table[0])


def _exchange(wires: _Wires, merges: list[_Merge], answers: list[_Answer]) -> list[_Answer]:
    """A and B show each other their answers under C's masks, and merge them."""
    tables, masked = [], []
    for merge in merges:
        sizes = merge.table_sizes
        for_equal, *for_less = np.split(wires.dealt(sum(sizes)), np.cumsum(sizes)[:-1])
        for_equal = np.concatenate([wires.one(), for_equal])
        tables.append((for_equal, for_less))
        run = answers[merge.digits]
        masked += [run[place].equal ^ for_equal[2**place] for place in range(merge.equals)]
        masked += [answer.less ^ table[0] for answer, table in zip(run[1:], for_less, strict=True)]
    opened = np.stack(masked)
    wires.send(wires.partner, opened)
    opened = opened ^ wires.receive(wires.partner, len(opened))

    merged = []
    for merge, (for_equal, for_less) in zip(merges, tables, strict=True):
        equal, less, opened = np.split(opened, [merge.equals, merge.equals + merge.lower])
        # From the lowest digit up: less, or else equal and less further down.
        below = np.zeros((2**merge.lower, wires.words), np.uint64)
        for place in reversed(range(merge.lower)):
            below ^= (for_equal[: len(below)] & less[place]) ^ for_less[place]
            below = _times_last(below, equal[place])
        all_equal = for_equal
        for plane in equal[::-1]:
            all_equal = _times_last(all_equal, plane)
        merged.append(_Answer(answers[merge.digits][0].less ^ below[0], all_equal[0]))
    return merged


def _times_last(table: Array, opened: Array) -> Array:
    """Half the table: each row ANDed with the bit that the table's last secret masks."""
    half = len(table) // 2
    product: Array = (table[:half] & opened) ^ table[half:]
    return product
