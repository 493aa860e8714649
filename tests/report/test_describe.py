"""A description's report, in a browser."""

import hushmine as hm
from tests.describe.samples import patients, sites
from tests.report.browsers import (
    HOSTILE,
    PHONE,
    barriers,
    holds_no_injected_element,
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
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
