"""Pages say what is so: after a removal, a restart, a second click, Back, or a lost relay."""

import signal
from urllib.parse import urlsplit

from playwright.sync_api import expect

from hushmine.group import Member
from hushmine.sources import ReadOptions
from tests.console.consoles import Client
from tests.console.person import follow, press, preview, shows, start_job
from tests.group.sites import CLUSTERS, PASSPHRASE, RULES, Relay, until


def test_a_removed_members_open_pages_say_so(page, console_at, group):
    north, south, _ = group
    console = console_at(north.home)
    console.log_in(page)
    south.member.submit("patients", CLUSTERS)
    shows(page, "waits for your decision")
    form = page.context.new_page()
    form.goto(page.url + "share")
    south.member.remove("north")
    for tab in (page, form):
        shows(tab, "You are not in a group")
        assert "Online" not in tab.inner_text("body")
        assert tab.locator(".count").count() == 0


def test_a_login_page_outlives_a_restart_and_says_who_is_online(page, console_at, group):
    home = group.sites[0].home
    console = console_at(home)
    console.log_in(page)
    press(page, "Log out")
    shows(page, "approved jobs still run")
    console.close()
    console = console_at(home, urlsplit(console.url).port)
    fresh = page.context.new_page()
    fresh.goto(console.url + "?ended=1")
    shows(fresh, "offline, and no job runs")
    assert "still run" not in fresh.inner_text("main")
    page.get_by_label("Passphrase").fill(PASSPHRASE)
    press(page, "Log in")
    shows(page, "Fingerprint")


def test_lists_tell_jobs_and_their_endings_apart(page, console_at, group):
    north, south, _ = group
    console = console_at(north.home)
    console.log_in(page)
    south.member.deny(
        south.member.submit("prescriptions", RULES.but(exact=False, purpose="Audit 7"))
    )
    asked = south.member.submit("prescriptions", RULES)
    follow(page, "Review")
    page.get_by_role("button", name="Deny").dblclick()
    shows(page, "This request has ended")
    # As if both clicks had got through.
    again = Client(console.url).log_in().post("deny", id=asked)
    assert (again.status, "This request has ended" in again.text) == (200, True)

    follow(page, "Requests")
    withdrawn = page.get_by_role("row", name="Audit 7")
    expect(withdrawn).to_contain_text("Withdrawn")
    expect(withdrawn).not_to_contain_text("Exact")
    denied = page.get_by_role("row", name="Denied")
    expect(denied).to_contain_text("Exact")
    expect(denied).to_contain_text("confidence 40%")


def test_review_and_data_sets_say_what_would_fail(page, console_at, group):
    def is_refused(cause):
        press(page, "Review the request")
        shows(page, "This request cannot be sent")
        expect(page.get_by_role("alert")).to_contain_text(cause)
        assert "The request waits" not in page.inner_text("main")
        assert page.get_by_role("button", name="Send the request").count() == 0

    north, south, west = group
    group.serve_here(south, west)
    console_at(north.home).log_in(page)
    start_job(page, "patients", "Find clusters")
    page.get_by_text("More on privacy").click()
    page.get_by_label("Smallest cell").fill("2")
    is_refused("use “Smallest cell (min_cell)” 5 or more")

    follow(page, "Data sets")
    badge = page.get_by_role("region", name="patients").locator(".badge")
    expect(badge).to_have_text("Ready")
    west.member.share("patients", west.patients, ReadOptions(id="id", exclude=("bilirubin",)))
    expect(badge).to_have_text("Columns differ")
    west.share()
    expect(badge).to_have_text("Ready")
    north.patients.write_text(north.patients.read_text() + "late,1,2,3\n")
    expect(badge).to_have_text("Not ready")
    start_job(page, "patients", "Find clusters")
    is_refused("has changed since it was shared")

    group.admit("east")
    start_job(page, "prescriptions", "Find itemsets and rules")
    is_refused("has not confirmed")
    follow(page, "the Group page")
    shows(page, "Confirm who is in the group")


def test_back_and_reload_send_nothing_again(each_page, console_at, group):
    page, north = each_page, group.sites[0]
    console_at(north.home).log_in(page)
    page.get_by_label("Its name in the group").fill("east")
    press(page, "Make an invitation")
    code = page.inner_text("#code")
    page.reload()
    expect(page.locator("#code")).to_have_text(code)
    assert [entry.event for entry in north.member.ledger()].count("invitation") == 3
    follow(page, "Back to the group")
    follow(page, "Open invitations")
    press(page, "Withdraw the invitation of east")
    shows(page, "No code is waiting")

    preview(page, "more", north.patients)
    shows(page, "How it was read")
    follow(page, "Ledger")
    shows(page, "Newest first")
    page.evaluate("history.back()")
    shows(page, "How it was read")
    expect(page.get_by_role("button", name="Share it")).to_be_enabled()


def test_a_frozen_or_lost_relay_holds_up_no_page(page, console_at, tmp_path):
    relay = Relay(tmp_path)
    try:
        member = Member.create(PASSPHRASE, "clinics", "north", relay.url, tmp_path / "north")
        console = console_at(member.home)
        console.log_in(page)
        until(lambda: member.overview().members[0].online)
        relay.process.popen.send_signal(signal.SIGSTOP)
        for name, text in [("Data sets", "Nothing is shared"), ("Group", "Invite a member")]:
            follow(page, name)
            shows(page, text)
            # A page that had waited for the relay would have given up on it, and would say so.
            assert page.inner_text("#relay") == ""
        relay.kill()
        shows(page, "may be out of date")
        expect(page.locator("#me")).to_contain_text("Offline")
        relay.start()
        expect(page.locator("#me")).to_contain_text("Online")
    finally:
        relay.kill()
