"""Find the hashes of the frequent items, when no member knows the others' items.

Only threshold tests are used, three or four of them. The first narrows to the prefixes under which
a frequent item may lie. Then each later digit is tested on its own under those prefixes, all at
once. The digits that pass spell a few whole hashes, and the last test keeps the frequent ones.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hushmine import limits
from hushmine.compute import kernel
from hushmine.data import Array, Ints
from hushmine.errors import InputError
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Describe, Joint, impossible

_HASH_BITS = 64
_FIRST_BITS = 16
_BYTE, _DIGIT_BITS = 8, 4
# Frequent items that share a prefix spell thousands of false hashes. Above this many prefixes,
# that is so common that a further test, which makes them a byte longer, saves traffic.
_FEW_PREFIXES = 400
# So many may be prefixes under which a great many rare items add up. They would in each digit too.
_CROWDED_PREFIXES = 2**13
_MAX_SPELLED = 2**24


class Naming(NamedTuple):
    """What a job calls the steps that find its names, and what it says if there are too many."""

    prefixes: Opening
    counts: Opening
    names: Opening
    too_many: Callable[[], InputError]


def keyed_hashes(names: Sequence[bytes], key: bytes) -> Array:
    fresh = hashlib.blake2b(key=key, digest_size=_HASH_BITS // 8, person=b"hushmine item").copy
    digests = []
    for name in names:
        state = fresh()
        state.update(name)
        digests.append(state.digest())
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)


def places_in(ordered: Array, values: Array) -> tuple[Array, Array]:
    """Which of `values` occur in the sorted array, and where."""
    places = np.searchsorted(ordered, values)
    present = np.flatnonzero(places < len(ordered))
    present = present[ordered[places[present]] == values[present]]
    return present, places[present]


def frequent_hashes(
    joint: Joint, naming: Naming, hashes: Array, counts: Ints, threshold: int, rows: int
) -> Array:
    """In rising order. Every size here follows from bits that were opened before it."""
    order = np.argsort(hashes)
    counts = counts[order].astype(np.min_scalar_type(max(rows, int(counts.sum()))))
    search = _Search(joint, naming.prefixes, threshold, rows, hashes[order], counts)

    known = _FIRST_BITS
    prefixes = search.longer_prefixes(np.zeros(1, np.uint64), 0, known, 1)
    if len(prefixes) > _FEW_PREFIXES:
        bits = _BYTE if len(prefixes) > _CROWDED_PREFIXES else _DIGIT_BITS
        prefixes = search.longer_prefixes(prefixes, known, bits, _BYTE // bits)
        known += _BYTE
    _require_few(len(prefixes), naming)
    digits = (_HASH_BITS - known) // _DIGIT_BITS
    found = search.test_whole(search.longer_prefixes(prefixes, known, _DIGIT_BITS, digits))
    _require_few(len(found), naming)
    return found


@dataclass(frozen=True)
class _Search:
    joint: Joint
    opening: Opening
    threshold: int
    rows: int
    hashes: Array
    counts: Array

    def longer_prefixes(self, prefixes: Array, known: int, bits: int, digits: int) -> Array:
        return _spell(prefixes, self.test_digits(prefixes, known, bits, digits), bits, self.opening)

    def test(self, totals: Array, describe: Describe) -> Array:
        """Items under one prefix can outnumber the baskets, so a member's total is capped there.

        A lower cap would show two colluders one member's count whenever the other's passed it.
        """
        np.minimum(totals, self.rows, out=totals)
        bound = self.joint.size * self.rows
        return self.joint.at_least(
            totals, self.threshold, bound=bound, opening=self.opening, describe=describe
        )

    def test_digits(self, prefixes: Array, known: int, bits: int, digits: int) -> Array:
        """For each of the next digits, each prefix and each value: do its items reach the goal?"""
        shape = (digits, len(prefixes), 1 << bits)
        own_prefixes = self.hashes >> (_HASH_BITS - known) if known else 0 * self.hashes
        present, places = places_in(prefixes, own_prefixes)
        hashes, counts = self.hashes[present] << known, self.counts[present]
        totals = np.zeros(shape, counts.dtype)
        _tally_digits(hashes, counts, places, bits, totals)

        def describe(passed: Array) -> dict[str, Any]:
            patterns = [
                f"{_hex(prefixes[prefix], known)}{'?' * (digit * bits // 4)}{_hex(value, bits)}"
                for digit, prefix, value in np.argwhere(passed.reshape(shape)).tolist()
            ]
            return {"tested": len(passed), "passed": patterns}

        return self.test(totals.ravel(), describe).reshape(shape)

    def test_whole(self, spelled: Array) -> Array:
        present, places = places_in(spelled, self.hashes)
        totals = np.zeros(len(spelled), self.counts.dtype)
        np.add.at(totals, places, self.counts[present])

        def describe(passed: Array) -> dict[str, Any]:
            hashes = [_hex(value, _HASH_BITS) for value in spelled[passed]]
            return {"tested": len(passed), "passed": hashes}

        found: Array = spelled[self.test(totals, describe)]
        return found


def _spell(prefixes: Array, digits: Array, bits: int, opening: Opening) -> Array:
    """Each prefix followed by every combination of its digits that passed, in rising order."""
    choices = digits.sum(axis=2)
    # In floating point, since a member that breaks the protocol could overflow any integer.
    combinations = choices.prod(axis=0, dtype=float)
    if combinations.sum() > _MAX_SPELLED:
        raise impossible(opening.name)
    spelled = np.empty(int(combinations.sum()), np.uint64)
    _combine(prefixes, digits, choices, combinations.astype(np.int64), bits, spelled)
    return spelled


@kernel
def _combine(
    prefixes: Array, digits: Array, choices: Ints, combinations: Ints, bits: int, spelled: Array
) -> None:
    start = 0
    for prefix in range(len(prefixes)):
        if not combinations[prefix]:
            continue
        own, made = spelled[start:], 1
        own[0] = prefixes[prefix]
        for digit in range(len(digits)):
            passed = digits[digit, prefix]
            # Backwards, so that each shorter value is read before it is overwritten.
            place = made * choices[digit, prefix]
            for shorter in range(made - 1, -1, -1):
                stem = own[shorter] << np.uint64(bits)
                for value in range(len(passed) - 1, -1, -1):
                    if passed[value]:
                        place -= 1
                        own[place] = stem | np.uint64(value)
            made *= choices[digit, prefix]
        start += made


@kernel
def _tally_digits(hashes: Array, counts: Array, places: Ints, bits: int, totals: Array) -> None:
    """Add each name's count under its prefix's place, at each leading digit of its hash."""
    for name in range(len(hashes)):
        rest = hashes[name]
        for digit in range(len(totals)):
            totals[digit, places[name], rest >> np.uint64(_HASH_BITS - bits)] += counts[name]
            rest <<= np.uint64(bits)


def _require_few(items: int, naming: Naming) -> None:
    if items > limits.MAX_FREQUENT_ITEMS:
        raise naming.too_many()


def _hex(value: int, bits: int) -> str:
    return f"{value:0{bits // 4}x}" if bits else ""
