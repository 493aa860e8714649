"""The mined itemsets are those of the pooled baskets, however they are held and counted."""

import signal
import threading
import time
from collections import Counter
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine import compute, limits
from hushmine.errors import InputError
from hushmine.feedback import Feedback
from hushmine.jobs.itemsets import candidates, counting
from hushmine.jobs.itemsets.hopeless import sure_to_come
from hushmine.secure.protocols import PROTOCOLS, SumProtocol
from hushmine.secure.rehearsal import rehearse
from tests.itemsets.baskets import (
    baskets_of,
    brute_counts,
    counts_of,
    job_of,
    mined,
    pooled,
    shares,
    shop,
    small_baskets,
    subsets,
    three_members,
)

DENSE, SPARSE = 10**6, 0


@given(three_members, shares)
def test_a_rehearsal_agrees_with_brute_force(members, support):
    assert counts_of(mined(members, support)) == brute_counts(pooled(members), support)


@pytest.mark.parametrize("one_in", [DENSE, SPARSE])
@given(rows=small_baskets, support=shares, cuts=st.lists(st.integers(0, 25), max_size=4))
def test_any_cut_into_parts_gives_the_same_counts(monkeypatch, one_in, rows, support, cuts):
    monkeypatch.setattr(counting, "_DENSE_ONE_IN", one_in)
    parts = baskets_of(rows, cuts=sorted(cuts))
    assert counts_of(mined([parts], support)) == brute_counts(rows, support)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {(counting, "_DENSE_ONE_IN"): DENSE},
        {(counting, "_BLOCK_ENTRIES"): 3000},
        {(counting, "_BLOCK_ENTRIES"): 3000, (counting, "_DENSE_ONE_IN"): DENSE},
        {(counting, "_KEPT_ROW_BYTES"): 0, (counting, "_BLOCK_BYTES_PER_ENTRY"): 0},
        {(candidates, "BATCH"): 500},
    ],
    ids=["sparse", "dense", "sparse blocks", "dense blocks", "rows not kept", "batches"],
)
def test_every_way_of_counting_agrees_with_brute_force(monkeypatch, settings):
    for (module, name), value in settings.items():
        monkeypatch.setattr(module, name, value)
    # The second half has items that are in over 512 baskets, so their rows take several lines.
    rows = shop(3000) + [[*row, "bag", "card", "stamp"][-5:] for row in shop(1500, seed=1)]
    expected = brute_counts(rows, Fraction(1, 1000))
    assert max(map(len, expected)) >= 5
    assert counts_of(mined([rows], 0.001)) == expected


@pytest.mark.parametrize("length", [15, 16, 17, 18, 33, 34, 50])
def test_long_sparse_baskets_are_counted_to_their_ends(monkeypatch, length):
    monkeypatch.setattr(counting, "_DENSE_ONE_IN", SPARSE)
    names = [f"item {item}" for item in range(length)]
    rows = [names] * 65 + [names[1::2], names[:3]]
    expected = Counter(subset for row in rows[-2:] for subset in subsets(row, longest=3))
    expected.update(dict.fromkeys(subsets(names, longest=3), 65))
    assert counts_of(mined([rows], 0.01, max_length=3)) == expected


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("members", [3, 5])
def test_all_protocols_give_the_same_itemsets(protocol, members):
    held = [shop(100 * (seat + 1), items=80, seed=seat) for seat in range(members)]
    expected = brute_counts(pooled(held), Fraction(1, 100))
    assert counts_of(mined(held, 0.01, protocol=protocol, min_cell=5)) == expected


def test_members_need_no_common_catalog():
    """Enough items that some share a hash prefix, and that the search takes its longer way."""
    held = [[[f"{seat}-{item}", f"é{item}"] for item in range(1500)] * 2 for seat in range(3)]
    held[0] += [[f"rare {item}"] for item in range(3000)]
    expected = brute_counts(pooled(held), Fraction(2, 12000))
    assert counts_of(mined(held, "2/12000")) == expected


@given(
    small_baskets, shares, st.sampled_from(["all", "closed", "maximal"]), st.integers(1, 3),
    st.none() | st.integers(0, 2),
)  # fmt: skip
def test_closed_and_maximal_do_not_depend_on_length_limits(rows, support, keep, shortest, more):
    longest = None if more is None else shortest + more
    counts = brute_counts(rows, support)

    def kept(items):
        above = [count for other, count in counts.items() if other > items]
        return {"all": True, "closed": counts[items] not in above, "maximal": not above}[keep]

    expected = {
        items: count
        for items, count in counts.items()
        if kept(items) and shortest <= len(items) <= (longest or 99)
    }
    result = mined([rows], support, keep=keep, min_length=shortest, max_length=longest)
    assert counts_of(result) == expected


def test_each_level_takes_at_most_ten_round_trips():
    members = [baskets_of(["abcdef"] * 40_000)] * 3
    rounds = [mined(members, 0.9, max_length=length).run.rounds for length in range(1, 7)]
    assert all(0 < later - earlier <= 10 for earlier, later in pairwise(rounds))


