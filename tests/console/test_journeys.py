"""A person at the console, in Chromium, with real members and a real relay."""

import csv
import io
import re
import zipfile

import numpy as np
from playwright.sync_api import expect

from hushmine.group import Member
from hushmine.jobs.documents import read_result
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.report.page import render
from hushmine.sources import ReadOptions
from tests.console.consoles import Client
from tests.console.person import (
    approve_at,
    download,
    follow,
    press,
    preview,
    shows,
    start_job,
    undecided_at,
)
from tests.group.sites import (
    CLUSTERS,
    PASSPHRASE,
    RULES,
    Group,
    Process,
    Site,
    environment,
    until,
)
from tests.report.browsers import HOSTILE, holds_no_injected_element, table_rows


def test_from_login_to_clusters(page, console_at, group):
    north, south, west = group
    north.member.unshare("patients")
    group.serve_here(south, west)
    console_at(north.home).log_in(page)
    shows(page, until(lambda: south.member.overview().key_fingerprint))
    for member in south.member.overview().members:
        expect(page.get_by_role("row", name=member.fingerprint)).to_contain_text("Online")

    follow(page, "Data sets")
    follow(page, "Share your part")
    page.get_by_label("Where the data is").fill(f'"{north.patients}"')
    press(page, "Preview")
    shows(page, "120 rows in 3 columns")
    page.get_by_label("Role of id").select_option(label="Id of the row")
    expect(page.get_by_role("button", name="Share it")).to_be_disabled()
    press(page, "Read it again")
    press(page, "Share it")

    follow(page, "Find clusters")
    page.get_by_label("Number of clusters", exact=True).fill("7")
    page.get_by_label("Scale the columns").uncheck()
    press(page, "Review the request")
    press(page, "Change it")
    expect(page.get_by_label("Number of clusters", exact=True)).to_have_value("7")
    page.get_by_label("Number of clusters", exact=True).fill("3")
    page.get_by_label("Exact, with no noise").check()
    press(page, "Review the request")
    shows(page, "Find 3 clusters")
    shows(page, "Exact: no noise protects your rows")
    press(page, "Send the request")
    shows(page, "Waiting for others")
    approve_at(south, west)
    follow(page, "See the result")

    expected = group.rehearsal("patients", CLUSTERS).found
    shows(page, "3 clusters of 360 rows")
    assert [int(row[1]) for row in table_rows(page, "#sizes")] == expected.sizes
    dots = page.locator(".own-rows").evaluate_all("all => all.map(one => one.getAttribute('d'))")
    labels = list(csv.DictReader(io.StringIO(download(page, "Your labels").decode())))
    assert [row["id"] for row in labels] == [f"north-{at}" for at in range(120)]
    own_sizes = np.bincount([int(row["cluster"]) for row in labels]).tolist()
    assert [path.count("M") for path in dots] == own_sizes

    # Nothing of this member is in the report: another member's is the same to the byte.
    report = download(page, "Report to forward").decode()
    assert report == render(read_result(until(west.member.results)[0].document))
    assert all(member.fingerprint in report for member in west.member.overview().members)

    # Other rows under the old name are not this result's.
    north.member.share("patients", south.patients, ReadOptions(id="id"))
    page.reload()
    shows(page, "Your own rows are not shown")
    assert page.locator(".own-rows").count() == 0
    document = north.member.results()[0].document
    document.write_bytes(document.read_bytes().replace(b'"seed":0', b'"seed":1'))
    page.reload()
    shows(page, "This result has been altered")
    follow(page, "Ledger")
    shows(page, "All members signed the same result.")


