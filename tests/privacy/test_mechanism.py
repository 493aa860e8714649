"""The noise, and the joint that lets nothing out without it."""

import hashlib
import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hushmine.errors import ProtocolError, RefusedError
from hushmine.privacy.accounting import NAME_DELTA, Accountant
from hushmine.privacy.mechanism import Mechanism, rows_moved
from hushmine.privacy.noise import TAIL, rounded_gaussian
from hushmine.privacy.openings import NAME_UNIT, Opening, names_opening
from hushmine.secure.joint import LoneJoint
from hushmine.secure.protocols import PROTOCOLS, SumProtocol
from hushmine.secure.rehearsal import rehearse
from hushmine.secure.streams import Stream
from hushmine.secure.union import union

COUNTS = Opening("counts", "Some counts.", sensitivity=float)
EXACT_ONLY = Opening("exact counts", "Some counts.")
NAMES = names_opening("names", "Some names.")


def seeded(*seed):
    return Stream(hashlib.sha256(repr(seed).encode()).digest()).read


def noisy(joint, seat=0, epsilon=20, rows=1):
    mechanism = Mechanism(Accountant(epsilon), joint.size, seeded(seat), rows)
    joint.begin_job([COUNTS, EXACT_ONLY, NAMES], mechanism)
    return joint


def run(members, program, protocol="pairwise"):
    def take_part(seat, joint):
        return program(noisy(joint, seat), seat)

    return rehearse([partial(take_part, seat) for seat in range(members)], SumProtocol(protocol))


@pytest.mark.parametrize("deviation", [2.0**15, 2.0**38])
def test_the_noise_is_gaussian_down_to_its_last_bits(deviation):
    draws = rounded_gaussian(seeded(deviation), deviation, 400_001)
    assert stats.kstest(draws / deviation, "norm").pvalue > 0.001
    assert stats.chisquare(np.bincount(draws % 64)).pvalue > 0.001
    beyond = int((np.abs(draws) > 3.5 * deviation).sum())
    assert stats.binomtest(beyond, len(draws), 2 * stats.norm.sf(3.5)).pvalue > 0.001
    assert abs(np.corrcoef(draws[:200_000] ** 2.0, draws[200_001:] ** 2.0)[0, 1]) < 0.01


@pytest.mark.parametrize(("byte", "size"), [(b"\x00", 13.37), (b"\xff", 0)])
def test_the_most_extreme_bytes_stay_within_the_tail(byte, size):
    draws = rounded_gaussian(lambda length: memoryview(byte * length), 1e6, 2)
    assert np.abs(draws).max() / 1e6 == pytest.approx(size, abs=0.01)
    assert size < TAIL


@pytest.mark.parametrize(("members", "keepers"), [(1, 1), (3, 2), (4, 2), (5, 3), (10, 5)])
@pytest.mark.parametrize("sensitivity", [0.3, 1, 1000.5, 2**24])
def test_half_of_the_members_add_enough_noise_by_themselves(members, keepers, sensitivity):
    mechanism = Mechanism(Accountant(8), members, seeded(members))
    share, finer = mechanism.noisy_share(np.full(50_000, 1), sensitivity, 0.25)
    assert share.std() > 2**15
    needed = max(sensitivity, 1) / math.sqrt(0.25)
    assert (share / finer - 1).std() * math.sqrt(keepers) == pytest.approx(needed, rel=0.02)
    assert share.min() < 0


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_members_open_one_total_with_the_noise_that_is_stated(protocol):
    def program(joint, seat):
        return joint.measure(COUNTS, 3, np.full((100, 200), seat), cost=0.5)

    first, *others = run(3, program, protocol)
    assert all(np.array_equal(first.values, other.values) for other in others)
    assert first.noise == pytest.approx(3 * math.sqrt(1.5 / 0.5))
    assert stats.kstest((first.values.ravel() - 3) / first.noise, "norm").pvalue > 0.001


@pytest.mark.parametrize(("per_person", "times"), [(None, 1), (1, 2), (2, 2), (5, 5)])
def test_a_persons_rows_widen_the_noise(per_person, times):
    joint = noisy(LoneJoint(), rows=rows_moved(per_person))
    measured = joint.measure(COUNTS, 1, np.zeros(20_000, np.int64), cost=1)
    assert measured.noise == times
    assert measured.values.std() == pytest.approx(times, rel=0.03)


