"""The threshold test: does a pooled count reach the threshold? One bit is opened, no more.

The pooled count less the threshold is split between members A and B as two numbers that add up to
it. They compute the sign of that sum with a carry tree on XOR shares. Member C deals the
randomness for the AND gates, and sees none of their messages.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from hushmine.data import Array
from hushmine.secure.party import VectorParty, peers_of
from hushmine.secure.planes import PADDING, from_plane, to_planes

A, B, C = 0, 1, 2


def bits_needed(members: int, threshold: int) -> int:
    """Room for the sum of capped counts less the threshold, and its sign."""
    return ((members - 1) * threshold).bit_length() + 1


def padded(length: int) -> int:
    return -(-length // PADDING) * PADDING


def steps_after_sum(bits: int) -> int:
    return 1 + len(list(_tree_layers(bits))) + 1


def at_least(
    party: VectorParty, counts: Array, threshold: int, total_for_a: Callable[[Array], Array | None]
) -> Array:
    """One flag for each count. `total_for_a` is a secure sum whose total reaches at least A."""
    bits = bits_needed(party.size, threshold)
    capped = np.zeros(party.length, f"<u{party.ring.width}")
    cap = min(threshold, np.iinfo(counts.dtype).max)
    np.minimum(counts, cap, out=capped[: len(counts)], casting="unsafe")
    wires = _Wires(party, words=party.length // PADDING)

    if party.seat in (A, B):
        mask = party.random()
        capped += mask
        total = total_for_a(capped)
        share = np.negative(mask, out=mask)
        if party.seat == A:
            share += total
            share -= threshold
        # C could recognize its own triples in a bare share of the sign.
        sign = _sign_share(wires, to_planes(share, bits)) ^ wires.draw(wires.partner, 1)[0]
        for peer in peers_of(party):
            wires.send(peer, sign)
        sign ^= wires.receive(wires.partner, 1)[0]
    else:
        total_for_a(capped)
        if party.seat == C:
            _deal(wires, bits)
        sign = wires.receive(A, 1)[0] ^ wires.receive(B, 1)[0]
    return from_plane(~sign)[: len(counts)]


@dataclass(frozen=True)
class _Wires:
    """Sends, receives and draws stacks of bit planes."""

    party: VectorParty
    words: int

    @property
    def partner(self) -> int:
        return B if self.party.seat == A else A

    def draw(self, peer: int, planes: int) -> Array:
        return self._stack(self.party.shared[peer].read(planes * self.words * 8))

    def send(self, peer: int, planes: Array) -> None:
        self.party.channels.send(peer, planes.view(np.uint8).ravel().data)

    def receive(self, peer: int, planes: int) -> Array:
        return self._stack(self.party.channels.receive(peer, planes * self.words * 8))

    def _stack(self, buffer: memoryview) -> Array:
        return np.frombuffer(buffer, np.uint64).reshape(-1, self.words)


def _tree_layers(bits: int) -> Iterator[int]:
    """How many pairs of neighboring bit groups merge in each layer of the carry tree."""
    groups = bits - 1
    while groups > 1:
        yield groups // 2
        groups -= groups // 2


def _deal(wires: _Wires, bits: int) -> None:
    """A draws all its shares from the stream that it has with C. B is sent its products."""
    products = wires.draw(A, bits - 1) & wires.draw(B, bits - 1)
    wires.send(B, products ^ wires.draw(A, bits - 1))
    for pairs in _tree_layers(bits):
        masks = (wires.draw(A, 3 * pairs) ^ wires.draw(B, 3 * pairs)).reshape(3, pairs, -1)
        products = (masks[0] & masks[1:]).reshape(2 * pairs, -1)
        wires.send(B, products ^ wires.draw(A, 2 * pairs))


def _sign_share(wires: _Wires, planes: Array) -> Array:
    """This member's XOR share of the top bit of A's number plus B's."""
    generate = _and_of_inputs(wires, planes[:-1])
    propagate = planes[:-1]
    for pairs in _tree_layers(len(planes)):
        low, high = slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2)
        carried, through = _and_twice(wires, propagate[high], generate[low], propagate[low])
        generate = np.concatenate([generate[high] ^ carried, generate[2 * pairs :]])
        propagate = np.concatenate([through, propagate[2 * pairs :]])
    sign: Array = planes[-1] ^ generate[0]
    return sign


def _and_of_inputs(wires: _Wires, own: Array) -> Array:
    """Shares of A's planes AND B's planes."""
    mask = wires.draw(C, len(own))
    wires.send(wires.partner, own ^ mask)
    share = wires.receive(wires.partner, len(own))
    share &= mask if wires.party.seat == A else own
    share ^= _dealt_products(wires, len(own))
    return share


def _and_twice(wires: _Wires, common: Array, first: Array, second: Array) -> Array:
    """Shares of `common AND first` and `common AND second`, by Beaver's method."""
    pairs = len(common)
    masks = wires.draw(C, 3 * pairs).reshape(3, pairs, -1)
    opened = np.stack([common, first, second])
    opened ^= masks
    wires.send(wires.partner, opened)
    opened ^= wires.receive(wires.partner, 3 * pairs).reshape(opened.shape)
    share: Array = opened[1:] & (masks[0] ^ opened[0] if wires.party.seat == A else masks[0])
    share ^= opened[0] & masks[1:]
    share ^= _dealt_products(wires, 2 * pairs).reshape(share.shape)
    return share


def _dealt_products(wires: _Wires, planes: int) -> Array:
    return wires.draw(C, planes) if wires.party.seat == A else wires.receive(C, planes)
