"""Logging out, and confirmations that hold only for what their page showed."""

from playwright.sync_api import expect

from hushmine.group import Member
from tests.console.consoles import IDLE_SECONDS, Client
from tests.console.person import follow, press, preview, shows
from tests.group.sites import CLUSTERS, PASSPHRASE


def test_log_out_ends_the_other_tabs_login_too(page, console_at, group):
    north, south, _ = group
    console, other = console_at(north.home), page.context.new_page()
    other.goto(console.url)
    console.log_in(page)
    other.get_by_label("Passphrase").fill(PASSPHRASE)
    press(other, "Log in")
    south.member.submit("patients", CLUSTERS)
    follow(other, "Review")
    shows(other, "Disclosure sheet")
    address = other.url
    assert address.split("/")[3] != page.url.split("/")[3]

    press(page, "Log out")
    for tab in (page, other):
        shows(tab, "You are logged out")
    page.go_back()
    shows(page, "You are logged out")
    page.goto(address)
    expect(page.get_by_label("Passphrase")).to_be_visible()


def test_a_page_locks_itself_when_its_console_has_stopped(page, console_at, group):
    console = console_at(group.sites[0].home)
    page.clock.install()
    console.log_in(page)
    console.close()
    shows(page, "The console does not answer")
    page.clock.fast_forward(1000 * IDLE_SECONDS // 2)
    shows(page, "south")
    page.clock.fast_forward(1000 * (IDLE_SECONDS // 2 + 10))
    shows(page, "This page is locked")
    assert "south" not in page.content()


def test_two_consoles_share_a_browser_and_no_cookie(page, console_at, group):
    first, second = (console_at(site.home) for site in group.sites[:2])
    first.log_in(page)
    with page.expect_request(second.url) as sent:
        second.log_in(page)
    assert "cookie" not in sent.value.all_headers()
    assert page.evaluate("document.cookie") == ""
    page.goto(first.url)
    expect(page.locator("#me")).to_contain_text("north")
    first.skipped_seconds += IDLE_SECONDS + 1
    shows(page, "You are logged out")
    page.goto(second.url)
    expect(page.locator("#me")).to_contain_text("south")


def test_a_stale_page_removes_no_namesake(page, console_at, group, tmp_path):
    north, south, _ = group
    console_at(north.home).log_in(page)
    follow(page, "Remove west")
    shows(page, "Remove west?")
    south.member.remove("west")
    Member.join(PASSPHRASE, south.member.invite("west"), tmp_path / "another")
    press(page, "Remove this member")
    shows(page, "nobody was removed")
    assert [one.name for one in south.member.overview().members] == ["north", "south", "west"]


def test_replacing_and_unsharing_ask_first(page, console_at, group):
    def shared():
        return {one.name: one.own.preview.source for one in north.member.datasets() if one.own}

    north, south, west = group
    before = shared()
    console_at(north.home).log_in(page)
    preview(page, "Patients", south.patients)
    shows(page, f"read from {before['patients']}")
    press(page, "Share it")
    assert shared() == before
    page.get_by_label("Replace what is shared").check()
    press(page, "Share it")
    shows(page, "Shared as Patients")
    assert "south" in shared()["Patients"]

    page.get_by_role("region", name="Patients").get_by_role("link", name="Stop sharing").click()
    shows(page, "Stop sharing Patients?")
    north.member.share("Patients", west.patients)
    press(page, "Stop sharing it")
    shows(page, "so it stays shared")
    page.go_back()
    page.reload()
    press(page, "Stop sharing it")
    shows(page, "no longer shared")
    assert list(shared()) == ["prescriptions"]


def test_a_decision_holds_only_for_the_sheet_that_was_read(console_at, group):
    north, south, west = group
    client = Client(console_at(north.home).url).log_in()
    asked = south.member.submit("patients", CLUSTERS)
    north.member.request(asked)
    sheet = client.get(f"request?id={asked}")
    review = client.post("review", dataset="patients", kind="cluster", k=2, columns="bilirubin")
    previewed = client.post("preview", dataset="more", source=west.patients)

    north.member.share("patients", south.patients)
    west.patients.write_text("weight,height\n" + "70,170\n" * 9)
    assert "the sheet has changed" in client.post("approve", **sheet.hidden).text
    assert "this sheet has changed" in client.post("submit", **review.hidden).text
    assert "has changed since the preview" in client.post("share", **previewed.hidden).text
    assert [one.needs_decision for one in north.member.requests()] == [True]
    assert len(north.member.datasets()) == 2