ONE = np.ones(1, np.int64)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda joint: joint.sum(ONE, bound=9, opening=EXACT_ONLY),
        lambda joint: joint.sum(ONE, bound=9, opening=COUNTS),
        lambda joint: joint.at_least(ONE, 1, bound=9, opening=EXACT_ONLY),
        lambda joint: joint.measure(EXACT_ONLY, 1, ONE, cost=1),
        lambda joint: joint.measure(Opening("counts", "Other counts.", float), 1, ONE, cost=1),
        lambda joint: joint.measure(COUNTS, 1, ONE, cost=11),
        lambda joint: joint.measure(COUNTS, 1, ONE, cost=0),
        lambda joint: joint.measure(COUNTS, 1, ONE, cost=-1),
        lambda joint: joint.measure(COUNTS, 1, ONE, cost=math.nan),
        lambda joint: joint.measure(COUNTS, 1, ONE, cost=1e-30),
        lambda joint: joint.measure(COUNTS, 0, ONE, cost=1),
        lambda joint: joint.measure(COUNTS, math.nan, ONE, cost=1),
        lambda joint: joint.measure(COUNTS, 2**25, ONE, cost=1),
        lambda joint: joint.names(NAMES, ["a"], ONE, cost=11, most=1),
    ],
)
def test_a_noisy_job_opens_nothing_undeclared_exact_or_unpaid(attempt):
    joint = noisy(LoneJoint())
    with pytest.raises((RefusedError, ProtocolError)):
        attempt(joint)
    assert not joint.opened


def test_an_exact_job_opens_only_what_it_declared():
    joint = LoneJoint()
    joint.begin_job([COUNTS], None)
    assert joint.measure(COUNTS, 1, ONE, cost=0) == (1, 0)
    with pytest.raises(RefusedError, match="does not declare"):
        joint.sum(ONE, bound=9, opening=EXACT_ONLY)


@given(st.floats(1e-3, 10), st.integers(1, 5000), st.sampled_from([1, 2, 7]), st.data())
def test_one_row_clears_the_bar_for_names_with_a_chance_far_under_delta(cost, most, rows, data):
    bar = Mechanism(Accountant(20), 3, seeded(), rows).name_bar(cost, most)
    held = data.draw(st.integers(1, most))
    deviation = rows / math.sqrt(cost)
    alike = held * stats.norm.sf((bar - rows / math.sqrt(held)) / deviation)
    apart = rows * held * stats.norm.sf((bar - 1 / math.sqrt(held)) / deviation)
    assert max(alike, apart) <= NAME_DELTA * (1 + 1e-6)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_name_is_found_only_where_one_member_holds_enough_of_it(protocol):
    held = [{"tea": 50, "spread": 3, "rare": 1}, {"tea": 1, "spread": 3}, {"Öl": 40, "spread": 3}]

    def program(joint, seat):
        weights = NAME_UNIT * np.array([*held[seat].values(), 0])
        return joint.names(NAMES, [*held[seat], "never held"], weights, cost=2, most=1)

    assert run(3, program, protocol) == [["tea", "Öl"]] * 3


def pooled_tables(offers):
    """Each attempt's pooled table, and the union."""
    tables = []

    def take_part(names, joint):
        def total(table):
            pooled = joint.sum(table.astype(object), bound=2**70, opening=EXACT_ONLY) % 2**64
            tables.append(pooled.astype(np.uint64))
            return tables[-1].copy()

        return union(names, total, Stream())

    return tables, rehearse([partial(take_part, names) for names in offers], SumProtocol())[0]


@given(st.lists(st.sets(st.text(max_size=70), max_size=8), min_size=3, max_size=4))
def test_the_union_of_any_names(offers):
    assert pooled_tables(list(map(list, offers)))[1] == sorted(set().union(*offers))


def test_many_and_long_names_take_larger_tables():
    names = [f"item {number}" for number in range(1500)] + ["x" * 1024]
    tables, found = pooled_tables([names[::2], names[1::2], [*names[:9], "y" * 1025]])
    assert found == sorted(names) and len({table.shape for table in tables}) > 1


def test_the_pooled_table_does_not_show_how_many_members_gave_a_name():
    names = [f"item {number}" for number in range(100)]
    (once, *_), _ = pooled_tables([names, [], []])
    (thrice, *_), _ = pooled_tables([names] * 3)
    assert np.array_equal(once[:, 0] != 0, thrice[:, 0] != 0)
    for table in (once, thrice):
        assert stats.kstest(table[table[:, 0] != 0, 0] / 2**64, "uniform").pvalue > 1e-12
