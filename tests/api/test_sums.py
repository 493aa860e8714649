import signal
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hushmine as hm
from hushmine.privacy.openings import Opening
from hushmine.secure.protocols import PROTOCOLS, SumProtocol
from hushmine.secure.rehearsal import rehearse

edges = st.sampled_from([-(2**63), 2**63 - 1, 2**64 - 1, -1, 0])
triples = st.lists(edges | st.integers(), min_size=3, max_size=3)


@given(st.lists(triples, min_size=3, max_size=20), st.sampled_from(PROTOCOLS))
def test_secure_sum_is_exact(vectors, protocol):
    expected = [sum(column) for column in zip(*vectors, strict=True)]
    assert hm.secure_sum(vectors, protocol=protocol).tolist() == expected


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int32, np.int64, np.uint64])
def test_no_integer_type_overflows(kind):
    ends = [np.iinfo(kind).min, np.iinfo(kind).max]
    assert hm.secure_sum([np.array(ends, kind)] * 4).tolist() == [4 * end for end in ends]


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        ([[1], [2.5], [3]], "Vector 2"),
        ([np.ones(2)] * 3, "integers"),
        ([[1], [1], [1, 2]], "shape"),
    ],
)
def test_what_cannot_be_summed_exactly_is_refused(vectors, cause):
    with pytest.raises(hm.InputError, match=cause):
        hm.secure_sum(vectors)


def test_an_interrupt_ends_every_member_of_a_rehearsal():
    threads = []

    def endless(joint):
        threads.append(threading.current_thread())
        while True:
            joint.sum(np.arange(3), bound=9, opening=Opening("test", ""))
            if joint.channels.seat == 0:
                signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        rehearse([endless] * 3, SumProtocol())
    others = [thread for thread in threads if thread is not threading.current_thread()]
    for thread in others:
        thread.join()
    assert len(others) == 2
