"""q-values and intervals: against SciPy, and against data whose truth is known."""

import numpy as np
import pytest
from scipy.stats import binomtest, false_discovery_control

from hushmine.jobs.itemsets.listing import Listing
from tests.itemsets.baskets import job_of, mined, table
from tests.itemsets.noisy_runs import dealt, noisy


def unrelated(seed, count, chances):
    held = np.random.default_rng(seed).random((count, len(chances))) < chances
    return [[str(item) for item in np.flatnonzero(row)] for row in held]


def rules_in(rows, support, seed, **asked):
    """With no seed for the noise, from an exact job."""
    if seed is None:
        return table(mined([rows], support, **asked))
    found = noisy(dealt(rows), support, seed, **asked)[0]
    return Listing(job_of(support, **asked), found).table()


def test_q_values_are_benjamini_and_hochbergs_over_all_rules_tried():
    rows = [[*row, "5"] if "0" in row else row for row in unrelated(0, 300, [0.5] * 6)]
    rules = rules_in(rows, "1/300", None, min_confidence=0, max_length=3)
    assert len(rules) == 15 * 2 + 20 * 6
    assert rules["q_value"].to_list() == pytest.approx(false_discovery_control(rules["p_value"]))

    # Those that a filter hides still count, each as if its p-value were 1.
    some = rules_in(rows, "1/300", None, min_confidence=0.7, max_length=3)
    padded = [*some["p_value"], *[1] * (len(rules) - len(some))]
    assert some["q_value"].to_list() == pytest.approx(false_discovery_control(padded)[: len(some)])


def test_an_exact_confidence_has_wilsons_interval():
    for rule in rules_in(
        unrelated(1, 60, [0.9, 0.5, 0.2]), 0.05, None, min_confidence=0
    ).to_dicts():
        tries = round(rule["antecedent_support"] * 60)
        expected = binomtest(rule["count"], tries).proportion_ci(method="wilson")
        assert (rule["confidence_low"], rule["confidence_high"]) == pytest.approx(
            expected, abs=1e-4
        )


@pytest.mark.parametrize("epsilon", [None, 3.0, 8.0], ids=["exact", "much noise", "default cap"])
def test_unrelated_items_give_no_more_false_findings_than_the_level_says(epsilon):
    chances, jobs = np.linspace(0.33, 0.6, 8), 20
    asked = {"min_confidence": 0, "max_length": 2} | ({"epsilon": epsilon} if epsilon else {})
    tables = [
        rules_in(
            unrelated(seed, 1200, chances),
            0.08,
            seed if epsilon else None,
            **asked,
        )
        for seed in range(jobs)
    ]
    assert min(map(len, tables)) > 45
    p_values = np.concatenate([one["p_value"] for one in tables])
    assert np.mean(p_values < 0.05) < 0.065
    assert sum((one["q_value"] < 0.05).any() for one in tables) <= 3

    lifts = np.concatenate([(one["lift_low"] <= 1) & (one["lift_high"] >= 1) for one in tables])
    confidences = [
        rule["confidence_low"] <= chances[int(rule["consequents"][0])] <= rule["confidence_high"]
        for one in tables
        for rule in one.to_dicts()
    ]
    assert min(np.mean(lifts), np.mean(confidences)) > 0.92


def test_pairs_that_only_chance_made_frequent_are_no_findings():
    """Each is expected in 40 baskets, and a few of the 1,770 reach the 57 that are needed."""
    tables = [
        rules_in(unrelated(seed, 4000, [0.1] * 60), "57/4000", None, min_confidence=0)
        for seed in range(5)
    ]
    assert all(len(one) and (one["p_value"] < 0.05).any() for one in tables)
    assert sum((one["q_value"] < 0.05).any() for one in tables) <= 1


def test_a_real_association_is_found_through_the_noise():
    rows = unrelated(0, 3000, [0.3] * 5)
    rows = [[*row, "x"] if "0" in row and place % 2 else row for place, row in enumerate(rows)]
    rules = rules_in(rows, 0.05, 0, min_confidence=0.4, max_length=2).to_dicts()
    findings = [rule for rule in rules if rule["q_value"] < 0.01 and rule["lift_low"] > 1]
    assert {(*rule["antecedents"], *rule["consequents"]) for rule in findings} == {
        ("0", "x"),
        ("x", "0"),
    }
