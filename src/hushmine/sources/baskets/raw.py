"""Baskets under one chunk's own item numbers, and their move to the member's numbers."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from hushmine.compute import kernel, over_spans
from hushmine.data import Array, BasketPart, Ints
from hushmine.errors import InputError
from hushmine.sources.baskets import tokens
from hushmine.sources.cells import cell_text, quoted

DROPPED = -1


class RawBaskets(NamedTuple):
    """An item may be repeated in a basket, and have several numbers."""

    offsets: Ints
    codes: Array
    names: list[str]
    counts: Ints

    @property
    def size(self) -> int:
        return self.offsets.nbytes + self.codes.nbytes + 64 * len(self.names)


def from_text(data: bytes, separator: str, skipped: int) -> tuple[RawBaskets, int]:
    found, lines = tokens.from_lines(data, separator, skipped)
    names = found.distinct.decode().split(chr(tokens.TERMINATOR))[:-1]
    return RawBaskets(found.offsets, found.codes, names, found.counts), lines


def from_lists(baskets: Sequence[Any]) -> RawBaskets:
    """Packing is the quickest way to walk over millions of Python objects."""
    try:
        found = tokens.from_packed(_pack(baskets), len(baskets))
    except (TypeError, OverflowError, UnicodeError, RecursionError):
        found = None
    if found is None:
        try:
            found = tokens.from_packed(_pack(list(map(_as_texts, baskets))), len(baskets))
        except UnicodeError:
            raise InputError("An item is not valid Unicode text.") from None
    assert found is not None
    # Each terminator happens to be a packed zero.
    array = b"\xdd" + (2 * len(found.counts)).to_bytes(4) + found.distinct
    names = ["" if item is None else str(item) for item in msgspec.msgpack.decode(array)[::2]]
    return RawBaskets(found.offsets, found.codes, names, found.counts)


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError
    return value.tolist()


_pack = msgspec.msgpack.Encoder(enc_hook=_plain).encode


def _as_texts(basket: Any) -> list[str]:
    if isinstance(basket, str | bytes | Mapping) or not hasattr(basket, "__iter__"):
        raise InputError(
            f"Each basket must be a list of items, and one is {quoted(str(basket))}. "
            "Write baskets as [['bread', 'milk'], ['tea']]."
        )
    return list(map(cell_text, basket))


def from_pairs(rows: Array, codes: Array, names: list[str], height: int) -> RawBaskets:
    """From each occurrence's basket and item, in any order."""
    offsets, ordered = np.zeros(height + 2, np.int64), np.empty(len(codes), np.int32)
    counts = np.zeros(len(names), np.int64)
    _sort_by_basket(owned(rows, np.int64), owned(codes, np.int32), offsets, ordered, counts)
    return RawBaskets(offsets[:-1], ordered, names, counts)


def from_holders(holders: list[Array], names: list[str], height: int) -> RawBaskets:
    """From the baskets that hold each item."""
    codes = np.repeat(np.arange(len(holders), dtype=np.int32), list(map(len, holders)))
    return from_pairs(np.concatenate(holders), codes, names, height)


def from_flags(held: Array, names: list[str]) -> RawBaskets:
    """From a matrix of truth values, which is scanned in the order that it lies in memory."""
    by_item = held.flags.f_contiguous
    scanned = held.T if by_item else held

    def scan(start: int, stop: int) -> tuple[Array, Array]:
        outer, inner = np.divmod(np.flatnonzero(scanned[start:stop]), max(1, scanned.shape[1]))
        return outer + start, inner

    spans = over_spans(scan, len(scanned), scanned.shape[1])
    outer, inner = map(np.concatenate, zip(*spans, strict=True))
    rows, codes = (inner, outer) if by_item else (outer, inner)
    return from_pairs(rows, codes, names, len(held))


def joined(parts: list[RawBaskets]) -> RawBaskets:
    if len(parts) == 1:
        return parts[0]
    numbers: dict[str, int] = {}
    offsets = [np.zeros(1, np.int64)]
    codes: list[Array] = []
    tables = [
        np.array([numbers.setdefault(name, len(numbers)) for name in part.names], np.int32)
        for part in parts
    ]
    counts = np.zeros(len(numbers), np.int64)
    for part, table in zip(parts, tables, strict=True):
        offsets.append(part.offsets[1:] + sum(map(len, codes)))
        codes.append(table[part.codes])
        np.add.at(counts, table, part.counts)
    return RawBaskets(np.concatenate(offsets), np.concatenate(codes), list(numbers), counts)


def recoded(numbers: Mapping[str, int], items: int, raw: RawBaskets) -> BasketPart:
    table = np.fromiter(map(numbers.__getitem__, raw.names), np.int32, len(raw.names))
    return distinct(raw.offsets, raw.codes, table, items)


def distinct(offsets: Ints, codes: Array, table: Array, items: int) -> BasketPart:
    """Each code replaced by its entry in `table`, less repeats and what is `DROPPED`."""
    part = BasketPart(np.zeros(len(offsets), np.int64), np.empty(len(codes) + 1, np.int32))
    last_seen = np.full(items + 1, -1, np.int64)
    _recode(owned(offsets, np.int64), owned(codes, np.int32), table, last_seen, *part)
    return BasketPart(part.offsets, part.items[: part.offsets[-1]])


def owned(values: Array, kind: type[np.generic]) -> Array:
    """One array type for each kernel, so that it compiles once."""
    return np.require(values, kind, ["C", "W", "A"])


@kernel
def _sort_by_basket(rows: Ints, codes: Array, offsets: Ints, out: Array, counts: Ints) -> None:
    for row in rows:
        offsets[row + 2] += 1
    for row in range(2, len(offsets)):
        offsets[row] += offsets[row - 1]
    for place in range(len(rows)):
        out[offsets[rows[place] + 1]] = codes[place]
        offsets[rows[place] + 1] += 1
        counts[codes[place]] += 1


@kernel
def _recode(
    offsets: Ints, codes: Array, table: Array, last_seen: Ints, new_offsets: Ints, out: Array
) -> None:
    filled = 0
    for basket in range(len(offsets) - 1):
        last_seen[0] = basket  # What is dropped counts as seen already.
        for place in range(offsets[basket], offsets[basket + 1]):
            item = table[np.uint32(codes[np.uint64(place)])]
            out[np.uint64(filled)] = item
            filled += last_seen[np.uint32(item + 1)] != basket
            last_seen[np.uint32(item + 1)] = basket
        new_offsets[basket + 1] = filled
