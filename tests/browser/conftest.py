import os
from importlib.util import find_spec

import pytest

from fetchaudit.cli import main
from scripts.draw_report import find_browser, start_browser


# Playwright keeps an event loop running, which must end before any test of async code.
@pytest.fixture(scope="module")
def browser():
    if not (find_spec("playwright") and find_browser()):
        reason = "needs Playwright, and chromium on PATH or in FETCHAUDIT_BROWSER"
        (pytest.fail if os.environ.get("FETCHAUDIT_REQUIRE_BROWSER") == "1" else pytest.skip)(reason)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = start_browser(playwright)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def sample_page(sample_out, tmp_path_factory):
    file = tmp_path_factory.mktemp("page") / "report.html"
    with pytest.raises(SystemExit, match="0"):
        main(["report", "--out", str(sample_out), "--html", str(file)])
    return file


@pytest.fixture
def visit(browser, sample_page):
    """Opens a report, and fails the test if the page makes a request, logs an error or breaks its own policy."""
    pages, faults = [], []

    def visit(address="", file=sample_page, width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 720}, offline=True, **options)
        pages.append(page)
        page.on("request", lambda request: request.url.startswith(file.as_uri()) or faults.append(request.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.goto(file.as_uri() + address)
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []
