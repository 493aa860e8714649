"""What colluders see of an exact job's threshold tests, and the tests that it saves."""

from collections import Counter
from functools import partial
from itertools import combinations

import numpy as np
import pytest

from hushmine.feedback import Feedback
from hushmine.jobs.itemsets import screening
from hushmine.jobs.itemsets.catalog import ITEMS
from hushmine.jobs.itemsets.program import mine
from hushmine.jobs.names import hashes
from hushmine.privacy.openings import Opening
from hushmine.secure import threshold
from hushmine.secure.joint import LoneJoint
from hushmine.secure.protocols import SumProtocol
from hushmine.secure.rehearsal import rehearse
from tests.itemsets.baskets import baskets_of, counts_of, job_of, mined

KEY = bytes(range(32))


def seen_by_a_and_c(monkeypatch, members):
    """Together they can take the offset off every sum that is tested."""
    numbers = {threshold.A: [], threshold.C: []}
    offset_sum = threshold._offset_sum

    def recorded(party, protocol, value):
        number = offset_sum(party, protocol, value)
        numbers.get(party.seat, []).append(number.copy())
        return number

    def take_part(rows, joint):
        return mine(joint, job_of(0.1), baskets_of(rows), KEY)

    with monkeypatch.context() as patch:
        patch.setattr(threshold, "_offset_sum", recorded)
        rehearse([partial(take_part, rows) for rows in members], SumProtocol())
    return [(a - c).tolist() for a, c in zip(*numbers.values(), strict=True)]


def test_two_of_four_cannot_tell_how_the_others_counts_are_split(monkeypatch):
    # Capped at the threshold of 10, the second and fourth would enter 10 + 3, or else 10 + 10.
    def members(second, fourth):
        holding = [5, second, 5, fourth]
        return [["ab"] * count + [""] * (25 - count) for count in holding]

    uneven = seen_by_a_and_c(monkeypatch, members(22, 3))
    assert uneven == seen_by_a_and_c(monkeypatch, members(12, 13))
    assert uneven[-1][0] == 35 - 10


@pytest.mark.parametrize("bound", [1, 2, 15, 16, 31, 32, 300, 2**20 - 1, 2**20, 2**43])
def test_counts_on_either_side_of_every_carry(bound):
    powers = 2 ** np.arange(bound.bit_length())
    for goal in {1, bound // 3 + 1, bound}:
        near = np.r_[0, bound, goal, goal + powers, goal - powers, goal + powers - 1]
        totals = np.tile(near.clip(0, bound), 20)

        def program(joint, totals=totals, goal=goal):
            own = (totals + joint.channels.seat) // 3
            return joint.at_least(own, goal, bound=bound, opening=Opening("test", ""))

        for passed in rehearse([program] * 3, SumProtocol()):
            assert passed.tolist() == (totals >= goal).tolist()


@pytest.mark.parametrize(("items", "common"), [(50, 5), (3000, 700), (30_000, 12_000)])
def test_the_search_finds_the_frequent_hashes_however_many(items, common):
    own = hashes.keyed_hashes([b"%d" % item for item in range(items)], KEY)
    counts = np.where(np.arange(items) < common, 5, 3)
    found = hashes.frequent_hashes(LoneJoint(), ITEMS, own, counts, 5, rows=5)
    assert found.tolist() == sorted(own[:common].tolist())


@pytest.mark.parametrize("seed", range(3))
def test_testing_pairs_in_runs_loses_none(monkeypatch, seed):
    monkeypatch.setattr(screening, "MANY_PAIRS", 1)
    random = np.random.default_rng(seed)
    rows = [{f"i{int(200**u)}" for u in random.random(2)} for _ in range(3000)]
    rows += [{f"i{item}", f"i{item + 1}"} for item in range(100, 199, 7)] * 8
    lines = []
    members = [rows[::3], rows[1::3], rows[2::3]]
    found = mined(members, f"8/{len(rows)}", Feedback(transcript=lines.append))
    counts = Counter(
        frozenset(held) for row in rows for size in (1, 2) for held in combinations(row, size)
    )
    assert counts_of(found) == {held: count for held, count in counts.items() if count >= 8}
    items = sum(len(held) == 1 for held in counts_of(found))
    tested = [line["tested"] for line in lines if line["step"] == "pair runs"]
    tested += [line["tested"] for line in lines if line.get("length") == 2 and "tested" in line]
    assert len(tested) == 2
    assert sum(tested) < items * (items - 1) // 4