def test_a_member_is_told_which_of_its_frequent_items_are_absent():
    notes = []
    west = baskets_of([["bread", "Melk"]] * 4 + [["bread", "jam"]], "west")
    result = mined([[["bread", "milk"]] * 10] * 2 + [west], 0.5, Feedback(note=notes.append))
    [note] = notes
    assert "west has 1 item" in note
    assert "Melk." in note
    assert "jam" not in note
    assert not result.found.notes


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_ITEMSETS", 254, "more than 254 frequent itemsets"),
        ("MAX_CANDIDATES", 69, "more than 69 sets of 4 items"),
        ("MAX_FREQUENT_ITEMS", 7, "more than 7 items"),
    ],
)
def test_a_limit_is_exact_and_its_refusal_gives_advice(monkeypatch, limit, value, cause):
    members = [["abcdefgh"]] * 3
    monkeypatch.setattr(limits, limit, value + 1)
    assert len(mined(members, 1).found) == 255
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"{cause}.*Raise the minimum support"):
        mined(members, 1)


def test_a_hopeless_support_is_refused_before_any_long_itemset_is_counted():
    rows, lengths = [[f"item {item}" for item in range(60)]] * 5, []
    feedback = Feedback(transcript=lambda line: lengths.append(line.get("length", 1)))
    with pytest.raises(InputError, match="support is too low"):
        mined([rows], 0.5, feedback)
    assert max(lengths) <= 2
    assert len(mined([rows], 0.5, max_length=3).found) == 60 + 1770 + 34220


@pytest.mark.parametrize(
    ("name", "support", "itemsets", "closed", "maximal", "rules", "simple_rules"),
    [
        ("groceries.csv", "0.1%", 13_492, 13_464, 7_794, 5_829, 5_668),
        ("retail.dat", "0.1%", 7_589, 7_572, 3_452, 6_192, 5_731),
        ("retail.dat", "0.05%", 19_242, None, None, None, None),
        ("T10I4D100K.dat", "0.1%", 27_532, None, None, None, None),
        ("mushroom.dat", "10%", 574_431, None, None, None, None),
        ("chess.dat", "60%", 254_944, None, None, None, None),
        ("contextPasquier99.txt", "40%", 15, 5, None, None, None),
    ],
)
def test_public_files_split_three_unequal_ways(
    real_data, tmp_path, name, support, itemsets, closed, maximal, rules, simple_rules
):
    import hushmine as hm

    lines = (real_data / "baskets" / name).read_bytes().splitlines(keepends=True)
    cuts = [0, len(lines) // 5, len(lines) * 3 // 5 - len(lines) // 20, len(lines)]
    paths = [tmp_path / f"{seat}-{name}" for seat in range(3)]
    for seat, path in enumerate(paths):
        path.write_bytes(b"".join(lines[cuts[seat] : cuts[seat + 1]]))
    found = hm.frequent_itemsets(
        hm.Sites(paths), support, exact=True, min_cell=5 if len(lines) > 100 else 1
    )
    assert len(found) == itemsets
    if closed:
        assert len(found.closed()) == closed
    if maximal:
        assert len(found.maximal()) == maximal
        assert len(found.rules(0.5)) == rules
        assert len(found.rules(0.5, max_consequents=1)) == simple_rules


def random_baskets(count, items, share):
    held = np.random.default_rng(0).random((count, items)) < share
    return [[str(item) for item in np.flatnonzero(row)] for row in held]


@pytest.mark.parametrize(
    ("items", "share", "support", "most_tested"), [(60, 0.8, 0.05, 2000), (600, 0.3, 0.02, 200_000)]
)
def test_dense_baskets_are_refused_before_their_itemsets_take_memory(
    items, share, support, most_tested
):
    tested = []
    feedback = Feedback(
        transcript=lambda line: tested.append(line.get("tested", 0) * ("length" in line))
    )
    with pytest.raises(InputError, match="more than 20,000,000 frequent itemsets"):
        mined([random_baskets(3000, items, share)], support, feedback)
    assert sum(tested) < most_tested


@given(small_baskets, shares, st.integers(1, 3))
def test_the_floor_under_the_itemsets_to_come_is_never_too_high(rows, support, length):
    whole = mined([rows], support).found.lattice
    if whole.longest >= length:
        known, threshold = whole.up_to(length), job_of(support).min_support.of(len(rows))
        sure = sure_to_come(
            known.count, known.first_child, known.level(length - 1), threshold, 9, 1
        )
        assert sure <= len(whole) - len(known)


def test_too_many_items_get_no_advice_about_lengths(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FREQUENT_ITEMS", 7)
    with pytest.raises(InputError, match=r"Raise the minimum support\.$"):
        mined([["abcdefgh"]], 1, max_length=1)


def test_ctrl_c_stops_every_members_counting():
    """The others are in the middle of a long count, which they must not finish."""
    started, threads, finished = threading.Barrier(3), [], []

    def count(joint):
        threads.append(threading.current_thread())
        started.wait()
        if joint.channels.seat == 0:
            signal.raise_signal(signal.SIGINT)
        compute.in_parallel(lambda _: time.sleep(0.01), range(3000))
        finished.append(joint)

    with pytest.raises(KeyboardInterrupt):
        rehearse([count] * 3, SumProtocol())
    for thread in set(threads) - {threading.current_thread()}:
        thread.join()
    assert not finished
    spans = compute.over_spans(lambda start, stop: stop - start, 10**6, 10**5)
    assert max(spans) * 10**5 <= 3 * 10**8
