"""The fuzzers' checks, on a few seeded changes of sound input."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzz.group import TARGETS

SPLICES = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 2), st.binary(max_size=2)), max_size=2)


@pytest.mark.parametrize("target", TARGETS)
@given(splices=SPLICES)
def test_changed_input_gives_only_our_own_errors(target, splices):
    check, seeds = TARGETS[target]
    for data in seeds:
        for where, cut, added in splices:
            place = int(where * len(data))
            data = data[:place] + added + data[place + cut :]
        check(data)