def test_from_login_to_rules(page, console_at, group):
    north, south, west = group
    group.serve_here(south, west)
    console_at(north.home).log_in(page)
    start_job(page, "prescriptions", "Find itemsets and rules")
    page.get_by_label("Minimum support").fill("9.5")
    page.get_by_label("Minimum confidence").fill("40")
    page.get_by_text("Rules", exact=True).click()
    page.get_by_label("Minimum lift").fill("0.9")
    page.get_by_label("Exact, with no noise").check()
    press(page, "Review the request")
    press(page, "Send the request")
    approve_at(south, west)
    follow(page, "See the result")

    asked = RULES.but(min_support=Ratio(19, 200), min_lift=Ratio(9, 10), sort="lift")
    assert north.member.requests(closed=True)[0].job == asked
    expected = len(group.rehearsal("prescriptions", asked).found)
    shows(page, f"{expected} rules in 450 baskets")
    shows(page, f"1 to 20 of {expected}")
    with zipfile.ZipFile(io.BytesIO(download(page, "Tables"))) as tables:
        assert len(tables.read("rules.csv").splitlines()) == expected + 1
    assert download(page, "result.json") == north.member.results()[0].document.read_bytes()


def test_denying_and_being_denied(page, console_at, group):
    north, south, west = group
    group.serve_here(south, west)
    console_at(north.home).log_in(page)
    follow(page, "Requests")
    shows(page, "No requests")
    asked = south.member.submit("patients", CLUSTERS)
    follow(page, "Clusters, k=3 on patients")
    for line in (line for lines in north.member.request(asked).sheet.values() for line in lines):
        shows(page, line)
    page.get_by_label("Reason to deny").fill("The ethics board meets in May")
    approve_at(west)
    expect(page.get_by_role("row", name="west")).to_contain_text("Approved")
    press(page, "Deny")  # The page has changed meanwhile, and has kept what was typed.
    shows(page, "This request has ended")
    until(lambda: "north denied the request: The ethics" in south.member.request(asked).status)

    start_job(page, "prescriptions", "Find itemsets and rules")
    press(page, "Review the request")
    press(page, "Send the request")
    west.member.deny(undecided_at(west), HOSTILE[0])
    shows(page, f"west denied the request: {HOSTILE[0]}")
    follow(page, "Results")
    shows(page, "No results yet")
    assert not {"start", "opened"} & {entry.event for entry in north.member.ledger()}


def test_hostile_names_stay_text(page, console_at, relay, tmp_path):
    names, dataset = ("<i>&'\"=1+1", "<img src=x onerror=alert(3)>", "=2+2 ?&#"), 'a/../<b>"&x=%41'
    columns = [*HOSTILE, "a\u202eb %41"]
    with Group(tmp_path, relay.url, names=["north"]) as group:
        for at, name in enumerate(names[:2]):
            code = group.sites[0].member.invite(name)
            member = Member.join(PASSPHRASE, code, tmp_path / str(at))
            group.sites.append(Site(member, f"site-{at}", at))
        for site in group:
            site.trust()
            with site.patients.open("w", newline="", encoding="utf-8") as file:
                values = np.random.default_rng(0).normal(size=(30, 5)).tolist()
                rows = [[f"={at}+1", *row] for at, row in enumerate(values)]
                csv.writer(file).writerows([["id", *columns], *rows])
            site.member.share(dataset, site.patients, ReadOptions(id="id"))
            with site.prescriptions.open("w", newline="") as file:
                csv.writer(file).writerows([HOSTILE] * 20)
            baskets = ReadOptions(layout="basket", delimiter=",")
            site.member.share(HOSTILE[1], site.prescriptions, baskets)
        group.serve_here(*group.sites[1:])
        console_at(group.sites[0].home).log_in(page)

        def shows_as_text(*texts):
            for text in texts:
                shows(page, text)
            assert holds_no_injected_element(page)

        shows_as_text(*names[:2])
        follow(page, f"Remove {names[0]}")
        shows_as_text(f"Remove {names[0]}?")
        follow(page, "Cancel")
        page.get_by_label("Its name in the group").fill(names[2])
        press(page, "Make an invitation")
        shows_as_text(names[2])
        preview(page, "more", group.sites[0].patients)
        shows_as_text(*HOSTILE, "=0+1")
        follow(page, "Data sets")
        shows_as_text(dataset, HOSTILE[1], *names[:2])
        follow(page, "Find clusters")
        shows_as_text(dataset, *HOSTILE)
        page.get_by_label("Exact, with no noise").check()
        page.get_by_label("Purpose").fill(HOSTILE[0])
        press(page, "Review the request")
        shows_as_text(dataset, *HOSTILE)
        press(page, "Send the request")
        approve_at(*group.sites[1:])
        follow(page, "See the result")
        shows_as_text(dataset, *HOSTILE, *names[:2], r"a\u202eb %41")
        assert download(page, "Your labels").splitlines()[1].startswith(b"'=0+1,")
        with zipfile.ZipFile(io.BytesIO(download(page, "Tables"))) as tables:
            assert f",'{HOSTILE[2]}," in tables.read("centers.csv").decode()

        group.sites[1].member.submit(HOSTILE[1], RULES)
        approve_at(group.sites[2])
        follow(page, "Group")
        shows_as_text(f"{names[0]} asks for rules on {HOSTILE[1]}")
        follow(page, "Review")
        shows_as_text("Disclosure sheet", *names[:2])
        page.get_by_label("I know that this exact job").check()
        press(page, "Approve without noise")
        follow(page, "See the result")
        shows_as_text("1 to 20 of 50", *HOSTILE)
        for name in ("Requests", "Results", "Ledger"):
            follow(page, name)
            shows_as_text(dataset, names[0])


