"""Chromium for tests. A test fails if its page logs an error or asks for another machine."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

HOSTILE = (
    "</script><img src=x onerror=alert(1)>",
    '"><svg onload=alert(2)>',
    "=cmd|'/c calc'!A1",
    "{{ 7*7 }} &amp; <!--",
)
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Not for the whole session: Playwright keeps an event loop running on the main thread.
@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is missing")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page, faults = context.new_page(), []
        page.requested = []

        def logged(message):
            # The console answers a refused form with an error status, which Chromium logs.
            if message.type in ("error", "warning") and "responded with" not in message.text:
                faults.append(message.text)

        page.on("console", logged)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: page.requested.append(request.url))
        yield page
        assert not faults
        assert {urlsplit(url).hostname for url in page.requested} <= {None, "127.0.0.1"}


def holds_no_injected_element(page):
    return page.locator("img[src=x], [onerror], [onload]").count() == 0


def table_rows(page, selector):
    """Each cell's text or, if it holds items, the set of their names."""
    rows = page.locator(f"{selector} tbody tr").evaluate_all(
        """rows => rows.map(row => [...row.cells].map(cell => cell.querySelector(".item")
            ? [...cell.children].map(item => item.textContent) : cell.textContent.trim()))"""
    )
    return [[frozenset(cell) if isinstance(cell, list) else cell for cell in row] for row in rows]
