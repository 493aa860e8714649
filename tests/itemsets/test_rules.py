"""Rules, their measures and their use, against brute force, mlxtend and SciPy."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder
from scipy.stats import fisher_exact, hypergeom

import hushmine as hm
from hushmine import limits
from hushmine.errors import InputError
from hushmine.jobs.itemsets import recommend, rules
from hushmine.jobs.itemsets.inference import Inference
from hushmine.jobs.itemsets.measures import RuleCounts
from hushmine.jobs.itemsets.settings import RULE_SORTS
from tests.itemsets.baskets import (
    baskets_of,
    brute_counts,
    brute_rules,
    mined,
    rules_of,
    shares,
    shop,
    small_baskets,
    subsets,
    table,
)

low_supports = st.sampled_from([Fraction(1, 25), Fraction(1, 10), Fraction(1, 4)])
named = st.sets(st.sampled_from("abc"), max_size=2)


@settings(max_examples=300)
@given(
    rows=small_baskets,
    support=low_supports,
    confidence=st.just(0) | shares,
    lift=st.none() | st.sampled_from([1, Fraction(6, 5), 2]),
    ifs=st.just(set()) | named,
    thens=st.just(set()) | named,
    consequents=st.none() | st.integers(1, 2),
    shortest=st.integers(1, 3),
    non_redundant=st.booleans(),
)
def test_every_mix_of_options_agrees_with_brute_force(
    rows, support, confidence, lift, ifs, thens, consequents, shortest, non_redundant
):
    counts = brute_counts(rows, support)

    def sure(left, right):
        return Fraction(counts[left | right], counts[left])

    def kept(left, right):
        general = subsets(left, longest=len(left) - 1) if non_redundant else []
        return (
            sure(left, right) * len(rows) / counts[right] >= (lift or 0)
            and ifs <= left
            and thens <= right
            and len(right) <= (consequents or 99)
            and len(left | right) >= shortest
            and all(sure(part, right) < sure(left, right) for part in general)
        )

    result = mined(
        [rows],
        support,
        min_confidence=confidence,
        min_lift=lift,
        if_items=tuple(item.upper() for item in ifs),
        then_items=tuple(thens),
        max_consequents=consequents,
        min_length=shortest,
        non_redundant=non_redundant,
    )
    assert rules_of(result) == {rule for rule in brute_rules(counts, confidence) if kept(*rule)}


def by_sets(frame, *columns):
    keys = frame[list(columns)].map(sorted).astype(str).sum(axis=1)
    return frame.iloc[np.argsort(keys.to_numpy())].reset_index(drop=True)


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
def test_tables_have_mlxtends_columns_and_values():
    rows = [[*row, "bag"] for row in shop(600, items=60)]
    encoder = TransactionEncoder().fit(rows)
    frame = pd.DataFrame(encoder.transform(rows), columns=encoder.columns_)
    theirs = fpgrowth(frame, min_support=0.0301, use_colnames=True)
    sites = hm.Sites([rows[:100], rows[100:250], rows[250:]])
    ours = hm.frequent_itemsets(sites, min_support=0.0301, exact=True)
    pd.testing.assert_frame_equal(*(by_sets(one, "itemsets") for one in (ours.to_pandas(), theirs)))

    their_rules = association_rules(theirs, min_threshold=0.3001)
    sides = ("antecedents", "consequents")
    assert np.isinf(their_rules["conviction"]).any()
    our_rules = ours.rules(0.3001).to_pandas()
    pd.testing.assert_frame_equal(by_sets(our_rules, *sides), by_sets(their_rules, *sides))

    longer = hm.frequent_itemsets(rows, 0.0301, min_length=3).rules(0.3001).to_pandas()
    lengths = their_rules["antecedents"].map(len) + their_rules["consequents"].map(len)
    pd.testing.assert_frame_equal(
        by_sets(longer, *sides), by_sets(their_rules[lengths >= 3], *sides)
    )


@given(small_baskets)
def test_p_values_are_fishers_exact_test(rows):
    for rule in table(mined([rows], 0.1, min_confidence=0)).head(20).iter_rows(named=True):
        cells = np.zeros((2, 2), int)
        for row in map(set, rows):
            sides = (row.issuperset(rule[side]) for side in ("antecedents", "consequents"))
            cells[tuple(1 - held for held in sides)] += 1
        assert rule["p_value"] == pytest.approx(fisher_exact(cells, alternative="greater").pvalue)


@pytest.mark.parametrize("both", [1, 59_000, 59_999, 60_000, 60_001, 61_000, 90_000, 200_000])
def test_p_values_hold_for_ten_million_baskets(both):
    counts = RuleCounts(1e7, *(np.array([count], float) for count in (3e6, 2e5, both)))
    expected = hypergeom.logsf(both - 1, 10**7, 3 * 10**6, 2 * 10**5)
    exact = Inference(counts, RuleCounts(0, *np.zeros((3, 1))))
    assert exact.log_p_values()[0] == pytest.approx(expected, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("sort", RULE_SORTS)
def test_rules_come_best_first(sort):
    found = table(mined([shop(500, items=50)], 0.01, min_confidence=0.2, sort=sort))
    lengths = found["antecedents"].list.len() + found["consequents"].list.len()
    values = lengths if sort == "length" else found[sort]
    assert values.n_unique() > 2
    assert values.is_sorted(descending=sort not in ("length", "p_value"))


def test_more_rules_than_first_expected_are_all_kept(monkeypatch):
    monkeypatch.setattr(rules, "_CAPACITY", 10)
    expected = brute_rules(brute_counts(["abcde"], 1), 1)
    assert rules_of(mined([["abcde"]], 1, min_confidence=1)) == expected


@pytest.mark.parametrize(
    ("limit", "asked"), [("MAX_RULES", {}), ("MAX_RULES_TRIED", {"min_lift": 2})]
)
def test_too_many_rules_are_refused_with_advice(monkeypatch, limit, asked):
    monkeypatch.setattr(limits, limit, 179)
    with pytest.raises(InputError, match=r"more than 179 rules.*Raise the minimum"):
        mined([["abcde"]], 1, min_confidence=1, **asked)


@given(small_baskets, small_baskets, low_supports, shares, st.none() | st.integers(1, 2))
def test_recommendations_agree_with_brute_force(monkeypatch, rows, new, support, confidence, top):
    monkeypatch.setattr(recommend, "_BATCH", 3)
    counts = brute_counts(rows, support)
    known = brute_rules(counts, confidence)
    result = mined([rows], support, min_confidence=confidence)
    frames = recommend.recommendations(result.job, result.found, baskets_of(new, cuts=[0, 2]), top)
    offered = [row for frame in frames for row in frame.iter_rows(named=True)]
    for number, basket in enumerate(map(set, new), 1):
        best = {}
        for left, right in known:
            for item in right - basket if left <= basket else ():
                best[item] = max(best.get(item, 0), counts[left | right] / counts[left])
        own = [row for row in offered if row["basket"] == number]
        assert [row["confidence"] for row in own] == sorted(best.values(), reverse=True)[:top]
        assert len({row["item"] for row in own}) == len(own)
        assert all(best[row["item"]] == row["confidence"] for row in own)
        assert all(basket.issuperset(row["antecedents"]) for row in own)