def test_a_newcomer_joins_confirms_invites_removes_and_leaves(page, console_at, relay, tmp_path):
    north = Member.create(PASSPHRASE, "clinics", "north", relay.url, tmp_path / "north")
    console = console_at(tmp_path / "south")
    page.goto(console.url)
    page.get_by_label("Invitation code").fill(north.invite("south"))
    for again in ("a slip", PASSPHRASE):
        page.get_by_label("Choose a passphrase").fill(PASSPHRASE)
        page.get_by_label("Type it again").fill(again)
        page.get_by_label("Setup code").fill(console.service.setup_code)
        press(page, "Continue")
        shows(page, "A job needs three or more" if again == PASSPHRASE else "passphrases differ")
    page.get_by_label("Its name in the group").fill("west")
    press(page, "Make an invitation")
    code = page.inner_text("#code")
    follow(page, "Back to the group")

    # A tick given for one roster does not carry over to the next.
    page.get_by_label("These are the right members").check()
    Member.join(PASSPHRASE, code, tmp_path / "west")
    shows(page, "west")
    expect(page.get_by_label("These are the right members")).not_to_be_checked()
    page.get_by_label("These are the right members").check()
    press(page, "Confirm the members")
    until(lambda: north.overview().members[1].confirmed)

    follow(page, "Remove west")
    press(page, "Remove this member")
    follow(page, "Leave")
    press(page, "Leave the group")
    shows(page, "You are not in a group")
    assert [member.name for member in north.overview().members] == ["north"]
    follow(page, "Join or start a group")
    page.get_by_label("I want to").select_option(label="Start a new group")
    page.get_by_label("Name of the group").fill("shops")
    page.get_by_label("Your organization").fill("south")
    page.get_by_label("Relay").fill(relay.url)
    page.get_by_label("Passphrase").fill(PASSPHRASE)
    press(page, "Continue")
    expect(page.get_by_role("heading", level=1)).to_have_text("shops")


def test_the_demo_can_be_clicked_through(page, tmp_path):
    demo = Process(tmp_path / "demo.log", ["demo", "--console"], environment())
    try:
        demo.says("The console is at")
        url = re.search(r"http://\S+", demo.output)[0]
        passphrase = re.search(r"Log in with the passphrase (\S+)", demo.output)[1]
        assert passphrase not in Client(url).get("").text
        page.goto(url)
        page.get_by_label("Passphrase").fill(passphrase)
        press(page, "Log in")
        follow(page, "Review")
        press(page, "Approve")
        follow(page, "See the result")
        shows(page, "Signatures checked")
        demo.popen.terminate()
        assert demo.popen.wait(30) == 0
    finally:
        demo.kill()
