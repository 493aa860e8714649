import re
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import apriori, association_rules
from playwright.sync_api import expect

from hushmine import limits
from hushmine.jobs.itemsets.listing import Listing
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.run import run_local
from hushmine.report.page import for_own_eyes, render
from hushmine.sources import read_baskets
from tests.report.browsers import HOSTILE, holds_no_injected_element, table_rows

ITEMS = ["whole milk", "Soy Milk", "bread", "jam", "tea", "rice"]
HELD = pd.DataFrame(np.random.default_rng(0).random((211, 6)) < 0.55, columns=ITEMS)
BASKETS = [list(HELD.columns[row]) for row in HELD.to_numpy()]
FREQUENT = apriori(HELD, 0.1, use_colnames=True)
RULES = association_rules(FREQUENT, len(HELD), min_threshold=0.501)


def mined(baskets, support, confidence=None, **settings):
    job = ItemsetJob(
        min_support=Ratio.parse(support, "support"),
        min_confidence=confidence and Ratio.parse(confidence, "confidence"),
        min_cell=1,
        **settings,
    )
    return run_local(job, [read_baskets(baskets)[0]])


@pytest.fixture
def show(page, tmp_path):
    def open_report(result):
        (tmp_path / "report.html").write_text(render(result), encoding="utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        assert page.requested == [page.url]

    return open_report


def every_row(page):
    rows = table_rows(page, "#listing")
    while (following := page.get_by_role("button", name="Next")).is_enabled():
        following.click()
        rows += table_rows(page, "#listing")
    return rows


def numbers(text):
    return [float(number) for number in re.findall(r"[\d.]+", text.replace(",", ""))]


def painted(page):
    return page.evaluate(
        """() => { const { width, height } = scatter;
        return scatter.getContext("2d").getImageData(0, 0, width, height).data.some(Boolean) }"""
    )


def test_the_table_holds_the_rules_of_mlxtend(page, show):
    show(mined(BASKETS, 0.1, 0.501))
    rows = every_row(page)
    shown = {(ifs, thens): figures for ifs, thens, *figures in rows}
    assert len(rows) == len(RULES) > 40
    for rule in RULES.itertuples():
        figures = [numbers(text)[0] for text in shown[rule.antecedents, rule.consequents][:4]]
        expected = [rule.support * len(HELD), 100 * rule.support, 100 * rule.confidence, rule.lift]
        assert figures == pytest.approx(expected, rel=0.007)
    assert painted(page)
    assert page.locator("#graph .rule").count() == 12


def test_the_table_holds_the_itemsets_of_mlxtend(page, show):
    show(mined(BASKETS, 0.1, min_length=3))
    shown = {items: (int(length), int(count)) for items, length, count, _ in every_row(page)}
    assert shown == {
        one.itemsets: (len(one.itemsets), round(one.support * len(HELD)))
        for one in FREQUENT.itertuples()
        if len(one.itemsets) >= 3
    }


def test_noisy_rules_show_their_margins_intervals_and_doubts(page, show):
    held = np.random.default_rng(1).random((3000, 5)) < 0.5
    held[:, 1] |= held[:, 0] & held[:, 4]
    baskets = [list(HELD.columns[:5][row]) for row in held if row.any()]
    # A rehearsal's noise repeats.
    job = ItemsetJob(min_support=Ratio(1, 5), min_confidence=Ratio(1, 2))
    result = run_local(job, [read_baskets(baskets[at::3])[0] for at in range(3)])
    show(result)
    assert page.locator("#listing .whisker").count() == min(len(result.found), 20)
    rows, stored = every_row(page), Listing(result.job, result.found).table().to_dicts()
    assert {rule["doubtful"] for rule in stored} == {True, False}
    for (ifs, _, count, _, confidence, lift, q_value), rule in zip(rows, stored, strict=True):
        assert ifs == set(rule["antecedents"])
        assert numbers(count) == [rule["count"], rule["margin"]]
        assert ("near a threshold" in count) == rule["doubtful"]
        ends = [100 * rule[f"confidence{end}"] for end in ("", "_low", "_high")]
        assert numbers(confidence) == pytest.approx(ends, abs=0.11)
        ends = [rule[f"lift{end}"] for end in ("", "_low", "_high")]
        assert numbers(lift) == pytest.approx(ends, abs=0.011)
        assert numbers(q_value) == pytest.approx([max(rule["q_value"], 1e-4)], rel=0.06)


def test_noisy_itemsets_have_whiskers(page, show):
    result = mined(BASKETS * 15, 0.4, epsilon=2)
    show(result)
    margins = Listing(result.job, result.found).figures()["margin"].tolist()
    assert [numbers(row[2])[1] for row in every_row(page)] == margins
    assert page.locator(".whisker").count() == 2 * len(ITEMS)


def test_searching_and_sorting_by_keyboard(page, show):
    show(mined(BASKETS, 0.1, 0.501))
    page.get_by_label("Search items").fill("soy TEA")
    both = {"Soy Milk", "tea"}
    expected = {(a, c) for a, c in RULES[["antecedents", "consequents"]].values if both <= a | c}
    assert {(row[0], row[1]) for row in every_row(page)} == expected
    page.get_by_label("Side of the rule").select_option(label="under If")
    assert {(row[0], row[1]) for row in every_row(page)} == {r for r in expected if both <= r[0]}

    page.get_by_label("Search items").fill("caviar")
    expect(page.get_by_role("status")).to_have_text("Nothing matches this search.")
    assert not painted(page)
    page.get_by_label("Search items").fill("")
    for descending in (True, False):
        page.get_by_role("button", name="Lift").press("Enter")
        lifts = [numbers(row[5])[0] for row in every_row(page)]
        assert lifts == sorted(lifts, reverse=descending)
    page.get_by_role("button", name="Then").press("Enter")
    firsts = [min(name.lower() for name in row[1]) for row in every_row(page)]
    assert firsts == sorted(firsts)


def test_a_dot_lies_at_its_support_and_confidence(page, show):
    show(mined([["a", "b"]] * 20 + [["a"]] * 20 + [["c"]] * 60, 0.1, 0.5))
    across = page.locator(".layers text").get_by_text("20%", exact=True).bounding_box()
    up = page.locator(".layers text").get_by_text("50%", exact=True).bounding_box()
    page.mouse.move(across["x"] + across["width"] / 2, up["y"] + up["height"] / 2)
    expect(page.locator("#pointed")).to_have_text(
        "If a, then b: support 20.0%, confidence 50.0%, lift 2.50"
    )


def test_a_large_result_is_cut_short_and_says_so(page, show):
    show(mined([list("abcdefghijkl")] * 5, 1, 1))
    total = 3**12 - 2**13 + 1
    assert f"the first {limits.MAX_REPORT_ROWS:,} of {total:,} rules" in page.inner_text("main")
    expect(page.get_by_role("status")).to_have_text(f"1 to 20 of {limits.MAX_REPORT_ROWS:,}")
    assert painted(page)


@pytest.mark.parametrize("confidence", [None, 0.5])
def test_an_empty_result_says_why(page, show, confidence):
    show(mined([["a"], ["b"]], 0.9, confidence))
    assert "Lower the minimum support" in page.inner_text("main")
    assert page.locator("#listing").count() == 0


@pytest.mark.parametrize("confidence", [None, 0.5])
def test_names_stay_text(page, show, confidence):
    show(mined([[*HOSTILE, "a\u202eb"]] * 3, 0.5, confidence, max_length=2))
    assert set().union(*(row[0] for row in every_row(page))) == {*HOSTILE, r"a\u202eb"}
    assert holds_no_injected_element(page)


def test_the_policy_lets_no_other_script_run(browser, tmp_path):
    added = "<script>document.title = 'ran'</script></body>"
    report = tmp_path / "report.html"
    report.write_text(render(mined(BASKETS, 0.1, 0.5)).replace("</body>", added), encoding="utf-8")
    with browser.new_page() as page:
        page.goto(report.as_uri())
        assert page.title().endswith("hushmine")
        assert len(table_rows(page, "#listing")) == 20


def test_a_groups_report_does_not_show_how_one_member_spells():
    result = mined(BASKETS, 0.1, 0.5)
    result = replace(result, run=msgspec.structs.replace(result.run, mode="group"))
    assert "Soy Milk" in for_own_eyes(result, None)
    assert "Soy Milk" not in render(result)
    assert "soy milk" in render(result)
