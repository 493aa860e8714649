"""A database as the source, and a relay behind TLS, from the browser."""

import psycopg

from tests.console.person import follow, loaded, press, preview, shows
from tests.group.sites import PASSPHRASE, Relay
from tests.group.test_relay import certificates_by_the_manual
from tests.sources.test_databases import PASSWORD, postgresql  # noqa: F401


def test_a_database_is_shared_and_shared_again(page, console_at, group, postgresql):  # noqa: F811
    def add_visits(count):
        with psycopg.connect(postgresql) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS visits (days float, cost float)")
            connection.execute(
                f"INSERT INTO visits SELECT n % 7, n * n FROM generate_series(1, {count}) n"
            )

    north = group.sites[0]
    add_visits(30)
    console_at(north.home).log_in(page)
    preview(page, "visits", postgresql)
    shows(page, "“Table of a database”")
    page.get_by_label("Table of a database").fill("visits")
    page.get_by_role("spinbutton", name="Budget").fill("2.5")
    press(page, "Preview")
    press(page, "Share it")
    shows(page, "30 rows from postgresql://")

    add_visits(5)
    page.get_by_role("region", name="visits").get_by_role("link", name="Share again").click()
    loaded(page)
    press(page, "Preview")
    shows(page, "How it was read")
    assert PASSWORD[:4] not in page.content()
    page.get_by_label("Replace what is shared").check()
    press(page, "Share it")
    shows(page, "35 rows from postgresql://")
    shows(page, "epsilon 0 of 2.5 is spent")
    assert north.member.load("visits", "table").data.count == 35
    follow(page, "Ledger")
    shows(page, "as visits")
    assert PASSWORD[:4] not in page.content()


def test_a_group_is_started_behind_tls(page, console_at, tmp_path, monkeypatch):
    def start(passphrase):
        page.get_by_label("Choose a passphrase").fill(passphrase)
        page.get_by_label("Type it again").fill(passphrase)
        page.get_by_label("Setup code").fill(console.service.setup_code)
        press(page, "Continue")

    relay = Relay(tmp_path, *certificates_by_the_manual(tmp_path))
    try:
        console = console_at(tmp_path / "north")
        page.goto(console.url)
        page.get_by_label("I want to").select_option(label="Start a new group")
        page.get_by_label("Name of the group").fill("clinics")
        page.get_by_label("Your organization").fill("north")
        page.get_by_label("Relay").fill(relay.url)
        start("a first thought")
        shows(page, "certificate")

        # The failed attempt has fixed no passphrase.
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        start(PASSPHRASE)
        shows(page, "wss://")
        shows(page, "Online")
        press(page, "Log out")
        shows(page, "You are logged out")
        console.log_in(page)
    finally:
        relay.kill()
