from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine.errors import ProtocolError, RefusedError
from hushmine.net.link import MemoryLink, memory_links
from hushmine.privacy.openings import Opening
from hushmine.secure.protocols import PROTOCOLS, SumProtocol
from hushmine.secure.rehearsal import rehearse

protocols = st.builds(SumProtocol, st.sampled_from(PROTOCOLS), st.integers(1, 6))
EDGES = [1, 127, 128, 255, 256, 2**15 - 1, 2**15, 2**31 - 1, 2**31, 2**63 - 1, 2**63, 2**200]


def pooled(vectors, protocol, **options):
    def program(vector, joint):
        return joint.sum(vector, opening=Opening("test", ""), **options)

    return rehearse([partial(program, vector) for vector in vectors], protocol)


@given(st.data(), st.integers(3, 20), protocols, st.sampled_from(EDGES), st.booleans())
def test_sums_are_exact_up_to_the_edges_of_the_range(data, members, protocol, bound, signed):
    lowest = -bound if signed else 0
    totals = [lowest, bound, data.draw(st.integers(lowest, bound))]
    parts = [[data.draw(st.integers(-bound, bound)) for _ in totals] for _ in range(members - 1)]
    parts.append([total - sum(rest) for total, *rest in zip(totals, *parts, strict=True)])
    vectors = [np.array(part, dtype=object) for part in parts]
    for result in pooled(vectors, protocol, bound=bound, signed=signed):
        assert result.tolist() == totals


@pytest.mark.parametrize("name", PROTOCOLS)
def test_long_vectors_cross_frames_and_stay_unchanged(name):
    vectors = np.random.default_rng(0).integers(-(2**40), 2**40, (4, 300_001))
    before = vectors.copy()
    for result in pooled(vectors, SumProtocol(name), bound=2**43, signed=True):
        assert np.array_equal(result, before.sum(axis=0))
    assert np.array_equal(vectors, before)


def test_a_total_past_its_bound_is_an_error():
    with pytest.raises(ProtocolError, match="honest members cannot produce"):
        pooled([np.array([4])] * 3, SumProtocol(), bound=10)


def test_two_members_are_refused():
    with pytest.raises(RefusedError, match="three members"):
        pooled([np.array([1])] * 2, SumProtocol(), bound=10)


@given(
    st.integers(3, 8),
    protocols,
    st.one_of(st.integers(1, 300), st.sampled_from([2**14, 2**15, 2**30, 2**31, 2**36])),
    st.integers(0, 200),
    st.sampled_from([np.int64, np.int32, np.uint16]),
)
def test_the_threshold_test_agrees_with_the_pooled_count(members, protocol, goal, length, dtype):
    rng = np.random.default_rng(length)
    totals = rng.choice([0, goal - 1, goal, goal + 1, goal // 2, 2 * goal * members], length)
    counts = rng.multinomial(totals, rng.dirichlet(np.ones(members) / 2)).T
    counts = np.minimum(counts, np.iinfo(dtype).max).astype(dtype)
    bound = int(counts.sum(axis=0, dtype=np.int64).max(initial=0))

    def program(own, joint):
        return joint.at_least(own, goal, bound=bound, opening=Opening("test", ""))

    for passed in rehearse([partial(program, own) for own in counts], protocol):
        assert passed.tolist() == (counts.sum(axis=0, dtype=np.int64) >= goal).tolist()


class ClockedLink(MemoryLink):
    """Counts the longest chain of messages, by Lamport's clock."""

    clock = 0

    def send(self, peer, frame):
        super().send(peer, (self.clock + 1, frame))

    def receive(self, peer):
        clock, frame = super().receive(peer)
        self.clock = max(self.clock, clock)
        return frame


@given(st.integers(3, 9), protocols, st.sampled_from([1, 2, 89, 5000]), st.booleans())
def test_reported_rounds_are_the_longest_chain_of_messages(members, protocol, goal, compare):
    def program(joint):
        if compare:
            joint.at_least(np.zeros(5, int), goal, bound=goal**2, opening=Opening("test", ""))
        else:
            joint.sum(np.arange(5), bound=100, opening=Opening("test", ""))
        return joint.rounds

    links = [ClockedLink(seat, link._queues) for seat, link in enumerate(memory_links(members))]
    rounds = rehearse([program] * members, protocol, links=links)
    assert set(rounds) == {max(link.clock for link in links)}
