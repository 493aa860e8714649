"""Browsers for tests. A test fails if its page logs an error or asks for another machine."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

PHONE = {"width": 390, "height": 800}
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
# Playwright's own settings turn off updates and telemetry. With these, no name is even looked up.
_FIREFOX_SETTINGS = {"network.dns.disabled": True, "network.proxy.type": 0}


def installed(program):
    if not (path := shutil.which(program)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{program} is missing")
    return path


# Not for the whole session: Playwright keeps an event loop running on the main thread.
@pytest.fixture(scope="module")
def playwright():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    # The shell draws no window around each page, which saves much of these tests' time.
    program = shutil.which("chromium-headless-shell") or installed("chromium")
    with playwright.chromium.launch(executable_path=program, args=_FLAGS) as browser:
        yield browser


@pytest.fixture(scope="module")
def firefox(playwright):
    """The system's own Firefox, driven through WebDriver BiDi."""
    with playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=installed("firefox-esr"),
        firefox_user_prefs=_FIREFOX_SETTINGS,
    ) as browser:
        yield browser


@pytest.fixture
def page(browser):
    with _watched_page(browser) as page:
        yield page


@pytest.fixture(params=["browser", "firefox"], ids=["chromium", "firefox"])
def each_page(request):
    with _watched_page(request.getfixturevalue(request.param)) as page:
        yield page


@contextmanager
def _watched_page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page, faults = context.new_page(), []
        page.requested = []

        def logged(message):
            # Chromium logs each error status, as of a refused form, and each lost connection.
            if message.type in ("error", "warning") and "Failed to load" not in message.text:
                faults.append(message.text)

        page.on("console", logged)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: page.requested.append(request.url))
        yield page
        assert not faults
        assert {urlsplit(url).hostname for url in page.requested} <= {None, "127.0.0.1"}


def printed(page):
    """The text of the page as a PDF, with single spaces."""
    command = [installed("pdftotext"), "-layout", "-", "-"]
    text = subprocess.run(command, input=page.pdf(format="A4"), capture_output=True, check=True)
    return " ".join(text.stdout.decode().split())


def barriers(page):
    """What axe-core finds against accessibility."""
    found = Axe().run(page).response["violations"]
    return [(rule["id"], node["html"][:200]) for rule in found for node in rule["nodes"]]


def out_of_view(page):
    """The text that lies beyond the right edge, or that is squeezed to a few letters a line."""
    return page.evaluate(
        """() => {
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), faults = [];
        while (texts.nextNode()) {
          const text = texts.currentNode.data.trim(), range = document.createRange();
          if (!text || !texts.currentNode.parentElement.checkVisibility()) continue;
          if (texts.currentNode.parentElement.closest(".unseen, textarea")) continue;
          range.selectNodeContents(texts.currentNode);
          const lines = [...range.getClientRects()];
          const squeezed = lines.length > 2 && text.length < 5 * lines.length;
          if (squeezed || lines.some((line) => line.right > innerWidth)) faults.push(text);
        }
        const sideways = document.documentElement.scrollWidth > innerWidth;
        return sideways ? [...faults, "the page scrolls sideways"] : faults }"""
    )


def holds_no_injected_element(page):
    return page.locator("img[src=x], [onerror], [onload]").count() == 0


def table_rows(page, selector):
    """Each cell's text or, if it holds items, the set of their names."""
    rows = page.locator(f"{selector} tbody tr").evaluate_all(
        """rows => rows.map(row => [...row.cells].map(cell => cell.querySelector(".item")
            ? [...cell.children].map(item => item.textContent) : cell.textContent.trim()))"""
    )
    return [[frozenset(cell) if isinstance(cell, list) else cell for cell in row] for row in rows]
