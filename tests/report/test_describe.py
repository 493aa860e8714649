"""A description's report, in a browser."""

import hushmine as hm
from hushmine.report.page import for_own_eyes
from tests.describe.samples import patients, sites
from tests.report.browsers import (
    HOSTILE,
    PHONE,
    barriers,
    holds_no_injected_element,
    out_of_view,
    printed,
    table_rows,
)
from tests.report.test_layout import show


def test_it_shows_every_group_with_margins_and_users_text_as_text(page, tmp_path):
    frame = patients(6000).rename(columns={"spend": HOSTILE[0]}).replace("East", HOSTILE[1])
    found = hm.describe(sites(frame), group_by="age", bands="age=35,42,49,56,63")
    show(page, tmp_path, found.result)
    assert holds_no_injected_element(page) and barriers(page) == []
    assert [f"{HOSTILE[0]}, mean (SD)"] in [row[:1] for row in table_rows(page, "#table1")]
    bars = page.locator(".histogram rect").count()
    assert bars == page.locator(".histogram .whisker").count() > 10
    assert "epsilon 8" in page.inner_text("#methods") and "age is cut into" in found.methods

    paper = printed(page)
    assert all(f"{group['rows']:,} (" in paper for group in found.groups[1:])
    page.set_viewport_size(PHONE)
    assert out_of_view(page) == [] and barriers(page) == []
    assert page.locator("#table1 td").first.get_attribute("data-label") == "All"


def test_a_phone_shows_all_of_a_members_own_figures(page, tmp_path):
    frame = patients(600)
    result = hm.describe(sites(frame), group_by="age", bands="age=35,49,63", exact=True).result
    result.own[0].frame.write_csv(tmp_path / "own.csv")
    page.set_viewport_size(PHONE)
    show(page, tmp_path, result)
    body = for_own_eyes(result, None, own_tables={"own": tmp_path / "own.csv"})
    page.locator(".page").evaluate("(page, body) => { page.innerHTML = body }", str(body))
    assert len(table_rows(page, "#own")) > 15
    assert out_of_view(page) == []
    assert page.locator("#own .scroll").evaluate("box => box.scrollHeight <= box.clientHeight")
