"""A pytest plugin: the app for each role, and Chromium. A console error fails the test that caused it.

PYTEST_DONT_REWRITE: tests import it before pytest could.
"""

import os
import shutil
from contextlib import ExitStack
from functools import cache

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from integration_tests.serving import serving

pytest_plugins = ["integration_tests.tests.reviewing"]

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not chromium:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the app is not tested without a browser: install chromium, or set CHROMIUM to its program")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def app_of(roles):
    with ExitStack() as apps:
        yield cache(lambda role: apps.enter_context(serving(roles.project, role, "--no-browser")))


@pytest.fixture
def console():
    """The browser's errors. A test that expects some takes them out."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def open_as(browser, app_of, console):
    """Opens a path in a new tab, by the printed link. The tab's clock can be moved on."""

    def open(role, path="/"):
        app = app_of(role)
        context = tabs.enter_context(browser.new_context(base_url=app.url, timezone_id="Asia/Tokyo"))
        context.set_default_timeout(15_000)
        context.clock.install()
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and console.append(message.text))
        page.on("pageerror", lambda error: console.append(str(error)))
        page.on("request", lambda request: request.url.startswith(app.url) or console.append(request.url))
        page.goto(f"{path}{'&' if '?' in path else '?'}{app.link.partition('?')[2]}")
        return page

    with ExitStack() as tabs:
        yield open


def assert_accessible(page):
    results = Axe().run(page)
    assert not results.violations_count, f"{page.url}\n{results.generate_report()}"


def assert_fits(page):
    """At both widths, nothing sticks out of the window."""
    for width in (390, 1920):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{page.url} at {width} px"


def cells(locator):
    """The text of a table's rows."""
    return locator.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.replace(/\\s+/g, ' ').trim()))"
    )


def card(page, heading):
    return page.locator("section.card").filter(has=page.get_by_role("heading", name=heading, level=2))
