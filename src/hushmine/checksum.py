"""A fingerprint of rows that does not depend on their order or storage.

It notices a source that has changed since it was shared, and seeds a rehearsal's noise. It never
leaves the machine, and is no defense against someone who can write to the source.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hushmine.compute import inlined, kernel, over_spans, read_only
from hushmine.data import Array, BasketPart, Baskets, Data, Floats, Ints, RowChoice, Table
from hushmine.text import canonical

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_GAP = np.uint64(0x7FF8000000000000)


def fingerprint_of(data: Data) -> bytes:
    return pooled_fingerprint([data])


def fingerprint_of_columns(baskets: Baskets) -> bytes:
    """Of what a selection could see besides the items. Empty if that is nothing."""
    if baskets.reread is None or not (baskets.columns or baskets.ids):
        return b""
    everything = RowChoice((), (), replace, (), drops_gaps=False, person=None, is_summed=True)
    return baskets.reread(everything).checksum.to_bytes(8)


def fingerprint_of_ids(table: Table, ids: Sequence[str]) -> bytes:
    """Of the ids that a selection could take for people. Empty if there are none."""
    totals = (int(keys.sum()) for name in ids for keys in table.keys(name).map(np.asarray))
    return (sum(totals) % 2**64).to_bytes(8) if ids else b""


def pooled_fingerprint(sources: Sequence[Data]) -> bytes:
    count = sum(data.count for data in sources)
    return count.to_bytes(8) + (sum(map(total_of, sources)) % 2**64).to_bytes(8)


def total_of(data: Data) -> int:
    """The totals of the parts of some data add up to that of the whole, modulo 2^64."""
    if not isinstance(data, Table):
        return sum(data.parts.map(partial(_of_baskets, _hashes(data.keys))))
    salts = _hashes([canonical(name) for name in data.columns])
    levels = [data.levels.get(name, ()) for name in data.columns]
    starts = np.cumsum([0, *map(len, levels)])
    hashes = _hashes([canonical(level) for column in levels for level in column])
    return sum(data.rows.map(partial(_of_rows, salts, starts, hashes)))


def _hashes(names: Sequence[str]) -> Array:
    digests = (hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8")


def _of_rows(salts: Array, level_starts: Ints, level_hashes: Array, rows: Floats) -> int:
    arrays = [read_only(one) for one in (salts, level_starts, level_hashes)]
    rows = read_only(rows)

    def of_span(start: int, stop: int) -> int:
        return int(_sum_rows(rows[start:stop], *arrays))

    return sum(over_spans(of_span, len(rows), 4 * len(salts)))


def _of_baskets(hashes: Array, part: BasketPart) -> int:
    return int(_sum_baskets(read_only(part.offsets), read_only(part.items), read_only(hashes)))


@inlined
def _scrambled(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> _HALF)) * _ODD
    word = (word ^ (word >> _HALF)) * _ODD
    return word ^ (word >> _HALF)


@kernel
def _sum_rows(rows: Floats, salts: Array, level_starts: Ints, level_hashes: Array) -> np.uint64:
    total, bits = np.uint64(0), rows.view(np.uint64)
    for row in range(len(rows)):
        of_row = np.uint64(0)
        for column in range(len(salts)):
            value, word = rows[row, column], bits[row, column]
            if value != value:
                word = _GAP
            elif len(level_hashes) and level_starts[column] < level_starts[column + 1]:
                word = level_hashes[level_starts[column] + int(value)]
            of_row += _scrambled(word + salts[column])
        total += _scrambled(of_row)
    return total


@kernel
def _sum_baskets(offsets: Ints, items: Array, hashes: Array) -> np.uint64:
    total = np.uint64(0)
    for basket in range(len(offsets) - 1):
        of_basket = np.uint64(0)
        for place in range(offsets[basket], offsets[basket + 1]):
            of_basket += hashes[items[place]]
        total += _scrambled(of_basket)
    return total
