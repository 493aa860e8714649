"""A fingerprint of a member's usable rows that does not depend on their order.

It notices a source that has changed since it was shared. It never leaves the member, and is no
defense against someone who can write to that source.
"""

import hashlib
from collections.abc import Sequence
from functools import partial

import numpy as np

from hushmine.data import Array, BasketPart, Data, Floats, Table
from hushmine.text import canonical

_CELLS_AT_ONCE = 2**15
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


def fingerprint_of(data: Data) -> bytes:
    if isinstance(data, Table):
        salts = _hashes([canonical(name) for name in data.columns])
        totals = data.rows.map(partial(_sum_rows, salts))
    else:
        totals = data.parts.map(partial(_sum_baskets, _hashes(data.keys)))
    return data.count.to_bytes(8) + (sum(totals) % 2**64).to_bytes(8)


def _hashes(names: Sequence[str]) -> Array:
    digests = (hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8")


def _scramble(words: Array) -> Array:
    for _ in range(2):
        words ^= words >> _HALF
        words *= _ODD
    words ^= words >> _HALF
    return words


def _sum_rows(salts: Array, rows: Floats) -> int:
    step = max(1, _CELLS_AT_ONCE // len(salts))
    pieces = (rows[start : start + step].view(np.uint64) for start in range(0, len(rows), step))
    by_row = (np.einsum("ij->i", _scramble(piece + salts)) for piece in pieces)
    return sum(int(_scramble(words).sum()) for words in by_row)


def _sum_baskets(hashes: Array, part: BasketPart) -> int:
    total = 0
    for start in range(0, len(part.offsets) - 1, _CELLS_AT_ONCE):
        offsets = part.offsets[start : start + _CELLS_AT_ONCE + 1]
        running = np.cumulative_sum(
            hashes[part.items[offsets[0] : offsets[-1]]], include_initial=True
        )
        total += int(_scramble(np.diff(running[offsets - offsets[0]])).sum())
    return total
