"""The local steps of the threshold test, on planes of XOR shares. Nothing here sends or draws.

A **table** of some secret bits has a row for each subset of them, which holds their AND: row `s`
is for the bits that the binary digits of `s` choose. Row 0 is all ones, so it is never dealt.
With shares of a table, the AND of its bits, each XORed with a known bit, needs no message:
(known XOR secret) AND rest = (known AND rest) XOR (secret AND rest), which halves the table.
"""

import numpy as np

from hushmine.compute import inlined, kernel
from hushmine.data import Array, Ints

ONES = np.uint64(2**64 - 1)
# So many words of each row of a table stay in the processor's fastest cache.
_BLOCK = 64


@inlined
def _build(secrets: Array, start: int, size: int, table: Array) -> None:
    table[0] = ONES
    for place in range(len(secrets)):
        secret = secrets[place, start:]
        for row in range(1 << place):
            for word in range(size):
                table[row + (1 << place), word] = table[row, word] & secret[word]


@inlined
def _load(rows: Array, start: int, size: int, table: Array) -> None:
    for row in range(len(rows)):
        source = rows[row, start:]
        for word in range(size):
            table[row, word] = source[word]


@inlined
def _hide(table: Array, mask: Array, start: int, size: int, shares: Array) -> None:
    """Turn A's shares of the table, ANDed with the mask, into B's."""
    for row in range(len(shares)):
        own = shares[row, start:]
        for word in range(size):
            own[word] ^= table[row, word] & mask[word]


@inlined
def _times_last(table: Array, half: int, known: Array, size: int) -> None:
    for row in range(half):
        for word in range(size):
            table[row, word] = (table[row, word] & known[word]) ^ table[row + half, word]


@kernel
def deal_digits(offset: Array, edges: Ints, shares: Array) -> None:
    """A table of each digit's bits."""
    table = np.empty((1 << np.diff(edges).max(), _BLOCK), np.uint64)
    for start in range(0, offset.shape[1], _BLOCK):
        size, first = min(_BLOCK, offset.shape[1] - start), 0
        for digit in range(len(edges) - 1):
            rows = (1 << edges[digit + 1] - edges[digit]) - 1
            _build(offset[edges[digit] : edges[digit + 1]], start, size, table)
            _hide(table[1:], table[0], start, size, shares[first : first + rows])
            first += rows


@kernel
def compare_digits(
    number: Array, edges: Ints, tables: Array, one: np.uint64, less: Array, equal: Array
) -> None:
    """A digit is less than the offset's if, at the first bit that differs, it has the 0."""
    table = np.empty((1 << np.diff(edges).max(), _BLOCK), np.uint64)
    less[:] = 0
    for start in range(0, number.shape[1], _BLOCK):
        size, first = min(_BLOCK, number.shape[1] - start), 0
        for digit in range(len(edges) - 1):
            rows = 1 << edges[digit + 1] - edges[digit]
            table[0] = one
            _load(tables[first : first + rows - 1], start, size, table[1:])
            first += rows - 1
            is_less = less[digit, start:]
            for place in range(edges[digit], edges[digit + 1]):
                bit = number[place, start:]
                rows >>= 1
                for word in range(size):  # Equal so far, and the offset has a 1 where this has 0.
                    is_less[word] ^= table[1, word] & ~bit[word]
                for row in range(rows):
                    for word in range(size):
                        table[row, word] = (table[2 * row, word] & ~bit[word]) ^ table[
                            2 * row + 1, word
                        ]
            _load(table[:1], 0, size, equal[digit : digit + 1, start:])


@kernel
def deal_merge(masks: Array, equals: int, shares: Array) -> None:
    """A table of the first `equals` masks. Then a part of it for each other mask, times that."""
    table = np.empty((1 << equals, _BLOCK), np.uint64)
    for start in range(0, masks.shape[1], _BLOCK):
        size, first = min(_BLOCK, masks.shape[1] - start), len(table) - 1
        _build(masks[:equals], start, size, table)
        _hide(table[1:], table[0], start, size, shares[:first])
        for place in range(len(masks) - equals):
            rows = 2 << place
            _hide(table, masks[equals + place, start:], start, size, shares[first : first + rows])
            first += rows


@kernel
def mask_answers(less: Array, equal: Array, tables: Array, out: Array) -> None:
    """The masks themselves are among the tables' rows."""
    equals = len(out) - len(less) + 1
    for place in range(len(out)):
        if place < equals:
            answer, mask = equal[place], tables[(1 << place) - 1]
        else:
            answer, mask = (
                less[place - equals + 1],
                tables[(1 << equals) + (2 << place - equals) - 3],
            )
        for word in range(len(mask)):
            out[place, word] = answer[word] ^ mask[word]


@kernel
def merge_answers(
    opened: Array, equals: int, tables: Array, one: np.uint64, less: Array, equal: Array
) -> None:
    """Is the first digit equal, and does a lower one decide for less? And are all equal?"""
    lower = len(opened) - equals
    table = np.empty((1 << equals, _BLOCK), np.uint64)
    below = np.empty((1 << lower, _BLOCK), np.uint64)
    for start in range(0, len(less), _BLOCK):
        size = min(_BLOCK, len(less) - start)
        table[0], below[:] = one, 0
        _load(tables[: len(table) - 1], start, size, table[1:])
        for place in range(lower - 1, -1, -1):
            known, first = opened[equals + place, start:], len(table) + (2 << place) - 3
            for row in range(2 << place):
                dealt = tables[first + row, start:]
                for word in range(size):
                    below[row, word] ^= (table[row, word] & known[word]) ^ dealt[word]
            _times_last(below, 1 << place, opened[place, start:], size)
        for place in range(equals - 1, -1, -1):
            _times_last(table, 1 << place, opened[place, start:], size)
        for word in range(size):
            less[start + word], equal[start + word] = below[0, word], table[0, word]
