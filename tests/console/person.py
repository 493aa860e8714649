"""What a person does at a page, and what the other members do meanwhile."""

import re

from playwright.sync_api import expect

from tests.group.sites import until


def loaded(page):
    """A page's text is there before its scripts have run, and a test is quick enough to notice."""
    expect(page.locator("html")).to_have_js_property("ownerDocument.readyState", "complete")


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    loaded(page)


def press(page, name):
    page.get_by_role("button", name=name).click()
    loaded(page)


def shows(page, text):
    expect(page.get_by_role("main")).to_contain_text(text, use_inner_text=True)
    loaded(page)


def download(page, name):
    with page.expect_download() as started:
        follow(page, name)
    assert re.fullmatch(r"[0-9a-f]+-[a-z_]+\.[a-z]+", started.value.suggested_filename)
    return started.value.path().read_bytes()


def start_job(page, dataset, action):
    follow(page, "Data sets")
    page.get_by_role("region", name=dataset).get_by_role("link", name=action).click()
    loaded(page)


def preview(page, dataset, source):
    follow(page, "Data sets")
    follow(page, "Share a data set")
    page.get_by_label("Name in the group").fill(dataset)
    page.get_by_label("Where the data is").fill(str(source))
    page.get_by_role("button", name="Preview", exact=True).click()
    loaded(page)


def approve_at(*sites):
    for site in sites:
        site.member.approve(undecided_at(site))


def undecided_at(site):
    return until(lambda: [one.id for one in site.member.requests() if one.needs_decision])[0]
