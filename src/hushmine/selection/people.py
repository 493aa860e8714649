"""Choosing at most a few rows of each person.

The choice is a hash of the person's own rows. So it is the same in any order and any storage, and
nobody's rows affect another's. It is also even: a person's every row has the same chance.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hushmine.data import NO_KEY, Array, Floats, Ints


def within_limit(people: Ints, hashes: Array, ranks: Array, most: int) -> NDArray[np.bool_]:
    """Flags up to `most` rows of each person, those of lowest rank first.

    `hashes` stand for the rows' values. A row that names no person is never flagged.
    """
    salted = _mixed(_mixed(people.view(np.uint64)) ^ hashes ^ _mixed(ranks.astype(np.uint64)))
    # The sorts are stable, so that not even a tie is settled by other people's rows.
    # Numbering equal rows gives a repeated row as many chances as it has copies.
    by_value = np.argsort(salted, kind="stable")
    copies = np.empty(len(people), np.uint64)
    copies[by_value] = _places_in_runs(salted[by_value])
    draws = (_mixed(salted + copies) >> np.uint64(2)) | (ranks.astype(np.uint64) << np.uint64(62))
    order = np.argsort(draws, kind="stable")
    order = order[np.argsort(people[order], kind="stable")]
    chosen = np.empty(len(people), np.bool_)
    chosen[order] = _places_in_runs(people[order]) < most
    chosen &= people != NO_KEY
    return chosen


def level_hashes(names: Sequence[str]) -> Array:
    """A level's number depends on which levels other rows have. The hash of its name does not.

    Each spelling has its own, since a job can tell rows apart by it.
    """
    digests = (hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8")


def row_hashes(rows: Floats, levels: Sequence[Array | None]) -> Array:
    """`levels` has the `level_hashes` of each column that is a category, and None for the rest."""
    hashes = np.zeros(len(rows), np.uint64)
    for values, names in zip(rows.T, levels, strict=True):
        present = ~np.isnan(values)
        bits = np.ones(len(rows), np.uint64)
        if names is None:
            bits[present] = (values[present] + 0.0).view(np.uint64)  # The sum turns -0 into 0.
        else:
            bits[present] = names[values[present].astype(np.intp)]
        hashes = _mixed(hashes ^ bits)
    return hashes


def _places_in_runs(ordered: Array) -> Array:
    places = np.arange(len(ordered))
    starts = np.zeros(len(ordered), np.intp)
    starts[1:] = np.where(ordered[1:] != ordered[:-1], places[1:], 0)
    in_run: Array = places - np.maximum.accumulate(starts)
    return in_run


def _mixed(bits: Array) -> Array:
    """One step of SplitMix64 (Steele, Lea and Flood). It spreads bits, and hides nothing."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed: Array = bits ^ (bits >> np.uint64(31))
    return mixed
