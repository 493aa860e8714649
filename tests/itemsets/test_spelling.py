"""Whole hashes from the digits that passed under each prefix."""

from functools import reduce
from itertools import product

import numpy as np
import pytest

from hushmine.errors import ProtocolError
from hushmine.jobs.itemsets.catalog import HASH_PREFIXES
from hushmine.jobs.names.hashes import _spell


@pytest.mark.parametrize(("bits", "digits"), [(4, 1), (4, 4), (8, 1)])
def test_every_combination_is_spelled_once_in_rising_order(bits, digits):
    prefixes = np.arange(2**48 - 60, 2**48, 2, dtype=np.uint64)
    passed = np.random.default_rng(digits).random((digits, len(prefixes), 2**bits)) < 0.12
    expected = [
        reduce(lambda stem, value: stem << bits | int(value), values, prefix)
        for place, prefix in enumerate(prefixes.tolist())
        for values in product(*map(np.flatnonzero, passed[:, place]))
    ]
    assert _spell(prefixes, passed, bits, HASH_PREFIXES).tolist() == expected


def test_digits_that_all_pass_stop_the_job():
    with pytest.raises(ProtocolError, match="hash prefixes"):
        _spell(np.zeros(2**16, np.uint64), np.ones((12, 2**16, 16), bool), 4, HASH_PREFIXES)
