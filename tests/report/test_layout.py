"""The report on a phone, on paper and to a screen reader, in both browsers."""

import numpy as np
import pytest

from hushmine import limits
from hushmine.report.page import render
from tests.report.browsers import PHONE, barriers, out_of_view, printed, table_rows
from tests.report.test_rules import mined

GOODS = ["ham", "hamburger meat", "fruit/vegetable juice", "rolls, buns", "other vegetables", "jam"]
BASKETS = [
    [name for name, held in zip(GOODS, row, strict=True) if held]
    for row in np.random.default_rng(0).random((300, len(GOODS))) < 0.6
]


def show(page, tmp_path, result):
    (tmp_path / "report.html").write_text(render(result), encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())


@pytest.mark.parametrize("confidence", [None, 0.5])
def test_it_fits_a_phone_and_has_no_barriers(each_page, tmp_path, confidence):
    each_page.set_viewport_size(PHONE)
    show(each_page, tmp_path, mined(BASKETS, 0.1, confidence))
    assert len(table_rows(each_page, "#listing")) == 20
    assert out_of_view(each_page) == []
    assert barriers(each_page) == []


def test_paper_has_every_rule_and_names_the_search(each_page, tmp_path):
    page, result = each_page, mined(BASKETS, 0.1, 0.5)
    show(page, tmp_path, result)
    text, total = printed(page), len(result.found)
    assert f"There are {total} rules. All are printed." in text
    table = text[text.index("All are printed") : text.index("Support is the share")]
    assert table.count("%") == 4 * total > 400  # Support, confidence and its two ends.
    assert "Values opened" in text
    assert len(table_rows(page, "#listing")) == 20

    page.get_by_label("Search items").fill("jam")
    page.get_by_label("Side of the rule").select_option(label="under Then")
    matching = page.inner_text("#showing").split()[-1]
    assert f"{matching} of {total} rules match the search for “jam”, under Then." in printed(page)


def test_paper_says_when_it_stops_short(page, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PRINTED_ROWS", 30)
    show(page, tmp_path, mined(BASKETS, 0.1))
    assert "The first 30 are printed; itemsets.csv has them all." in printed(page)


def test_a_whole_name_finds_that_item_alone(page, tmp_path):
    def found(query):
        page.get_by_label("Search items").fill(query)
        return {row[0] for row in table_rows(page, "#listing")}

    show(page, tmp_path, mined(BASKETS, 0.1, max_length=2))
    assert {"hamburger meat"} in found("ham")
    page.get_by_label("Whole names").check()
    assert found("Ham") == {frozenset({"ham", other}) for other in GOODS}
    assert found("rolls, buns, ham") == {frozenset({"ham", "rolls, buns"})}
    assert found("hamb") == set()
