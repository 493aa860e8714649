"""Every page on a phone and to a screen reader, and a whole journey by keyboard alone."""

from playwright.sync_api import expect

from tests.console.person import approve_at, follow, press, preview, shows, start_job
from tests.group.sites import CLUSTERS, PASSPHRASE
from tests.report.browsers import PHONE, barriers, out_of_view, printed


def test_every_page_fits_a_phone_and_has_no_barriers(each_page, console_at, group):
    def check(text):
        shows(page, text)
        page.wait_for_load_state()
        assert out_of_view(page) == [], text
        assert barriers(page) == [], text

    page, (north, south, west) = each_page, group
    for site in group:
        site.share_many(auto_approve=True)
    group.serve_here(south, west)
    north.run("many patients")
    console = console_at(north.home)
    page.set_viewport_size(PHONE)
    page.goto(console.url)
    check("Log in")
    console.log_in(page)
    south.member.submit("patients", CLUSTERS)
    check("waits for your decision")
    follow(page, "Review")
    check("Disclosure sheet")
    for name, text in [("Requests", "Needs your"), ("Ledger", "Newest"), ("Data sets", "budget")]:
        follow(page, name)
        check(text)
    preview(page, "patients", north.patients)
    check("How it was read")
    start_job(page, "many patients", "Find clusters")
    press(page, "Add a condition")
    check("Selection")
    press(page, "Review the request")
    check("Ask the group")
    follow(page, "Results")
    check("the same signed result")
    follow(page, "Clusters")
    check("Signatures checked")
    paper = printed(page)
    assert "Noisy: epsilon" in paper and "Log out" not in paper


def tab_to(page, words):
    """Press Tab until the focus is on the control with this text or label."""
    for _ in range(60):
        page.keyboard.press("Tab")
        name, is_marked = page.evaluate(
            """() => { const at = document.activeElement, { outlineStyle } = getComputedStyle(at);
            return [(at.labels?.[0] ?? at).textContent, outlineStyle != "none"] }"""
        )
        if name.strip().startswith(words):
            assert is_marked
            return
    raise AssertionError(f"Tab does not reach {words!r}")


def test_from_login_to_a_result_by_keyboard(each_page, console_at, group):
    def enter(words, then):
        tab_to(page, words)
        page.keyboard.press("Enter")
        shows(page, then)
        page.wait_for_load_state()

    page, (north, south, west) = each_page, group
    for site in group:
        site.share_many()
    group.serve_here(south, west)
    page.goto(console_at(north.home).url)
    expect(page.get_by_label("Passphrase")).to_be_focused()
    page.keyboard.type(PASSPHRASE)
    enter("Log in", "Fingerprint")
    enter("Data sets", "Privacy budget")
    enter("Find clusters", "Selection")
    enter("Add a condition", "Remove")
    page.keyboard.type("creat")
    tab_to(page, "Rule")
    page.keyboard.type("is over")
    tab_to(page, "Value")
    page.keyboard.type("-50")
    enter("Review the request", "creatinine > -50")
    enter("Send the request", "Disclosure sheet")
    approve_at(south, west)
    shows(page, "The job is done")
    enter("See the result", "Signatures checked")
