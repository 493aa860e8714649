"""The fuzzer's checks of saved results, on sound ones and on a few seeded changes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzz.results import JOBS, changed, check, sound


@pytest.mark.parametrize("job", JOBS)
def test_a_sound_result_loads_and_half_of_one_does_not(job):
    assert check(sound(job))
    assert not check(sound(job)[:200])


@given(st.lists(st.binary(min_size=5, max_size=9), min_size=10, max_size=10))
def test_a_changed_result_is_refused_or_usable(inputs):
    for data in inputs:
        check(changed(data))
