"""Kernels that number the items of baskets, straight from lines of text or from MessagePack."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hushmine.compute import inlined, kernel
from hushmine.data import Array, Ints

_FULL, _FOREIGN = -1, -2
_FIRST_CAPACITY = 2**15
_MIX = np.uint64(0x9E3779B97F4A7C15)
_LINE_FEED, _RETURN, _TAB, _SPACE = b"\n\r\t "
TERMINATOR = 0
"""Follows each distinct token of a text, which never holds this byte."""


class Tokens(NamedTuple):
    offsets: Ints
    codes: Array
    distinct: bytes
    """The distinct tokens in the order of their codes, each followed by `TERMINATOR`."""
    counts: Ints


def from_lines(data: bytes, separator: str, skipped: int) -> tuple[Tokens, int]:
    """A basket for each line that is not blank, and the number of lines."""
    text = np.frombuffer(data, np.uint8)
    lines = int(np.count_nonzero(text == _LINE_FEED)) + (not data.endswith(b"\n"))
    tokens = _numbered(_scan_lines, text, lines, len(data) // 2 + 1, ord(separator), skipped)
    assert tokens is not None
    return tokens, lines


def from_packed(data: bytes, baskets: int) -> Tokens | None:
    """None unless the data is an array of arrays of integers, strings and nils."""
    return _numbered(_scan_packed, np.frombuffer(data, np.uint8), baskets, len(data))


def _numbered(
    scan: Callable[..., int], data: Array, baskets: int, items: int, *settings: int
) -> Tokens | None:
    # Pages of `codes` that are never written cost nothing.
    offsets, codes = np.zeros(baskets + 1, np.int64), np.empty(items, np.int32)
    capacity = min(_FIRST_CAPACITY, 1 << items.bit_length())
    while True:
        slots = np.full(4 * capacity, -1, np.int32)
        entries = np.zeros((capacity + 1, 4), np.int64)
        found = scan(data, offsets, codes, slots, entries, *settings)
        if found != _FULL:
            break
        capacity *= 8
    if found == _FOREIGN:
        return None
    entries = entries[: entries[-1, _COUNT]]
    distinct = np.empty(entries[:, _LENGTH].sum() + len(entries), np.uint8)
    _copy_tokens(data, entries, distinct)
    offsets = offsets[: found + 1]
    return Tokens(offsets, codes[: offsets[-1]], distinct.tobytes(), entries[:, _COUNT].copy())


# The fields of an entry. The count of the last entry is the number in use.
_KEY, _LENGTH, _START, _COUNT = range(4)


@inlined
def _code(data: Array, start: int, stop: int, slots: Array, entries: Array) -> int:
    """The token's number. Up to eight bytes are their own key; longer tokens are compared."""
    length = stop - start
    key = np.uint64(0)
    for place in range(start, min(stop, start + 8)):
        key = key << np.uint64(8) | np.uint64(data[np.uint64(place)])
    for place in range(start + 8, stop):
        key = (key ^ key >> np.uint64(29)) * _MIX + np.uint64(data[np.uint64(place)])
    mask = np.uint64(len(slots) - 1)
    slot = ((key ^ key >> np.uint64(32)) * _MIX >> np.uint64(32)) & mask
    code = -1
    while code < 0:
        code = slots[slot]
        if code < 0:
            code = entries[-1, _COUNT]
            entries[-1, _COUNT] += 1
            slots[slot] = code
            entries[code, _KEY] = np.int64(key)
            entries[code, _LENGTH] = length
            entries[code, _START] = start
        elif entries[code, _KEY] != np.int64(key) or entries[code, _LENGTH] != length:
            code = -1
        elif length > 8:
            shift, differences = entries[code, _START] - start, 0
            for place in range(start, stop):
                differences |= data[np.uint64(place)] ^ data[np.uint64(place + shift)]
            if differences:
                code = -1
        slot = (slot + np.uint64(1)) & mask
    entries[code, _COUNT] += 1
    return code


@kernel
def _scan_lines(
    data: Array,
    offsets: Ints,
    codes: Array,
    slots: Array,
    entries: Array,
    separator: int,
    skipped: int,
) -> int:
    other = _TAB if separator == _SPACE else separator
    place, end, baskets, items = 0, len(data), 0, 0
    blank, field = True, 0
    while place <= end:
        start = place
        byte = _LINE_FEED
        while place < end:
            byte = data[np.uint64(place)]
            if (byte == separator) | (byte == _LINE_FEED) | (byte == other):
                break
            place += 1
        stop = place
        while start < stop and _is_space(data[np.uint64(stop - 1)]):
            stop -= 1
        if start < stop:
            blank = False
            if field >= skipped:
                codes[items] = _code(data, start, stop, slots, entries)
                items += 1
                if entries[-1, _COUNT] == len(entries) - 1:
                    return _FULL
        field += start < stop or separator != _SPACE
        if byte == _LINE_FEED or place == end:
            if not blank:
                baskets += 1
                offsets[baskets] = items
            blank, field = True, 0
        place += 1
    return baskets


@inlined
def _is_space(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _RETURN) | (byte == _TAB)


@inlined
def _big_endian(data: Array, start: int, width: int) -> int:
    value = 0
    for place in range(start, start + width):
        value = value << 8 | data[place]
    return value


@kernel
def _scan_packed(data: Array, offsets: Ints, codes: Array, slots: Array, entries: Array) -> int:
    place = 1 if data[0] < 0xA0 else 3 if data[0] == 0xDC else 5
    items = 0
    for basket in range(len(offsets) - 1):
        tag = data[place]
        if 0x90 <= tag < 0xA0:
            size, width = tag - 0x90, 0
        elif 0xDC <= tag <= 0xDD:
            width = 2 << (tag - 0xDC)
            size = _big_endian(data, place + 1, width)
        else:
            return _FOREIGN
        place += 1 + width
        for _ in range(size):
            tag = data[np.uint64(place)]
            length = _PACKED_LENGTHS[tag]
            if length == 0:
                if not 0xD9 <= tag <= 0xDB:
                    return _FOREIGN
                width = 1 << (tag - 0xD9)
                length = 1 + width + _big_endian(data, place + 1, width)
            codes[items] = _code(data, place, place + length, slots, entries)
            items += 1
            place += length
            if entries[-1, _COUNT] == len(entries) - 1:
                return _FULL
        offsets[basket + 1] = items
    return len(offsets) - 1


# The bytes of a MessagePack value, by its first: small integers, short strings, nil, integers.
_PACKED_LENGTHS = np.zeros(256, np.int64)
_PACKED_LENGTHS[:0x80] = _PACKED_LENGTHS[0xE0:] = _PACKED_LENGTHS[0xC0] = 1
_PACKED_LENGTHS[0xA0:0xC0] = np.arange(1, 33)
_PACKED_LENGTHS[0xCC:0xD4] = [2, 3, 5, 9] * 2


@kernel
def _copy_tokens(data: Array, entries: Array, out: Array) -> None:
    filled = 0
    for code in range(len(entries)):
        for place in range(entries[code, _LENGTH]):
            out[filled + place] = data[entries[code, _START] + place]
        filled += entries[code, _LENGTH] + 1
        out[filled - 1] = TERMINATOR
